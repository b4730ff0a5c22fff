"""Delimited text, cut into blocks of whole rows that are split into cells side by side.

Arrow's own streaming reader parses on one thread: 0.33 s for 100 MB, against 0.25 s here on two
cores. Nor can it start in mid-file, as a cluster's workers must.
"""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, NamedTuple

import pyarrow as pa

from leastwise import limits
from leastwise.errors import InputError
from leastwise.finding import Finding
from leastwise.progress import report_progress
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.dialect import (
    SPACES,
    UTF8,
    Dialect,
    find_dialect,
    find_encoding,
    not_text,
)
from leastwise.tables.sources.file import File
from leastwise.tables.sources.layout import Layout, Row, find_layout
from leastwise.tables.sources.source import RawRows, Share, Source, note
from leastwise.tables.sources.splitting import split_block

BLOCK_BYTES = 6_000_000
SHARE_BYTES = 64_000_000
_SAMPLE_BYTES = 1 << 18
_SAMPLE_LINES = 8

_LINE_END = re.compile(rb"\r\n?|\n")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def open_delimited(file: File, settings: ReadSettings) -> Source:
    passed = max((settings.header or 0) - 1, 0)
    sample = sample_of(file, settings, passed)
    # What stands above a given header need not even have its quotes in pairs.
    *above, text = re.split(r"\r\n?|\n", sample.text, maxsplit=passed) if passed else [sample.text]
    dialect = find_dialect(text, settings.separator)
    rows = list(dialect.rows(text))
    head = [*([line] for line in above), *(cells for cells, _ in rows)]
    layout = find_layout(head, file.label, settings, dialect.separator == SPACES)
    source = layout.source(file.label, settings)
    line_ends = [0, *(lines for _, lines in rows)]
    skipped = passed + line_ends[layout.first_row - passed]
    reader = TextReader(file, sample.encoding, dialect, layout, skipped)
    with file.unpacked() as (content, stored):
        # A worker can start in mid-file only where every line feed ends a row.
        divisible = content is stored and sample.encoding == UTF8 and rows[-1][1] == len(rows)

    def shares(small: bool) -> list[Share]:
        if not (small and divisible and "\n" in text):
            return [reader]
        starts = [0, *range(sample.size + SHARE_BYTES, file.size, SHARE_BYTES)]
        stops = [*starts[1:], None]
        return [
            replace(reader, start=at, stop=stop) for at, stop in zip(starts, stops, strict=True)
        ]

    source.shares, source.separator = shares, dialect.separator
    if dialect.separator != ",":
        source.doubtful = _doubtful(head[layout.first_row :], layout.width)
    source.details = {
        "format": "text",
        "encoding": sample.encoding,
        "separator": dialect.separator,
        **source.details,
    }
    source.findings = [*source.findings, *sample.findings]
    return source


class Sample(NamedTuple):
    """The first whole lines of a text file."""

    text: str
    size: int  # in bytes
    encoding: str
    findings: list[Finding]


def sample_of(file: File, settings: ReadSettings, lines_to_pass: int = 0) -> Sample:
    start, is_all = _start_of(file, lines_to_pass + _SAMPLE_LINES)
    encoding = find_encoding(start, settings.encoding, file.label)
    text = codecs.decode(start, encoding, "replace").removeprefix("\ufeff")
    if not is_all:
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    if text.count("\0") > len(text) / 4:
        raise not_text(file.label)
    guess = note(
        f"The text is not UTF-8, and was read as {encoding}. "
        "If its letters look wrong, give --encoding."
    )
    is_sure = settings.encoding is not None or encoding.startswith("utf")
    return Sample(text, len(start), encoding, [] if is_sure else [guess])


def _start_of(file: File, least_lines: int) -> tuple[bytes, bool]:
    """The first bytes of the file, and whether they are all of it."""
    size = _SAMPLE_BYTES
    while len(sample := file.head(size)) == size:
        lines = max(sample.count(b"\n"), sample.count(b"\r"))
        if lines >= least_lines or (lines and size > limits.LINE_BYTES):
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
class TextReader:
    """A share: the lines that begin after byte `start`, up to the one that holds byte `stop`."""

    file: File
    encoding: str
    dialect: Dialect
    layout: Layout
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
        return BLOCK_BYTES * min(1 + self.layout.width // 500, 8)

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
            end = self.dialect.last_row_end(pending) if len(following) >= self._block_bytes else 0
            if end:
                yield pending[:end], False
            pending = pending[end:] + following
            if len(pending) > limits.LINE_BYTES and not _LINE_END.search(
                pending, 0, limits.LINE_BYTES
            ):
                raise _too_long(self.file)
        yield pending, True

    def _misencoded(self) -> InputError:
        return InputError(
            f"{self.file.label} has bytes that are not {self.encoding} text. "
            "Name its encoding with --encoding, such as windows-1252."
        )

    def _split(self, block: bytes, at_end: bool) -> RawRows:
        try:
            if not block.isascii():
                block.decode()
            return split_block(block, self.dialect, self.layout, at_end, self.file.label)
        except UnicodeDecodeError as error:
            raise self._misencoded() from error
        except pa.ArrowInvalid as error:
            raise self.file.damaged(error) from error
