"""Where a table starts in a sheet or text file, and which row names its columns."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from leastwise.errors import InputError, counted
from leastwise.tables.gaps import VALUE_GAPS
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.source import Source, check_width, named_source, note
from leastwise.tables.spellings import VALUE_START

HEAD_ROWS = 400
_JUDGED_ROWS = 20

Row = Sequence[str]

# Names such as "1stFlrSF" or "2020 sales" begin like a number, and are not one.
_WORDY = re.compile(r"^\d+(?:st|nd|rd|th)(?! \w+,? \d)|^\d+[ _]?[^\W\d_]{4,}\D*$")
_DECORATION = re.compile(r"\s*(?:```\w*|sep=.?|[-=_+|: ]{3,})?\s*")


@dataclass(frozen=True)
class Layout:
    width: int
    header: Row | None
    first_row: int  # of data, as an index into the rows given
    above: Sequence[Row] = ()
    units: Sequence[Row] = ()

    def source(self, label: str, settings: ReadSettings) -> Source:
        """A source with these columns, and findings for all that was skipped or assumed."""
        header = self.header or [f"column{position + 1}" for position in range(self.width)]
        source = named_source(label, header, settings)
        notes = []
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
    text = ", ".join(cell.strip() for cell in row if cell.strip())
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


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

    def is_empty(self, position: int) -> bool:
        return not any(row[position].strip() for row in self.rows)

    def aligned(self, row: Row) -> Row:
        """A header with one name for each column, where it plainly lacks one or has blanks over."""
        if len(row) == self.width - 1 and len(row) > 1:
            # R writes no name over its row labels.
            labelled = len({cells[0] for cells in self.rows}) == len(self.rows)
            if self.is_empty(-1):
                return [*row, ""]
            return ["", *row] if labelled else row
        return row if _filled(row[self.width :]) else row[: self.width]

    def words_and_values(self, row: Row) -> tuple[int, int]:
        """How many words, and how many values, a row has where the data has values."""
        cells = [row[position].strip() for position in self.valued if position < len(row)]
        present = [cell for cell in cells if cell.lower() not in VALUE_GAPS]
        values = sum(map(_is_value, present))
        return len(present) - values, values

    def is_data(self, row: Row) -> bool:
        words, values = self.words_and_values(row)
        return len(row) == self.width and values > words

    def is_full(self, row: Row) -> bool:
        return len(row) >= self.width and 2 * _filled(row) > self.filled

    def has_numbers_for_names(self, row: Row) -> bool:
        """Whether a row of numbers is a header all the same, such as years or 0, 1, 2."""
        if not row[0].strip() and all(cells[0].strip() for cells in self.rows):
            return (
                len({cells[0] for cells in self.rows}) == len(self.rows) > 2
                and 0 not in self.valued
                or row[1:2] == ["0"]
            )
        cells = [row[position].strip() for position in self.valued]
        if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
            return False
        steps = {int(later) - int(earlier) for earlier, later in pairwise(cells)}
        fractional = all("." in cells[at] for cells in self.rows[-3:] for at in self.valued)
        counting = steps == {1} and (cells[0] == "0" or 1900 <= int(cells[0]) <= 2100)
        if len(cells) == 2:
            return counting and fractional
        return row is not self.rows[0] and (counting or (fractional and min(steps) > 0))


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
        first = next(
            index
            for index, row in enumerate(rows)
            if len(row) == body.width and (body.is_full(row) or body.is_data(row))
        )
        _refuse_misfit_header(rows[:first], body, label)
        return Layout(body.width, None, places[first], rows[:first])
    header, above, end = body.aligned(rows[at]), rows[:at], at + 1
    if len(header) != body.width:
        raise _misfit(header, body, label)
    names = [cell for cell in header if cell.strip()]
    if above and len(above[-1]) == body.width and len(set(names)) < len(names):
        header, above = _under_groups(above[-1], header), above[:-1]
    if end + 1 < len(rows) and _is_units(rows[end], body):
        end += 1
    return Layout(body.width, header, places[end - 1] + 1, above, rows[at + 1 : end])


def _header_index(rows: Sequence[Row], body: _Body) -> int | None:
    """The fullest row of words before the data begins."""
    best, best_score, data_rows = None, 0, 0
    for index, cells in enumerate(rows):
        row = body.aligned(cells)
        if not body.is_full(row) or (
            len(row) > body.width and index + 1 < len(rows) and not body.is_data(rows[index + 1])
        ):
            data_rows += body.is_data(cells)
            continue
        words, values = body.words_and_values(row)
        is_comment = row[0].startswith("#")
        if not body.valued:
            if is_comment and _filled(row) < body.width:
                continue
            return index
        if best is None and not data_rows and values and len(row) == body.width:
            if (words and not is_comment) or body.has_numbers_for_names(row):
                best, best_score = index, words
                continue
        if (
            words
            and not values
            and not (data_rows and best is not None and not _ends_details(rows, index, body))
        ):
            score = len({cell.strip() for cell in row} - {""})
            follows_comment = best is not None and rows[best][0].startswith("#")
            if (score > best_score or follows_comment) and (
                not data_rows or _ends_details(rows, index, body)
            ):
                best, best_score, data_rows = index, score, 0
        elif not is_comment:
            data_rows += 1
        if data_rows > 5:
            break
    return best


def _ends_details(rows: Sequence[Row], index: int, body: _Body) -> bool:
    """Whether the rows before `index`, though they look like data, are pairs such as "Year,2024"."""
    all_words = body.words_and_values(rows[index])[0] == len(body.valued) > 1
    return (
        all_words
        and all(_filled(row) <= 2 and not _is_value(row[0]) for row in rows[:index])
        and 0 in body.valued
    )


def _is_units(row: Row, body: _Body) -> bool:
    words, values = body.words_and_values(row)
    if len(row) != body.width or values or not words:
        return False
    # One word could as well be a bad cell in the first row of data, which is then refused.
    others = (cell for position, cell in enumerate(row) if position not in body.valued)
    return (
        len(body.valued) > 1 or all(not cell.strip("-–[]() ") for cell in others) and body.width > 1
    )


def _under_groups(groups: Row, header: Row) -> Row:
    """Join the two rows of a header in which one cell spans several columns."""
    spread = accumulate(groups, lambda previous, cell: cell if cell.strip() else previous)
    return [f"{group.strip()} {name.strip()}" for group, name in zip(spread, header, strict=True)]


def _refuse_misfit_header(above: Sequence[Row], body: _Body, label: str) -> None:
    if above and 2 * _filled(above[-1]) > body.width and _filled(above[-1]) > 1:
        raise _misfit(above[-1], body, label)


def _misfit(header: Row, body: _Body, label: str) -> InputError:
    return InputError(
        f"In {label}, the line {quoted(header)} has {counted(len(header), 'cell')}, but the rows "
        f"under it have {body.width:,}. Give every line the same number, and put quotes around "
        "any cell that holds the separator; or give the right --separator."
    )
