"""JSON Lines, and a JSON array of objects."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import duckdb

from leastwise import limits
from leastwise.errors import InputError
from leastwise.progress import report_progress
from leastwise.tables.parts import part_rows
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources import duck
from leastwise.tables.sources.file import File
from leastwise.tables.sources.source import RawRows, Source, named_source, ready


def open_json(file: File, settings: ReadSettings) -> Source:
    # Every record is looked at, since a key may first appear in the last one.
    query = f"""
        select key from (
            select unnest(keys) as key, generate_subscripts(keys, 1) as place
            from (select distinct json_keys(json) as keys from {_records(file)})
        ) group by key order by max(place), key limit {limits.COLUMNS + 1}
    """
    with _connected(file) as connection:
        keys = [key for (key,) in connection.sql(query).fetchall()]
    source = named_source(file.label, keys, settings)
    source.shares, source.details = lambda _: [partial(_read, file, keys)], {"format": "JSON"}
    return source


def _records(file: File) -> str:
    with file.unpacked() as (content, stored):
        compression = "uncompressed" if content is stored else "gzip"
    return (
        f"read_json_objects({duck.path_literal(file.path)}, format='auto', "
        f"hive_partitioning=false, compression='{compression}', "
        f"maximum_object_size={limits.LINE_BYTES})"
    )


@contextmanager
def _connected(file: File) -> Iterator[Any]:
    try:
        with duck.connect() as connection:
            yield connection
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
    """Every value is taken as text, so that roles are found as they are for any other file."""
    pointers = ["/" + keys[at].replace("~", "~0").replace("/", "~1") for at in needed] or ["/"]
    picks = ", ".join(f"cells[{index + 1}]" for index in range(len(pointers)))
    query = f"""
        select {picks} from (
            select json_extract_string(json, [{", ".join(map(duck.literal, pointers))}]) as cells
            from {_records(file)}
        )
    """
    done = 0
    with _connected(file) as connection:
        for batch in connection.sql(query).to_arrow_reader(part_rows(4 * len(needed))):
            yield ready(batch.num_rows, zip(needed, batch.columns, strict=False))
            done += batch.num_rows
            report_progress(f"Reading {file.path.name}", done, None)
