"""A column's distinct texts, read under each spelling that they may have."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from leastwise.arrays import Flags
from leastwise.tables import arrow
from leastwise.tables.arrow_cells import spelled_gaps
from leastwise.tables.dates import parse_dates
from leastwise.tables.gaps import Gaps
from leastwise.tables.labels import Labels, as_arrow
from leastwise.tables.numerals import parse_numbers
from leastwise.tables.spellings import DATE_ORDERS, DECIMAL_MARKS, Parsed

_FULL_WIDTH = r"[\x{ff01}-\x{ff5e}]"


def parse_labels(
    labels: Labels, spellings: Sequence[str], gaps: Gaps
) -> dict[str, tuple[Parsed, Flags]]:
    """For each spelling, the values and which labels are gaps. A label may be neither."""
    texts = pc.utf8_trim_whitespace(as_arrow(labels))
    wide = pc.match_substring_regex(texts, _FULL_WIDTH)
    if wide.true_count:
        # Only these: the same normal form would turn 10² into 102.
        texts = pc.if_else(wide, pc.utf8_normalize(texts, "NFKC"), texts)
    spelled = arrow.flags(spelled_gaps(texts, gaps))
    found = {mark: parse_numbers(texts, mark) for mark in spellings if mark in DECIMAL_MARKS}
    if orders := [order for order in spellings if order in DATE_ORDERS]:
        found |= parse_dates(texts, orders)
    readings = {}
    for spelling, (values, units) in found.items():
        absent = spelled | np.isin(values, gaps.numbers if spelling in DECIMAL_MARKS else [])
        usable = np.isfinite(values) & ~absent
        kept_units = {unit: carries & usable for unit, carries in units.items()}
        readings[spelling] = Parsed(np.where(usable, values, np.nan), kept_units), absent
    return readings
