"""Dates as people write them, as days since 1970."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leastwise.arrays import Floats
from leastwise.tables import arrow
from leastwise.tables.spellings import DAY_FIRST, MONTH_FIRST, MONTHS, Parsed

_MONTH_NAME = (
    "(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _MONTH = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)"
_YEAR, _LONG_YEAR = r"(?P<year>\d{4}|\d\d)", r"(?P<year>[12]\d{3})"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_IN_ANY_ORDER = (
    rf"(?P<year>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_LONG_YEAR}[-/](?P<month>\d\d)",
    rf"{_DAY}(?:st|nd|rd|th|\.)?[- ]{_MONTH_NAME}[- ,]+{_YEAR}",
    rf"{_MONTH_NAME} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}",
    rf"{_MONTH_NAME}[- ]{_LONG_YEAR}",
)
_IN_ORDER = {
    DAY_FIRST: rf"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}",
    MONTH_FIRST: rf"{_MONTH}[-/.]{_DAY}[-/.]{_YEAR}",
}
_STANDARD = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
_ROUGHLY = r"^\d+[-/.]\d+[-/.]\d|^\d{4}[-/]\d\d$|(?i)(?:" + "|".join(MONTHS) + r").*\d\d"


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

    def read(pattern: str, into: Floats) -> None:
        if unread.any():
            lowered = pc.ascii_lower(arrow.select(texts, unread))
            into[unread] = _days(pc.extract_regex(lowered, f"^{pattern}{_TIME}$"))

    for pattern in _IN_ANY_ORDER:
        read(pattern, days)
        unread = unread & np.isnan(days)
    parsed = {}
    for order in orders:
        values = days.copy()
        read(_IN_ORDER[order], values)
        parsed[order] = Parsed(values, {"": ~np.isnan(values)})
    return parsed


def _days(found: arrow.Array) -> Floats:
    fields = dict(zip((field.name for field in found.type), found.flatten(), strict=True))

    def number(name: str, default: float) -> Floats:
        if name not in fields:
            return np.full(len(found), default)
        present = pc.binary_length(fields[name]).cast(pa.bool_())
        values = arrow.floats(arrow.without(fields[name], pc.invert(present)))
        return np.where(np.isnan(values), default, values)

    if "name" in fields:
        names = pc.utf8_slice_codeunits(fields["name"], 0, 3)
        month = 1 + np.nan_to_num(arrow.floats(pc.index_in(names, arrow.text_array(MONTHS))))
    else:
        month = number("month", 0)
    year, day = number("year", 0), number("day", 1)
    year += np.where(year < 69, 2000, np.where(year < 100, 1900, 0))  # as POSIX has it
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).view("M8[M]")
    first, following = (start.astype("M8[D]").view(np.int64) for start in (months, months + 1))
    hour, minute, second = number("hour", 0), number("minute", 0), number("second", 0)
    valid = arrow.flags(found.is_valid()) & (month >= 1) & (month <= 12) & (day >= 1)
    valid &= (day <= following - first) & (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(arrow.matching(fields["half"], "m"), hour % 12, hour)
    hour += 12 * arrow.matching(fields["half"], "p")
    zone = 60 * number("zone_hour", 0) + number("zone_minute", 0)
    minute -= np.where(arrow.matching(fields["sign"], "-"), -zone, zone)
    seconds = (first + day - 1) * 86_400 + hour * 3_600 + minute * 60 + second
    return np.where(valid, seconds / 86_400, np.nan)
