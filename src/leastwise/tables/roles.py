"""Deciding what a column is, from the profile of all its cells."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from leastwise import limits
from leastwise.errors import InputError, counted, listed
from leastwise.finding import Finding
from leastwise.tables.cells import Form
from leastwise.tables.centuries import LAST_YEAR, POSIX_LAST_YEAR, centred_last_year
from leastwise.tables.conventions import (
    Conventions,
    Fit,
    best_date_fit,
    best_fit,
    fit_under,
    likeliest_days,
)
from leastwise.tables.gaps import CATEGORY_GAPS
from leastwise.tables.levels import MANY_LABELS, in_order, near_twins
from leastwise.tables.profile import GAP, Profile, Seen
from leastwise.tables.spellings import (
    CLOCKS,
    COMMA,
    DATE_ORDERS,
    DECIMAL_MARKS,
    MONTH_YEAR,
    POINT,
    VALUE_START,
    YEAR_FIRST,
    date_text,
    number_text,
)
from leastwise.tables.table import Column
lazy from leastwise.tables.parsing import label_values

# What the caller needs of a column. An "optional" one may be left out, and a "date" is wanted only
# if it holds dates.
Duty = Literal["optional", "date", "feature", "target", "time", "number", "category", "label"]

HANDFUL = 10
_HALF_HOURS = 48
ONE_MARK = "That is a number with the other decimal mark; use one mark in all rows and files"

_ID_NAME = re.compile(
    r"(?i:|unnamed: \d+|__index_level_\d+__|\.\.\.1|#|no\.?|nr\.?|index|idx|obs|key|serial|uuid"
    r"|(?:row|record|case|serial)[ ._]?(?:names?|no\.?|num|number|id)?|id|.*[\W_]id|id[\W_].*"
    r"|(?:user|customer|passenger|patient|order|item|product|employee)id)|.*[a-z](?:Id|ID)"
)


def is_named_like_id(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


class Decision(NamedTuple):
    column: Column
    findings: tuple[Finding, ...] = ()
    # How its text becomes values. Text in any other unit is a gap.
    spelling: str = POINT
    units: frozenset[str] = frozenset()
    divisor: int = 1

    @property
    def last_year(self) -> int:
        year = (self.column.spelling or {}).get(LAST_YEAR, "")
        return int(year) if re.fullmatch(r"[0-9]{1,4}", year) else POSIX_LAST_YEAR

    def range_in(self, profile: Profile) -> tuple[float, float]:
        low, high = profile.range_under(self.spelling, self.units, self.last_year)
        return low / self.divisor, high / self.divisor


def infinity_error(name: str, row: int) -> InputError:
    return InputError(
        f'Column "{name}" is infinite in row {row + 1:,}. '
        "Correct that cell, or empty it to mark the value as missing."
    )


def check_usable(name: str, profile: Profile) -> None:
    if profile.unreadable:
        raise InputError(
            f'Column "{name}" holds {profile.unreadable} values, which are not numbers, text or '
            "dates. Convert it, or leave it out with --exclude."
        )
    if profile.first_infinite is not None:
        raise infinity_error(name, profile.first_infinite)


def describe_reading(fit: Fit) -> str:
    marks = {POINT: "a decimal point", COMMA: "a decimal comma"}
    return marks.get(fit.spelling) or f"the {fit.spelling}"


def _unit_note(unit: str) -> str:
    if unit in CLOCKS:
        return f"was read as times of the form {unit}, and counted in days: 12:00 is 0.5."
    if unit == MONTH_YEAR:
        return "was read as months and years: the 15 of Jan-15 is a year."
    return f'was read as numbers, without the "{unit}" in its cells.'


def _value_of(text: str, spelling: str, units: frozenset[str], form: Form) -> float:
    return float(label_values([text], spelling, units, form.gaps)[0])


def has_other_mark(fit: Fit, form: Form) -> bool:
    """Whether the first stray is a good number, which it would be wrong to take for a gap."""
    if fit.stray is None or fit.spelling not in DECIMAL_MARKS:
        return False
    rival = POINT if fit.spelling == COMMA else COMMA
    return bool(np.isfinite(_value_of(fit.stray.text, rival, fit.units, form)))


def strays_note(stray: Seen) -> str:
    return f"has {counted(stray.cells, 'unreadable cell')}, taken as missing. The first is {stray}."


def left_out(name: str, missing: int, code: str, reason: str) -> Decision:
    finding = Finding(code, (name,), f'Column "{name}" is left out: {reason}')
    return Decision(Column(name, "unused", missing), findings=(finding,))


def empty_column(name: str, rows: int) -> Decision:
    return left_out(name, rows, "reading", "it has no values.")


@dataclass(frozen=True)
class Candidate:
    """A column whose role is to be found."""

    name: str
    profile: Profile
    duty: Duty
    form: Form
    conventions: Conventions

    def decide(self) -> Decision:
        if self.duty != "date":
            return self._decide()
        try:
            if (decision := self._decide()).column.role == "date":
                return decision
        except InputError:
            # Passing over dates for one bad cell would leave the rows in some other order.
            if 2 * best_fit(self.profile, DATE_ORDERS).values > self.profile.rows:
                raise
        return Decision(Column(self.name, "unused"))

    def _decide(self) -> Decision:
        name, profile, duty = self.name, self.profile, self.duty
        if profile.unreadable and duty == "optional":
            return left_out(name, 0, "reading", f"it holds {profile.unreadable} values.")
        check_usable(name, profile)
        if duty in ("category", "label") or (profile.declared_category and duty != "number"):
            return self._category()
        gaps = profile.blanks
        if profile.numbers or profile.dates:
            return self._typed_values(Column(name, "date" if profile.dates else "number", gaps))
        if gaps == profile.rows:
            # Marks that differ, such as * and **, are a rating.
            if duty in ("optional", "feature") and len((self._levels or {}).keys() - {None}) > 1:
                return self._category()
            if duty == "optional" and gaps:
                return empty_column(name, gaps)
            return Decision(Column(name, "number", gaps))
        numbers, dates = best_fit(profile, DECIMAL_MARKS), best_date_fit(profile)
        # Only "2015 Jan" and the like are both.
        fit = dates if dates.values >= max(numbers.values, 1) else numbers
        if duty in ("optional", "feature", "date") and self._only_looks_like_time(fit):
            return self._text()
        if fit.stray is None:
            return self._spelled_values(fit)
        if duty != "number" and self._is_numbered_labels(fit):
            return self._text()
        if duty == "number" or fit.values > fit.stray.cells or self._has_rival_spellings(fit):
            return self._mostly_values(fit)
        return self._text()

    def _is_numbered_labels(self, fit: Fit) -> bool:
        """As in "1. Single" and "2. Married", where the commonest word passes for a unit."""
        if not fit.unit.isalpha() or self.profile.least_distinct > MANY_LABELS:
            return False
        levels = [level for level in self._levels or () if level]
        with_unit = sum(level.split(maxsplit=1)[-1] == fit.unit for level in levels)
        return with_unit == 1 and all(map(VALUE_START.match, levels))

    def _has_rival_spellings(self, fit: Fit) -> bool:
        """Whether most cells are values, though written in ways that exclude each other."""
        rivals = DECIMAL_MARKS if fit.spelling in DECIMAL_MARKS else DATE_ORDERS
        readable = sum(fit_under(self.profile, spelling).values for spelling in rivals)
        return fit.values > 0 and readable >= self.profile.texts - fit.gaps

    def _only_looks_like_time(self, fit: Fit) -> bool:
        """Whether these are a few times of day, which come round again, or days with no year."""
        low, high = self.profile.range_under(fit.spelling, fit.units)
        if fit.unit == MONTH_YEAR:
            # Jan-01 to Jan-31 are the days of a month.
            return date_text(low)[:4] == "2001" and "2028" <= date_text(high)[:4] <= "2031"
        is_duration = high > 1 and not fit.stray
        return fit.unit in CLOCKS and not is_duration and self._has_few_levels(_HALF_HOURS, fit)

    def _has_few_levels(self, most: int, fit: Fit) -> bool:
        if self.profile.least_distinct > MANY_LABELS or self._levels is None:
            return False
        return len(self._levels.keys() - {None}) <= min(most, (self.profile.texts - fit.gaps) / 2)

    @cached_property
    def _levels(self) -> Counter[str | None] | None:
        """A level that a frame or file declares is no gap, whatever it is called."""
        declared = CATEGORY_GAPS - {""} if self.profile.declared_category else ()
        return self.profile.levels(self.form.gaps.knowing(declared))

    def _typed_values(self, column: Column) -> Decision:
        if column.role == "date":
            last_year = centred_last_year(*self.profile.range_under(POINT, ()))
            column = column._replace(spelling={LAST_YEAR: str(last_year)})
        elif self.conventions.separator == ";" and self.conventions.shown(DECIMAL_MARKS) == POINT:
            # It settles a new row's 1.234, which semicolons put in doubt.
            column = column._replace(spelling={"decimal": POINT, "separator": ";"})
        if shown := self.profile.shown_as:
            column = column._replace(spelling={"shown": shown})
        note = "holds percentages, which were read as fractions: 12% is 0.12."
        return self._values(Decision(column, self._notes(note) if shown == "%" else ()))

    def _values(self, decision: Decision) -> Decision:
        column = decision.column
        if column.role == "date" and self.duty == "number":
            raise InputError(f'Column "{self.name}" must hold numbers, but it holds dates.')
        present, serials = self.profile.rows - column.missing, self.profile.serial_range
        is_serial = serials is not None and serials[1] - serials[0] + 1 >= present > 1
        if self.form.named_like_id and is_serial and self.duty == "optional":
            return self._identifier(column.missing, "its name and its distinct numbers")
        if column.role == "date" and self.duty == "target":
            note = self._notes("holds dates, so weights and errors are in days.")
            return decision._replace(findings=decision.findings + note)
        return decision

    def _spelled_values(self, fit: Fit) -> Decision:
        is_number = fit.spelling in DECIMAL_MARKS
        rivals = DECIMAL_MARKS if is_number else DATE_ORDERS
        notes, separator = [], self.conventions.separator
        if cell := fit.ambiguous:
            fit = fit_under(self.profile, self.conventions.likeliest(rivals, cell.text))
            plain = fit.spelling == POINT and COMMA not in cell.text
            if not plain or (separator == ";" and not self.conventions.shown(rivals)):
                remedy = "numbers without thousands marks" if is_number else "dates as 2024-12-31"
                value = _value_of(cell.text, fit.spelling, fit.units, self.form)
                result = f", as {number_text(value)}" if is_number and value == value else ""
                notes.append(
                    f"has {cell}, which can be read in two ways. It was read with "
                    f"{describe_reading(fit)}{result}; if that is wrong, write the {remedy}."
                )
        spelling = {}
        if fit.proven or cell:
            spelling = {"decimal" if is_number else "order": fit.spelling, "separator": separator}
        if not is_number:
            days = likeliest_days(self.profile, fit)
            spelling[LAST_YEAR] = str(centred_last_year(*days))
            if self.profile.short_years(fit.spelling):
                low, high = self.profile.range_under(
                    fit.spelling, fit.units, int(spelling[LAST_YEAR])
                )
                order = ", taken to come first" if fit.spelling == YEAR_FIRST else ""
                notes.append(
                    f"has years of two digits{order}. Its dates were read as {date_text(low)[:10]} "
                    f"to {date_text(high)[:10]}; if that is wrong, write them as 2024-12-31."
                )
        if fit.unit:
            spelling["unit"] = fit.unit
            notes.append(_unit_note(fit.unit))
        missing = self.profile.nulls + fit.gaps
        if fit.stray:
            spelling["unreadable"] = "gap"
            missing += fit.stray.cells
            notes.append(strays_note(fit.stray))
        column = Column(self.name, "number" if is_number else "date", missing, (), spelling or None)
        return self._values(Decision(column, self._notes(*notes), fit.spelling, fit.units))

    def _mostly_values(self, fit: Fit) -> Decision:
        stray, kind = fit.stray, "numbers" if fit.spelling in DECIMAL_MARKS else "dates"
        kind = "times" if fit.unit in CLOCKS else kind
        assert stray is not None
        as_gaps = self.form.strays_are_gaps and fit.values > 0
        if self.duty in ("optional", "feature"):
            # Bands such as "2 years" and "10+ years" are less like numbers, so more may pass.
            few = self._has_few_levels(3 * HANDFUL if fit.unit.isalpha() else HANDFUL, fit)
            # "3+" says something of the value, which a gap would lose.
            if few and (not as_gaps or VALUE_START.match(stray.text)):
                return self._category(
                    f"is mostly {kind}, but has {stray} and few distinct values, so it was read "
                    f"as a category. If it should be {kind}, correct such cells."
                )
            # Ticket and part numbers: many cells have letters, and hardly any repeat.
            codes = stray.distinct > HANDFUL and stray.cells > (fit.values + stray.cells) / 5
            if codes and self.duty == "optional" and (evidence := self._distinctness()):
                return self._identifier(
                    self.profile.nulls + fit.gaps,
                    f"its {evidence} values, many of them not {kind} ({stray}),",
                )
        if as_gaps:
            return self._spelled_values(fit)
        others = f" and {counted(stray.cells - 1, 'more such cell')}" if stray.cells > 1 else ""
        remedy, change = "Correct it, or mark it as missing with --na", {}
        if has_other_mark(fit, self.form):
            remedy = ONE_MARK
        elif self.duty != "number":
            remedy += ", or read all such cells as gaps with --unreadable gap"
            remedy += ", or name the column in --categorical"
            change = {"unreadable": "gap"} if fit.values else {}
            remedy += "" if self.duty == "target" else " or --exclude"
        claim = "must hold numbers" if self.duty == "number" else f"is mostly {kind}"
        raise InputError(
            f'Column "{self.name}" {claim}, but has {stray}{others}. {remedy}.', change
        )

    def _distinctness(self) -> str:
        """What is known of the number of distinct texts, if it marks an identifier."""
        profile = self.profile
        present = profile.texts - profile.count(POINT, GAP)
        if profile.labels is None:
            # They were not all counted, so only their repeats within each run are known.
            is_rare = profile.distinct > present / 2
            return f"{profile.least_distinct:,} or more distinct" if is_rare else ""
        distinct = int(np.count_nonzero(profile.labels.merged()[1]))
        if distinct <= MANY_LABELS and (levels := self._levels) is not None:
            distinct, present = len(levels.keys() - {None}), profile.texts - levels[None]
        # In a tiny table even a real category has few repeats.
        is_rare = distinct > max(present / 2, HANDFUL) or distinct == present > 4
        return "mostly distinct" if is_rare else ""

    def _text(self) -> Decision:
        profile = self.profile
        if self.duty == "optional" and (evidence := self._distinctness()):
            levels = self._levels if profile.least_distinct <= MANY_LABELS else None
            gaps = profile.count(POINT, GAP) if levels is None else levels[None]
            return self._identifier(profile.nulls + gaps, f"its {evidence} texts")
        return self._category()

    def _identifier(self, missing: int, evidence: str) -> Decision:
        reason = f"{evidence} mark it as an identifier. To use it, name it in --features."
        return left_out(self.name, missing, "identifier", reason)

    def _category(self, *notes: str) -> Decision:
        counts = self._levels
        if counts is None and self.profile.least_distinct <= limits.LEVELS:
            raise InputError(
                f'Column "{self.name}" is mostly text, but has a long run of numbers or dates. '
                "Name it in --categorical or --exclude."
            )
        present = (level for level in counts or () if level is not None)
        levels = tuple(present) if self.profile.ordered else in_order(present)
        if counts is None or (len(levels) > limits.LEVELS and self.duty != "label"):
            remedy = "Group its rare values, or leave it out with --exclude."
            if self.duty == "target":
                remedy = "A target must be numbers, or have two values."
            raise InputError(
                f'Column "{self.name}" has more than {limits.LEVELS:,} distinct values, '
                f"which is the limit for a category. {remedy}"
            )
        if twins := near_twins(levels):
            difference = "case" if len(twins[0]) == len(twins[1]) else "a final full stop"
            notes += (
                f"has levels that differ only in {difference}, such as {listed(twins)}. "
                "They were kept apart; if they mean the same, spell them alike.",
            )
        column = Column(self.name, "category", self.profile.nulls + counts[None], levels)
        return Decision(column, findings=self._notes(*notes))

    def _notes(self, *notes: str) -> tuple[Finding, ...]:
        name = self.name
        return tuple(Finding("reading", (name,), f'Column "{name}" {note}') for note in notes)
