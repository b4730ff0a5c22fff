"""Matching the names that users type to the names that a table has."""

import unicodedata
from collections.abc import Mapping

from leastwise.errors import InputError, listed, suggestion


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def find_column(name: str, positions: Mapping[str, int]) -> int:
    """The position of `name`, whatever its case and surrounding spaces if that is unambiguous."""
    if name in positions:
        return positions[name]
    wanted = _folded(name)
    matches = [known for known in positions if _folded(known) == wanted]
    if len(matches) > 1:
        raise InputError(f'"{name}" could mean {listed(matches)}. Type the name exactly.')
    if not matches:
        raise InputError(f'There is no column "{name}". {suggestion(name, positions)}')
    return positions[matches[0]]


def has_column(name: str, positions: Mapping[str, int]) -> bool:
    return name in positions or _folded(name) in map(_folded, positions)
