"""DuckDB, shut off from the network, and safe ways to put text in its queries."""

import functools
import re
from pathlib import Path

import duckdb


@functools.cache
def _database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
        }
    )


def connect() -> duckdb.DuckDBPyConnection:
    connection = _database().cursor()
    connection.execute("set enable_progress_bar = false")  # it would draw on standard output
    return connection


def literal(text: str) -> str:
    # A bound parameter would do, but binding one imports pandas.
    return "'" + text.replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """A path that DuckDB will not take for a pattern."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path)))
