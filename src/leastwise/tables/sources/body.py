"""Rows of a sheet or text file that are not data: blanks, remarks, repeated headers and totals."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from leastwise.arrays import Flags, Ints
from leastwise.tables import arrow
from leastwise.tables.gaps import VALUE_GAPS
from leastwise.tables.levels import tidy
from leastwise.tables.numerals import parse_numbers
from leastwise.tables.sources.layout import Layout, Row, is_value, quoted
from leastwise.tables.spellings import DECIMAL_MARKS

_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|totale?s?|totaal|sum|summe|gesamt\w*|average|mean|合計|合计)"
    r"(?: \(.*\))? ?:?",
    re.IGNORECASE,
)
# These are common as levels too, so they need a row of totals above them, or the sums.
_STATISTIC = re.compile(
    r"(?:all|overall|s\.?[de]\.?|std?\.? ?(?:dev\w*)?\.?|standard \w+|var(?:iance)?|median"
    r"|min(?:imum)?|max(?:imum)?|range|count|n) ?:?",
    re.IGNORECASE,
)
_STARTS_AS_NUMBER = r"^\s*[-+.]*\d"
_PHRASE = r"^\s*[^\d\s]\S* +\S[^\n]*$"
_CAPTION = r"^\s*\pL[\pL ]*: +\S"  # as in "Source: the land registry"
_COMPARED_ROWS = 12


class Sifted(NamedTuple):
    is_data: Flags
    notes: list[str]
    second_table: int | None = None  # the row of its header; no row from there on is data
    reordered: int | None = None  # the row of a header with the same names in another order


@dataclass(frozen=True)
class Body:
    """Rows as columns of text. `misfits` has the cells of the lines that had another width."""

    layout: Layout
    columns: Sequence[arrow.Array]
    misfits: Mapping[int, Row]
    at_end: bool  # of the table
    ends_in_line_break: bool = True
    bare_lines: Callable[[], Sequence[int]] = list  # which blank rows are not rows of empty cells

    def sift(self) -> Sifted:
        rest_blank = _blank_rows(self.columns[1:], np.ones(len(self.columns[0]), dtype=bool))
        blank = _blank_rows(self.columns[:1], rest_blank)
        if len(self.columns) == 1:
            # With one column, a blank row before the end is a missing value.
            return Sifted(~(np.logical_and.accumulate(blank[::-1])[::-1] & self.at_end), [])
        (repeats, reordered), remarks, second = self._repeated_headers(), self._comments(), None
        if self.misfits or (rest_blank | repeats).any():
            second = self._second_table(blank, repeats)
            remarks |= self._remarks(blank, rest_blank & ~blank, repeats, second)
        is_data = ~(blank | repeats | remarks)
        notes = []
        if second is not None:
            is_data[second:] = False
            reordered = None if reordered is None or reordered > second else reordered
            notes.append(
                f"Only the first table was read. Another begins at {quoted(self.row(second))}; "
                "to read that one, give its line as --header."
            )
        for at in np.flatnonzero((repeats | remarks)[:second]).tolist():
            if remarks[at]:
                notes.append(f"The line {quoted(self.row(at))} was skipped, as a remark.")
            else:
                after = quoted(self.row(at + 1)) if at + 1 < len(blank) else "the next row"
                notes.append(f"The header is repeated above {after}, and was skipped there.")
        for at, word in self._totals(np.flatnonzero(is_data)) if self.at_end else ():
            is_data[at] = False
            notes.append(
                f'The row at the end that is marked "{word}" was left out, as a row of totals.'
            )
        if self.layout.new_rows:
            # Blank rows after the last row of data are padding.
            gaps = blank & (np.logical_or.accumulate(is_data[::-1])[::-1] | (not self.at_end))
            if gaps.any():
                is_data |= gaps & ~np.isin(np.arange(len(gaps)), self.bare_lines())
        return Sifted(is_data, notes, second, reordered)

    def disorder(self, at: int, label: str) -> str:
        """Completes "Row 12 ..." for a header whose names are in another order."""
        return (
            f"of {label} is the header again, in another order: {quoted(self.row(at))}. "
            "Put each part in a file of its own, and read them with a pattern such as 'part-*'."
        )

    def row(self, at: int) -> Row:
        return self.misfits.get(at) or [column[at].as_py() or "" for column in self.columns]

    def _flags(self, rows: Sequence[int]) -> Flags:
        flags = np.zeros(len(self.columns[0]), dtype=bool)
        flags[list(rows)] = True
        return flags

    def _repeated_headers(self) -> tuple[Flags, int | None]:
        """The rows that repeat the header, and the first that has its names in another order."""
        found, reordered = [], []
        for header in self.layout.header_rows:
            names = list(map(tidy, header))
            # A header of numbers could as well be a row of data.
            worded = [at for at, name in enumerate(names) if name and not is_value(name)]
            if not worded:
                continue
            # Among values, a name is rare and quickly ruled out.
            column = self.columns[max({*worded} & {*self.layout.valued} or worded)]
            sought = [header[at].strip() for at in worded]
            if any(
                arrow.has_byte(column, byte) for byte in {max(each.encode()) for each in sought}
            ):
                is_name = pc.is_in(pc.ascii_trim_whitespace(column), arrow.text_array(sought))
                for at in np.flatnonzero(arrow.flags(is_name)).tolist():
                    cells = list(map(tidy, self.row(at)))[: len(names)]
                    if cells == names:
                        found.append(at)
                    elif self.layout.valued and sorted(cells) == sorted(names):
                        reordered.append(at)
        return self._flags(found), min(reordered, default=None)

    def _comments(self) -> Flags:
        mark = self.layout.comment_mark
        comments = self._flags([at for at, row in self.misfits.items() if row[0].startswith(mark)])
        first = self.columns[0]
        if (0 in self.layout.valued or mark != "#") and arrow.has_byte(first, ord(mark)):
            comments |= arrow.matching(first, f"^{mark}(?: |$)")
        return comments

    def _second_table(self, blank: Flags, repeats: Flags) -> int | None:
        """A row of other names under a blank row, or the same names over other periods."""
        valued = self.layout.valued
        if not valued:
            return None
        has_number = arrow.matching(self.columns[valued[-1]], _STARTS_AS_NUMBER)
        has_number &= ~self._flags(list(self.misfits))
        # Titles may stand between the blank row and the names.
        is_set_apart = _latest(blank) > _latest(has_number)
        is_over_a_row = np.append(~blank[1:], False)
        is_under_rows = _latest(has_number) >= 0
        possible = (repeats | (is_set_apart & ~blank)) & is_over_a_row & is_under_rows
        for at in np.flatnonzero(possible).tolist():
            if self._changes_period(at, has_number) if repeats[at] else self._is_other_header(at):
                return at
        return None

    def _is_other_header(self, at: int) -> bool:
        cells = [cell.strip() for cell in self.row(at)]
        names = [cell for cell in cells if cell]
        is_wordy = not any(is_value(name) or name.lower() in VALUE_GAPS for name in names)
        under = zip(cells, self.row(at + 1), strict=False)
        over_values = [name for name, cell in under if is_value(cell)]
        # One word among values could be a stray in a row of data, unless a title stands over it.
        is_plain = at in self.misfits or len(over_values) > 1 or any(self.row(at - 1)[:1])
        is_named = any(over_values) and all(over_values[1:]) and len(set(names)) == len(names) > 1
        return is_wordy and is_named and is_plain

    def _changes_period(self, at: int, has_number: Flags) -> bool:
        """Whether the first column labels the rows as 202401 above, and as 2024 below."""
        rows, lengths = np.flatnonzero(has_number), []
        for side in (rows[rows < at][-_COMPARED_ROWS:], rows[rows > at][:_COMPARED_ROWS]):
            labels = [self.row(row)[0].strip() for row in side.tolist()]
            is_dated = all(re.match(r"[12]\d{3}(?!\.)", label) for label in labels)
            if not is_dated or not all(one < other for one, other in pairwise(labels)):
                return False
            lengths.append(set(map(len, labels)))
        return all(len(each) == 1 for each in lengths) and lengths[0] != lengths[1]

    def _remarks(self, blank: Flags, lone: Flags, repeats: Flags, second: int | None) -> Flags:
        """Titles and footnotes. `lone` rows have only a first cell, as a row with gaps may."""
        first, is_misfit = self.columns[0], self._flags(list(self.misfits))
        is_phrase = arrow.matching(first, _PHRASE)
        possible = (lone & ~arrow.matching(first, _STARTS_AS_NUMBER)) | (is_misfit & is_phrase)
        solid = ~(blank | possible)
        headers = np.append(repeats, False)
        if second is not None:
            solid[second] = headers[second] = True
        following = len(solid) - 1 - _latest(solid[::-1])[::-1]
        is_last = (following == len(solid)) & self.at_end
        is_footnote = is_last & (
            (_latest(blank) > _latest(solid)) | arrow.matching(first, _CAPTION)
        )
        is_one_cell = self._flags([at for at, row in self.misfits.items() if len(row) == 1])
        # A last line of one cell may be what is left of a row that was cut short.
        is_one_cell[-1] &= not self.at_end or self.ends_in_line_break
        is_misplaced = lone & (0 in self.layout.valued and len(self.columns) > 2)
        is_title = lone & headers[following]
        if self.layout.new_rows:
            is_footnote &= is_phrase | is_misfit | (0 in self.layout.valued)
        elif len(self.columns) > 2 and possible.any():
            # A level with gaps beside it is in other rows too, and a name is among other names.
            levels = pc.unique(arrow.select(first, solid))
            stands_out = (is_phrase & (2 * len(levels) <= solid.sum())) | np.append(
                False, blank[:-1]
            )
            is_title |= lone & stands_out & ~arrow.flags(pc.is_in(first, levels))
        remarks: Flags = is_title | is_footnote | (is_phrase & (is_one_cell | is_misplaced))
        return remarks & possible

    def _totals(self, rows: Ints) -> list[tuple[int, str]]:
        """The last rows and their labels, from the first that is surely one of totals."""
        marked: list[tuple[int, str]] = []
        sure = 0
        while label := self._totals_label(rows):
            position, word = label
            marked.append((int(rows[-1]), word))
            # Among a few new rows, "Average" may be a level that comes only once.
            may_be_level = self.layout.new_rows and position not in self.layout.valued
            is_plain = _TOTAL.fullmatch(word) and not may_be_level
            if is_plain or self._sums_up(rows):
                sure = len(marked)
            rows = rows[:-1]
        return marked[:sure]

    def _sums_up(self, rows: Ints) -> bool:
        """Whether most numbers of the last row are the sum or the mean of those above."""
        agree = []
        for position in self.layout.valued:
            texts = pc.utf8_trim_whitespace(self.columns[position])
            readings = (parse_numbers(texts, mark).values[rows] for mark in DECIMAL_MARKS)
            values = min(readings, key=lambda each: np.isnan(each).sum())
            last, above = values[-1], values[:-1][np.isfinite(values[:-1])]
            if len(above) and np.isfinite(last):
                # The rows at hand may be only the end of a long file.
                exceeds = above.min() >= 0 and last > above.sum() > 0
                agree.append(exceeds or np.isclose(last, [above.sum(), above.mean()], 1e-3).any())
        return 2 * agree.count(True) > len(agree)

    def _totals_label(self, rows: Ints) -> tuple[int, str] | None:
        if len(rows) < 4 or rows[-1] in self.misfits:
            return None
        last = int(rows[-1])
        cells = enumerate(map(str.strip, self.row(last)))
        words = [(position, text) for position, text in cells if any(map(str.isalpha, text))]
        if len(words) != 1 or not any(each.fullmatch(words[0][1]) for each in (_TOTAL, _STATISTIC)):
            return None
        column = self.columns[words[0][0]]
        # A word that other rows have too is a level.
        return words[0] if arrow.flags(pc.equal(column, column[last]))[rows].sum() == 1 else None


def _latest(flags: Flags) -> Ints:
    """For each row, the last flagged row up to it, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


def _blank_rows(columns: Sequence[arrow.Array], among: Flags) -> Flags:
    for column in columns:
        if not among.any():
            break
        lengths = pc.binary_length(pc.ascii_trim_whitespace(column))
        among = among & (arrow.to_numpy(lengths, np.int32, 0) == 0)
    return among
