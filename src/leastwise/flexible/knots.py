"""Where a number's knots go, and where its curve jumps."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, differ
from leastwise.terms.axes import Axis

# A value this many spans beyond the middle 98% of the distinct values is wild, and is held.
_FENCE = 2.0
# The line goes on for this share of the span past the outer values, as new rows will.
_MARGIN = 0.5
_JUMP_DEVIATIONS = 4.5
_MOST_JUMPS = 3
_EVEN = 0.5


class Ordered(NamedTuple):
    """A number's distinct values."""

    values: Floats
    rows: Ints  # those that have a value, in its order
    firsts: Ints  # where each value starts among them

    @staticmethod
    def of(numbers: Floats) -> Ordered:
        order = numbers.argsort()
        rising = numbers[order]
        count = int(rising.searchsorted(np.inf))
        is_first = np.ones(count, dtype=bool)
        is_first[1:] = rising[1:count] > rising[: max(count - 1, 0)]
        firsts = np.flatnonzero(is_first)
        if len(firsts) > 1 and not differ(rising[:1], rising[count - 1 : count])[0]:
            firsts = firsts[:1]
        return Ordered(rising[firsts], order[:count], firsts)

    def knots(self, most: int) -> Floats:
        """Spaced by a blend of rows, of distinct values and, for the tails, of the value itself."""
        values, few = self.values, max(len(self.values) // 100, 1)
        first, last = 0, len(values) - 1
        if len(values) >= 10:
            low, high = values[few], values[-1 - few]
            first = int(values.searchsorted(low - _FENCE * (high - low)))
            last = int(values.searchsorted(high + _FENCE * (high - low), side="right")) - 1
        if last - first < most:
            return values[first : last + 1]
        places = np.arange(first, last + 1)
        by_rows = (self.firsts[places] - self.firsts[first]) / (
            self.firsts[last] - self.firsts[first]
        )
        by_value = (values[places] - values[first]) / (values[last] - values[first])
        blend = by_rows + (places - first) / (last - first) + _EVEN * by_value
        picked = np.minimum(
            blend.searchsorted(np.linspace(0, 2 + _EVEN, most) - 1e-9), len(places) - 1
        )
        knots: Floats = values[places[np.unique(picked)]]
        return knots

    def jumps(self, scores: Floats, variances: Floats) -> Floats:
        """Jumps × the two neighbouring values across which the residuals step."""
        count = len(self.rows)
        window = max(count // 12, 25)
        edges = self.firsts[(self.firsts >= window) & (self.firsts <= count - window)]
        if len(edges) < 6:
            return np.empty((0, 2))
        sums, noise = (np.append(0, each[self.rows].cumsum()) for each in (scores, variances))
        # The two sides' difference close by, less a quarter of it further out: a slope cancels.
        half = window // 2
        close, wide = (
            sums[edges + at] + sums[edges - at] - 2 * sums[edges] for at in (half, 2 * half)
        )
        sizes = np.abs(close - wide / 4)
        near = noise[edges + half] - noise[edges - half]
        far = noise[edges + 2 * half] - noise[edges - 2 * half] - near
        sizes /= np.sqrt(near * 9 / 16 + far / 16) + 1e-300
        found: list[int] = []
        while len(found) < _MOST_JUMPS and sizes.max() > _JUMP_DEVIATIONS:
            best = edges[sizes.argmax()]
            found.append(int(self.firsts.searchsorted(best)))
            sizes[np.abs(edges - best) < window] = 0
        after = np.array(sorted(found), dtype=np.intp)
        return np.column_stack([self.values[after - 1], self.values[after]])


def has_margins(curve: Axis) -> bool:
    return curve.part == "value" and len(curve.knots) > 2


def with_margins(knots: Floats) -> Floats:
    margin = _MARGIN * (knots[-1] - knots[0])
    return np.concatenate([[knots[0] - margin], knots, [knots[-1] + margin]])


def thinned(knots: Floats, most: int) -> Floats:
    places = np.linspace(0, len(knots) - 1, min(most, len(knots)))
    return knots[places.round().astype(np.intp)]
