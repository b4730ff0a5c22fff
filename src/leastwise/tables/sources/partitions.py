"""Dask DataFrames and Arrays, read where their partitions lie."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
from dask.sizeof import sizeof

from leastwise.arrays import is_sparse
from leastwise.errors import InputError, counted
from leastwise.progress import report_progress
from leastwise.tables.cells import library_of, raw_column, unmasked
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.memory import source_for
from leastwise.tables.sources.source import RawRows, Source


@dataclass(frozen=True)
class _Partition:
    """A share of one computed partition, and of the same rows of each attached collection."""

    names: Sequence[str]
    block: Any
    extras: Sequence[Any]

    def __sizeof__(self) -> int:
        return int(sizeof(self.block))

    def __call__(self, needed: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
        yield partial(self.read, needed)

    def read(self, needed: Sequence[int]) -> RawRows:
        block, width = self.block, len(self.names) - len(self.extras)
        if is_sparse(block):
            raise InputError("A Dask Array of sparse blocks cannot be read. Give one SciPy matrix.")
        by_position, rows = getattr(block, "iloc", None) or unmasked(block), len(block)
        columns = {}
        for position in needed:
            values = by_position[:, position] if position < width else self.extras[position - width]
            columns[position] = raw_column(values, self.names[position])
            if len(columns[position]) != rows:
                raise InputError(
                    f'"{self.names[position]}" has {counted(len(values), "value")} in a partition '
                    f"where the table has {counted(rows, 'row')}. Partition them alike."
                )
        return RawRows(rows, columns)


def open_partitions(
    data: Any, settings: ReadSettings, attached: Mapping[str, Any]
) -> tuple[Source, Mapping[str, Any]]:
    if getattr(data, "ndim", 0) not in (1, 2):
        raise InputError("Give a Dask DataFrame, or a Dask Array of rows × columns.")
    if _is_array(data):
        data = data[:, None] if data.ndim == 1 else data.rechunk({1: -1})
        source = source_for(data.shape[1], settings)
    else:
        data = data.to_frame() if data.ndim == 1 else data
        source = source_for(data.columns.tolist(), settings)
    blocks = _blocks(data)
    aligned = {
        name: pieces
        for name, values in attached.items()
        if len(pieces := _aligned_blocks(values, data)) == len(blocks)
    }
    source.names = names = [*source.names, *aligned]
    make = dask.delayed(partial(_Partition, names))
    lazy = [make(block, extras) for block, *extras in zip(blocks, *aligned.values(), strict=True)]

    def share(needed: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
        for index, partition in enumerate(lazy):
            report_progress("Reading", index, len(lazy), "partitions")
            yield partial(_compute, partition, needed)

    source.shares, source.place = lambda _: [share], lambda client: client.compute(lazy)
    return source, {name: values for name, values in attached.items() if name not in aligned}


def _compute(partition: Any, needed: Sequence[int]) -> RawRows:
    computed: _Partition = partition.compute(scheduler="synchronous")
    return computed.read(needed)


def _is_array(collection: Any) -> bool:
    return hasattr(type(collection), "rechunk")


def _blocks(collection: Any) -> list[Any]:
    delayed = collection.to_delayed()
    return list(delayed.ravel() if _is_array(collection) else delayed)


def _aligned_blocks(values: Any, data: Any) -> list[Any]:
    """The partitions of a Dask collection, cut like those of `data` if their sizes are known."""
    if library_of(values) != "dask":
        return []
    if _is_array(values) and _is_array(data) and values.shape[0] == data.shape[0]:
        values = values.rechunk({0: data.chunks[0]})
    return _blocks(values)
