"""Figures as people read them."""

import math
from typing import Any


def number(value: Any, digits: int = 4) -> str:
    """A few significant digits, with thousands marks."""
    if value is None or not math.isfinite(value):
        return ""
    if 10**digits <= abs(value) + 0.5 < 1e12:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}" if value == round(value) else f"{value:#,.{digits}g}".rstrip(".")
