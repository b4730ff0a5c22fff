"""The counts that must be known before rows are assigned to blocks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats, Ints
from leastwise.data.sieve import Sieve
from leastwise.tables import Batch, Table
from leastwise.terms.cells import BatchCells

# A target with more distinct values than this is not two classes and a few slips.
_FEW_VALUES = 5
# Up to this many rows, the time of every one has a say in where a time split cuts.
_TIMED_ROWS = 1_000_000
# Those that decide a split.
_LABEL_DUTIES = ("group", "fold_column")


class Occurrences(NamedTuple):
    rows: int
    first_row: int


@dataclass(frozen=True)
class Census:
    """Counts of the kept rows."""

    sizes: list[int]  # of each part
    # The target's values in each part, or None if it holds too many to be classes.
    values: list[dict[float, Occurrences] | None]
    dropped: Ints
    low: float  # of the target
    high: float
    labels: Mapping[str, Ints]  # rows with each label, for the duties that have labels
    firsts: Mapping[str, Floats]  # each label's first row, or its earliest time if rows have one
    times: list[Floats]  # of evenly spaced rows in each part
    count: float  # the total of the weights if they are all whole numbers, and otherwise NaN

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @cached_property
    def classes(self) -> dict[float, Occurrences] | None:
        """The target's values, in rising order, if they could be classes."""
        found: dict[float, Occurrences] = {}
        for part in self.values:
            if part is None:
                return None
            for value, (rows, first_row) in part.items():
                known = found.get(value, Occurrences(0, first_row))
                found[value] = known._replace(rows=known.rows + rows)
        return dict(sorted(found.items())) if len(found) <= limits.CLASSES else None

    @property
    def few_values(self) -> dict[float, Occurrences] | None:
        classes = self.classes
        return classes if classes is not None and len(classes) <= _FEW_VALUES else None

    @property
    def target_values(self) -> tuple[float, ...] | None:
        """The target's values, if there are at most two."""
        few = self.few_values
        return tuple(few) if few is not None and len(few) <= 2 else None

    def merged(self, other: Census) -> Census:
        return Census(
            self.sizes + other.sizes,
            self.values + other.values,
            self.dropped + other.dropped,
            min(self.low, other.low),
            max(self.high, other.high),
            {duty: counts + other.labels[duty] for duty, counts in self.labels.items()},
            {duty: np.minimum(at, other.firsts[duty]) for duty, at in self.firsts.items()},
            self.times + other.times,
            self.count + other.count,
        )


def take_census(table: Table, sieve: Sieve, seeks_classes: bool) -> Census:
    """Unless it `seeks_classes`, it lists the target's values only if they are few."""
    label_counts = {
        duty: len(table.columns[position].levels)
        for duty, position in sieve.duties.items()
        if duty in _LABEL_DUTIES
    }
    stride = 1 + (table.rows - 1) // _TIMED_ROWS

    def count(batch: Batch, part: int) -> Census:
        cells, y, weights, dropped, _ = sieve(batch, part)
        times = sieve.times(cells) if "time" in sieve.duties else None
        labels, firsts = {}, {}
        for duty, size in label_counts.items():
            codes = sieve.labels(cells, duty)
            labels[duty], firsts[duty] = np.bincount(codes, minlength=size), np.full(size, np.inf)
            np.minimum.at(firsts[duty], codes, cells.row_numbers + 0.0 if times is None else times)
        low, high = float(y.min(initial=np.inf)), float(y.max(initial=-np.inf))
        sampled = [] if times is None else [times[cells.row_numbers % stride == 0]]
        total = np.nan if weights is None or (weights % 1).any() else float(weights.sum())
        values = _few_values(y, cells)
        if values is None and seeks_classes:
            values = _many_values(y, cells)
        return Census([len(y)], [values], dropped, low, high, labels, firsts, sampled, total)

    return table.scan("Counting rows", count, Census.merged)


def _many_values(y: Floats, cells: BatchCells) -> dict[float, Occurrences] | None:
    values, firsts, counts = np.unique(y, return_index=True, return_counts=True)
    if len(values) > limits.CLASSES:
        return None
    occurrences = map(Occurrences, counts.tolist(), cells.row_numbers[firsts].tolist(), strict=True)
    return dict(zip(values.tolist(), occurrences, strict=True))


def _few_values(y: Floats, cells: BatchCells) -> dict[float, Occurrences] | None:
    if len(set(y[:32].tolist())) > _FEW_VALUES:
        return None
    found: dict[float, Occurrences] = {}
    unseen = np.ones(len(y), dtype=bool)
    while unseen.any():
        if len(found) == _FEW_VALUES:
            return None
        first = int(unseen.argmax())
        equal = y == y[first]
        found[float(y[first])] = Occurrences(
            int(np.count_nonzero(equal)), int(cells.row_numbers[first])
        )
        unseen &= ~equal
    return found
