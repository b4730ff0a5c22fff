"""How a text file is written: its encoding, separator and quotes."""

import codecs
import contextlib
import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

lazy from charset_normalizer import from_bytes

from leastwise import limits
from leastwise.errors import InputError
from leastwise.tables.sources.layout import HEAD_ROWS, REMARK, is_decoration, usual_width

SPACES = " "  # as a separator, any run of spaces and tabs
UTF8 = "utf-8"

_SEPARATORS = ",;\t|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}
_QUOTE_WINDOW = 20_000
_WESTERN = "cp1252"
_USUAL_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *(_WESTERN, "cp1250", "cp1251", "cp932", "gb18030", "big5", "cp949"),
]


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None  # if not a doubled quote

    def rows(self, text: str, strict: bool = False) -> Iterator[tuple[list[str], int]]:
        """The first rows' cells, each with the number of lines read by its end.

        This is the one use of Python's parser, since Arrow's gives no rows of unequal length.
        """
        reader = self._reader(self.normalised(text.encode()).decode(), strict)
        return ((row, reader.line_num) for row in islice(reader, HEAD_ROWS))

    def cells(self, normalised_line: str) -> Sequence[str]:
        return next(self._reader(normalised_line), [])

    def _reader(self, text: str, strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))
        return csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )

    def normalised(self, block: bytes) -> bytes:
        """The same cells, written as a parser expects them."""
        separator, quote = self.separator.encode(), self.quote.encode()
        if self.escape:
            # A backslash that has nothing to escape is itself, as in \N.
            block = re.sub(rb"\\(?:([\\%b\r\n])|)" % re.escape(separator + quote), _escaped, block)
        if self.separator == SPACES:
            return b"\n".join(b" ".join(line.split()) for line in block.splitlines()) + b"\n"
        if quote in block and separator + b" " + quote in block:
            # Arrow sees a quote only at the very start of a cell, and people type `a, "b, c"`.
            starts = [cell.start() for cell in self._quoted_cell.finditer(block)]
            pieces = (block[start:stop] for start, stop in pairwise([0, *starts]))
            return (
                b"".join(piece.removesuffix(b" ") for piece in pieces)
                + block[max(starts, default=0) :]
            )
        return block

    def last_row_end(self, block: bytes) -> int:
        """Where the last whole row ends, in a block that starts with a row. 0 if none does."""
        mark, quote = b"\n" if b"\n" in block else b"\r", self.quote.encode()
        last = end = block.rfind(mark) + 1
        if (last_quote := block.rfind(quote)) < 0:
            return last
        # A lone quote after a cell's text either closes the cell or is an inch mark. Either way no
        # cell is open there, so the quotes before it need not be looked at.
        closing = re.compile(
            rb"[^%b\s\\%b]%b[^%b]" % (re.escape(self.separator.encode()), *[quote] * 3)
        )
        anchor = closing.search(block, max(min(last_quote, last) - _QUOTE_WINDOW, 0), last)
        start = anchor.end() - 1 if anchor else 0
        for cell in reversed(list(self._quoted_cell.finditer(block, start))):
            if cell.start() < end <= cell.end():
                end = block.rfind(mark, 0, cell.start()) + 1
        if end > start:
            return end
        # A quote that is still open after so long is never closed, and is named when it is read.
        return 0 if len(block) < limits.LINE_BYTES else last

    @property
    def _quoted_cell(self) -> re.Pattern[bytes]:
        """From a quote at the start of a cell to its partner, or to the end if it has none."""
        separator, quote = re.escape(self.separator), self.quote
        before = r"\s" if self.separator == SPACES else rf"{separator}\r\n"
        inside = rf"[^{quote}\\]++|\\." if self.escape else f"[^{quote}]++"
        opens = rf"{quote}(?:(?<![^{before}].)|(?<={separator} .))"
        return re.compile(rf"(?s){opens}(?:{inside}|{quote}{quote})*+{quote}?".encode())


def _escaped(backslash: re.Match[bytes]) -> bytes:
    return backslash[0] if backslash[1] else b"\\\\"


