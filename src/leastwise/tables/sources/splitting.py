"""A block of whole rows of text, split into cells by Arrow."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from leastwise.arrays import Flags
from leastwise.errors import counted
from leastwise.tables import arrow
from leastwise.tables.levels import excerpt
from leastwise.tables.sources.body import Body
from leastwise.tables.sources.dialect import Dialect
from leastwise.tables.sources.layout import Layout, Row, is_decoration, quoted
from leastwise.tables.sources.source import Fault, RawRows, note


def split_block(
    block: bytes, dialect: Dialect, layout: Layout, at_end: bool, label: str
) -> RawRows:
    has_quotes = dialect.quote.encode() in block
    columns, lines = _cells(dialect.normalised(block), dialect, layout.width, has_quotes)
    misfits = {at: dialect.cells(line) for at, line in lines.items()}
    if misfits:
        misfits = {at: [] if is_decoration(row) else row for at, row in misfits.items()}
        columns = _with_misfits(columns, misfits)
        misfits = {at: row for at, row in misfits.items() if row}
    ends_in_break = block.endswith((b"\n", b"\r"))
    body = Body(
        layout, columns, misfits, at_end, ends_in_break, partial(_bare_lines, block, dialect)
    )
    is_data, notes, second, reordered = body.sift()
    problems = {}
    if (at := next((at for at in misfits if is_data[at]), None)) is not None:
        problems[at] = _misfit(lines[at], misfits[at], dialect, layout.width, label)
    if has_quotes and (found := _open_quote(columns, is_data, dialect.separator)):
        problems.setdefault(found[0], _unclosed(found[1], label))
    if second is not None and not at_end:
        problems[second] = (
            f"of {label} begins another table, at {quoted(body.row(second))}. "
            "Put each table in a file of its own."
        )
    if reordered is not None:
        problems[reordered] = body.disorder(reordered, label)
    if problems:
        first = min(problems)
        return RawRows(0, {}, fault=Fault(int(is_data[:first].sum()), problems[first]))
    if not is_data.all():
        columns = [arrow.select(column, is_data) for column in columns]
    return RawRows(len(columns[0]), dict(enumerate(columns)), list(map(note, notes)))


def _bare_lines(block: bytes, dialect: Dialect) -> list[int]:
    """The rows that are not written as cells. Arrow reads an empty line just as it reads ",,"."""
    quote, separator = dialect.quote.encode(), dialect.separator.encode()
    quoted_cell = rb"(?<![^%b\r\n])(?:%b[^%b]*%b)+" % (re.escape(separator), quote, quote, quote)
    lines = re.sub(quoted_cell, b"", dialect.normalised(block)).splitlines()
    return [at for at, line in enumerate(lines) if separator not in line or b"---" in line]


def _cells(
    block: bytes, dialect: Dialect, width: int, has_quotes: bool
) -> tuple[list[arrow.Array], dict[int, str]]:
    """The columns, and by their row the lines that have another number of cells."""
    names, misfits = [str(position) for position in range(width)], {}

    def set_aside(line: Any) -> str:
        misfits[line.number - 1] = line.text
        return "skip"

    table = csv.read_csv(
        pa.BufferReader(block or b"\n"),
        csv.ReadOptions(use_threads=False, block_size=len(block) + 2, column_names=names),
        csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            escape_char=dialect.escape or False,
            newlines_in_values=has_quotes,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return [arrow.whole(column) for column in table.columns], misfits


def _with_misfits(columns: Sequence[arrow.Array], misfits: dict[int, Row]) -> list[arrow.Array]:
    """Put the lines back in their places, padded or cut to the width, to be judged there."""
    is_misfit = np.zeros(len(columns[0]) + len(misfits), dtype=bool)
    is_misfit[list(misfits)] = True
    order = arrow.from_numpy(np.argsort(np.argsort(is_misfit, kind="stable")))
    extras = (
        arrow.text_array(row[position] if position < len(row) else "" for row in misfits.values())
        for position in range(len(columns))
    )
    return [pa.concat_arrays(pair).take(order) for pair in zip(columns, extras, strict=True)]


def _open_quote(
    columns: Sequence[arrow.Array], is_data: Flags, separator: str
) -> tuple[int, str] | None:
    """A cell that has swallowed the rows after it, which would otherwise be lost unseen."""
    for column in columns:
        if not arrow.has_byte(column, ord("\n")):
            continue
        for row in np.flatnonzero(arrow.matching(column, r"\n") & is_data).tolist():
            cell = column[row].as_py()
            first, *others = cell.splitlines()
            rows = sum(line.count(separator) == len(columns) - 1 for line in others)
            # In a narrow table, one such line could be part of an address.
            if rows >= (1 if len(columns) > 3 or cell.endswith("\n") else 2):
                return row, first
    return None


def _unclosed(text: str, label: str) -> str:
    return (
        f"has a quote that is never closed, at {excerpt(text)} in {label}. Close it or remove it."
    )


def _misfit(line: str, cells: Row, dialect: Dialect, width: int, label: str) -> str:
    separator, quote = dialect.separator, dialect.quote
    if line.count(quote) % 2 and separator + quote in separator + line:
        return _unclosed(line.splitlines()[0], label)
    remedy = "Put quotes around any cell that holds the separator, or give the right --separator."
    if len(cells) < width:
        remedy = "The file may be cut short; if not, give the line a cell for every column."
    return (
        f"has {counted(len(cells), 'cell')} where the others have {width:,}: "
        f"{excerpt(line)} in {label}. {remedy}"
    )
