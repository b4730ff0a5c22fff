"""JSON Lines, and a JSON array of objects. DuckDB reads them, since Arrow wants one type a key."""

import codecs
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from leastwise import limits
from leastwise.errors import InputError
from leastwise.progress import report_progress
from leastwise.tables import arrow
from leastwise.tables.cells import MixedCells
from leastwise.tables.parts import part_rows
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.file import File
from leastwise.tables.sources.source import RawRows, Source, named_source, ready


def open_json(file: File, settings: ReadSettings) -> Source:
    with _opened(file) as (connection, records):
        # Every record is looked at, since a key may first appear in the last one.
        query = f"""
            select key from (
                select unnest(keys) as key, generate_subscripts(keys, 1) as place
                from (select distinct json_keys(json) as keys from {records})
            ) group by key order by max(place), key limit {limits.COLUMNS + 1}
        """
        keys = [key for (key,) in connection.sql(query).fetchall()]
        kinds = f"select json_type(json, '$.*') from {records} limit 2"
        first = [set(types) for (types,) in connection.sql(kinds).fetchall()]
    if len(first) == 1 and first[0] and first[0] <= {"OBJECT", "ARRAY"}:
        raise InputError(
            f"{file.label} is one JSON object of nested values, and not an object for each row. "
            'From pandas, write it with to_json(orient="records").'
        )
    source = named_source(file.label, keys, settings)
    source.shares, source.details = lambda _: [partial(_read, file, keys)], {"format": "JSON"}
    return source


@functools.cache
def _database() -> duckdb.DuckDBPyConnection:
    """Shut off from the network."""
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
        }
    )


def _literal(text: str) -> str:
    # A bound parameter would do, but binding one imports pandas.
    return "'" + text.replace("'", "''") + "'"


@contextmanager
def _opened(file: File) -> Iterator[tuple[Any, str]]:
    """A connection, and the SQL for the file's records."""
    with file.unpacked() as (content, stored):
        plain, compression = file, "uncompressed" if content is stored else "gzip"
        if content.read(3) == codecs.BOM_UTF8:  # which DuckDB refuses
            plain, compression = File.copy_of(content, file.label), "uncompressed"
    path = re.sub(r"[*?\[]", r"[\g<0>]", str(plain.path))  # so that it is no pattern
    records = (
        f"read_json_objects({_literal(path)}, format='auto', hive_partitioning=false, "
        f"compression='{compression}', maximum_object_size={limits.LINE_BYTES})"
    )
    try:
        with _database().cursor() as connection:
            connection.execute("set enable_progress_bar = false")  # it draws on standard output
            yield connection, records
    except (duckdb.Error, OSError) as error:
        file.check_unchanged()
        reason = re.sub(r'^.*?Error: | in file ".*?"|Try auto-detecting.*', "", str(error))
        raise InputError(
            f"Cannot read {file.label} as JSON: {reason.strip().splitlines()[0].rstrip('. ')}. "
            "It needs one complete object a line, in UTF-8, "
            f"of at most {limits.LINE_BYTES:,} bytes."
        ) from error
    file.check_unchanged()


def _read(
    file: File, keys: Sequence[str], needed: Sequence[int]
) -> Iterator[Callable[[], RawRows]]:
    """Each value is taken as JSON, which tells 1.5 from "1.5", and as text if it is a string."""
    pointers = ["/" + keys[at].replace("~", "~0").replace("/", "~1") for at in needed] or ["/"]
    cells = [f"cells[{index + 1}]" for index in range(len(pointers))]
    picks = ", ".join(
        f"{cell}, if(prefix({cell}, '\"'), {cell}::json ->> '$', null)" for cell in cells
    )
    paths, done = ", ".join(map(_literal, pointers)), 0
    with _opened(file) as (connection, records):
        query = f"""
            select {picks} from (
                select json_extract(json, [{paths}])::varchar[] as cells from {records}
            )
        """
        for batch in connection.sql(query).to_arrow_reader(part_rows(4 * len(needed))):
            columns = map(_mixed, batch.columns[::2], batch.columns[1::2], strict=True)
            yield ready(batch.num_rows, zip(needed, columns, strict=False))
            done += batch.num_rows
            report_progress(f"Reading {file.path.name}", done, None)


def _mixed(values: arrow.Array, strings: arrow.Array) -> MixedCells:
    values = arrow.without(values, pc.starts_with(values, "null"))
    if strings.null_count == len(strings):
        with suppress(pa.ArrowInvalid):  # if there are booleans or nested values
            return MixedCells(values, arrow.floats(values))
    is_number = pc.match_substring_regex(values, r"^-?\d")
    numbers = arrow.floats(arrow.without(values, pc.invert(is_number)))
    return MixedCells(pc.coalesce(strings, values), numbers)
