"""Delimited text, cut into blocks of whole lines that Arrow splits into cells side by side."""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from leastwise import limits
from leastwise.errors import InputError, counted
from leastwise.progress import report_progress
from leastwise.tables import arrow
from leastwise.tables.levels import excerpt
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.body import tidy_rows
from leastwise.tables.sources.dialect import (
    SPACES,
    UTF8,
    Dialect,
    find_dialect,
    find_encoding,
    not_text,
    single_spaced,
)
from leastwise.tables.sources.file import File
from leastwise.tables.sources.layout import Row, find_layout, is_decoration
from leastwise.tables.sources.source import Fault, RawRows, Share, Source, note

BLOCK_BYTES = 6_000_000
SHARE_BYTES = 64_000_000
_SAMPLE_BYTES = 1 << 18
_SAMPLE_LINES = 8
# How far back to look for the start of a quoted cell that runs over the end of a block.
_LINES_IN_A_CELL = 2_000

_LINE_END = re.compile(rb"\r\n?|\n")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def open_delimited(file: File, settings: ReadSettings) -> Source:
    sample, is_all = _sample(file)
    encoding = find_encoding(sample, settings.encoding, file.label)
    text = codecs.decode(sample, encoding, "replace").removeprefix("\ufeff")
    if not is_all:
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    if text.count("\0") > len(text) / 4:
        raise not_text(file.label)
    dialect = find_dialect(text, settings.separator)
    rows = list(dialect.rows(text))
    head = [cells for cells, _ in rows]
    layout = find_layout(head, file.label)
    source = layout.source(file.label, settings)
    skipped = rows[layout.first_row - 1][1] if layout.first_row else 0
    reader = _Reader(file, encoding, dialect, layout.width, skipped)
    with file.unpacked() as (content, stored):
        # A worker can start in mid-file only where every line feed ends a row.
        divisible = content is stored and encoding == UTF8 and rows[-1][1] == len(rows)

    def shares(small: bool) -> list[Share]:
        if not (small and divisible and "\n" in text):
            return [reader]
        starts = [0, *range(len(sample) + SHARE_BYTES, file.size, SHARE_BYTES)]
        stops = [*starts[1:], None]
        return [
            replace(reader, start=at, stop=stop) for at, stop in zip(starts, stops, strict=True)
        ]

    source.shares, source.separator = shares, dialect.separator
    if dialect.separator != ",":
        source.doubtful = _doubtful(head[layout.first_row :], layout.width)
    source.details = {
        "format": "text",
        "encoding": encoding,
        "separator": dialect.separator,
        **source.details,
    }
    if settings.encoding is None and not encoding.startswith("utf"):
        message = (
            f"The text is not UTF-8, and was read as {encoding}. "
            "If its letters look wrong, give --encoding."
        )
        source.findings = [*source.findings, note(message)]
    return source


def _sample(file: File) -> tuple[bytes, bool]:
    """The start of the file, and whether that is all of it."""
    size = _SAMPLE_BYTES
    while len(sample := file.head(size)) == size:
        lines = max(sample.count(b"\n"), sample.count(b"\r"))
        if lines >= _SAMPLE_LINES or (lines and size > limits.LINE_BYTES):
            return sample, False
        if size > limits.LINE_BYTES:
            raise _too_long(file)
        size *= 4
    return sample, True


def _too_long(file: File) -> InputError:
    return InputError(
        f"{file.label} has a line of more than {limits.LINE_BYTES:,} bytes, which is the limit. "
        "Check that it is a table with one row a line, or save it as Parquet."
    )


def _doubtful(rows: Sequence[Row], width: int) -> frozenset[int]:
    """The columns whose every point, so far, could be a thousands mark."""
    whole = [row for row in rows if len(row) == width]
    doubtful = set()
    for position in range(width):
        pointed = (row[position].strip() for row in whole if "." in row[position])
        first = next(pointed, "")
        if _MAYBE_THOUSANDS.fullmatch(first) and all(map(_MAYBE_THOUSANDS.fullmatch, pointed)):
            doubtful.add(position)
    return frozenset(doubtful)


