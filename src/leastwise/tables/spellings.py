"""The rival ways to read text as a number or a date."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Flags, Floats

POINT, COMMA = ".", ","
DAY_FIRST, MONTH_FIRST = "day first", "month first"
YEAR_FIRST = "year first"  # 21-03-04, which is taken only on evidence
DECIMAL_MARKS = (POINT, COMMA)
DATE_ORDERS = (DAY_FIRST, MONTH_FIRST)

# The point of a number that came typed, where it has to stand among texts. No spelling can mistake
# it for a thousands mark. Unicode sets this character aside for a program's own use.
TYPED_POINT = "\ufdd0"

# These are tallied like units.
ZERO = "0"  # a bare zero, which is the same in any unit
CLOCKS = ("h:mm", "h:mm:ss")
MONTH_YEAR = "mmm-yy"

CURRENCIES = "$€£¥₹₩₽"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_NARROW_SPACES = "\xa0\u202f\u2009"  # which \s does not match in Arrow
# How every number and date begins. It is loose, and only rules text out.
VALUE_START = re.compile(
    rf"\s*(?:[-+−(\s{_NARROW_SPACES}{CURRENCIES}－]*[.,]?\d"
    rf"|(?:{'|'.join(MONTHS)})[a-z]*\.?[ -]\d|(?:{'|'.join(MONTHS)})\d{{4}}|q\d[-/ ]\d{{4}})",
    re.IGNORECASE,
)


class Parsed(NamedTuple):
    """Texts under one spelling."""

    values: Floats  # NaN where a text does not fit
    units: dict[str, Flags]  # which texts carry each unit; a bare value has the unit ""
    short_years: Flags | None = None  # which dates have a year of two digits


def as_dates(days: Floats, unit: str) -> NDArray[Any]:
    """Days since 1970 as dates of the years 1 to 9999, to the nearest day ("D") or second ("s")."""
    ticks = np.clip(days, -719_162, 2_932_896) * (1 if unit == "D" else 86_400)
    return np.rint(ticks).astype(np.int64).view(f"M8[{unit}]")


def date_text(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")


def number_text(value: float) -> str:
    """The shortest text that reads back as this value."""
    return repr(value).removesuffix(".0")
