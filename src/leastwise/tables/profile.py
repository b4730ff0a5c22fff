"""The mergeable summary of a column's cells, from which its role is decided."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise import limits
from leastwise.arrays import Flags
from leastwise.tables.cells import Cells, Form, Text, Unreadable, Values
from leastwise.tables.centuries import POSIX_LAST_YEAR, moved, years_of
from leastwise.tables.gaps import Gaps
from leastwise.tables.labels import LabelCounts, as_list
from leastwise.tables.levels import MANY_LABELS, excerpt, levels_of
from leastwise.tables.spellings import DATE_ORDERS, DECIMAL_MARKS, POINT, VALUE_START, YEAR_FIRST
lazy from leastwise.tables.parsing import parse_labels

SPELLINGS = (*DECIMAL_MARKS, *DATE_ORDERS, YEAR_FIRST)

# The groups of a tally that are not a unit.
GAP, STRAY = "<gap>", "<stray>"
TYPED = ("<typed>", "")
# Labels are counted this far even past the limit for a category, to tell an identifier by.
_COUNTED_LABELS = 1_000_000


class Seen(NamedTuple):
    """Some cells of one sort: how many, how many distinct at most, and the first of them."""

    cells: int
    distinct: int
    row: int
    text: str

    def __str__(self) -> str:
        return f"{excerpt(self.text)} in row {self.row + 1:,}"


# Under one spelling: the cells that carry each unit, the gaps and the strays.
Tally = dict[str, Seen]


@dataclass(slots=True)
class Profile:
    rows: int = 0
    nulls: int = 0
    # Cells that came typed, or as plain numbers.
    numbers: int = 0
    dates: int = 0
    first_infinite: int | None = None
    shows_decimal_point: bool = False
    shown_as: str = ""
    # The lowest and highest value: of those cells under TYPED, and of text by spelling and unit.
    # Dates with two-digit years go by their year instead, since its century is not yet known.
    ranges: dict[tuple[str, str | int], tuple[float, float]] = field(default_factory=dict)
    # The range of whole numbers that did not repeat within a run, if that is what they are.
    serial_range: tuple[float, float] | None = (math.inf, -math.inf)
    # Cells that came as text.
    texts: int = 0
    distinct: int = 0  # summed over runs, so an upper bound
    least_distinct: int = 0
    labels: LabelCounts | None = None  # None: no text, or too many
    has_too_many_labels: bool = False
    tallies: dict[str, Tally] = field(default_factory=dict)
    # The first cell that two rival spellings both read, and differently.
    ambiguous: Tally = field(default_factory=dict)
    declared_category: bool = False
    ordered: bool = False
    unreadable: str = ""

    def extend(self, later: Profile, form: Form) -> None:
        """Add the summary of the rows that follow."""
        if self.first_infinite is None and later.first_infinite is not None:
            self.first_infinite = self.rows + later.first_infinite
        if self.serial_range and later.serial_range:
            lows, highs = zip(self.serial_range, later.serial_range, strict=True)
            self.serial_range = min(lows), max(highs)
        else:
            self.serial_range = None
        self._extend_labels(later, form)
        for group, (low, high) in later.ranges.items():
            known_low, known_high = self.ranges.get(group, (low, high))
            self.ranges[group] = min(low, known_low), max(high, known_high)
        for spelling, tally in later.tallies.items():
            _extend_tally(self.tallies.setdefault(spelling, {}), tally, self.rows)
        _extend_tally(self.ambiguous, later.ambiguous, self.rows)
        self.rows += later.rows
        self.nulls += later.nulls
        self.numbers += later.numbers
        self.dates += later.dates
        self.texts += later.texts
        self.distinct += later.distinct
        self.shows_decimal_point |= later.shows_decimal_point
        self.declared_category |= later.declared_category
        self.ordered |= later.ordered
        self.shown_as = self.shown_as or later.shown_as
        self.unreadable = self.unreadable or later.unreadable

    def _extend_labels(self, later: Profile, form: Form) -> None:
        self.has_too_many_labels |= later.has_too_many_labels
        if self.labels and later.labels:
            self.labels.extend(later.labels)
        elif later.labels:
            self.labels = LabelCounts(*later.labels.merged())
        known = self.labels.at_least if self.labels else 0
        self.least_distinct = max(self.least_distinct, later.least_distinct, known)
        # Several labels may be one level, or gaps, so the exact count is left to the role.
        if known > max(2 * limits.LEVELS, _COUNTED_LABELS) and not form.any_level_count:
            self.has_too_many_labels = True
        if self.has_too_many_labels:
            self.labels = None

    def levels(self, gaps: Gaps) -> Counter[str | None] | None:
        """The cells of each level, in order of appearance; None if there are too many.

        This visits every label, so it is for the profile of the whole column.
        """
        if self.has_too_many_labels:
            return None
        levels = Counter[str | None]()
        if self.labels:
            labels, counts = self.labels.merged()
            found, sizes = levels_of(labels, gaps), counts.tolist()
            if counts.all() and len(distinct := dict(zip(found, sizes, strict=True))) == len(found):
                return Counter(distinct)
            for level, count in zip(found, sizes, strict=True):
                if count:
                    levels[level] = levels.get(level, 0) + count
        return levels

    def count(self, spelling: str, group: str) -> int:
        seen = self.tallies.get(spelling, {}).get(group)
        return seen.cells if seen else 0

    def short_years(self, spelling: str) -> list[int]:
        return [year for own, year in self.ranges if own == spelling and isinstance(year, int)]

    def range_under(
        self, spelling: str, units: Iterable[str], last_year: int = POSIX_LAST_YEAR
    ) -> tuple[float, float]:
        """NaN if there are no values."""
        groups = (TYPED, *((spelling, unit) for unit in units))
        ends = [end for group in groups for end in self.ranges.get(group, ())]
        if short := [self.ranges[spelling, year] for year in self.short_years(spelling)]:
            ends += moved(np.ravel(short), last_year).tolist()
        return min(ends, default=math.nan), max(ends, default=math.nan)

    @property
    def blanks(self) -> int:
        return self.nulls + self.count(POINT, GAP)

    @property
    def is_mixed(self) -> bool:
        """Whether runs came in different forms, and must be read again as text to be judged."""
        return sum(map(bool, (self.numbers, self.dates, self.texts - self.count(POINT, GAP)))) > 1


def _extend_tally(tally: Tally, later: Tally, offset: int) -> None:
    for group, seen in later.items():
        first = tally.get(group) or Seen(0, 0, offset + seen.row, seen.text)
        tally[group] = Seen(first.cells + seen.cells, first.distinct + seen.distinct, *first[2:])


def profile_of(cells: Cells, rows: int, form: Form) -> Profile:
    if isinstance(cells, Unreadable):
        return Profile(rows, unreadable=cells.type_name)
    if isinstance(cells, Values):
        return _profile_values(cells, form)
    return _profile_text(cells, form)


def _profile_values(cells: Values, form: Form) -> Profile:
    values = cells.data
    profile = Profile(len(values), shown_as=cells.shown_as)
    if not len(values):
        return profile
    low, high = float(values.min()), float(values.max())
    if math.isnan(low):
        profile.nulls = int(np.count_nonzero(np.isnan(values)))
        low, high = _range_of(values)
    if math.isinf(low) or math.isinf(high):
        profile.first_infinite = int(np.isinf(values).argmax())
    if low <= high:
        profile.ranges[TYPED] = low, high
    if cells.kind == "date":
        profile.dates = len(values) - profile.nulls
        return profile
    profile.numbers = len(values) - profile.nulls
    if cells.from_text:
        profile.shows_decimal_point = bool((values[:100] > np.floor(values[:100])).any())
    if form.named_like_id:
        profile.serial_range = _serial_range(values)
    return profile


def _range_of(values: NDArray[Any]) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def _serial_range(values: NDArray[Any]) -> tuple[float, float] | None:
    ordered = np.sort(values[~np.isnan(values)].astype(np.float64))
    if (ordered != np.floor(ordered)).any() or (ordered[1:] == ordered[:-1]).any():
        return None
    return float(ordered.min(initial=math.inf)), float(ordered.max(initial=-math.inf))


def _profile_text(cells: Text, form: Form) -> Profile:
    codes, labels = cells.data, cells.labels
    counts = np.bincount(codes + 1, minlength=len(labels) + 1)
    nulls, counts = int(counts[0]), counts[1:]
    profile = Profile(len(codes), nulls, texts=len(codes) - nulls)
    profile.declared_category, profile.ordered = cells.declared_category, cells.ordered
    used = counts > 0
    profile.distinct = profile.least_distinct = int(np.count_nonzero(used))
    profile.labels = LabelCounts(labels, counts)
    if form.into == "levels" or (cells.declared_category and form.into == "any"):
        return profile

    def tally(groups: dict[str, Flags]) -> Tally:
        seen = {}
        for group, members in groups.items():
            if (members := members & used).any():
                flagged = np.append(members, False)
                row = int(flagged[codes[:64]].argmax())
                row = row if flagged[codes[row]] else int(flagged[codes].argmax())
                total, distinct = int(counts[members].sum()), int(members.sum())
                seen[group] = Seen(total, distinct, row, str(labels[int(codes[row])]))
        return seen

    texts = as_list(labels) if isinstance(labels, list) or len(labels) <= MANY_LABELS else None
    if texts is not None and not any(map(VALUE_START.match, texts)):
        spelled = form.gaps.among_values
        gaps = np.array([text.strip().lower() in spelled for text in texts], dtype=bool)
        words = tally({GAP: gaps, STRAY: ~gaps})
        profile.tallies = {spelling: dict(words) for spelling in SPELLINGS}
        return profile

    readings = parse_labels(labels, SPELLINGS, form.gaps)
    for spelling, (parsed, gaps) in readings.items():
        strays = ~np.logical_or.reduce([gaps, *parsed.units.values()])
        profile.tallies[spelling] = tally({**parsed.units, GAP: gaps, STRAY: strays})
        whole = used
        if parsed.short_years is not None:
            whole = used & ~parsed.short_years
            days = parsed.values[used & parsed.short_years & ~np.isnan(parsed.values)]
            years = years_of(days)
            for year in set(years.tolist()):
                profile.ranges[spelling, year] = _range_of(days[years == year])
        for unit, carries in parsed.units.items():
            if (members := whole & carries).any():
                profile.ranges[spelling, unit] = _range_of(parsed.values[members])
        # Measurements are not worth counting, unless other runs have been seen to hold text.
        if profile.distinct > MANY_LABELS and form.into != "text" and not strays.any():
            profile.labels, profile.has_too_many_labels = None, True
    for one, other in (DECIMAL_MARKS, DATE_ORDERS):
        differ = np.abs(readings[one][0].values - readings[other][0].values) > 0
        profile.ambiguous |= tally({one: differ})
    if form.named_like_id:
        profile.serial_range = _serial_range(np.append(readings[POINT][0].values, np.nan)[codes])
    return profile
