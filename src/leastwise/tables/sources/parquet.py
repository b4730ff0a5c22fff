"""Parquet files."""

import json
import math
import mmap
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from leastwise import machine
from leastwise.progress import report_progress
from leastwise.tables.arrow import text_array
from leastwise.tables.arrow_cells import from_periods, ordered_if_unsorted
from leastwise.tables.parts import packed, part_rows
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.file import File
from leastwise.tables.sources.source import RawRows, Share, Source, named_source, stored_index
from leastwise.tables.store import Again, Columns

SHARE_CELLS = 8_000_000


def open_parquet(file: File, settings: ReadSettings, keys: Mapping[str, str]) -> Source:
    """`keys` are further columns, which have one value throughout the file."""
    with _opened(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    sizes = dict(enumerate(group.num_rows for group in groups))
    # Measured values hardly shrink, and what a codec could not shrink it only has to copy.
    is_compressed = file.size < 0.9 * sum(group.total_byte_size for group in groups)
    keys = {name: text for name, text in keys.items() if name not in schema.names}
    source = named_source(file.label, [*schema.names, *keys], settings)
    described = (schema.pandas_metadata or {}).get("columns", ())
    categorical = frozenset(
        each["name"] for each in described if each.get("pandas_type") == "categorical"
    )
    reader = _Reader(
        file,
        schema.names,
        list(keys.values()),
        sizes,
        is_compressed,
        settings.threads is None,
        categorical,
    )

    def shares(small: bool) -> list[Share]:
        if not small:
            return [reader]
        rows = SHARE_CELLS // max(len(schema), 1)
        return [replace(reader, sizes=own) for own in packed(sizes, rows)] or [reader]

    source.shares, source.details = shares, {"format": "Parquet"}
    source.index = stored_index(schema)
    return source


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
    is_compressed: bool
    may_use_threads: bool
    categorical: frozenset[str]  # in the pandas frame that was saved

    def __call__(self, needed: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
        with _opened(self.file) as parquet:
            metadata = parquet.metadata
        done, total = 0, sum(self.sizes.values())
        for rows, again in self._runs(metadata, part_rows(len(needed))):
            yield partial(_job, rows, again, needed)
            done += rows
            report_progress(f"Reading {self.file.path.name}", done, total)

    def _runs(self, metadata: Any, most: int) -> Iterator[tuple[int, Again]]:
        for groups in packed(self.sizes, most):
            rows = sum(groups.values())
            if rows <= most:
                yield rows, Again(partial(self._whole, metadata, list(groups)), self.is_compressed)
                continue
            step = math.ceil(rows / math.ceil(rows / most))
            sizes = [min(step, rows - start) for start in range(0, rows, step)]
            long = _LongGroup(partial(self._batches, metadata, list(groups), sizes), len(sizes))
            for index, size in enumerate(sizes):
                followers = len(sizes) - index - 1
                yield size, Again(partial(long.batch, index), self.is_compressed, followers)

    def _whole(self, metadata: Any, groups: list[int], needed: Sequence[int]) -> Columns:
        with _opened(self.file, metadata) as parquet:
            table = parquet.read_row_groups(groups, self._names(needed), use_threads=False)
        return self._columns(table, needed)

    def _batches(
        self, metadata: Any, groups: list[int], sizes: Sequence[int], needed: Sequence[int]
    ) -> Iterator[Columns]:
        with _opened(self.file, metadata) as parquet:
            names = self._names(needed)
            batches = parquet.iter_batches(sizes[0], groups, names, self.may_use_threads)
            for size in sizes:
                pieces = [next(batches)]
                while sum(map(len, pieces)) < size:  # as when a column's dictionary changes
                    pieces.append(next(batches))
                self.file.check_unchanged()
                yield self._columns(pa.Table.from_batches(pieces), needed)

    def _names(self, needed: Sequence[int]) -> list[str]:
        return list(dict.fromkeys(self.stored[at] for at in needed if at < len(self.stored)))

    def _columns(self, table: Any, needed: Sequence[int]) -> Columns:
        columns, schema = {}, table.schema
        for position in needed:
            if position >= len(self.stored):
                [constant] = text_array([self.constants[position - len(self.stored)]])
                columns[position] = pa.repeat(constant, table.num_rows)
                continue
            # Parquet is asked for columns by name, and gives all that have it.
            name = self.stored[position]
            namesakes = schema.get_all_field_indices(name)
            earlier = self.stored[:position].count(name) if len(namesakes) > 1 else 0
            column = table.column(namesakes[earlier])
            # Until pandas has registered the type, Arrow gives plain integers and this mark.
            marks = schema.field(namesakes[earlier]).metadata or {}
            if marks.get(b"ARROW:extension:name") == b"pandas.period":
                column = from_periods(
                    column, json.loads(marks[b"ARROW:extension:metadata"])["freq"]
                )
            columns[position] = ordered_if_unsorted(column) if name in self.categorical else column
        return columns


def _job(rows: int, again: Again, needed: Sequence[int]) -> RawRows:
    return RawRows(rows, again.decode(needed), again=again)


@dataclass
class _Pass:
    batches: Iterator[Columns]
    decoded: int = 0
    waiting: dict[int, Columns] = field(default_factory=dict)


class _LongGroup:
    """A row group too long to hold. It can only be decoded from its start, and a scan's threads
    ask for its batches nearly in order, so they share one pass for each choice of columns."""

    def __init__(self, decode: Callable[[Sequence[int]], Iterator[Columns]], count: int) -> None:
        self._decode, self._count = decode, count
        self._passes: dict[tuple[int, ...], _Pass] = {}
        self._lock = threading.Lock()

    def batch(self, index: int, needed: Sequence[int]) -> Columns:
        with self._lock:
            current = self._passes.pop(tuple(needed), None)
            if current is None or (index < current.decoded and index not in current.waiting):
                current = _Pass(self._decode(needed))
            while current.decoded <= index:
                current.waiting[current.decoded] = next(current.batches)
                current.waiting.pop(current.decoded - 2 * machine.usable_cores() - 2, None)
                current.decoded += 1
            columns = current.waiting.pop(index)
            if current.waiting or current.decoded < self._count:
                self._passes[tuple(needed)] = current
            return columns
