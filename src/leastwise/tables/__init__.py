"""Files, frames and arrays become batches of typed columns, each column with a role."""

from leastwise.tables.inspection import Survey, inspect_table, survey_table
from leastwise.tables.like import read_like
from leastwise.tables.missing_codes import TrainedCodes, repeated_far_values
from leastwise.tables.names import find_column, has_column
from leastwise.tables.output import csv_text, write_rows
from leastwise.tables.read import read_table
from leastwise.tables.request import ReadSettings, Wanted
from leastwise.tables.roles import is_named_like_id
from leastwise.tables.sources.alignment import check_row_order
from leastwise.tables.sources.source import column_names
from leastwise.tables.spellings import as_dates, date_text, number_text
from leastwise.tables.table import MISSING, UNSEEN, Batch, Column, Table
lazy from leastwise.tables.sources.paths import file_stamps

__all__ = [
    "MISSING",
    "UNSEEN",
    "Batch",
    "Column",
    "ReadSettings",
    "Survey",
    "Table",
    "TrainedCodes",
    "Wanted",
    "as_dates",
    "check_row_order",
    "column_names",
    "csv_text",
    "date_text",
    "file_stamps",
    "find_column",
    "has_column",
    "inspect_table",
    "is_named_like_id",
    "number_text",
    "read_like",
    "read_table",
    "repeated_far_values",
    "survey_table",
    "write_rows",
]
