"""A table's columns in SQL, read as `predict` reads them: gaps, levels and dates."""

from collections.abc import Callable, Sequence

import numpy as np
from sqlglot import exp

from leastwise.exporting import sql
from leastwise.exporting.sql import Sql
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.tables import MISSING, UNSEEN, Column
from leastwise.tables.gaps import CATEGORY_GAPS, USUAL_GAPS
from leastwise.tables.levels import LevelIndex
from leastwise.tables.replay import form_like
from leastwise.tables.table import MissingCode
from leastwise.terms.axes import LEAP_MONTH_STARTS

# Every column is named with its table, or SQLite would take an unknown one for a piece of text.
ALIAS = "t"
TESTED = ("duckdb", "postgres", "sqlite")
_DAY = 86_400


class Dialect:
    """What sqlglot cannot translate. Dates are days since 1970; SQLite reads them from ISO text."""

    def __init__(self, dialect: str) -> None:
        self.name = dialect
        self._is_sqlite, self._is_tested = dialect == "sqlite", dialect in TESTED

    def trimmed(self, text: Sql) -> Sql:
        """Elsewhere TRIM may take its characters for one piece of text."""
        return exp.Trim(this=text, expression=sql.text(" \t\xa0") if self._is_tested else None)

    def days(self, column: Sql) -> Sql:
        if not self._is_sqlite:
            seconds = sql.cast(exp.TimeToUnix(this=sql.cast(column, "TIMESTAMP")), "DOUBLE")
            return sql.over(seconds, _DAY)
        since = sql.minus(exp.Anonymous(this="JULIANDAY", expressions=[column]), 2_440_587.5)
        return sql.over(exp.Round(this=sql.times(since, 1000 * _DAY)), 1000 * _DAY)

    def moment(self, days: Sql, unit: str) -> Sql:
        """To the nearest day ("D") or second ("s")."""
        is_day = unit == "D"
        ticks = exp.Floor(this=sql.plus(days if is_day else sql.times(days, _DAY), 0.5))
        if self._is_sqlite:
            seconds = sql.times(ticks, _DAY) if is_day else ticks
            return exp.Anonymous(
                this="DATE" if is_day else "DATETIME", expressions=[seconds, sql.text("unixepoch")]
            )
        start, count = (
            sql.cast(sql.text("1970-01-01"), "DATE" if is_day else "TIMESTAMP"),
            sql.cast(ticks, "INT" if is_day else "BIGINT"),
        )
        later = exp.DateAdd(
            this=start, expression=count, unit=exp.var("DAY" if is_day else "SECOND")
        )
        return sql.cast(later, "DATE") if is_day else later

    def part(self, days: Sql, part: str) -> Sql:
        """See `part_of`; and the year, month and day."""
        if part == "value":
            return days
        if part == "weekday":
            return sql.remainder(sql.plus(exp.Floor(this=days), 3), 7)
        if part == "hour":
            hours = sql.times(sql.remainder(days, 1), 24)
            return sql.over(exp.Floor(this=sql.plus(sql.times(hours, 1e8), 0.5)), 1e8)
        if part == "season":
            starts = [
                (sql.number(at + 1), sql.number(each - 1))
                for at, each in enumerate(LEAP_MONTH_STARTS)
            ]
            return sql.plus(
                sql.cases(starts, exp.Null(), self.part(days, "month")), self.part(days, "day")
            )
        date = self.moment(exp.Floor(this=days), "D")
        if self._is_sqlite:
            pattern = sql.text({"year": "%Y", "month": "%m", "day": "%d"}[part])
            return sql.cast(exp.Anonymous(this="STRFTIME", expressions=[pattern, date]), "DOUBLE")
        return sql.cast(exp.Extract(this=exp.var(part.upper()), expression=date), "DOUBLE")


