"""Files, frames and arrays become batches of typed columns, each column with a role."""

from leastwise.tables.inspection import inspect_table
from leastwise.tables.like import read_like
from leastwise.tables.names import find_column
from leastwise.tables.output import csv_text, write_rows
from leastwise.tables.read import read_table
from leastwise.tables.request import ReadSettings, Wanted
from leastwise.tables.table import MISSING, UNSEEN, Batch, Column, Table

__all__ = [
    "MISSING",
    "UNSEEN",
    "Batch",
    "Column",
    "ReadSettings",
    "Table",
    "Wanted",
    "csv_text",
    "find_column",
    "inspect_table",
    "read_like",
    "read_table",
    "write_rows",
]
