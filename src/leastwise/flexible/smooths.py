"""A curve, a category or a pair while it is fitted: a basis on its table's cells, and a prior.

Every direction of a basis has an independent normal prior. Its variance is a sum of a few
*components*, each a fixed spectrum times a variance that is learned. So a curve is a line, plus a
smooth part whose waves fade quickly, plus a rough part whose waves fade slowly; and any of them can
shrink to nothing.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, reciprocal, totals
from leastwise.flexible.knots import has_margins
from leastwise.terms.axes import PERIODS, Axis
from leastwise.terms.lookup import Table

# The variance of a wave falls as its frequency to these powers.
_SMOOTH, _ROUGH, _COMMON = 4.0, 2.0, 3.0
_PAIR_SMOOTH, _PAIR_ROUGH = 3.0, 1.5
# The line stops at this share of the rows from each end. Only a straight curve may go on beyond.
_TAIL = 0.015
# Unless those rows add less than this to the range, as with dates.
_LONG_TAILS = 1.15
# With few knots it stops only where this many rows stretch the range so many times over.
_FEW_KNOTS, _FEW_ROWS, _VERY_LONG_TAILS = 12, 3, 4
# A direction's rows in `spectra`. The last is shared with other smooths, and helps weak ones.
FIRST, SECOND, SHARED = range(3)
# A smooth's own components. Each jump has one more.
SMOOTH, ROUGH, LINE, INDICATORS, WHOLE_LINE = range(5)
SHARED_LINES, SHARED_WAVES = range(2)


class Waves(NamedTuple):
    """Functions of one axis, each with a mean of 0."""

    values: Floats  # cells × functions
    frequencies: Floats  # 0 for a line, a level or the gap
    is_line: Flags


@dataclass(eq=False)
class Smooth:
    axes: tuple[Axis, ...]
    basis: Floats  # cells × directions
    spectra: Floats  # 3 × directions
    components: Ints  # 3 × directions: whose spectrum each entry belongs to
    variances: Floats  # of its own components
    coef: Floats
    information: Floats  # each direction's curvature, for a unit of weight

    @staticmethod
    def of(
        axes: tuple[Axis, ...], basis: Floats, spectra: Floats, components: Ints, masses: Floats
    ) -> Smooth:
        """Each of its own spectra is scaled so that its variance is that of its effect."""
        squares, own = masses @ (basis * basis) / masses.sum(), components[:SHARED]
        count = max(int(own.max(initial=0)), WHOLE_LINE) + 1
        sizes = totals(own.ravel(), (spectra[:SHARED] * squares).ravel(), count)
        spectra[:SHARED] *= reciprocal(sizes)[own]
        return Smooth(axes, basis, spectra, components, np.sign(sizes), 0 * squares, squares)

    @functools.cached_property
    def squares(self) -> Floats:
        return self.basis * self.basis

    @property
    def table(self) -> Table:
        return Table(self.axes, self.basis @ self.coef)


@functools.cache
def _cosines(count: int) -> Floats:
    """Knots × waves. They go by a knot's rank, so they are quickest where the rows are densest."""
    angles = np.pi * np.outer((np.arange(count) + 0.5) / count, np.arange(1, count))
    cosines: Floats = np.cos(angles) * 2**0.5
    return cosines


def _centred(on_knots: Floats, masses: Floats) -> Floats:
    """With a last row of 0 for the gap, which so takes the average."""
    values = np.zeros((len(masses), on_knots.shape[1]))
    values[:-1] = on_knots - masses[:-1] @ on_knots / masses[:-1].sum()
    return values


