"""Where a table starts in a sheet or text file, and which row names its columns."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
# So are "1992 [YR1992]", "2015Q1" and "1/22/20", over a column of plain numbers.
_DATED = re.compile(r"(?i)\d *[\[(]|^\d{4}\W?[qm]\d|^q\d|^[a-z]{3}.*\d|^\d{4}\W[a-z]{3}|^\d+[-/]\d")
_UNIT = re.compile(r"\s*(?:\S{0,8}|[\[(].*[\])])\s*")
REMARK = re.compile(r"#(?:[#=-]| +\S|\s*$)")
_DECORATION = re.compile(r"\s*(?:```\w*|sep=.?|[-=_+|: ]{3,}|\x1a)?\s*")


@dataclass(frozen=True)
class Layout:
    width: int
    header: Row | None
    first_row: int  # of data, as an index into the rows given
    above: Sequence[Row] = ()
    units: Sequence[Row] = ()
    doubts: Sequence[str] = ()
    valued: Sequence[int] = ()  # the columns of numbers or dates
    header_rows: Sequence[Row] = ()  # as a repeat of them would stand among the rows
    comment_mark: str = "#"
    new_rows: bool = False
    lines_above: int = 0  # with the blank ones

    def source(self, label: str, settings: ReadSettings) -> Source:
        """A source with these columns, and findings for all that was skipped or assumed."""
        header = self.header or [f"column{position + 1}" for position in range(self.width)]
        source = named_source(label, header, settings)
        notes = list(self.doubts)
        if self.above:
            skipped = counted(self.lines_above, "line")
            notes.append(f"Skipped {skipped} above the table, from {quoted(self.above[0])}.")
        for row in self.units:
            notes.append(f"The row {quoted(row)} under the header was skipped, as a row of units.")
        if self.header is None and settings.names is None and settings.header is None:
            notes.append(
                "The first row looks like data, so the columns are called column1, column2 and so "
                "on. Give them names with --names, or the header's line with --header."
            )
        source.findings = [*source.findings, *map(note, notes)]
        source.details = {"header": self.header is not None, "skipped_lines": self.lines_above}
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


def is_value(cell: str) -> bool:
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
        self._undated = set()
        for position in range(self.width):
            cells = [row[position] for row in self.rows]
            present = [cell for cell in cells if cell.strip().lower() not in VALUE_GAPS]
            if 2 * sum(map(is_value, present)) > len(present):
                self.valued.append(position)
            if not any(_DATED.search(cell.strip()) for cell in present):
                self._undated.add(position)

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
        if len(row) == self.width - 1 and len(row) > 1 and not REMARK.match(row[0]):
            if not any(other[-1].strip() for other in self.rows):
                return [*row, ""]
            return ["", *row] if self.has_row_labels() else row
        return row if _filled(row[self.width :]) else row[: self.width]

    def words_and_values(self, row: Row) -> tuple[list[str], list[str]]:
        """The words, and the values, that a row has where the data has values."""
        words: list[str] = []
        values: list[str] = []
        for position in self.valued:
            if position < len(row) and (cell := row[position].strip()).lower() not in VALUE_GAPS:
                is_name = position in self._undated and _DATED.search(cell)
                (values if is_value(cell) and not is_name else words).append(cell)
        return words, values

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

    def is_units(self, row: Row, spaced: bool, new_rows: bool) -> bool:
        if spaced and len(row) < self.width:
            # Spaces cannot set apart the empty cells of the columns that have no unit.
            return all(_UNIT.fullmatch(cell) and not is_value(cell) for cell in row)
        words, values = self.words_and_values(row)
        if len(row) != self.width or self.width == 1 or values or not words:
            return False
        if new_rows:
            # A first row may well have "n.d." for all of its numbers.
            return not self.has_text(row) and (len(set(words)) > 1 or words[0][0] in "[(")
        # One word beside other text could as well be a bad cell, which is then refused.
        return len(words) > 1 or not self.has_text(row)

    def has_text(self, row: Row) -> bool:
        """Whether it has anything where the data has no values, and so could have no unit."""
        valued = set(self.valued)
        return any(cell.strip("-–[]() ") for at, cell in enumerate(row) if at not in valued)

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


def find_layout(
    head: Sequence[Row], label: str, settings: ReadSettings, spaced: bool = False
) -> Layout:
    """Find the header and the first row of data among the first rows of a file.

    `spaced` says that spaces separate the cells.
    """
    header_line, new_rows = settings.header, settings.new_rows
    places = [index for index, row in enumerate(head) if not is_decoration(row)]
    if not places:
        raise InputError(f"{label} is empty. Give a table with a header and rows of data.")
    if header_line and header_line - 1 not in places:
        state = "is blank" if header_line <= len(head) else "is not among its first lines"
        raise InputError(
            f"--header names line {header_line:,} of {label}, which {state}. Check it."
        )
    rows = [head[index] for index in places]
    if spaced:
        rows = _with_comments_marked(rows)
    given = places.index(header_line - 1) if header_line else None
    judged = _main_table(rows, places, given)
    check_width(usual_width(judged), label)
    body = _Body(judged)
    at = _header_index(rows, places, body) if header_line is None else given
    if at is None:
        return replace(_headerless(rows, places, body, label), new_rows=new_rows)
    header, above, end = body.aligned(rows[at]), rows[:at], at + 1
    if len(header) != body.width:
        raise _misfit(header, body, label)
    doubts = _doubts(header, above, body, spaced) if given is None and len(rows) > 1 else []
    if spaced:
        header = [header[0].removeprefix("# "), *header[1:]]
    if len(rows[at]) < body.width and not header[0]:
        doubts.append("The header is one name short, so the first column was taken for row labels.")
    if end + 1 < len(rows) and body.is_units(rows[end], spaced, new_rows):
        end += 1
    units = rows[at + 1 : end]
    header_rows = [header, *(row for row in units if len(row) == body.width)]
    names = [cell for cell in header if cell.strip()]
    if above and len(above[-1]) == body.width and len(set(names)) < len(names):
        header_rows.append(above[-1])
        header, above = _under_groups(above[-1], header), above[:-1]
    # With one column, a blank row is a gap; with more, it may be a rule under the header.
    first = places[end] if end < len(rows) and body.width > 1 else places[end - 1] + 1
    while new_rows and len(over := head[first - 1]) == body.width and not _filled(over):
        first -= 1
    layout = Layout(body.width, header, first, above, units, doubts, body.valued, header_rows)
    return replace(layout, new_rows=new_rows, lines_above=places[len(above)] if above else 0)


def _doubts(header: Row, above: Sequence[Row], body: _Body, spaced: bool) -> list[str]:
    taken = f"{quoted(header)} was taken for the header"
    # On a first line of its own, "# of rooms" is a name like any other.
    if _is_comment(header) and (above or spaced):
        return [f"The comment {taken}. If it is none, give --header 0."]
    if body.is_data(header) and header[0].strip():
        return [f"The row {taken}, though it has numbers. If it is data, give --header 0."]
    return []


def _with_comments_marked(rows: list[Row]) -> list[Row]:
    """Join a lone # to the word after it, unless it is the name of a first column."""
    marked = [at for at, row in enumerate(rows) if row[0] == "#"]
    if len(marked) == 1 and len(rows[marked[0]]) == usual_width(rows) and marked[0] == 0:
        return rows
    return [[" ".join(row[:2]).ljust(2), *row[2:]] if row[0] == "#" else row for row in rows]


