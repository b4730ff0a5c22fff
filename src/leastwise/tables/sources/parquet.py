"""Parquet files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from leastwise.progress import report_progress
from leastwise.tables.arrow import text_array
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.file import File
from leastwise.tables.sources.source import RawRows, Share, Source, named_source, ready

BATCH_CELLS = 1_000_000
SHARE_CELLS = 8_000_000


def open_parquet(file: File, settings: ReadSettings, root: Path) -> Source:
    with _opened(file) as parquet:
        stored, metadata = parquet.schema_arrow.names, parquet.metadata
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    keys = {
        name: text for name, text in _folder_keys(file.path, root).items() if name not in stored
    }
    source = named_source(file.label, [*stored, *keys], settings)

    def shares(small: bool) -> list[Share]:
        runs: list[list[int]] = [[]]
        cells = 0
        for group, size in enumerate(sizes):
            if small and cells >= SHARE_CELLS:
                runs.append([])
                cells = 0
            runs[-1].append(group)
            cells += size * len(stored)
        return [partial(_read, file, groups, keys) for groups in runs]

    source.shares, source.details = shares, {"format": "Parquet"}
    return source


def _folder_keys(path: Path, root: Path) -> dict[str, str]:
    """The columns that a partitioned folder keeps in its names, as in year=2024/part-0.parquet."""
    if not path.is_relative_to(root.absolute()):
        return {}
    folders = path.relative_to(root.absolute()).parts[:-1]
    pairs = (unquote(folder).split("=", 1) for folder in folders if "=" in folder)
    return {name: text.replace("__HIVE_DEFAULT_PARTITION__", "") for name, text in pairs}


@contextmanager
def _opened(file: File) -> Iterator[pq.ParquetFile]:
    with file.open():
        try:
            # A small buffer, so that a huge row group is not held whole.
            with pa.OSFile(str(file.path)) as stream:
                yield pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 16)
        except pa.ArrowException as error:
            raise file.damaged(error) from error


def _read(
    file: File, groups: Sequence[int], keys: Mapping[str, str], needed: Sequence[int]
) -> Iterator[Callable[[], RawRows]]:
    with _opened(file) as parquet:
        stored, done = parquet.schema_arrow.names, 0
        # Parquet is asked for columns by name, which serves only if the names are distinct.
        distinct = len(set(stored)) == len(stored)
        chosen = [stored[position] for position in needed if position < len(stored)]
        constants = dict(enumerate(text_array(keys.values()), len(stored)))
        rows = max(1_000, min(250_000, BATCH_CELLS // max(len(chosen), 1)))
        for batch in (
            parquet.iter_batches(rows, groups, chosen if distinct else None) if groups else ()
        ):
            columns = {
                position: pa.repeat(constants[position], batch.num_rows)
                if position in constants
                else batch.column(stored[position] if distinct else position)
                for position in needed
            }
            yield ready(batch.num_rows, columns.items())
            done += batch.num_rows
            report_progress(f"Reading {file.path.name}", done, parquet.metadata.num_rows)
