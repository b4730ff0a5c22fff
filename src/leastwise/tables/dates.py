"""Dates, periods and times as people write them, in days: since 1970, or since midnight."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leastwise.arrays import Floats
from leastwise.tables import arrow
from leastwise.tables.spellings import (
    CLOCKS,
    DAY_FIRST,
    MONTH_FIRST,
    MONTH_YEAR,
    MONTHS,
    YEAR_FIRST,
    Parsed,
)

_MONTH_NAME = rf"(?P<name>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _MONTH, _QUARTER = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", "q(?P<quarter>[1-4])"
_YEAR, _LONG_YEAR = r"(?P<year>\d{4}|\d\d)", r"(?P<year>[12]\d{3})"
_CLOCK = r":(?P<minute>[0-5]\d)(?::(?P<second>(?:[0-5]\d|60)(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_TIME = (
    rf"(?:(?:t|,? +)(?P<hour>[01]?\d|2[0-4]){_CLOCK} ?(?:z|utc|gmt)?"
    r"(?:(?P<zone_hour>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_DURATION = rf"^(?:(?P<days>\d+) days?,? )?(?P<hour>\d{{1,4}}){_CLOCK}$"
# A month or a quarter stands for its first day.
_IN_ANY_ORDER = (
    rf"(?P<year>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_DAY}(?:st|nd|rd|th|\.)?[- ]{_MONTH_NAME}[- ,]+{_YEAR}",
    rf"{_MONTH_NAME} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}",
    rf"{_LONG_YEAR}[-/](?P<month>\d\d)",
    rf"{_LONG_YEAR}[- ]?m{_MONTH}",
    rf"{_LONG_YEAR}[- ]{_MONTH_NAME}",
    rf"{_LONG_YEAR}[-/: ]?{_QUARTER}",
    rf"{_MONTH}[-/]{_LONG_YEAR}",
    rf"{_MONTH_NAME}[- ]?{_LONG_YEAR}",
    rf"{_DAY}{_MONTH_NAME}{_YEAR}",
    rf"{_QUARTER}[-/ ]{_LONG_YEAR}",
)
_IN_ORDER = {
    DAY_FIRST: rf"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}",
    MONTH_FIRST: rf"{_MONTH}[-/.]{_DAY}[-/.]{_YEAR}",
    YEAR_FIRST: r"(?P<year>\d\d)-(?P<month>\d\d)-(?P<day>\d\d)",
}
_MONTH_YEAR = rf"{_MONTH_NAME}-(?P<year>\d\d)"
_STANDARD = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
_ROUGHLY = (
    r"(?i)^\d+[-/.]\d+[-/.]\d|^\d+[-/]\d+$|^\d{4}[-/: ]?[a-z]|^q\d"
    rf"|(?:{'|'.join(MONTHS)}).*\d\d"
)

Fields = dict[str, arrow.Array]


def parse_dates(texts: arrow.Array, orders: list[str]) -> dict[str, Parsed]:
    """Read trimmed texts in each of `orders`, which only matter to a date such as 03/04/2024."""
    days = np.full(len(texts), np.nan)
    standard = arrow.matching(texts, _STANDARD)
    try:
        # Many times faster than the patterns, for the commonest form.
        stamps = arrow.select(texts, standard).cast(pa.timestamp("us"))
        days[standard] = arrow.to_numpy(stamps, np.int64, 0) / 86_400e6
    except pa.ArrowInvalid:
        standard = np.zeros_like(standard)
    unread = ~standard
    unread[~standard] = arrow.matching(arrow.select(texts, ~standard), _ROUGHLY)

    short_years = np.zeros(len(texts), dtype=bool)

    def with_matches(pattern: str) -> Floats:
        values, whole, matches = days.copy(), f"^{pattern}{_TIME}$", unread.copy()
        if unread.any():
            lowered = pc.ascii_lower(arrow.select(texts, unread))
            matches[unread] = arrow.matching(lowered, whole)
            if matches.any():
                fields = _fields(arrow.select(lowered, matches[unread]), whole)
                values[matches] = _days(fields)
                short_years[matches] = arrow.matching(fields["year"], "^..$")
        return values

    for pattern in _IN_ANY_ORDER:
        days = with_matches(pattern)
        unread &= np.isnan(days)
    days = with_matches(_MONTH_YEAR)
    month_year = unread & ~np.isnan(days)
    readings = {order: with_matches(_IN_ORDER[order]) for order in orders}
    return {
        order: Parsed(
            values, {"": ~np.isnan(values) & ~month_year, MONTH_YEAR: month_year}, short_years
        )
        for order, values in readings.items()
    }


def parse_times(texts: arrow.Array) -> Parsed:
    """Times of day and durations. Those with seconds are told apart, as 59:30 may be minutes."""
    days, has_seconds = np.full(len(texts), np.nan), np.zeros(len(texts), dtype=bool)
    if not arrow.has_byte(texts, ord(":")):
        return Parsed(days, {})
    matches = arrow.matching(texts, f"(?i){_DURATION}")
    fields = _fields(pc.ascii_lower(arrow.select(texts, matches)), _DURATION)
    days[matches] = _number(fields, "days") + _seconds(fields) / 86_400
    has_seconds[matches] = arrow.matching(fields["second"], ".")
    return Parsed(days, dict(zip(CLOCKS, (matches & ~has_seconds, has_seconds), strict=True)))


def _fields(texts: arrow.Array, pattern: str) -> Fields:
    found = pc.extract_regex(texts.cast(pa.string()), pattern)
    return dict(zip((field.name for field in found.type), found.flatten(), strict=True))


def _number(fields: Fields, name: str) -> Floats:
    """A field that is left out is 0."""
    absent = pc.invert(pc.binary_length(fields[name]).cast(pa.bool_()))
    return np.nan_to_num(arrow.floats(arrow.without(fields[name], absent)))


def _seconds(fields: Fields) -> Floats:
    hour, half = _number(fields, "hour"), fields["half"]
    hour = np.where(arrow.matching(half, "m"), hour % 12, hour) + 12 * arrow.matching(half, "p")
    return np.asarray(3_600 * hour + 60 * _number(fields, "minute") + _number(fields, "second"))


def _days(fields: Fields) -> Floats:
    """NaN for a date that the calendar does not have."""
    one, space = arrow.text_array(["1", " "])
    if "quarter" in fields:
        month = arrow.text_array(["", "1", "4", "7", "10"]).take(fields["quarter"].cast(pa.int8()))
    elif "name" in fields:
        # By number, since strptime would expect the names in the language of the locale.
        month = pc.index_in(fields["name"], arrow.text_array(["", *MONTHS])).cast(pa.string())
    else:
        month = fields["month"]
    plain = pc.binary_join_element_wise(fields["year"], month, fields.get("day", one), space)
    # %Y would take two digits for a year of the first century.
    stamps = pc.coalesce(
        *(pc.strptime(plain, f"{year} %m %d", "s", error_is_null=True) for year in ("%y", "%Y"))
    )
    zone = 3_600 * np.abs(_number(fields, "zone_hour")) + 60 * _number(fields, "zone_minute")
    zone *= np.where(arrow.matching(fields["zone_hour"], "-"), -1, 1)
    seconds: Floats = arrow.floats(stamps.cast(pa.int64())) + _seconds(fields) - zone
    return seconds / 86_400