def find_encoding(sample: bytes, given: str | None, label: str) -> str:
    if given is not None:
        try:
            "".encode(given)
        except LookupError as error:
            raise InputError(
                f'There is no encoding "{given}". Usual ones are utf-8, utf-16 and windows-1252.'
            ) from error
        return codecs.lookup(given).name.removesuffix("-sig")
    # UTF-16 and UTF-32 have a zero beside every line feed; fewer are strays.
    if b"\0" not in sample or sample.count(b"\0") < sample.count(b"\n"):
        with contextlib.suppress(UnicodeDecodeError):
            codecs.getincrementaldecoder(UTF8)().decode(sample)
            return UTF8
        lines = list(filter(bytes.strip, sample.splitlines()))[:-1]
        if len({line.count(b"|") for line in lines[len(lines) // 3 :]}) == 1:
            # The bar is the second byte of some Chinese characters too, so "é|" would be one.
            sample = sample.replace(b"|", b",")
        # Lines of digits say nothing of the encoding, and would drown those that do.
        sample = b"".join(re.findall(rb"(?m)^.*[\x80-\xff].*\n", sample)) or sample
    matches = from_bytes(sample, cp_isolation=_USUAL_ENCODINGS, threshold=1.0)
    if not matches:
        raise not_text(label)
    # A few accents fit many code pages equally, and the Western one is the commonest.
    best = min(
        matches,
        key=lambda match: (round(match.chaos, 1), _WESTERN not in match.could_be_from_charset),
    )
    return _WESTERN if _WESTERN in best.could_be_from_charset else codecs.lookup(best.encoding).name


def not_text(label: str) -> InputError:
    return InputError(
        f"{label} is not text in a usual encoding, nor Parquet, JSON or a workbook. "
        "If it is text, name its encoding with --encoding."
    )


def find_dialect(text: str, given: str | None) -> Dialect:
    lines = list(filter(str.strip, re.split(r"\r\n?|\n", text, maxsplit=HEAD_ROWS)[:HEAD_ROWS]))
    lines = [line for line in lines if not REMARK.match(line)] or lines
    if given is None and (hint := re.match(r'"?sep=(.)"?[\r\n]', text)):
        given = hint[1]
    if given is not None:
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator.encode()) != 1 or separator in '"\r\n\0':
            raise InputError(f'--separator must be one character, "tab" or "space", not "{given}".')
        return _with_quoting(separator, "\n".join(lines))
    if _commas_are_in_numbers(lines):
        lines = [re.sub(r"(?<=\d),(?=\d)", ".", line) for line in lines]
        fallback = ";"
    else:
        fallback = ","
    text, later = "\n".join(lines) + "\n", lines[len(lines) // 3 :]
    usual = [mark for mark in _SEPARATORS if _in_most(mark, later)]
    marks = usual or [max(fallback + _SEPARATORS, key=text.count)]
    dialects = [_with_quoting(mark, text) for mark in marks]
    dialect = max(dialects, key=lambda each: _regularity(each, text)) if marks[1:] else dialects[0]
    return Dialect(SPACES) if _is_aligned(text, "\n".join(later), dialect) else dialect


def _with_quoting(separator: str, text: str) -> Dialect:
    """Of equally good ways to quote, the first is taken."""
    dialects, mark = [Dialect(separator)], re.escape(separator)
    if '\\"' in text:
        dialects.append(Dialect(separator, escape="\\"))
    # An odd one in a line is an apostrophe, as in '90s.
    is_paired = not any(line.count("'") % 2 for line in text.split("\n"))
    if is_paired and re.search(rf"(?m)(?:^|{mark})'[^']*'(?:{mark}|$)", text):
        dialects.insert(int('"' in text), Dialect(separator, "'"))
    if len(dialects) == 1:
        return dialects[0]
    return max(dialects, key=lambda each: (_regularity(each, text, True), _regularity(each, text)))


def _regularity(dialect: Dialect, text: str, strict: bool = False) -> tuple[int, int]:
    """How many rows have the usual width, and that width. `strict` stops at a misplaced quote."""
    rows = []
    with contextlib.suppress(csv.Error):
        for row, _ in dialect.rows(text, strict):
            rows.append(row)
    width = usual_width(rows or [[]])
    return sum(len(row) == width > 1 for row in rows), width


def _in_most(mark: str, lines: list[str]) -> bool:
    return 2 * sum(mark in line for line in lines) > len(lines)


def _commas_are_in_numbers(lines: list[str]) -> bool:
    """Whether "1,5;2,5" is two numbers, though it splits evenly at the commas too."""
    if not lines or _is_comma_header(lines[0], lines[-1]):
        return False
    later = lines[len(lines) // 3 :]
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in later]
    if any(_in_most(mark, unquoted) for mark in _SEPARATORS[1:]):
        return True
    # Columns set apart by spaces, or a single one, under a name.
    number = r"-?[\d.]+(?:,\d+)?"
    only_numbers = all(re.fullmatch(rf"(?:\s*{number}(?!\S))+\s*", line) for line in lines[1:])
    return only_numbers and "," not in lines[0] and len(lines[0].split()) == len(lines[-1].split())


def _is_comma_header(first: str, last: str) -> bool:
    return 0 < first.count(",") == last.count(",") and not re.search(r"\d,\d", first)


def _is_aligned(text: str, later: str, dialect: Dialect) -> bool:
    """Whether spaces are what sets the columns apart."""
    if dialect.separator in later:
        if not re.search(r"[\d.] {2,}-?\.?\d", later):
            return False
    elif not re.search(r"\S[ \t]+\S", later):
        return False
    spaced, delimited = (
        [row for row, _ in each.rows(text) if not is_decoration(row)]
        for each in (Dialect(SPACES), dialect)
    )
    if not spaced or not delimited:
        return False
    width = usual_width(spaced)
    rest = spaced[len(spaced) // 3 :]
    regular = sum(len(row) == width for row in rest) > 0.8 * len(rest)
    # One name over "Old Town" or "3 Jan 2024" is one column.
    one_name = len(spaced[0]) == 1 and len(spaced) > 1 and any(map(str.isdigit, "".join(spaced[1])))
    has_numbers = any(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.I) for cell in rest[-1])
    return regular and has_numbers and not one_name and width > usual_width(delimited)
