"""Parquet files."""

import mmap
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from leastwise.progress import report_progress
from leastwise.tables.arrow import text_array
from leastwise.tables.parts import part_rows
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.file import File
from leastwise.tables.sources.source import RawRows, Share, Source, named_source, stored_index

SHARE_CELLS = 8_000_000


def open_parquet(file: File, settings: ReadSettings, keys: Mapping[str, str]) -> Source:
    """`keys` are further columns, which have one value throughout the file."""
    with _opened(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
    sizes = {group: metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)}
    keys = {name: text for name, text in keys.items() if name not in schema.names}
    source = named_source(file.label, [*schema.names, *keys], settings)
    reader = _Reader(file, schema.names, list(keys.values()), sizes)

    def shares(small: bool) -> list[Share]:
        if not small:
            return [reader]
        rows = SHARE_CELLS // max(len(schema), 1)
        return [replace(reader, sizes=groups) for groups in _stretches(sizes, rows)] or [reader]

    source.shares, source.details = shares, {"format": "Parquet"}
    source.index = stored_index(schema)
    return source


def _stretches(sizes: Mapping[int, int], rows: int) -> Iterator[dict[int, int]]:
    """Consecutive row groups that together have at most `rows`, or one that has more."""
    stretch: dict[int, int] = {}
    total = 0
    for group, size in sizes.items():
        if total and total + size > rows:
            yield stretch
            stretch, total = {}, 0
        if size:
            stretch[group], total = size, total + size
    if stretch:
        yield stretch


@contextmanager
def _opened(file: File, metadata: Any = None) -> Iterator[pq.ParquetFile]:
    with file.open() as stored:
        try:
            if file.is_copy:
                source = pa.BufferReader(mmap.mmap(stored.fileno(), 0, access=mmap.ACCESS_READ))
            else:
                source = pa.OSFile(os.fsencode(file.path))
            with source:
                yield pq.ParquetFile(
                    source,
                    metadata=metadata,
                    # A small buffer, so that a huge row group is not held whole.
                    pre_buffer=False,
                    buffer_size=1 << 16,
                    # In nanoseconds, the default, dates outside 1677 to 2262 would wrap round.
                    coerce_int96_timestamp_unit="us",
                )
        except pa.ArrowException as error:
            raise file.damaged(error) from error


@dataclass(frozen=True)
class _Reader:
    """A share: some row groups of a file."""

    file: File
    stored: Sequence[str]
    constants: Sequence[str]  # the columns that follow the stored ones
    sizes: Mapping[int, int]  # by row group

    def __call__(self, needed: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
        with _opened(self.file) as parquet:
            metadata = parquet.metadata
        most, done, total = part_rows(len(needed)), 0, sum(self.sizes.values())
        for groups in _stretches(self.sizes, most):
            rows = sum(groups.values())
            if rows <= most:
                yield partial(self._whole, metadata, list(groups), rows, needed)
            else:
                for raw in self._batches(metadata, list(groups), most, needed):
                    yield partial(lambda raw: raw, raw)
            done += rows
            report_progress(f"Reading {self.file.path.name}", done, total)

    def _whole(self, metadata: Any, groups: list[int], rows: int, needed: Sequence[int]) -> RawRows:
        with _opened(self.file, metadata) as parquet:
            return self._raw(parquet.read_row_groups(groups, self._names(needed), False), needed)

    def _batches(
        self, metadata: Any, groups: list[int], rows: int, needed: Sequence[int]
    ) -> Iterator[RawRows]:
        with _opened(self.file, metadata) as parquet:
            for batch in parquet.iter_batches(rows, groups, self._names(needed)):
                yield self._raw(batch, needed)

    def _names(self, needed: Sequence[int]) -> list[str]:
        return list(dict.fromkeys(self.stored[at] for at in needed if at < len(self.stored)))

    def _raw(self, batch: Any, needed: Sequence[int]) -> RawRows:
        columns = {}
        for position in needed:
            if position >= len(self.stored):
                [constant] = text_array([self.constants[position - len(self.stored)]])
                columns[position] = pa.repeat(constant, batch.num_rows)
                continue
            # Parquet is asked for columns by name, and gives all that have it.
            name = self.stored[position]
            namesakes = batch.schema.get_all_field_indices(name)
            earlier = self.stored[:position].count(name) if len(namesakes) > 1 else 0
            columns[position] = batch.column(namesakes[earlier])
        return RawRows(batch.num_rows, columns)
