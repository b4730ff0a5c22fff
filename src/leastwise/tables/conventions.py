"""Choosing between rival spellings: from a column's own cells, then from the rest of its table."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from leastwise.tables.centuries import likeliest_last_year
from leastwise.tables.profile import GAP, STRAY, Profile, Seen
from leastwise.tables.spellings import (
    COMMA,
    CURRENCIES,
    DATE_ORDERS,
    DAY_FIRST,
    DECIMAL_MARKS,
    MONTH_FIRST,
    POINT,
    YEAR_FIRST,
    ZERO,
    date_text,
)


class Fit(NamedTuple):
    """How well a column's text reads under one spelling."""

    spelling: str
    unit: str
    units: frozenset[str]  # those that count as values, such as "$" and none
    values: int
    gaps: int
    stray: Seen | None  # the cells that are neither
    # Whether the cells themselves favour this spelling; if not, a cell that the rival reads
    # as another value.
    proven: bool = False
    ambiguous: Seen | None = None


def fit_under(profile: Profile, spelling: str) -> Fit:
    groups = dict(profile.tallies.get(spelling, {}))
    gaps = groups.pop(GAP).cells if GAP in groups else 0
    units = [group for group in groups if group not in (STRAY, ZERO)]
    unit = max(units, key=lambda group: groups[group].cells, default="")
    # A sum of money is the same with or without its sign. A percentage or a weight is not.
    currency = next((sign for sign in (unit, *units) if sign and sign in CURRENCIES), "")
    accepted = {"", currency} if unit in ("", currency) else {unit}
    values = sum(groups.pop(group).cells for group in (*accepted, ZERO) if group in groups)
    stray = min(groups.values(), key=lambda seen: seen.row, default=None)
    if stray:
        stray = stray._replace(
            cells=sum(seen.cells for seen in groups.values()),
            distinct=sum(seen.distinct for seen in groups.values()),
        )
    return Fit(spelling, max(accepted), frozenset((*accepted, ZERO)), values, gaps, stray)


def best_fit(profile: Profile, rivals: tuple[str, str]) -> Fit:
    one, other = (fit_under(profile, spelling) for spelling in rivals)
    if one.values == other.values:
        return one._replace(ambiguous=profile.ambiguous.get(rivals[0]))
    return max(one, other, key=lambda fit: fit.values)._replace(proven=True)


def likeliest_days(profile: Profile, fit: Fit) -> tuple[float, float]:
    """The first and last of a column's dates, with two-digit years in their likeliest century."""
    last_year = likeliest_last_year(profile.short_years(fit.spelling))
    return profile.range_under(fit.spelling, fit.units, last_year)


def best_date_fit(profile: Profile) -> Fit:
    """21-01-01 to 21-01-28 are the days of one month, rather than one day in each of 28 years."""
    usual, other = best_fit(profile, DATE_ORDERS), fit_under(profile, YEAR_FIRST)
    if other.values == usual.values and profile.short_years(YEAR_FIRST):
        (low, high), (first, last) = likeliest_days(profile, usual), likeliest_days(profile, other)
        # The first or last days of months would pass for the years 2001 and 1930 or 1931.
        is_recent = date_text(first) >= "2002" and date_text(last) < "2030"
        return (
            other._replace(proven=True) if is_recent and 3 * (last - first) < high - low else usual
        )
    return other._replace(proven=True) if other.values > usual.values else usual


@dataclass(frozen=True)
class Conventions:
    """What a whole table says about how its numbers and dates are written."""

    profiles: Iterable[Profile]
    separator: str

    @cached_property
    def _proven(self) -> set[str]:
        proven = set()
        for profile in self.profiles:
            if profile.shows_decimal_point:
                proven.add(POINT)
            for rivals in (DECIMAL_MARKS, DATE_ORDERS) if profile.tallies else ():
                fit = best_fit(profile, rivals)
                if fit.proven and not fit.stray:
                    proven.add(fit.spelling)
        return proven

    def shown(self, rivals: tuple[str, str]) -> str | None:
        """The one of `rivals` that other columns prove, if they agree."""
        shown = self._proven.intersection(rivals)
        return shown.pop() if len(shown) == 1 else None

    def likeliest(self, rivals: tuple[str, str], cell: str) -> str:
        """The usual reading of an ambiguous cell in a table like this one."""
        if shown := self.shown(rivals):
            return shown
        continental = self.separator == ";" or self.shown(DECIMAL_MARKS) == COMMA
        if rivals == DECIMAL_MARKS:
            return COMMA if continental and COMMA in cell else POINT
        return DAY_FIRST if continental or POINT in cell[:3] else MONTH_FIRST
