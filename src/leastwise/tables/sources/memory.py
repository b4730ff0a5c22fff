"""Arrays, frames and Python collections."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy from scipy.sparse import csr_array

from leastwise.arrays import Numbers, is_sparse
from leastwise.errors import InputError, counted
from leastwise.tables.cells import RawColumn, library_of, raw_column, unmasked
from leastwise.tables.parts import part_bounds
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.source import (
    RawRows,
    Source,
    check_width,
    named_source,
    ready,
    stored_index,
)

_FRAME, _ARRAY = "the table", "the array"
# Past this width, visiting each column of a frame costs more than taking it as one matrix.
_WIDE = 200


def open_memory(data: Any, settings: ReadSettings) -> Source:
    if isinstance(data, np.ndarray):
        return _from_array(data, settings)
    library = library_of(data)
    if library == "pandas":
        return _from_pandas(data if data.ndim == 2 else data.to_frame(), settings)
    if library == "polars":
        frame = data.collect() if hasattr(data, "collect") else data
        frame = frame.to_frame() if hasattr(frame, "to_frame") else frame
        return _columnar(frame.columns, frame.height, frame.to_series, settings)
    if isinstance(data, Mapping) and not is_sparse(data):
        return _from_columns(data, settings)
    if is_sparse(data):
        return _from_sparse(data, settings)
    if library == "pyarrow" and hasattr(data, "type"):
        return _columnar(1, len(data), lambda _: data, settings)
    if hasattr(data, "__arrow_c_stream__"):
        table = (
            data
            if isinstance(data, pa.Table)
            else pa.RecordBatchReader.from_stream(data).read_all()
        )
        source = _columnar(table.column_names, table.num_rows, table.column, settings)
        source.index = stored_index(table.schema)
        return source
    if isinstance(data, list | tuple | range):
        return _from_rows(data, settings)
    if hasattr(data, "__array__"):
        return _from_array(np.asarray(data), settings)
    raise InputError(
        f"Cannot read a table from {type(data).__name__}. "
        "Give a path, an array, a data frame, a dict of columns or a list of rows."
    )


@functools.lru_cache(maxsize=8)
def _positional_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(width))


def source_for(header: Sequence[object] | int, settings: ReadSettings) -> Source:
    """A source with the names in `header`, or with that many columns and no names."""
    if not isinstance(header, int):
        source = named_source(_FRAME, header, settings)
        # A frame made from an array has numbers for names.
        source.bare = settings.names is None and all(isinstance(name, int) for name in header)
        return source
    check_width(header, _ARRAY)
    if settings.names is not None:
        return named_source(_ARRAY, _positional_names(header), settings)
    return Source(_ARRAY, _positional_names(header), bare=True)


def _columnar(
    header: Sequence[object] | int, rows: int, column: Callable[[int], Any], settings: ReadSettings
) -> Source:
    source = source_for(header, settings)
    names = source.names

    @functools.cache
    def whole(position: int) -> RawColumn:
        return raw_column(column(position), names[position])

    def share(needed: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
        columns = {position: whole(position) for position in needed}
        for bounds in part_bounds(rows, len(needed)):
            pieces = ((position, values[bounds]) for position, values in columns.items())
            yield ready(bounds.stop - bounds.start, pieces)

    source.shares, source.column = lambda _: [share], whole
    return source


def _matrix(header: Sequence[object] | int, matrix: Numbers, settings: ReadSettings) -> Source:
    source = source_for(header, settings)
    source.matrix = matrix
    return source


def _from_array(data: np.ndarray, settings: ReadSettings) -> Source:
    if data.dtype.names:
        return _from_columns({name: data[name] for name in data.dtype.names}, settings)
    array = data if type(data) is np.ndarray else unmasked(data)
    if array.ndim not in (1, 2):
        raise InputError(f"The array has shape {array.shape}. Reshape it to rows × columns.")
    if array.ndim == 1:
        array = array[:, np.newaxis]
    _refuse_complex(array)
    if array.dtype.kind in "iuf":
        return _matrix(array.shape[1], array, settings)
    return _columnar(array.shape[1], len(array), lambda position: array[:, position], settings)


def _refuse_complex(matrix: Numbers) -> None:
    if matrix.dtype.kind == "c":
        raise InputError(
            "Complex data not supported. Give its real and imaginary parts as columns."
        )


def _from_sparse(data: Any, settings: ReadSettings) -> Source:
    if settings.na:
        raise InputError("--na cannot be used with a sparse matrix. Put NaN in its gaps instead.")
    _refuse_complex(data)
    matrix = csr_array(data.reshape(-1, 1) if data.ndim == 1 else data)
    if matrix.dtype.kind == "b":
        matrix = matrix.astype(np.float64)
    if not matrix.has_canonical_format:
        # SciPy would otherwise sort the user's own arrays in place.
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return _matrix(matrix.shape[1], matrix, settings)


def _from_pandas(frame: Any, settings: ReadSettings) -> Source:
    header = frame.columns.tolist()
    if len(header) > _WIDE and all(
        isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(frame.dtypes)
    ):
        return _matrix(header, frame.to_numpy(), settings)
    columns = [series for _, series in frame.items()]
    return _columnar(header, len(frame), columns.__getitem__, settings)


def _from_columns(data: Mapping[Any, Any], settings: ReadSettings) -> Source:
    header = list(data)
    columns: list[RawColumn] = [raw_column(values, str(name)) for name, values in data.items()]
    rows = len(columns[0]) if columns else 0
    for name, column in zip(header, columns, strict=True):
        if len(column) != rows:
            raise InputError(
                f'Column "{name}" has {counted(len(column), "value")}, but "{header[0]}" has '
                f"{rows:,}. Give every column one value for each row."
            )
    return _columnar(header, rows, columns.__getitem__, settings)


def _from_rows(rows: Sequence[Any], settings: ReadSettings) -> Source:
    if rows and all(isinstance(row, Mapping) for row in rows):
        header = list(dict.fromkeys(name for row in rows for name in row))
        return _columnar(
            header, len(rows), lambda at: [row.get(header[at]) for row in rows], settings
        )
    widths = [len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in rows]
    width = widths[0] if rows else None
    for index, other in enumerate(widths):
        if other != width:
            raise InputError(
                f"Row {index + 1:,} has {counted(other or 1, 'value')}, but the first has "
                f"{width or 1:,}. Give every row the same number, with None in the gaps."
            )
    if width is None:
        return _columnar(1, len(rows), lambda _: rows, settings)
    names = getattr(rows[0], "_fields", width)
    return _columnar(names, len(rows), lambda at: [row[at] for row in rows], settings)
