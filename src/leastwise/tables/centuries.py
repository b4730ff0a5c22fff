"""Which hundred years a column's two-digit years stand for. They are named by their last."""

from collections.abc import Collection
from datetime import date

import numpy as np

from leastwise.arrays import Floats, Ints

LAST_YEAR = "last_year"  # in a column's spelling
POSIX_LAST_YEAR = 2068  # as strptime has it, and so any model that does not say
_NEAR_FUTURE = 20
# Years by which another century must shorten a column, to be preferred to the past hundred years.
_MARGIN = 10


def years_of(days: Floats) -> Ints:
    return np.floor(days).astype("M8[D]").astype("M8[Y]").astype(np.int64) + 1970


def moved(days: Floats, last_year: int) -> Floats:
    """The same days of the year, in the hundred years up to `last_year`."""
    months = np.floor(days).astype("M8[D]").astype("M8[M]")
    shifted = months + (1200 * ((last_year - years_of(days)) // 100)).astype("m8[M]")
    return np.asarray(days + (shifted.astype("M8[D]") - months.astype("M8[D]")).astype(np.float64))


def likeliest_last_year(years: Collection[int]) -> int:
    """The one that keeps these years together, and out of the far future."""
    now = date.today().year

    def cost(last: int) -> tuple[int, int]:
        ages = [(last - year) % 100 for year in years]
        span = max(ages, default=0) - min(ages, default=0)
        return span + _MARGIN * (last != now), abs(last - now)

    return min(range(1999, now + _NEAR_FUTURE + 1), key=cost)


def centred_last_year(low: float, high: float) -> int:
    """The one that leaves new rows as much room before these days as after them."""
    years = years_of(np.array([low, high]))
    # A date such as 9999-12-31 says nothing of the others.
    first, last = np.minimum(years, date.today().year + _NEAR_FUTURE).tolist()
    return int(max(last, (first + last) // 2 + 50))
