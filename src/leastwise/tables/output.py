"""Writing one row of results for each row read, as CSV or Parquet."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import reduce
from pathlib import Path
from typing import IO, Any

from numpy.typing import NDArray

from leastwise.errors import InputError
from leastwise.files import PathLike, replacing, writing
from leastwise.progress import report_progress
from leastwise.scan import Threads
from leastwise.tables.table import Batch, Table

Computed = Mapping[str, NDArray[Any]]

_TASK = "Writing"


def csv_text(columns: Computed) -> str:
    """A small table as CSV in which no text can run as a spreadsheet formula."""
    from leastwise.tables.csv_cells import csv_header, csv_rows

    rows = _arrow_table((), [], columns)
    return (csv_header(rows) + csv_rows(rows)).decode()


def write_rows[T](
    table: Table,
    compute: Callable[[Batch, int], tuple[Computed, T]],
    merge: Callable[[T, T], T],
    destination: PathLike | None,
    inputs: Iterable[PathLike] = (),
) -> T:
    """Write the kept and the computed columns of every row, and return the merged summaries.

    The format is CSV, or Parquet if `destination` ends in .parquet; None is standard output.
    On a cluster the workers write Parquet themselves, as a folder with a file for each part.
    """
    kept = table.kept

    def results(batch: Batch, index: int) -> tuple[Any, T]:
        computed, summary = compute(batch, index)
        return _arrow_table(kept, batch.kept() if kept else [], computed), summary

    if destination is None:
        return _write_csv(table, results, merge, _to_standard_output)
    suffix = Path(destination).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".zip"):
        raise InputError(f'Cannot write "{destination}": use the extension .csv or .parquet.')
    inputs, is_parquet = (*table.paths, *inputs), suffix in (".parquet", ".pq")
    if is_parquet and not isinstance(table.executor, Threads):
        with replacing(destination, inputs) as scratch:
            return _write_parquet_folder(table, results, merge, scratch, Path(destination))
    with writing(destination, inputs) as file:
        if is_parquet:
            return _write_parquet(table, results, merge, file)
        return _write_csv(table, results, merge, file.write)


def _arrow_table(kept: Sequence[str], cells: list[Any], computed: Computed) -> Any:
    import numpy as np
    import pyarrow as pa

    from leastwise.tables.arrow import from_numpy

    names = [f"{name}_input" if name in computed else name for name in kept]
    arrays = [from_numpy(np.asarray(values)) for values in computed.values()]
    return pa.Table.from_arrays([*cells, *arrays], [*names, *computed])


def _to_standard_output(data: bytes) -> None:
    try:
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        else:
            sys.stdout.write(data.decode())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


def _drain[T](
    table: Table,
    outputs: Iterator[tuple[Any, T]],
    merge: Callable[[T, T], T],
    write: Callable[[Any], object],
) -> T:
    def summaries() -> Iterator[T]:
        done, total = 0, table.rows
        for size, (output, summary) in zip(table.sizes, outputs, strict=True):
            write(output)
            done += size
            report_progress(_TASK, done, total)
            yield summary

    return reduce(merge, summaries())


def _write_csv[T](
    table: Table,
    results: Callable[[Batch, int], tuple[Any, T]],
    merge: Callable[[T, T], T],
    write: Callable[[bytes], object],
) -> T:
    from leastwise.tables.csv_cells import csv_header, csv_rows

    def encode(batch: Batch, index: int) -> tuple[bytes, T]:
        rows, summary = results(batch, index)
        return (b"" if index else csv_header(rows)) + csv_rows(rows), summary

    return _drain(table, table.stream(encode), merge, write)


def _write_parquet[T](
    table: Table,
    results: Callable[[Batch, int], tuple[Any, T]],
    merge: Callable[[T, T], T],
    file: IO[bytes],
) -> T:
    import pyarrow.parquet as pq

    writer = None
    with ExitStack() as stack:

        def write(rows: Any) -> None:
            nonlocal writer
            if writer is None:
                writer = stack.enter_context(pq.ParquetWriter(file, rows.schema, **_options(rows)))
            try:
                rows = rows.cast(writer.schema)
            except (ValueError, NotImplementedError) as error:
                raise InputError(
                    f"A kept column changes its type between files ({error}). Write CSV instead."
                ) from error
            writer.write_table(rows)

        return _drain(table, table.stream(results), merge, write)


def _options(rows: Any) -> dict[str, object]:
    # Predictions hardly repeat, so a dictionary of them is wasted work.
    return {"use_dictionary": [field.name for field in rows.schema if field.type != "double"]}


def _write_parquet_folder[T](
    table: Table,
    results: Callable[[Batch, int], tuple[Any, T]],
    merge: Callable[[T, T], T],
    folder: Path,
    destination: Path,
) -> T:
    if os.path.lexists(destination.expanduser()):
        raise InputError(f'Cannot write the folder "{destination}": a file has that name.')
    digits = len(str(len(table.parts)))

    def write(batch: Batch, index: int) -> T:
        import pyarrow.parquet as pq

        rows, summary = results(batch, index)
        pq.write_table(rows, folder / f"part-{index:0{digits}}.parquet", **_options(rows))
        return summary

    folder.mkdir()
    return table.scan(_TASK, write, merge)
