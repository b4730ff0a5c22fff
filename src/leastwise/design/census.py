"""Which rows a fit keeps, and the counts that must be known before rows are dealt to blocks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.design.factors import transformed
from leastwise.design.piece import BatchCells, column_numbers
from leastwise.design.schema import Schema
from leastwise.errors import InputError
from leastwise.options import flag
from leastwise.tables import MISSING, UNSEEN, Batch, Table

DROP_REASONS = ("no target", "a weight of 0", "a gap in a feature")


class Sifted(NamedTuple):
    cells: BatchCells
    y: Floats
    weights: Floats | None
    dropped: Ints  # for each of DROP_REASONS


class Sieve:
    """Drops the rows of a table that have no target, no weight or, if asked, a gap."""

    def __init__(self, table: Table, schema: Schema, complete_only: bool) -> None:
        self.positions = np.array([table.positions[each.name] for each in schema.recipe.inputs])
        self.duties = {
            duty: table.positions[column.name]
            for duty, column in schema.duties.items()
            if column.name in table.positions
        }
        self.names = {duty: column.name for duty, column in schema.duties.items()}
        self.target_levels = schema.target.levels
        self.transform = schema.transform
        self.first_rows = np.cumsum([0, *table.sizes]).tolist()
        checked = self.positions.tolist() if complete_only else []
        gappy = [position for position in checked if table.columns[position].missing]
        self.gappy_categories = [at for at in gappy if table.columns[at].role == "category"]
        self.gappy_numbers = np.array([at for at in gappy if at not in self.gappy_categories])

    def __call__(self, batch: Batch, part: int) -> Sifted:
        first_row = self.first_rows[part]
        y = self._target(batch, first_row)
        drop = np.isnan(y)
        dropped = [np.count_nonzero(drop)] * 3
        weights = None
        if "weights" in self.duties:
            weights = column_numbers(batch, self.duties["weights"])
            self._check_weights(weights, ~(weights >= 0) & ~drop, first_row)
            drop |= weights == 0
            dropped[1] = dropped[2] = np.count_nonzero(drop)
        if len(self.gappy_numbers) or self.gappy_categories:
            if len(self.gappy_numbers):
                drop |= np.isnan(batch.numbers(self.gappy_numbers)).any(axis=1)
            for position in self.gappy_categories:
                drop |= batch.codes(position) == MISSING
            dropped[2] = np.count_nonzero(drop)
        cells = BatchCells(batch, self.positions, first_row)
        if dropped[2]:
            kept = np.flatnonzero(~drop)
            cells, y, weights = (
                cells.take(kept),
                y[kept],
                None if weights is None else weights[kept],
            )
        if self.transform:
            y = transformed(self.transform, y, self.names["target"], cells.row_numbers)
        counts = np.array([dropped[0], dropped[1] - dropped[0], dropped[2] - dropped[1]])
        return Sifted(cells, y, weights, counts)

    def labels(self, cells: BatchCells, duty: str) -> Ints:
        """Each kept row's group, fold or cluster."""
        codes = cells.batch.codes(self.duties[duty])
        codes = codes if cells.kept is None else codes[cells.kept]
        if len(codes) and codes.min() < 0:
            row = cells.row_numbers[codes.argmin()] + 1
            raise InputError(
                f'Column "{self.names[duty]}" ({flag(duty)}) is empty in row {row:,}. '
                "Fill it in, or remove the row."
            )
        return codes

    def _target(self, batch: Batch, first_row: int) -> Floats:
        if not self.target_levels:
            return column_numbers(batch, self.duties["target"])
        codes = batch.codes(self.duties["target"])
        if (codes == UNSEEN).any():
            raise InputError(
                f'The target "{self.names["target"]}" holds a class in row '
                f"{first_row + codes.argmin() + 1:,} of the test table that the training rows "
                "lack. Correct or remove the row."
            )
        return np.where(codes == MISSING, np.nan, codes)

    def _check_weights(self, weights: Floats, bad: np.typing.NDArray[np.bool_], first: int) -> None:
        if bad.any():
            row = int(bad.argmax())
            found = "is empty" if np.isnan(weights[row]) else f"is negative ({weights[row]:g})"
            raise InputError(
                f'The weight in column "{self.names["weights"]}", row {first + row + 1:,}, '
                f"{found}. Weights must be 0 or more; 0 drops the row."
            )


@dataclass(frozen=True)
class Census:
    """Counts of the kept rows."""

    sizes: list[int]  # of each part
    # How often each part holds each target value, or None if it holds more than two.
    values: list[dict[float, int] | None]
    dropped: Ints
    largest: float  # the size of the largest target
    labels: Mapping[str, Ints]  # rows with each label, for the duties that have labels
    first_rows: Mapping[str, Ints]  # where each label first occurs

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @property
    def target_values(self) -> tuple[float, ...] | None:
        """The target's values, if there are at most two."""
        if None in self.values:
            return None
        found = {value for part in self.values for value in part or ()}
        return tuple(sorted(found)) if len(found) <= 2 else None

    def merged(self, other: "Census") -> "Census":
        return Census(
            self.sizes + other.sizes,
            self.values + other.values,
            self.dropped + other.dropped,
            max(self.largest, other.largest),
            {duty: counts + other.labels[duty] for duty, counts in self.labels.items()},
            {duty: np.minimum(at, other.first_rows[duty]) for duty, at in self.first_rows.items()},
        )


def take_census(table: Table, sieve: Sieve) -> Census:
    label_counts = {
        duty: len(table.columns[position].levels)
        for duty, position in sieve.duties.items()
        if duty not in ("target", "weights")
    }

    def count(batch: Batch, part: int) -> Census:
        cells, y, _, dropped = sieve(batch, part)
        labels, first_rows = {}, {}
        for duty, size in label_counts.items():
            codes = sieve.labels(cells, duty)
            labels[duty] = np.bincount(codes, minlength=size)
            first_rows[duty] = np.full(size, np.iinfo(np.int64).max)
            np.minimum.at(first_rows[duty], codes, cells.row_numbers)
        largest = float(max(y.max(initial=0), -y.min(initial=0)))
        return Census([len(y)], [_two_values(y)], dropped, largest, labels, first_rows)

    return table.scan("Counting rows", count, Census.merged)


def _two_values(y: Floats) -> dict[float, int] | None:
    if len(set(y[:8].tolist())) > 2:
        return None
    ends = {float(y.min()), float(y.max())} if len(y) else set()
    counts = {value: int(np.count_nonzero(y == value)) for value in ends}
    return counts if sum(counts.values()) == len(y) else None
