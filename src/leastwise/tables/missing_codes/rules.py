"""Which numbers are usual codes, and when one stands apart from its column."""

import math
from collections.abc import Sequence

import numpy as np

from leastwise.tables.gaps import as_number
from leastwise.tables.table import MissingCode

LEAST_OTHER_VALUES = 3
# 99 is also a price and an age, so it must lie this many spans of the rest beyond the rest.
POSITIVE_REACH = 10
LAST_DAY = MissingCode("9999-12-31", 2_932_896.0, 2_932_897.0)


def code_of(text: str) -> MissingCode:
    if text == LAST_DAY.text:
        return LAST_DAY
    value = float(text)
    single = float(np.float32(value))
    # Single precision holds -99.9 as a number nearby, but 999999.999 as a plain million.
    stored = (value, value if single.is_integer() else single)
    return MissingCode(text, min(stored), max(stored))


def _usual_codes() -> list[MissingCode]:
    nines = ["9" * count for count in range(1, 11)]
    sizes = [whole + decimals for whole in nines for decimals in ("", ".9", ".99", ".999")]
    positive = [size for size in sizes if size.startswith("99")]
    # -999.25 is the null of well logs.
    negative = [f"-{size}" for size in (*sizes, "0.99", "999.25")]
    return [code_of(text) for text in (*negative, *positive)]


USUAL = {end: code for code in _usual_codes() for end in (code.low, code.high)}


def can_judge(others: Sequence[float]) -> bool:
    """Whether a column's other distinct values show what is ordinary: several, or a flag's two."""
    is_flag = len(others) == 2 and others[0] in (0, 1) and others[1] == others[0] + 1
    return is_flag or len(others) >= LEAST_OTHER_VALUES


def is_sibling(value: float, code: float) -> bool:
    """Surveys tell "refused" from "don't know" by the steps before a code: 997, 998 and 999."""
    return (
        code.is_integer() and value.is_integer() and value * code > 0 < abs(code) - abs(value) <= 2
    )


def is_far(value: float, low: float, high: float, spans: float = 1) -> bool:
    """Whether `value` lies farther outside `low` to `high` than `spans` times its length."""
    return max(low - value, value - high) > spans * (high - low)


def is_isolated(value: float, low: float, high: float) -> bool:
    """Whether a value that is known as a code is one in a column whose rest runs so."""
    if value > 0:
        return value > high and is_far(value, low, high)
    # -1 next to 0 is one step of a scale.
    only_negative = low >= 0 and (value in USUAL or low - value > 1)
    return value < low and (only_negative or is_far(value, low, high))


def is_usual_code(value: float, low: float, high: float) -> bool:
    return value in USUAL and stands_apart(value, low, high)


def stands_apart(value: float, low: float, high: float) -> bool:
    """As a usual code must, from a column whose rest runs so."""
    if value > 0:
        return value > high and is_far(value, low, high, POSITIVE_REACH)
    return is_isolated(value, low, high)


def is_whole_code(value: float, low: float, high: float) -> bool:
    return value < 0 <= low and value.is_integer() and is_far(value, low, high)


def literal_values(literal: Sequence[str]) -> set[float]:
    numbers = (text for text in literal if math.isfinite(as_number(text) or math.nan))
    return {code_of(text).low for text in numbers} | (
        {LAST_DAY.low} if LAST_DAY.text in literal else set()
    )
