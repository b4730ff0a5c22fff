"""The rows of one batch that a fit keeps, as a scan's function sees them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, Numbers, dense
from leastwise.design.basis import Basis
from leastwise.design.blocks import Split
from leastwise.design.rows import Rows
from leastwise.tables import Batch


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

    def take(self, picked: Ints) -> "BatchCells":
        return replace(self, kept=picked if self.kept is None else self.kept[picked])


def column_numbers(batch: Batch, position: int) -> Floats:
    return np.ascontiguousarray(dense(batch.numbers(np.array([position])))[:, 0], dtype=np.float64)


@dataclass(frozen=True)
class Piece:
    cells: BatchCells
    y: Floats  # transformed; 0 or 1 for two classes
    weights: Floats | None
    blocks: Ints
    first_index: int  # among all the kept rows
    _rows: list[tuple[Basis, Rows]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.y)

    def rows(self, basis: Basis) -> Rows:
        # Only the last is kept, since each fold's own basis makes a copy of the numbers.
        if not self._rows or self._rows[0][0] is not basis:
            self._rows[:] = [(basis, basis.rows(self.cells))]
        return self._rows[0][1]

    def take(self, picked: Ints) -> "Piece":
        weights = None if self.weights is None else self.weights[picked]
        cells = self.cells.take(picked)
        return Piece(cells, self.y[picked], weights, self.blocks[picked], self.first_index)

    def in_blocks(self, blocks: tuple[int, ...]) -> Flags:
        member = np.zeros(max(*blocks, int(self.blocks.max(initial=0))) + 1, dtype=bool)
        member[list(blocks)] = True
        return member.take(self.blocks)

    def training(self, split: Split) -> "Piece":
        member = self.in_blocks(split.train)
        return self if member.all() else self.take(np.flatnonzero(member))

    def weights_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights
