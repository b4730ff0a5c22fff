"""A column's distinct texts, read under each spelling that they may have."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from leastwise.arrays import Flags, Floats
from leastwise.tables import arrow
from leastwise.tables.arrow_cells import spelled_gaps
from leastwise.tables.centuries import POSIX_LAST_YEAR, moved
from leastwise.tables.dates import parse_dates, parse_times
from leastwise.tables.gaps import Gaps
from leastwise.tables.labels import Labels, as_arrow
from leastwise.tables.numerals import parse_numbers
from leastwise.tables.spellings import (
    DECIMAL_MARKS,
    TYPED_POINT,
    VALUE_START,
    ZERO,
    Parsed,
)

_FULL_WIDTH = r"[\x{ff01}-\x{ff5e}]"


def parse_labels(
    labels: Labels, spellings: Sequence[str], gaps: Gaps
) -> dict[str, tuple[Parsed, Flags]]:
    """For each spelling, the values and which labels are gaps. A label may be neither."""
    texts = pc.utf8_trim_whitespace(as_arrow(labels))
    is_ascii = pc.string_is_ascii(texts).false_count == 0
    if not is_ascii and (wide := pc.match_substring_regex(texts, _FULL_WIDTH)).true_count:
        # Only these: the same normal form would turn 10² into 102.
        texts = pc.if_else(wide, pc.utf8_normalize(texts, "NFKC"), texts)
    spelled = arrow.flags(spelled_gaps(texts, gaps))
    nothing = Parsed(np.full(len(texts), np.nan), {})
    if not arrow.matching(texts, f"(?i)^{VALUE_START.pattern}").any():
        return dict.fromkeys(spellings, (nothing, spelled))
    found = {}
    if marks := [mark for mark in spellings if mark in DECIMAL_MARKS]:
        times = parse_times(texts)
        for mark in marks:
            marked = texts if is_ascii else pc.replace_substring(texts, TYPED_POINT, mark)
            values, units, _ = parse_numbers(marked, mark)
            found[mark] = Parsed(np.fmin(values, times.values), units | times.units)
    if orders := [order for order in spellings if order not in DECIMAL_MARKS]:
        if any((each.units[""] | each.units[ZERO] | spelled).all() for each in found.values()):
            # A number without a unit is no date.
            found |= dict.fromkeys(orders, nothing)
        else:
            found |= parse_dates(texts, orders)
    readings = {}
    for spelling, (values, units, short_years) in found.items():
        absent = spelled | np.isin(values, gaps.numbers if spelling in DECIMAL_MARKS else [])
        usable = np.isfinite(values) & ~absent
        kept_units = {unit: carries & usable for unit, carries in units.items()}
        readings[spelling] = (
            Parsed(np.where(usable, values, np.nan), kept_units, short_years),
            absent,
        )
    return readings


def label_values(
    labels: Labels,
    spelling: str,
    units: Collection[str],
    gaps: Gaps,
    last_year: int = POSIX_LAST_YEAR,
) -> Floats:
    """NaN for a label that is no value in one of `units`."""
    parsed, _ = parse_labels(labels, [spelling], gaps)[spelling]
    accepted = np.zeros(len(parsed.values), dtype=bool)
    for unit in parsed.units.keys() & units:
        accepted |= parsed.units[unit]
    if parsed.short_years is not None:
        short = parsed.short_years & accepted
        parsed.values[short] = moved(parsed.values[short], last_year)
    return np.where(accepted, parsed.values, np.nan)
