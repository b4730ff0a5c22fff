"""Arrow tables as CSV that is safe to open in a spreadsheet."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from leastwise.tables import arrow

_FORMULA_START = r"^(?:\s*[-=+@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[-+](?:[\d.,]+(?:[eE][-+]?\d+)?%?)?\s*$"
# A spreadsheet that splits at semicolons or tabs would start a new cell after one.
_NEEDS_QUOTES = r'[",;\t\r\n]'


def csv_header(table: pa.Table) -> bytes:
    names = [arrow.text_array([name]) for name in table.column_names]
    return csv_rows(pa.Table.from_arrays(names, table.column_names))


def csv_rows(table: pa.Table) -> bytes:
    columns = [_harmless(arrow.whole(column)) for column in table.columns]
    # Arrow quotes either all text or none.
    quoted = any(
        arrow.matching(column, _NEEDS_QUOTES).any() for column in columns if arrow.is_text(column)
    )
    options = csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    sink = pa.BufferOutputStream()
    csv.write_csv(pa.Table.from_arrays(columns, table.column_names), sink, options)
    return bytes(sink.getvalue())


def _harmless(column: arrow.Array) -> arrow.Array:
    """Put an apostrophe before text that a spreadsheet would run."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:
        cells = ("" if cell is None else str(cell) for cell in column.to_pylist())
        text = arrow.text_array(cells)
    risky = arrow.matching(text, _FORMULA_START)
    if not risky.any():
        return text
    risky = risky & ~arrow.matching(text, _SIGNED_NUMBER)
    return pc.if_else(arrow.from_numpy(risky), pc.utf8_replace_slice(text, 0, 0, "'"), text)
