"""From the text of cells to the levels of a category."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow.compute as pc

from leastwise.tables.gaps import CATEGORY_GAPS, Gaps, as_number
from leastwise.tables.labels import Labels, as_list
from leastwise.tables.spellings import TYPED_POINT
from leastwise.tables.table import MISSING, UNSEEN
lazy from leastwise.tables import arrow

# Up to this many, looking at labels one by one is quicker than asking Arrow.
MANY_LABELS = 1_000

_BOOLEANS = {"false": "False", "true": "True"}
# Full-width letters, the no-break space and marks of no width.
_LOOKALIKES = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    0xA0: 32,
    0x200B: None,
    0xFEFF: None,
    ord(TYPED_POINT): ord("."),
}
_WHOLE_WITH_POINT = re.compile(r"-?\d+\.0+")
_MAY_CHANGE = r"[^ -~]|^ | $|\.0+$|(?i)^(?:true|false)$"
_TIME_OF_DAY = re.compile(r"0?(\d\d?:\d\d)(?::00(?:\.0+)?)?")


def tidy(text: str) -> str:
    """Trim, and make text that looks the same be the same."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_LOOKALIKES)
    return text.strip("\0").strip()


def excerpt(text: str) -> str:
    """A cell or line for a message: quoted, short and on one line."""
    text = text.replace(TYPED_POINT, ".")
    shown = "".join(char if char.isprintable() else " " for char in text[:61].strip())
    return f'"{shown}"' if len(text) <= 60 else f'"{shown[:57]}..."'


def level_of(text: str, gaps: Gaps) -> str | None:
    """The level that a cell stands for, or None for a gap."""
    text = tidy(text)
    level = text.partition(".")[0] if _WHOLE_WITH_POINT.fullmatch(text) else text
    if gaps.is_missing_level(text) or level in gaps.na:
        return None
    return _BOOLEANS.get(level.lower(), level)


def levels_of(labels: Labels, gaps: Gaps) -> list[str | None]:
    if isinstance(labels, list) or len(labels) < MANY_LABELS:
        return [level_of(text, gaps) for text in as_list(labels)]
    spelled = arrow.text_array([*CATEGORY_GAPS, *gaps.na]).cast(labels.type)
    odd = arrow.matching(labels, _MAY_CHANGE) | arrow.flags(pc.is_in(labels, value_set=spelled))
    levels: list[Any] = as_list(labels)
    for at in np.flatnonzero(odd).tolist():
        levels[at] = level_of(levels[at], gaps)
    return levels


def in_order(levels: Iterable[str]) -> tuple[str, ...]:
    """Sort by value if all are numbers, and otherwise as text."""
    ordered = sorted(levels)
    # Identifiers are mostly digits alone, which one test of them all can tell.
    are_digits = ordered[:1] != [""] and "".join(ordered).encode(errors="replace").isdigit()
    if are_digits or all(as_number(level) is not None for level in ordered):
        ordered.sort(key=float)
    return tuple(ordered)


def near_twins(levels: Sequence[str]) -> list[str]:
    """The first levels that differ only in case or a final full stop, if any do."""
    folded = "\n".join([*levels, ""]).casefold().replace(".\n", "\n").split("\n")
    if len(set(folded)) == len(folded):  # which clears a million levels at once
        return []
    seen: dict[str, str] = {}
    for level in levels:
        twin = seen.setdefault(level.casefold().removesuffix("."), level)
        if twin != level:
            return [twin, level]
    return []


class LevelIndex:
    """Finds a cell among known levels: exactly, or else by value or case if only one fits."""

    def __init__(self, levels: Sequence[str], gaps: Gaps) -> None:
        self._levels, self._gaps = levels, gaps.knowing(levels)

    @cached_property
    def _exact(self) -> dict[str | None, int]:
        return dict(zip((None, *self._levels), count(MISSING)))

    @cached_property
    def _loose(self) -> dict[object, int]:
        # PostgreSQL writes booleans so.
        codes: dict[object, int] = {"f": 0, "t": 1} if self._levels == ("False", "True") else {}
        for code, level in enumerate(self._levels):
            key = _loosely(level)
            codes[key] = UNSEEN if key in codes else code
        return codes

    def codes(self, labels: Labels) -> NDArray[np.int32]:
        levels = levels_of(labels, self._gaps)
        if tuple(levels) == self._levels:
            return np.arange(len(levels), dtype=np.int32)
        codes = np.fromiter(map(self._exact.get, levels, repeat(UNSEEN)), np.int32, len(levels))
        for at in np.flatnonzero(codes == UNSEEN).tolist():
            codes[at] = self._loose.get(_loosely(levels[at] or ""), UNSEEN)
        return codes


def _loosely(level: str) -> object:
    """What survives a spreadsheet, which saves 007 as 7 and may save true as 1."""
    if level in _BOOLEANS.values():
        return int(level == "True")
    if time := _TIME_OF_DAY.fullmatch(level):
        return time[1]
    if level.isdecimal() and len(level) < 100:
        return int(level)
    number = as_number(level)
    return level.casefold() if number is None else number