@dataclass(frozen=True)
class _Reader:
    """A share: the lines that begin after byte `start`, up to the one that holds byte `stop`."""

    file: File
    encoding: str
    dialect: Dialect
    width: int
    skipped_lines: int
    start: int = 0
    stop: int | None = None

    def __call__(self, _: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
        with self.file.unpacked() as (content, stored):
            to_skip = 0 if self.start else self.skipped_lines
            for index, (block, is_last) in enumerate(self._blocks(self._reading(content))):
                if index == 0:
                    block = block.removeprefix(codecs.BOM_UTF8)
                while to_skip and block:
                    line_end = _LINE_END.search(block)
                    block, to_skip = block[line_end.end() :] if line_end else b"", to_skip - 1
                yield partial(self._split, block, is_last and self.stop is None)
                task = f"Reading {self.file.path.name}" if not self.file.is_copy else "Reading"
                report_progress(task, stored.tell(), self.file.size, "bytes")

    @property
    def _block_bytes(self) -> int:
        # Each column of each block has a fixed cost, so a wide table takes longer blocks.
        return BLOCK_BYTES * min(1 + self.width // 500, 8)

    def _reading(self, content: IO[bytes]) -> Callable[[], bytes]:
        """A function that gives the next stretch of this share, in UTF-8."""
        if self.encoding != UTF8:
            text = io.TextIOWrapper(content, self.encoding, newline="")

            def recode() -> bytes:
                try:
                    return text.read(self._block_bytes).encode()
                except UnicodeError as error:
                    raise self._misencoded() from error

            return recode
        if self.start:
            content.seek(self.start)
            content.readline(limits.LINE_BYTES)
        if self.stop is None:
            return partial(content.read, self._block_bytes)
        first = content.tell()
        content.seek(self.stop)
        end = self.stop + len(content.readline(limits.LINE_BYTES))
        content.seek(first)
        return lambda: content.read(max(0, min(self._block_bytes, end - content.tell())))

    def _blocks(self, read: Callable[[], bytes]) -> Iterator[tuple[bytes, bool]]:
        """Whole rows, and whether they are the last."""
        pending = read()
        while following := read():
            # A short remainder joins its neighbour, so that a totals row is seen among others.
            end = self._last_row_end(pending) if len(following) >= self._block_bytes else 0
            if end:
                yield pending[:end], False
            pending = pending[end:] + following
            if len(pending) > limits.LINE_BYTES and not _LINE_END.search(
                pending, 0, limits.LINE_BYTES
            ):
                raise _too_long(self.file)
        yield pending, True

    def _last_row_end(self, block: bytes) -> int:
        mark = b"\n" if b"\n" in block else b"\r"
        last = end = block.rfind(mark) + 1
        quote = self.dialect.quote.encode()
        if quote not in block:
            return last
        quotes = int(np.count_nonzero(np.frombuffer(block, np.uint8, end) == quote[0]))
        for _ in range(_LINES_IN_A_CELL):
            if quotes % 2 == 0:
                return end or last
            earlier = block.rfind(mark, 0, end - 1) + 1
            quotes -= block.count(quote, earlier, end)
            end = earlier
        return last  # the odd quote is a character, as in 5"

    def _misencoded(self) -> InputError:
        return InputError(
            f"{self.file.label} has bytes that are not {self.encoding} text. "
            "Name its encoding with --encoding, such as windows-1252."
        )

    def _split(self, block: bytes, at_end: bool) -> RawRows:
        dialect = self.dialect
        has_quotes = dialect.quote.encode() in block
        if dialect.separator == SPACES:
            block = single_spaced(block)
        elif has_quotes and (spaced := f"{dialect.separator} {dialect.quote}".encode()) in block:
            block = _without_space_before_quotes(block, spaced)
        if not block.isascii():
            try:
                block.decode()
            except UnicodeDecodeError as error:
                raise self._misencoded() from error
        misfits = _Misfits(self, ends_mid_line=at_end and not block.endswith((b"\n", b"\r")))
        try:
            columns = self._cells(block, has_quotes, misfits)
        except pa.ArrowInvalid as error:
            if misfits.fault is None:
                raise self.file.damaged(error) from error
            return RawRows(0, {}, fault=misfits.fault)
        if has_quotes and (fault := self._open_quote(columns)):
            return RawRows(0, {}, fault=fault)
        raw = tidy_rows(columns, at_end)
        return raw._replace(findings=[*map(note, misfits.notes), *raw.findings])

    def _cells(self, block: bytes, has_quotes: bool, misfits: "_Misfits") -> list[arrow.Array]:
        names = [str(position) for position in range(self.width)]
        table = csv.read_csv(
            pa.BufferReader(block or b"\n"),
            csv.ReadOptions(use_threads=False, block_size=len(block) + 2, column_names=names),
            csv.ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=self.dialect.quote,
                escape_char=self.dialect.escape or False,
                newlines_in_values=has_quotes,
                ignore_empty_lines=self.width > 1,
                invalid_row_handler=misfits.judge,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        return [arrow.whole(column) for column in table.columns]

    def _open_quote(self, columns: list[arrow.Array]) -> Fault | None:
        """A cell that has swallowed the rows after it, which would otherwise be lost unseen."""
        separator = self.dialect.separator
        for column in columns:
            if not arrow.has_byte(column, ord("\n")):
                continue
            for row in np.flatnonzero(arrow.matching(column, r"\n")).tolist():
                cell = column[row].as_py()
                first, *others = cell.splitlines()
                rows = sum(line.count(separator) == self.width - 1 for line in others)
                # In a narrow table, one such line could be part of an address.
                if rows >= (1 if self.width > 3 or cell.endswith("\n") else 2):
                    return Fault(row, _unclosed(first, self.file))
        return None


def _without_space_before_quotes(block: bytes, spaced: bytes) -> bytes:
    """Arrow sees a quote only at the very start of a cell, and people type `a, "b, c"`."""
    quote = spaced[-1:]
    pieces = block.split(quote)
    pieces[:-1:2] = [
        piece[:-1] if piece.endswith(spaced[:-1]) else piece for piece in pieces[:-1:2]
    ]
    return quote.join(pieces)


def _unclosed(text: str, file: File) -> str:
    return (
        f"has a quote that is never closed, at {excerpt(text)} in {file.label}. "
        "Close it or remove it."
    )


class _Misfits:
    """Judges the lines whose number of cells is wrong."""

    def __init__(self, reader: _Reader, ends_mid_line: bool) -> None:
        self._reader, self._ends_mid_line = reader, ends_mid_line
        self._skipped = 0
        self.notes: list[str] = []
        self.fault: Fault | None = None

    def judge(self, line: Any) -> str:
        text, file = line.text, self._reader.file
        is_remark = text.startswith("#") or (
            line.actual_columns == 1 and not self._ends_mid_line and re.match(r"\D\S* +\S", text)
        )
        if is_decoration(text.split(self._reader.dialect.separator)):
            pass
        elif is_remark and "\n" not in text:
            self.notes.append(f"The line {excerpt(text)} was skipped, as a remark.")
        else:
            self.fault = Fault(line.number - 1 - self._skipped, self._problem(line, file))
            return "error"
        self._skipped += 1
        return "skip"

    def _problem(self, line: Any, file: File) -> str:
        separator, quote = self._reader.dialect.separator, self._reader.dialect.quote
        if line.text.count(quote) % 2 and separator + quote in separator + line.text:
            return _unclosed(line.text.splitlines()[0], file)
        remedy = (
            "Put quotes around any cell that holds the separator, or give the right --separator."
        )
        if line.actual_columns < line.expected_columns:
            remedy = "The file may be cut short; if not, give the line a cell for every column."
        return (
            f"has {counted(line.actual_columns, 'cell')} where the others have "
            f"{line.expected_columns:,}: {excerpt(line.text)} in {file.label}. {remedy}"
        )
