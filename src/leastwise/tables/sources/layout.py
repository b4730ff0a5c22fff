"""Where a table starts in a sheet or text file, and which row names its columns."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from leastwise.errors import InputError, counted
from leastwise.tables.gaps import VALUE_GAPS
from leastwise.tables.levels import excerpt
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.source import Source, check_width, named_source, note
from leastwise.tables.spellings import VALUE_START

HEAD_ROWS = 400
_JUDGED_ROWS = 20

Row = Sequence[str]

# Names such as "1stFlrSF" or "2020 sales" begin like a number, and are not one.
_WORDY = re.compile(r"^\d+(?:st|nd|rd|th)(?! \w+,? \d)|^\d+[ _]?[^\W\d_]{4,}\D*$")
_DECORATION = re.compile(r"\s*(?:```\w*|sep=.?|[-=_+|: ]{3,}|\x1a)?\s*")


@dataclass(frozen=True)
class Layout:
    width: int
    header: Row | None
    first_row: int  # of data, as an index into the rows given
    above: Sequence[Row] = ()
    units: Sequence[Row] = ()
    doubts: Sequence[str] = ()

    def source(self, label: str, settings: ReadSettings) -> Source:
        """A source with these columns, and findings for all that was skipped or assumed."""
        header = self.header or [f"column{position + 1}" for position in range(self.width)]
        source = named_source(label, header, settings)
        notes = list(self.doubts)
        if self.above:
            skipped = counted(len(self.above), "line")
            notes.append(f"Skipped {skipped} above the table, from {quoted(self.above[0])}.")
        for row in self.units:
            notes.append(f"The row {quoted(row)} under the header was skipped, as a row of units.")
        if self.header is None and settings.names is None:
            notes.append(
                "The first row looks like data, so the columns are called column1, column2 and so "
                "on. Give them names with --names."
            )
        source.findings = [*source.findings, *map(note, notes)]
        source.details = {"header": self.header is not None, "skipped_lines": len(self.above)}
        return source


def quoted(row: Row) -> str:
    return excerpt(", ".join(cell.strip() for cell in row if cell.strip()))


def is_decoration(row: Row) -> bool:
    """Whether a row is blank, a rule, a code fence or Excel's hint at the separator."""
    return all(map(_DECORATION.fullmatch, row))


