"""The cells that terms are computed from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from leastwise.arrays import Floats, Ints, Numbers, dense
from leastwise.tables import Batch


class Cells(Protocol):
    """Some rows of a model's input columns, asked for by their position among the inputs."""

    @property
    def row_numbers(self) -> Ints: ...

    def numbers(self, columns: Ints) -> Numbers: ...

    def codes(self, column: int) -> Ints: ...


def column_numbers(cells: Cells, column: int) -> Floats:
    return _only_column(cells.numbers(np.array([column])))


def _only_column(numbers: Numbers) -> Floats:
    return np.ascontiguousarray(dense(numbers)[:, 0], dtype=np.float64)


@dataclass(frozen=True)
class BatchCells:
    """A model's input columns in a batch, for all its rows or the `kept` ones."""

    batch: Batch
    positions: Ints  # of each input among the table's columns
    first_row: int = 0
    kept: Ints | None = None

    @cached_property
    def row_numbers(self) -> Ints:
        """Each row's place in the table, from 0."""
        return self.first_row + (np.arange(self.batch.size) if self.kept is None else self.kept)

    def numbers(self, columns: Ints) -> Numbers:
        if not len(columns):
            return np.empty((len(self.row_numbers), 0))
        return self.batch.numbers(self.positions[columns], self.kept)

    def codes(self, column: int) -> Ints:
        codes = self.batch.codes(int(self.positions[column]))
        return codes if self.kept is None else codes[self.kept]

    def numbers_at(self, position: int) -> Floats:
        """Of any column of the table, whether or not it is an input."""
        return _only_column(self.batch.numbers(np.array([position]), self.kept))

    def take(self, picked: Ints) -> BatchCells:
        return replace(self, kept=picked if self.kept is None else self.kept[picked])


@dataclass(frozen=True)
class ListedCells:
    """Rows that are made up, such as those along a curve: numbers or codes, by column."""

    count: int
    columns: Mapping[int, Floats | Ints]

    @property
    def row_numbers(self) -> Ints:
        return np.arange(self.count)

    def numbers(self, columns: Ints) -> Numbers:
        listed = [self.columns[column] for column in columns.tolist()]
        return np.array(listed, dtype=np.float64).reshape(len(listed), self.count).T

    def codes(self, column: int) -> Ints:
        return self.columns[column].astype(np.intp)
