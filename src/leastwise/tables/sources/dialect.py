"""How a text file is written: its encoding, separator and quotes."""

import codecs
import contextlib
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from leastwise import limits
from leastwise.errors import InputError
from leastwise.tables.sources.layout import HEAD_ROWS, is_decoration, usual_width
from leastwise.tables.store import temporary_space

SPACES = " "  # as a separator, any run of spaces and tabs
UTF8 = "utf-8"

_SEPARATORS = ",;\t|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}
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

    def rows(self, text: str) -> Iterator[tuple[list[str], int]]:
        """Each row's cells, and how many lines have been read by its end."""
        if self.separator == SPACES:
            text = single_spaced(text.encode()).decode()
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        return ((row, reader.line_num) for row in islice(reader, HEAD_ROWS))


def single_spaced(block: bytes) -> bytes:
    """Aligned columns with one space between them."""
    return b"\n".join(b" ".join(line.split()) for line in block.splitlines()) + b"\n"


def find_encoding(sample: bytes, given: str | None, label: str) -> str:
    if given is not None:
        try:
            "".encode(given)
        except LookupError as error:
            raise InputError(
                f'There is no encoding "{given}". Usual ones are utf-8, utf-16 and windows-1252.'
            ) from error
        return codecs.lookup(given).name.removesuffix("-sig")
    if b"\0" not in sample:
        with contextlib.suppress(UnicodeDecodeError):
            codecs.getincrementaldecoder(UTF8)().decode(sample)
            return UTF8
        # Lines of digits say nothing of the encoding, and would drown those that do.
        sample = b"".join(re.findall(rb"(?m)^.*[\x80-\xff].*\n", sample)) or sample
    from charset_normalizer import from_bytes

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
    if given is None and (hint := re.match(r'"?sep=(.)"?[\r\n]', text)):
        given = hint[1]
    if given is not None:
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator.encode()) != 1 or separator in '"\r\n\0':
            raise InputError(f'--separator must be one character, "tab" or "space", not "{given}".')
        return Dialect(separator)
    lines = list(filter(str.strip, re.split(r"\r\n?|\n", text, maxsplit=HEAD_ROWS)[:HEAD_ROWS]))
    if _commas_are_in_numbers(lines):
        lines = [re.sub(r"(?<=\d),(?=\d)", ".", line) for line in lines]
        fallback = ";"
    else:
        fallback = ","
    text, later = "\n".join(lines) + "\n", lines[len(lines) // 3 :]
    usual = [mark for mark in _SEPARATORS if _in_most(mark, later)]
    dialect = Dialect(max(usual or fallback + _SEPARATORS, key=text.count))
    # DuckDB is slow to load, so it is asked only when there is a choice.
    if len(usual) > 1 or re.search(r"(?m)(?:^|[,;\t|])'|\\\"", text):
        sniffed = _sniff(text)
        dialect = sniffed if sniffed and sniffed.separator in (usual or ",") else dialect
    if dialect.quote == "'" and any(line.count("'") % 2 for line in lines):
        dialect = Dialect(dialect.separator)  # apostrophes, as in '90s
    return Dialect(SPACES) if _is_aligned(text, "\n".join(later), dialect) else dialect


def _in_most(mark: str, lines: list[str]) -> bool:
    return 2 * sum(mark in line for line in lines) > len(lines)


def _commas_are_in_numbers(lines: list[str]) -> bool:
    """Whether "1,5;2,5" is two numbers. DuckDB would split it at the commas."""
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


def _sniff(text: str) -> Dialect | None:
    import tempfile

    import duckdb

    from leastwise.tables.sources import duck

    with temporary_space(), tempfile.TemporaryDirectory() as folder, duck.connect() as connection:
        sample = Path(folder, "sample.csv")
        sample.write_text(text, encoding=UTF8, newline="")
        query = (
            f"select Delimiter, Quote, Escape from sniff_csv({duck.path_literal(sample)}, "
            "all_varchar=true, header=false, comment='', "
            f"max_line_size={limits.LINE_BYTES})"
        )
        try:
            separator, quote, escape = connection.sql(query).fetchall()[0]
        except duckdb.Error:
            return None  # rows of different lengths, which are named when they are read
    return Dialect(separator, "'" if quote == "'" else '"', "\\" if escape == "\\" else None)


def _is_aligned(text: str, later: str, dialect: Dialect) -> bool:
    """Whether spaces, which DuckDB does not look for, are what sets the columns apart."""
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