def usual_width(rows: Sequence[Row]) -> int:
    """The number of cells that the later rows mostly have."""
    lengths = [len(row) for row in rows]
    counts = Counter(lengths[len(lengths) // 3 :])
    return max(counts, key=lambda length: (counts[length], length))


def _is_value(cell: str) -> bool:
    cell = cell.strip()
    if cell.lower().lstrip("+-") in ("inf", "infinity"):
        return True
    return bool(VALUE_START.match(cell)) and not _WORDY.match(cell)


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


class _Body:
    """What the rows of data look like, judged from the last of those at hand."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.width = usual_width(rows)
        whole = [row for row in rows if len(row) == self.width]
        self.rows = whole[len(whole) // 2 :][-_JUDGED_ROWS:]
        self.filled = statistics.median_low(map(_filled, self.rows))
        self.valued = []  # the columns of numbers or dates
        for position in range(self.width):
            cells = [row[position] for row in self.rows]
            present = [cell for cell in cells if cell.strip().lower() not in VALUE_GAPS]
            if 2 * sum(map(_is_value, present)) > len(present):
                self.valued.append(position)

    def has_row_labels(self) -> bool:
        """Whether the first column has distinct words or rising whole numbers, as R writes."""
        labels = [row[0].strip() for row in self.rows]
        if 0 in self.valued:
            numbers = [int(label) for label in labels if label.isdecimal() and len(label) < 20]
            return (
                len(labels) > 1 and sorted(set(numbers)) == numbers and len(numbers) == len(labels)
            )
        return len(set(labels) - {""}) == len(labels) > 1

    def aligned(self, row: Row) -> Row:
        """A header with one name for each column, where it plainly lacks one or has blanks over."""
        if len(row) == self.width - 1 and len(row) > 1:
            if not any(other[-1].strip() for other in self.rows):
                return [*row, ""]
            return ["", *row] if self.has_row_labels() else row
        return row if _filled(row[self.width :]) else row[: self.width]

    def words_and_values(self, row: Row) -> tuple[list[str], list[str]]:
        """The words, and the values, that a row has where the data has values."""
        cells = [row[position].strip() for position in self.valued if position < len(row)]
        present = [cell for cell in cells if cell.lower() not in VALUE_GAPS]
        return [cell for cell in present if not _is_value(cell)], list(filter(_is_value, present))

    def is_data(self, row: Row) -> bool:
        words, values = self.words_and_values(row)
        return len(row) == self.width and len(values) > len(words)

    def is_full(self, row: Row) -> bool:
        return len(row) >= self.width and 2 * _filled(row) > self.filled

    def starts_data(self, row: Row) -> bool:
        is_detail = not _filled(row[2:]) and self.filled > 2  # such as "Year,2024"
        return self.is_data(row) and self.is_full(row) and not (is_detail or _is_comment(row))

    def could_be_data(self, row: Row) -> bool:
        return len(row) == self.width and (self.is_full(row) or self.is_data(row))

    def is_units(self, row: Row) -> bool:
        words, values = self.words_and_values(row)
        if len(row) != self.width or self.width == 1 or values or not words:
            return False
        # One word beside other text could as well be a bad cell, which is then refused.
        others = (cell for position, cell in enumerate(row) if position not in self.valued)
        return len(words) > 1 or not any(cell.strip("-–[]() ") for cell in others)

    def has_numbers_for_names(self, row: Row) -> bool:
        """Whether a row of numbers is a header all the same, such as years or 0, 1, 2."""
        if row is self.rows[0]:
            return False
        cells = [row[position].strip() for position in self.valued if row[position].strip()]
        if not cells or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
            return False
        if not row[0].strip() and self.has_row_labels():
            return True
        steps = {int(later) - int(earlier) for earlier, later in pairwise(cells)}
        counting = steps == {1} and (cells[0] == "0" or 1900 <= int(cells[0]) <= 2100)
        over_decimals = all("." in other[at] for other in self.rows[-3:] for at in self.valued)
        if len(cells) < 3:
            return counting and over_decimals
        return counting or (over_decimals and min(steps) > 0)


def find_layout(head: Sequence[Row], label: str) -> Layout:
    """Find the header and the first row of data among the first rows of a file."""
    places = [index for index, row in enumerate(head) if not is_decoration(row)]
    if not places:
        raise InputError(f"{label} is empty. Give a table with a header and rows of data.")
    rows = [head[index] for index in places]
    check_width(usual_width(rows), label)
    body = _Body(rows)
    at = _header_index(rows, body)
    if at is None:
        first = next(index for index, row in enumerate(rows) if body.could_be_data(row))
        if first and 2 * _filled(rows[first - 1]) > max(body.width, 2):
            raise _misfit(rows[first - 1], body, label)
        return Layout(body.width, None, places[first], rows[:first])
    header, above, end = body.aligned(rows[at]), rows[:at], at + 1
    if len(header) != body.width:
        raise _misfit(header, body, label)
    doubts = []
    if body.is_data(header) and header[0].strip() and len(rows) > 1:
        doubts.append(
            f"The row {quoted(header)} was taken for the header, though it has numbers. "
            "If it is data, put a row of names above it."
        )
    if len(rows[at]) < body.width and not header[0]:
        doubts.append("The header is one name short, so the first column was taken for row labels.")
    names = [cell for cell in header if cell.strip()]
    if above and len(above[-1]) == body.width and len(set(names)) < len(names):
        header, above = _under_groups(above[-1], header), above[:-1]
    if end + 1 < len(rows) and body.is_units(rows[end]):
        end += 1
    # With one column, a blank row is a gap; with more, it may be a rule under the header.
    first = places[end] if end < len(rows) and body.width > 1 else places[end - 1] + 1
    return Layout(body.width, header, first, above, rows[at + 1 : end], doubts)


def _header_index(rows: Sequence[Row], body: _Body) -> int | None:
    """The row before the data that has the most words where the data has values."""
    start = next((at for at, row in enumerate(rows) if body.starts_data(row)), len(rows))
    full = {at: row for at, row in enumerate(map(body.aligned, rows[:start])) if body.is_full(row)}
    if not body.valued:
        return min(
            full, key=lambda at: (len(full[at]) != body.width, _is_comment(full[at])), default=None
        )

    def merit(at: int) -> tuple[bool, int, int]:
        words, values = body.words_and_values(full[at])
        # Of equals, a plain row comes before its units, and a commented one after its remarks.
        order = at - 2 * start if _is_comment(full[at]) else -at
        return len(full[at]) == body.width, len(set(words)) - len(values), order

    if worded := [at for at, row in full.items() if body.words_and_values(row)[0]]:
        return max(worded, key=merit)
    if start == len(rows):
        return None
    has_word = bool(body.words_and_values(rows[start])[0])
    return start if has_word or body.has_numbers_for_names(rows[start]) else None


def _is_comment(row: Row) -> bool:
    return row[0].startswith("#") and row[0].strip() != "#" and not row[0][1].isdigit()


def _under_groups(groups: Row, header: Row) -> Row:
    """Join the two rows of a header in which one cell spans several columns."""
    names, group = [], ""
    for above, name in zip(groups, header, strict=True):
        group = above.strip() or group
        names.append(f"{group} {name.strip()}")
    return names


def _misfit(header: Row, body: _Body, label: str) -> InputError:
    return InputError(
        f"In {label}, the line {quoted(header)} has {counted(len(header), 'cell')}, but the rows "
        f"under it have {body.width:,}. Give every line the same number, and put quotes around "
        "any cell that holds the separator; or give the right --separator."
    )