class SqlColumn:
    def __init__(self, column: Column, codes: Sequence[MissingCode], dialect: Dialect) -> None:
        self.column, self._codes, self.dialect = column, codes, dialect
        self._gaps = form_like(column, USUAL_GAPS, None).gaps
        self.cell: Sql = exp.Column(this=sql.name(column.name), table=exp.to_identifier(ALIAS))
        self.value = dialect.days(self.cell) if column.role == "date" else self.cell
        self._parts: dict[str, Sql] = {}

    @property
    def is_gap(self) -> Sql:
        """Of a number or a date. DuckDB and PostgreSQL sort NaN above every number."""
        tests = [sql.is_null(self.value)]
        if self.column.role == "date":
            return sql.either(
                [*tests, *(sql.binary(exp.GTE, self.value, each.low) for each in self._codes)]
            )
        tests.append(sql.binary(exp.GT, self.value, 1e308))
        ends = {end for each in self._codes for end in (each.low, each.high)}
        if codes := sorted(ends.union(self._gaps.numbers)):
            tests.append(
                exp.In(this=sql.cast(self.value, "DOUBLE"), expressions=[sql.numbers(codes)])
            )
        return sql.either(tests)

    def written_part(self, part: str) -> Sql:
        """Already as text, since a table repeats it at every knot and a date's is slow to write."""
        if part not in self._parts:
            value = self.dialect.part(self.value, part)
            text = value.sql(self.dialect.name)
            self._parts[part] = exp.Var(this=f"({text})" if isinstance(value, exp.Binary) else text)
        return self._parts[part]

    def filled(self, fill: Sql) -> Sql:
        return sql.cases([(self.is_gap, fill)], sql.cast(self.value, "DOUBLE"))

    def by_level(self, of_slot: Callable[[int], Sql], slots: Sequence[int]) -> Sql:
        """Any slot that is not listed gets the value of an unseen level."""
        levels, key = self.column.levels, self.dialect.trimmed(sql.cast(self.cell, "TEXT"))
        index = LevelIndex(levels, self._gaps)
        gaps = sorted(CATEGORY_GAPS.union(self._gaps.na))
        gaps = [each for each, code in zip(gaps, index.codes(gaps), strict=True) if code == MISSING]
        is_gap = sql.either(
            [sql.is_null(self.cell), exp.In(this=key, expressions=list(map(sql.text, gaps)))]
        )
        # Databases do not agree on the lower case of other letters.
        folds = "".join(levels).isascii() and len({each.lower() for each in levels}) == len(levels)
        subject = exp.Lower(this=key) if folds else key
        codes = [slot - FIRST_LEVEL for slot in slots if slot >= FIRST_LEVEL]
        spelled = [(code, each) for code in codes for each in _spellings(levels[code])]
        found = index.codes([each for _, each in spelled]).tolist()
        accepted: dict[int, dict[str, None]] = {code: {} for code in codes}
        for (code, each), read in zip(spelled, found, strict=True):
            accepted[code] |= {each.lower() if folds else each: None} if read == code else {}
        branches = [
            (sql.text(each), of_slot(code + FIRST_LEVEL))
            for code, own in accepted.items()
            for each in own
        ]
        known = sql.cases(branches, of_slot(UNSEEN + FIRST_LEVEL), subject)
        return sql.cases([(is_gap, of_slot(MISSING + FIRST_LEVEL))], known)

    def looked_up(self, by_slot: np.typing.NDArray[np.float64]) -> Sql:
        def of_slot(slot: int) -> Sql:
            return exp.Null() if np.isnan(by_slot[slot]) else sql.number(by_slot[slot])

        return self.by_level(of_slot, np.flatnonzero(by_slot != by_slot[0]).tolist())


def _spellings(level: str) -> list[str]:
    """How a database may write it, if its column holds numbers or booleans."""
    if level in ("True", "False"):
        digit = str(int(level == "True"))
        return [level, level.lower(), level[0].lower(), digit, f"{digit}.0"]
    if level.isascii() and level.removeprefix("-").isdigit() and len(level) < 100:
        return [level, str(int(level)), f"{int(level)}.0"]
    return [level]