def _line(knots: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """In standard deviations: the line within the bulk of the rows, and the whole line."""
    shares = masses.cumsum() / masses.sum()
    tail, stretch = _TAIL, _LONG_TAILS
    if len(knots) <= _FEW_KNOTS:
        tail, stretch = float(np.clip(_FEW_ROWS / masses.sum(), 1e-9, 0.1)), _VERY_LONG_TAILS
    low, high = knots[shares.searchsorted([tail, 1 - tail])]
    if low == high or np.ptp(knots[masses > 0]) <= stretch * (high - low):
        low, high = knots[[0, -1]]
    bulk = (knots.clip(low, high) - low) / ((high - low) or 1)
    spread = np.sqrt(np.average((bulk - np.average(bulk, weights=masses)) ** 2, weights=masses))
    scale = 1 / spread if spread > 1e-9 else 0.0
    return bulk * scale, (knots - low) / ((high - low) or 1) * scale


def waves_of(axis: Axis, masses: Floats, is_extended: bool = False) -> Waves:
    """`masses` are the rows' weights in each cell. Over any margins only the line goes on."""
    if axis.has_levels:
        present = np.flatnonzero(masses)
        # Of two levels, one is the mirror image of the other.
        present = present[1:] if len(present) <= 2 else present
        values = (np.arange(axis.size)[:, None] == present) - masses[present] / masses.sum()
        return Waves(values * (masses > 0)[:, None], np.zeros(len(present)), present < 0)
    count = len(axis.knots)
    if axis.part in PERIODS:
        frequencies = np.arange(2, count, dtype=np.float64) // 2
        angles = 2 * np.pi * np.outer(axis.knots / PERIODS[axis.part], frequencies)
        on_knots = np.cos(angles - np.pi / 2 * (np.arange(len(frequencies)) % 2)) * 2**0.5
    else:
        inner = count - 2 * is_extended
        cosines = _cosines(inner)[np.clip(np.arange(count) - is_extended, 0, inner - 1)]
        line, _ = _line(axis.knots, masses[:-1])
        on_knots = np.column_stack([line, cosines]) if inner > 2 else line[:, None]
        frequencies = np.arange(on_knots.shape[1], dtype=np.float64)
    waves = Waves(_centred(on_knots, masses), frequencies, frequencies == 0)
    if not masses[-1]:
        return waves
    gap = (np.arange(axis.size) == count) - masses[-1] / masses.sum()
    return Waves(
        np.column_stack([waves.values, gap]),
        np.append(frequencies, 0),
        np.append(waves.is_line, False),
    )


def main_smooth(axis: Axis, masses: Floats, jumps: Ints) -> Smooth:
    """`jumps` are the knots just after which the curve may step."""
    values, frequencies, is_line = waves_of(axis, masses, has_margins(axis))
    own = np.where(frequencies > 0, SMOOTH, np.where(is_line, LINE, INDICATORS))
    if has_margins(axis):
        _, whole = _line(axis.knots, masses[:-1])
        steps = np.arange(len(whole))[:, None] > jumps
        values = np.column_stack([values, _centred(np.column_stack([whole, steps]), masses)])
        own = np.append(own, WHOLE_LINE + np.arange(1 + len(jumps)))
    spectra, components = np.zeros((3, len(own))), np.zeros((3, len(own)), dtype=np.intp)
    waves, fading = slice(len(frequencies)), np.maximum(frequencies, 1)
    spectra[FIRST], components[FIRST], components[SECOND] = 1, own, ROUGH
    spectra[FIRST, waves] = fading**-_SMOOTH
    # A holiday owes nothing to the days beside it.
    spectra[SECOND, waves] = fading ** -(0 if axis.part in PERIODS else _ROUGH) * (frequencies > 0)
    # An indicator's spread is at most half a line's.
    spectra[SHARED, waves] = np.where(own[waves] == INDICATORS, 4, fading**-_COMMON)
    components[SHARED] = np.where(own == SMOOTH, SHARED_WAVES, SHARED_LINES)
    return Smooth.of((axis,), values, spectra, components, masses)


def pair_smooth(axes: tuple[Axis, ...], waves: tuple[Waves, Waves], masses: Floats) -> Smooth:
    first, second = waves
    frequencies = np.outer(*(np.maximum(each.frequencies, 1) for each in waves))
    # A line does not level off, so it stays out of the waves. A flag's is only its two values.
    has_line = np.logical_or.outer(*(each.is_line & each.frequencies.any() for each in waves))
    left, right = np.nonzero(~has_line | np.outer(first.frequencies == 0, second.frequencies == 0))
    basis = (first.values[:, None, left] * second.values[:, right]).reshape(len(masses), -1)
    frequencies, has_line = frequencies[left, right], has_line[left, right]
    spectra, components = np.zeros((3, len(left))), np.zeros((3, len(left)), dtype=np.intp)
    spectra[FIRST], components[FIRST] = frequencies**-_PAIR_SMOOTH, np.where(has_line, LINE, SMOOTH)
    spectra[SECOND], components[SECOND] = frequencies**-_PAIR_ROUGH * ~has_line, ROUGH
    return Smooth.of(axes, basis, spectra, components, masses)
