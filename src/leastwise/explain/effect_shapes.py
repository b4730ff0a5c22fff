"""A flexible model's tables, with names on their axes and their shapes in a few words."""

import calendar
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.flexible.effects import Effect
from leastwise.tables import MISSING, Column, date_text
from leastwise.terms.axes import PERIODS, Axis
from leastwise.wording import number

# Words go by the rows within this share of either end, and by moves of this share of the range.
_TAIL, _TURN, _FLAT = 0.02, 0.2, 0.08
_BAND = 1.959964


class Ruler(NamedTuple):
    """An axis as people read it."""

    column: str
    part: str
    name: str
    is_date: bool
    knots: list[Any]  # numbers, or the names of levels, of which None is the gap

    @staticmethod
    def of(axis: Axis, inputs: Sequence[Column]) -> Ruler:
        column, knots = inputs[axis.column], axis.knots.tolist()
        if axis.has_levels:
            knots = [None if code == MISSING else column.levels[int(code)] for code in knots]
        is_date = column.role == "date" and axis.part == "value"
        return Ruler(column.name, axis.part, axis.name(inputs), is_date, knots)

    def text(self, at: int) -> str:
        value = self.knots[at]
        if self.part == "level":
            return "a gap" if value is None else f'"{value}"'
        if self.part == "weekday":
            return calendar.day_name[int(value) % 7]
        if self.part == "season":
            day = date(2000, 1, 1) + timedelta(int(value) % 366)
            return f"{day.day} {calendar.month_name[day.month]}"
        if self.part == "hour":
            return f"{int(value) % 24:02}:00"
        if self.is_date:
            return date_text(float(np.floor(value)))
        return str(int(value)) if value == round(value) and abs(value) < 1e4 else number(value, 3)


class Shape(NamedTuple):
    """The arrays have a cell for each knot of each ruler, and a last for gaps or other levels."""

    rulers: tuple[Ruler, ...]
    values: Floats
    errors: Floats
    masses: Floats
    spread: float

    @staticmethod
    def of(effect: Effect, inputs: Sequence[Column]) -> Shape:
        grid, rulers = (
            effect.table.grid,
            tuple(Ruler.of(axis, inputs) for axis in effect.table.axes),
        )
        errors, masses = (each.reshape(grid.shape) for each in (effect.errors, effect.masses))
        return Shape(rulers, grid, errors, masses, effect.spread)

    @property
    def name(self) -> str:
        return " × ".join(ruler.name for ruler in self.rulers)

    @property
    def band(self) -> tuple[Floats, Floats]:
        """At 95%."""
        return self.values - _BAND * self.errors, self.values + _BAND * self.errors

    @property
    def is_clear(self) -> bool:
        """Whether it is larger than its own uncertainty."""
        return bool((self.masses * (self.values**2 - self.errors**2)).sum() > 0)

    @property
    def words(self) -> str:
        if len(self.rulers) > 1:
            return "the effect of each depends on the other"
        if not self.is_clear:
            return "no clear effect of its own"
        [ruler], gap = self.rulers, float(self.values[-1])
        is_gap_clear = self.masses[-1] > 0 and abs(gap) > 2 * self.errors[-1]
        gap_part = self.masses[-1] * gap**2 / max(1 - self.masses[-1], 1e-12) / self.spread**2
        missing = f"{'higher' if gap > 0 else 'lower'} where it is missing"
        if is_gap_clear and gap_part > 0.9:
            return missing
        values, masses = self.values[:-1], self.masses[:-1]
        if ruler.part == "level" or ruler.part in PERIODS:
            words = _extremes(ruler, values, np.flatnonzero(masses > 0))
        else:
            words = _course(ruler, values, masses, self.errors[:-1])
        return f"{words}; {missing}" if is_gap_clear and gap_part > 0.2 else words

    def to_dict(self) -> dict[str, Any]:
        low, high = self.band
        return {
            "name": self.name,
            "shape": self.words,
            "axes": [
                {"column": ruler.column, "part": ruler.part, "knots": list(ruler.knots)}
                for ruler in self.rulers
            ],
            "values": self.values.tolist(),
            "low": low.tolist(),
            "high": high.tolist(),
            "rows": self.masses.tolist(),
        }


def _extremes(ruler: Ruler, values: Floats, among: Ints) -> str:
    top, bottom = (ruler.text(int(among[pick(values[among])])) for pick in (np.argmax, np.argmin))
    where = {"level": "for", "weekday": "on", "season": "about"}.get(ruler.part, "at")
    return f"highest {where} {top}, lowest {where} {bottom}"


def _course(ruler: Ruler, values: Floats, masses: Floats, errors: Floats) -> str:
    shares = masses.cumsum() / masses.sum()
    first, last = shares.searchsorted([_TAIL, 1 - _TAIL]).tolist()
    if first == last:
        first, last = np.flatnonzero(masses)[[0, -1]].tolist()
    usual = np.arange(first, last + 1)
    # A knot that only a few rows hold up must not set the words.
    is_firm = masses[usual] > masses[usual].mean() / 20
    usual = usual[is_firm] if np.count_nonzero(is_firm) > 1 else usual
    curve, knots = values[usual], np.array(ruler.knots)[usual]
    if not (extent := float(np.ptp(curve))):
        return "flat, but for a few rows at one end"
    noise = float(errors[usual].max())
    turns = _turns(curve, min(max(_TURN * extent, 2 * noise), 0.99 * extent))
    is_rising = curve[turns[1]] > curve[turns[0]]
    goes, comes = ("rises", "falls") if is_rising else ("falls", "rises")
    names = [ruler.text(at) for at in usual.tolist()]
    if len(turns) > 3:
        return f"goes up and down: {_extremes(ruler, values, usual)}"
    if len(turns) == 3:
        turn = "peak" if is_rising else "low"
        return f"{goes} to a {turn} at {names[turns[1]]}, then {comes}"
    if len(usual) == 2:
        how = "higher" if is_rising else "lower"
        return f"{how} at {names[1]} than at {names[0]}"
    # How far along its whole course it is, from 0 to 1.
    done = (curve - curve[turns[0]]) / (curve[turns[1]] - curve[turns[0]])
    along = (knots - knots[0]) / (knots[-1] - knots[0])
    if np.abs(done - along).max() < _FLAT:
        return f"{goes} steadily"
    if (
        len(usual) > 5
        and np.diff(done).max() > 0.6
        and np.diff(along)[at := int(np.diff(done).argmax())] < 0.2
    ):
        return f"steps {'up' if is_rising else 'down'} above {names[at]}"
    start = int(np.flatnonzero(done <= _FLAT)[-1])
    end = int(np.flatnonzero(done >= 1 - _FLAT)[0])
    words = (
        f"flat up to {names[start]}, then {goes}"
        if along[start] > 0.25 and done[: start + 1].max() < _TURN
        else goes
    )
    if along[end] < 0.75 and done[end:].min() > 1 - _TURN:
        words += f"{' and' if words != goes else ', then'} levels off above {names[end]}"
    return words


def _turns(curve: Floats, least: float) -> list[int]:
    """Where the moves of at least that size start and end."""
    turns, low, high = list[int](), 0, 0
    for at, value in enumerate(curve.tolist()):
        if not turns:
            low, high = at if value < curve[low] else low, at if value > curve[high] else high
            turns = sorted([low, high]) if curve[high] - curve[low] >= least else []
        elif (
            change := (value - curve[turns[-1]]) * np.sign(curve[turns[-1]] - curve[turns[-2]])
        ) > 0:
            turns[-1] = at
        elif -change >= least:
            turns.append(at)
    return turns
