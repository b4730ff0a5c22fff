"""Numbers as people write them: 1.234,5 or $1,200 or (35) or 12%."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leastwise.arrays import Floats
from leastwise.tables import arrow
from leastwise.tables.spellings import COMMA, CURRENCIES, POINT, ZERO, Parsed

_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_SIGN = "[-+−]"
_CURRENCY = f"[{CURRENCIES}]"
# Other letters count as a unit only after a space, so that "1st" and "2Story" stay words.
_UNIT = (
    rf"(?:{_SPACE}?(?:{_CURRENCY}|%|°[CF]?|[kmc]?m[²³23]?|[km]?g|lbs?|ft[²³23]?|ml|ms)"
    rf"|{_SPACE}\pL[\pL/²³]{{0,7}}|{_SPACE}\pL{{1,3}}/[kc]?m[23])"
)


def parse_numbers(texts: arrow.Array, mark: str) -> Parsed:
    """Read trimmed texts with `mark` as the decimal mark."""
    values = np.full(len(texts), np.nan)
    bare = arrow.matching(texts, rf"^[-+]?\d+(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?$")
    values[bare] = _cast(arrow.select(texts, bare), mark)
    units = {"": bare.copy()}
    rest = np.flatnonzero(~bare)
    dressed = arrow.select(texts, ~bare)
    fits = arrow.matching(dressed, _pattern(mark))
    if fits.any():
        rest, dressed = rest[fits], arrow.select(dressed, fits)
        found = pc.extract_regex(dressed, _pattern(mark))
        digits = pc.replace_substring_regex(found.field("digits"), rf"[^-+\deE{mark}]", "")
        negative = arrow.matching(dressed, r"^[^\d]*[-−]|^\(.*\)$|-$")
        values[rest] = np.where(negative, -1, 1) * _cast(digits, mark)
        for unit, carries in _units(found).items():
            units.setdefault(unit, np.zeros(len(texts), bool))[rest[carries]] = True
    units[ZERO] = units[""] & (values == 0)
    units[""] &= values != 0
    return Parsed(values, units)


def _pattern(mark: str) -> str:
    group = rf"(?:[{COMMA if mark == POINT else POINT}'’]|{_SPACE})"
    # The last is the Indian grouping, as in 12,34,567.
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    before = rf"\(?{_SIGN}?(?P<before>{_CURRENCY}?){_SPACE}?[-+−(]?"
    return rf"^{before}(?P<digits>{digits})(?P<after>{_UNIT}?)[-)]?$"


def _units(found: arrow.Array) -> dict[str, np.ndarray]:
    before, after = found.field("before"), pc.utf8_trim_whitespace(found.field("after"))
    after = pc.replace_substring(pc.replace_substring(after, "2", "²"), "3", "³")
    nothing = arrow.text_array([""]).cast(after.type)[0]
    encoded = pc.binary_join_element_wise(before, after, nothing).dictionary_encode()
    codes = arrow.to_numpy(encoded.indices, np.int32, -1)
    # Dozens of different units are no measurement, and each would cost a pass.
    common = np.argsort(-np.bincount(codes), kind="stable")[:20]
    return {encoded.dictionary[int(code)].as_py(): codes == code for code in common}


def _cast(texts: arrow.Array, mark: str) -> Floats:
    pointed = texts if mark == POINT else pc.replace_substring(texts, COMMA, POINT)
    return arrow.floats(pointed.cast(pa.float64()))
