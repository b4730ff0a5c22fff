"""The ways in which people write that a value is missing."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leastwise.tables.names import find_column, has_column
from leastwise.tables.request import ReadSettings

# COLUMN=TEXT, as against a spelling such as ">=100".
_FOR_ONE_COLUMN = re.compile(r"[^=]*\w[^=]*=")
_SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#ERROR!"),
)

# In a category the case matters: "Na" is sodium and "Nan" is a name.
CATEGORY_GAPS = frozenset(
    ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS)
)

# Among numbers and dates, in any case. "None" and "-" are real levels elsewhere.
VALUE_GAPS = frozenset(
    {gap.lower() for gap in CATEGORY_GAPS}
    | {"none", "missing", "n.a.", "nat", "-nan", "–", "—", "…"}
    | {mark * count for mark in "-.*" for count in range(1, 13)}
)


class Gaps(NamedTuple):
    """The user's changes to those spellings, for one column."""

    na: tuple[str, ...] = ()  # these are gaps too
    literal: tuple[str, ...] = ()  # these are not

    @property
    def among_values(self) -> frozenset[str]:
        """The lower-case spellings of a missing number or date."""
        added, removed = ({text.strip().lower() for text in texts} for texts in self)
        return VALUE_GAPS - removed | added

    @property
    def numbers(self) -> list[float]:
        """The spellings that are numbers, so that -200 also stands for -200.0."""
        return [number for text in self.na if (number := as_number(text)) is not None]

    def knowing(self, levels: Iterable[str]) -> Gaps:
        """With any of these levels that look like gaps, such as NA, as values."""
        return self._replace(literal=(*self.literal, *CATEGORY_GAPS.intersection(levels)))

    def is_missing_level(self, text: str) -> bool:
        return text in self.na or (text in CATEGORY_GAPS and text not in self.literal)


USUAL_GAPS = Gaps()


def gaps_by_column(settings: ReadSettings, names: Sequence[str]) -> list[Gaps]:
    """Sort the spellings of --na, TEXT or COLUMN=TEXT, out to the columns that they are for."""
    # A literal number has no bearing on spelling: it only keeps a code from being a gap.
    literal = tuple(text for text in settings.literal if as_number(text) is None)
    shared = tuple(text for text in settings.na if not _FOR_ONE_COLUMN.match(text))
    gaps = [Gaps(shared, literal)] * len(names)
    for text in filter(_FOR_ONE_COLUMN.match, settings.na):
        positions = {name: position for position, name in enumerate(names)}
        # The column's own name may hold an equals sign.
        cuts = [found.start() for found in re.finditer("=", text)]
        cut = next((cut for cut in cuts if has_column(text[:cut], positions)), cuts[0])
        position = find_column(text[:cut], positions)
        gaps[position] = Gaps((*gaps[position].na, text[cut + 1 :]), literal)
    return gaps


def as_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if number == number and "_" not in text else None
