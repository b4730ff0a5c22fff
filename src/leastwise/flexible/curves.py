"""The first smooths of a model: one for each column, and for each part of a date."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from leastwise.arrays import Floats
from leastwise.flexible.knots import Ordered, with_margins
from leastwise.flexible.rows import Rows
from leastwise.flexible.smooths import Smooth, main_smooth
from leastwise.tables import MISSING, Column
from leastwise.terms.axes import PERIODS, Axis, part_of

_KNOTS = (8, 64)
# A category with more levels than this, or than the others leave room for, is fitted apart.
_MOST_LEVELS, _MOST_LEVELS_IN_ALL = 250, 700
_NO_JUMPS = np.empty((0, 2))
_YEAR = 365


@dataclass
class Curves:
    """Makes each column's smooths from the training rows."""

    rows: Rows
    inputs: Sequence[Column]
    signs: Mapping[int, int]  # of the columns that may only go one way
    ordered: dict[int, Ordered] = field(default_factory=dict)

    def first(self) -> tuple[list[Smooth], list[Axis]]:
        """The smooths, and the axes of the large categories."""
        codes = {
            at: np.unique(self.rows.columns[at])
            for at, column in enumerate(self.inputs)
            if column.role == "category"
        }
        counts = np.sort([len(each) for each in codes.values()])
        most = counts[(counts.cumsum() <= _MOST_LEVELS_IN_ALL) & (counts <= _MOST_LEVELS)].max(
            initial=0
        )
        smooths, large = list[Smooth](), []
        for at, column in enumerate(self.inputs):
            if at not in codes:
                smooths += self._of_number(at, column.role == "date")
            elif len(codes[at]) > most:
                large.append(
                    Axis(at, "level", np.arange(MISSING, len(column.levels), dtype=np.float64))
                )
            elif len(codes[at]) > 1:
                smooths.append(self._on(Axis(at, "level", codes[at].astype(np.float64))))
        return smooths, large

    def _on(self, axis: Axis, jumps: Floats = _NO_JUMPS) -> Smooth:
        return main_smooth(axis, self.rows.masses((axis,)), axis.knots.searchsorted(jumps[:, 0]))

    def _of_number(self, column: int, is_date: bool) -> Iterator[Smooth]:
        ordered = self.ordered[column] = Ordered.of(self.rows.values(column, "value"))
        values = ordered.values
        if len(values) > 1 or 0 < len(ordered.rows) < len(self.rows):
            yield self.curve(column)
        if not is_date or len(values) < 14 or column in self.signs:
            return
        span, counts = values[-1] - values[0], {}
        if span >= 14 and len(np.unique(np.floor(values) % 7)) > 1:
            counts["weekday"] = 7
        # With less, the season cannot be told from the trend. With years of days, holidays show.
        if span >= 1.5 * _YEAR:
            counts["season"] = 366 if len(np.unique(np.floor(values))) >= 2.5 * _YEAR else 61
        if span >= 2 and np.ptp(values % 1) > 1e-4:
            counts["hour"] = 24
        for part, count in counts.items():
            knots = np.linspace(0, PERIODS[part], count + 1)
            # Monthly rows, say, are best read at their own days.
            if part != "weekday" and len(own := np.unique(part_of(values, part))) < count // 2:
                knots = np.union1d(own, knots[[0, -1]])
            if len(knots) > 2:
                yield self._on(Axis(column, part, knots))

    def curve(self, column: int, jumps: Floats = _NO_JUMPS) -> Smooth:
        """`jumps` are pairs of neighbouring values, between which it may step."""
        most = int(np.clip(len(self.rows) ** 0.5, *_KNOTS))
        knots = np.union1d(self.ordered[column].knots(most), jumps)
        return self._on(
            Axis(column, "value", with_margins(knots) if len(knots) > 2 else knots), jumps
        )
