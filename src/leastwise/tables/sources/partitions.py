"""Dask DataFrames and Arrays, read where their partitions lie."""

import contextvars
import itertools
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
from leastwise.tables.sources.alignment import check_index, is_indexed
from leastwise.tables.sources.memory import source_for
from leastwise.tables.sources.source import RawRows, Source

# Dask's shuffle on one machine, which gives the rows of a partition in another order each time.
_UNREPEATABLE = "diskshuffle"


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
            values: Any = (
                by_position[:, position] if position < width else self.extras[position - width]
            )
            columns[position] = raw_column(values, self.names[position])
            if len(columns[position]) != rows:
                raise InputError(
                    f'"{self.names[position]}" has {counted(len(values), "value")} in a partition '
                    f"where the table has {counted(rows, 'row')}. Partition them alike."
                )
            if is_indexed(block) and is_indexed(values) and not values.index.equals(block.index):
                raise InputError(
                    f'"{self.names[position]}" has another index than the table, so their rows may '
                    "not belong together. Keep both in one frame, and name the column."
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
    blocks, paired = _paired_blocks(data, attached)
    apart = {
        name: _brought_here(name, values, data)
        for name, values in attached.items()
        if name not in paired
    }
    source.names = names = [*source.names, *paired]
    make = dask.delayed(partial(_Partition, names))
    source.partitions = [
        make(block, extras) for block, *extras in zip(blocks, *paired.values(), strict=True)
    ]
    return source, apart


def map_here[T](
    function: Callable[[RawRows], T], partitions: Sequence[Any], needed: Sequence[int], threads: int
) -> Sequence[T]:
    """Apply `function` to each partition in one computation, so that a shuffle is done once."""
    context, done = contextvars.copy_context(), itertools.count(1)

    def read(partition: _Partition) -> T:
        result = function(partition.read(needed))
        context.copy().run(report_progress, "Reading", next(done), len(partitions), "partitions")
        return result

    tasks = map(dask.delayed(read), partitions)
    results: Sequence[T] = dask.compute(*tasks, scheduler="threads", num_workers=threads)
    return results


def _is_array(collection: Any) -> bool:
    return hasattr(type(collection), "rechunk")


def _paired_blocks(data: Any, attached: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The partitions of `data`, and of each attached Dask collection that has as many."""
    lazy = {name: values for name, values in attached.items() if library_of(values) == "dask"}
    # Optimised apart, the columns of one frame get a shuffle each, and may be cut differently.
    for optimised in (True, False):
        blocks = _blocks(data, optimised)
        beside = {name: _blocks(_cut_like(each, data), optimised) for name, each in lazy.items()}
        paired = {name: own for name, own in beside.items() if len(own) == len(blocks)}
        if not lazy or (len(paired) == len(lazy) and not _tasks_named("shuffle", blocks)):
            break
    for name in attached:
        own = _tasks_named(_UNREPEATABLE, beside[name]) if name in beside else set()
        if _tasks_named(_UNREPEATABLE, blocks) != own or (own and name not in paired):
            raise InputError(
                f'Dask shuffles the table and "{name}" apart, or only one of them, so their rows '
                "would not come in the same order. Keep both in one frame, and name the column."
            )
    return blocks, paired


def _blocks(collection: Any, optimised: bool) -> list[Any]:
    delayed = collection.to_delayed(optimize_graph=optimised)
    return list(delayed.ravel() if _is_array(collection) else delayed)


def _tasks_named(word: str, blocks: Sequence[Any]) -> set[str]:
    """The partitions of one collection share a graph."""
    names = {key[0] for key in blocks[0].dask if isinstance(key, tuple)}
    return {name for name in names if word in str(name)}


def _cut_like(values: Any, data: Any) -> Any:
    if _is_array(values) and _is_array(data) and values.shape[0] == data.shape[0]:
        return values.rechunk({0: data.chunks[0]})
    return values


def _brought_here(name: str, values: Any, data: Any) -> Any:
    values = values.compute() if library_of(values) == "dask" else values
    if is_indexed(values) and not _is_array(data):
        check_index(f'"{name}"', values.index, "the table", data.index.compute())
    return values
