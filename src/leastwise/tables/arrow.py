"""Moving between NumPy and Arrow by their buffers, since Arrow's own converters import pandas."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leastwise.arrays import Flags, Floats

type Array = Any


def whole(array: Array) -> Array:
    """A chunked array as one array."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 0:
        return pa.nulls(0, array.type)
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def is_text(array: Array) -> bool:
    return array.type in (pa.string(), pa.large_string(), pa.string_view())


def flags(array: Array) -> Flags:
    """A boolean array, with null as false."""
    return to_numpy(array.cast(pa.uint8()), np.uint8, 0).view(np.bool_)


def to_numpy(array: Array, dtype: Any, gap: float) -> NDArray[Any]:
    """An array whose cells are of `dtype`, with `gap` for null. Without nulls it is a view."""
    if len(array) == 0:
        return np.empty(0, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
    return np.where(flags(array.is_null()), gap, values) if array.null_count else values


def floats(array: Array) -> Floats:
    return to_numpy(array.cast(pa.float64(), safe=False), np.float64, np.nan)


def from_numpy(values: NDArray[Any]) -> Array:
    """Numbers, booleans, dates or text, with NaN and None as null."""
    if values.dtype.kind == "M":
        stamps = from_numpy(values.astype("M8[s]").view(np.int64)).cast(pa.timestamp("s"))
        return stamps.cast(pa.date32()) if values.dtype == "M8[D]" else stamps
    if values.dtype.kind == "b":
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    if values.dtype.kind not in "iuf":
        cells = values.tolist()
        absent = np.array([cell is None or cell != cell for cell in cells], dtype=bool)
        return without(text_array(map(str, cells)), from_numpy(absent))
    array = wrapped(values)
    return without(array, pc.is_nan(array)) if values.dtype.kind == "f" else array


def wrapped(values: NDArray[Any] | Array) -> Array:
    """NumPy's numbers as they are, with NaN for NaN. An Arrow array is passed through."""
    if not isinstance(values, np.ndarray):
        return values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def unwrapped(array: Array) -> NDArray[Any]:
    """The inverse of `wrapped`."""
    return to_numpy(array, array.type.to_pandas_dtype(), 0)


def without(array: Array, unwanted: Array) -> Array:
    """`array` with null wherever `unwanted` is true."""
    if not unwanted.true_count:
        return array
    return pc.if_else(unwanted, pa.nulls(len(array), array.type), array)


def text_array(texts: Iterable[str]) -> Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.array([0, *accumulate(map(len, encoded))], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    )


def has_byte(array: Array, byte: int) -> bool:
    """Whether the buffer behind a text array holds this byte. It is far quicker than a search."""
    return bool((np.frombuffer(array.buffers()[2] or b"", np.uint8) == byte).any())


def matching(array: Array, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(array, pattern))


def select(array: Array, chosen: Flags) -> Array:
    return array if chosen.all() else array.filter(from_numpy(chosen))
