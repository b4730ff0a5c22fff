"""Whatever a user calls a table, as named columns of raw cells."""

import os
from collections.abc import Mapping
from typing import Any

from leastwise.tables.cells import library_of
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.alignment import check_row_order
from leastwise.tables.sources.source import Source, refuse_unused
lazy from leastwise.tables.sources.memory import open_memory
lazy from leastwise.tables.sources.partitions import open_partitions
lazy from leastwise.tables.sources.paths import open_files


def open_source(
    data: Any, settings: ReadSettings, attached: Mapping[str, Any]
) -> tuple[Source, Mapping[str, Any]]:
    """The source for `data`, and those attached arrays that it did not take as its last columns."""
    check_row_order(data, attached)
    if isinstance(data, str | os.PathLike):
        return open_files(os.fspath(data), settings), attached
    refuse_unused(settings, "a table in memory", "header", "sheet", "separator", "encoding")
    if library_of(data) == "dask":
        return open_partitions(data, settings, attached)
    return open_memory(data, settings), attached
