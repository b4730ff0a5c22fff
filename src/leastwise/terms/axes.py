"""The axes of a lookup table, and where rows fall on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats, Ints, runs, totals
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.tables import Column

# The parts of a date that come round again, and how long each takes.
PERIODS = {"weekday": 7, "season": 366, "hour": 24}
_FEW_KNOTS = 128
LEAP_MONTH_STARTS = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])


def part_of(days: Floats, part: str) -> Floats:
    """Monday is weekday 0. The season is the day of a leap year, from 0, so that a date keeps its
    place from year to year."""
    if part == "value":
        return days
    if part == "hour":
        hours: Floats = np.round(days % 1 * 24, 8)
        return hours
    if part == "weekday":
        weekdays: Floats = (np.floor(days) + 3) % 7
        return weekdays
    is_gap = np.isnan(days)
    dates = np.floor(np.where(is_gap, 0, days)).astype(np.int64).view("datetime64[D]")
    months = dates.astype("datetime64[M]")
    season = LEAP_MONTH_STARTS[months.view(np.int64) % 12] + (dates - months).view(np.int64)
    return np.where(is_gap, np.nan, season)


class Corners(NamedTuple):
    """Each is corners × rows: the cells that a row lies between, and its share in each."""

    cells: Ints
    shares: Floats

    def values(self, table: Floats) -> Floats:
        interpolated: Floats = np.einsum("ij,ij->j", table.take(self.cells), self.shares)
        return interpolated

    def sums(self, values: Floats, size: int) -> Floats:
        """The transpose of `values`."""
        return totals(self.cells.ravel(), (self.shares * values).ravel(), size)


@dataclass(frozen=True, eq=False)
class Axis:
    """A cell for each knot, and a last one for gaps, or for the levels that are not listed.

    Between knots a value is interpolated, and beyond the outer ones it is held.
    """

    column: int
    part: str
    knots: Floats  # rising; for a category, the codes of its levels

    @property
    def size(self) -> int:
        return len(self.knots) + 1

    @property
    def has_levels(self) -> bool:
        return self.part == "level"

    @cached_property
    def _cell_of_slot(self) -> Ints:
        slots = self.knots.astype(np.intp) + FIRST_LEVEL
        cells = np.full(slots.max(initial=0) + 2, len(slots), dtype=np.int32)
        cells[slots] = np.arange(len(slots))
        return cells

    @cached_property
    def _steepness(self) -> Floats:
        """Of the share in the next knot. After the last there is none."""
        return np.append(1 / np.diff(self.knots), 0)

    def corners(self, values: Floats | Ints) -> Corners:
        """`values` are a category's codes, or numbers that are already this axis's part."""
        if self.has_levels:
            cells = self._cell_of_slot.take(values.astype(np.intp) + FIRST_LEVEL, mode="clip")
            return Corners(cells[None], np.ones((1, len(cells))))
        cells, shares = np.empty((2, len(values)), dtype=np.int32), np.empty((2, len(values)))
        cells[0] = below = _knots_below(values, self.knots)
        np.subtract(values, self.knots.take(below), out=shares[1])
        shares[1] *= self._steepness.take(below)
        # fmax also turns a gap's share into 0.
        np.fmax(shares[1], 0, out=shares[1])
        np.subtract(1, shares[1], out=shares[0])
        np.add(cells[0], 1, out=cells[1])
        cells[0, np.isnan(values)] = len(self.knots)
        # Where every value is a knot, as in a flag, one corner is enough.
        return Corners(cells, shares) if shares[1].any() else Corners(cells[:1], shares[:1])

    def name(self, inputs: Sequence[Column]) -> str:
        name = inputs[self.column].name
        return f"{self.part}({name})" if self.part in PERIODS else name


def _knots_below(values: NDArray[Any], knots: Floats) -> Ints:
    """The last knot at or below each value, or else the first."""
    if len(knots) > _FEW_KNOTS:
        return np.maximum(knots.searchsorted(values, side="right") - 1, 0)
    # Counting has no branch to mispredict, and is four times as quick as a search.
    below = np.empty(len(values), dtype=np.intp)
    for run in runs(len(values), len(knots) // 8):
        below[run] = (values[run] >= knots[1:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
    return below


def crossed(axes: Sequence[Axis], corners: Sequence[Corners]) -> Corners:
    """On the flattened table of one or two axes."""
    if len(axes) == 1:
        return corners[0]
    (first_cells, first_shares), (cells, shares) = corners
    rows = cells.shape[1]
    count = len(first_cells) * len(cells)
    return Corners(
        (first_cells[:, None] * np.int32(axes[1].size) + cells).reshape(count, rows),
        (first_shares[:, None] * shares).reshape(count, rows),
    )
