"""Files, frames and arrays become batches of typed columns, each column with a role."""

from leastwise.tables.names import find_column
from leastwise.tables.request import ReadSettings, Wanted
from leastwise.tables.table import MISSING, UNSEEN, Batch, Column, Table

__all__ = ["MISSING", "UNSEEN", "Batch", "Column", "ReadSettings", "Table", "Wanted", "find_column"]
