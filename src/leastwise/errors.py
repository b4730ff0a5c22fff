"""What leastwise raises and warns with, and helpers that word the messages."""

import re
from collections.abc import Iterable, Sequence
lazy import difflib

from leastwise.remedy import Remedy

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """The data, options or model file cannot be used. The message names the cause and a remedy.

    Where a change of options cures it, `remedy` holds that change.
    """

    def __init__(self, message: str = "", remedy: Remedy | None = None) -> None:
        super().__init__(message)
        self.remedy = dict(remedy or {})


class HoldoutError(InputError):
    """The rows cannot spare the holdout."""


class PredictionWarning(UserWarning):
    """Some rows were predicted from filled gaps, unseen levels or far-out values."""


def listed(names: Sequence[str], most: int = 6) -> str:
    """Quote names for a sentence: `"a", "b" and "c"`, or `"a", "b" and 7 more`."""
    return joined([f'"{name}"' for name in names], most)


def joined(phrases: Sequence[str], most: int = 6) -> str:
    """Write `a, b and c`, or `a, b and 7 more`."""
    shown = list(phrases[:most])
    if len(phrases) > most:
        shown.append(f"{len(phrases) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def row_list(rows: Sequence[int], most: int = 10) -> str:
    """Write `row 7 and row 1,200`. Bare numbers would run together at their commas."""
    return joined([f"row {row:,}" for row in rows], most)


def counted(count: int, noun: str) -> str:
    """Write `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known name, or else list the choices."""
    by_folded = {choice.casefold(): choice for choice in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    return f"Choose from {listed(list(by_folded.values()), 12)}."


def printable(text: str) -> str:
    """Users' text, with nothing that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
