"""Rows of a sheet or text file that are not data: blank ones, and totals at the end."""

import re

import numpy as np
import pyarrow.compute as pc

from leastwise.arrays import Flags
from leastwise.tables import arrow
from leastwise.tables.sources.source import RawRows, note

_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|totale?s?|totaal|sum|summe|gesamt\w*|average|mean|合計|合计)"
    r"(?: \(.*\))? ?:?",
    re.IGNORECASE,
)


def tidy_rows(columns: list[arrow.Array], at_end: bool) -> RawRows:
    """Text columns without their blank rows and, if `at_end` of the table, its totals."""
    blank = _blank_rows(columns)
    if len(columns) == 1:
        # With one column, a blank row before the end is a missing value.
        blank = np.logical_and.accumulate(blank[::-1])[::-1] & at_end
    if blank.any():
        columns = [arrow.select(column, ~blank) for column in columns]
    findings = []
    while at_end and (word := _totals_label(columns)):
        columns = [column[:-1] for column in columns]
        findings.append(
            note(f'The row at the end that is marked "{word}" was left out, as a row of totals.')
        )
    return RawRows(len(columns[0]), dict(enumerate(columns)), findings)


def _blank_rows(columns: list[arrow.Array]) -> Flags:
    blank = np.ones(len(columns[0]), dtype=bool)
    for column in columns:
        lengths = pc.binary_length(pc.ascii_trim_whitespace(column))
        blank &= arrow.to_numpy(lengths, np.int32, 0) == 0
        if not blank.any():
            break
    return blank


def _totals_label(columns: list[arrow.Array]) -> str | None:
    if len(columns[0]) < 4 or len(columns) < 2:
        return None
    cells = [(column, (column[-1].as_py() or "").strip()) for column in columns]
    words = [(column, text) for column, text in cells if any(map(str.isalpha, text))]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0][1]):
        return None
    column, word = words[0]
    # A word that other rows have too is a level.
    return word if pc.equal(column, column[-1]).true_count == 1 else None