def _main_table(rows: list[Row], places: Sequence[int], header: int | None) -> Sequence[Row]:
    """The rows to judge the data by. A blank line over a row of words may part two tables."""
    valued = [len(row) > 1 and any(map(is_value, row)) for row in rows]
    starts = [header or 0]
    starts += [
        at
        for at in range(starts[0] + 2, len(rows))
        if places[at] > places[at - 1] + 1 and not valued[at]
    ]
    tables = [slice(*ends) for ends in pairwise([*starts, len(rows)])]
    sizes = [sum(valued[table]) for table in tables]
    main = tables[sizes.index(max(sizes)) if header is None else 0]
    judged = rows[main] if sum(valued[main]) > 2 else rows[starts[0] :]
    return [row for row in judged if not REMARK.match(row[0]) or row[0] == "#"] or judged


def _headerless(rows: list[Row], places: Sequence[int], body: _Body, label: str) -> Layout:
    possible = [at for at, row in enumerate(rows) if body.could_be_data(row)]
    first = next((at for at in possible if not REMARK.match(rows[at][0])), possible[0])
    over = rows[first - 1]
    if first and 2 * _filled(over) > max(body.width, 2) and not REMARK.match(over[0]):
        raise _misfit(over, body, label)
    return Layout(
        body.width,
        None,
        places[first],
        rows[:first],
        valued=body.valued,
        lines_above=places[first] if first else 0,
    )


def _header_index(rows: Sequence[Row], places: Sequence[int], body: _Body) -> int | None:
    """The row before the data that has the most words where the data has values."""
    start = next((at for at, row in enumerate(rows) if body.starts_data(row)), len(rows))
    full = {at: row for at, row in enumerate(map(body.aligned, rows[:start])) if body.is_full(row)}
    if not body.valued:
        return min(
            full, key=lambda at: (len(full[at]) != body.width, _is_comment(full[at])), default=None
        )
    # Of the comments, only one that fits and stands just above the data can name the columns.
    last = max((at for at in range(start) if re.search(r"\w", "".join(rows[at]))), default=0)
    merits = {}
    for at, row in full.items():
        words, values = body.words_and_values(row)
        is_remark = _is_comment(row) and (
            len(row) != body.width or (at != last and _is_comment(rows[last]))
        )
        if words and not is_remark:
            merits[at] = len(row) == body.width, len(set(words)) - len(values)
    if merits:
        best = max(merits.values())
        header, *rivals = (at for at, merit in merits.items() if merit == best)
        # Of equals, a header comes before its units, and after a description.
        for later in (
            at for at in rivals if not _is_comment(full[at]) or _is_comment(full[header])
        ):
            has_title_between = any(at not in full for at in range(header, later))
            has_blank_between = places[later] - places[header] > later - header
            is_prose = any(len(cell.split()) > 3 for cell in full[header])
            may_be_units = all(map(_UNIT.fullmatch, full[later])) and not body.has_text(full[later])
            is_description = (has_blank_between or is_prose) and not may_be_units
            if _is_comment(full[header]) or has_title_between or is_description:
                header = later
        return header
    if start == len(rows):
        return None
    if start and body.width == 2 == len(over := rows[start - 1]) and not over[0].strip():
        return start - 1  # one name, beside a column of row labels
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
        "any cell that holds the separator; or give the right --separator or --header."
    )
