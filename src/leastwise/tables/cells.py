"""A run of one column's cells, from any source, in one of the few forms that the rest reads."""

import functools
import sys
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.tables.gaps import USUAL_GAPS, Gaps
from leastwise.tables.labels import Labels, labels_of_numbers
from leastwise.tables.spellings import CLOCKS, TYPED_POINT
lazy from leastwise.tables.arrow_cells import from_arrow, from_mixed, ordered_if_unsorted

# A NumPy array, a list, an Arrow array or `MixedCells`.
type RawColumn = Any

_LARGEST_CODE = 2**62


@dataclass(frozen=True, slots=True)
class Form:
    """What is known of a column before its cells are seen."""

    # "numbers": booleans count as 0 and 1. "text" and "levels": even numbers become text, and
    # levels are never parsed.
    into: Literal["any", "numbers", "text", "levels"] = "any"
    keep_spelling: bool = False  # "1.234" may not be the plain number that it seems
    gaps: Gaps = USUAL_GAPS
    any_level_count: bool = False
    named_like_id: bool = False
    strays_are_gaps: bool = False
    in_percent: bool = False  # a cell that holds 0.12 and shows 12% is wanted as 12

    @property
    def wants_text(self) -> bool:
        return self.into in ("text", "levels")


@dataclass(frozen=True, slots=True)
class Values:
    """Numbers, or dates as days since 1970, with NaN in the gaps."""

    data: NDArray[Any]
    kind: Literal["number", "date"] = "number"
    from_text: bool = False
    shown_as: str = ""  # "%" for fractions shown as percentages, or a clock for durations


@dataclass(frozen=True, slots=True)
class Text:
    """Each row's position in `labels`, or -1 for a null."""

    data: NDArray[Any]
    labels: Labels
    declared_category: bool = False
    ordered: bool = False  # the labels are in an order that the user declared


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Cells of a type that no model can use, such as lists."""

    type_name: str


type Cells = Values | Text | Unreadable


@dataclass(frozen=True, slots=True)
class MixedCells:
    """A raw column in which each cell has a type of its own, as in a workbook or JSON."""

    texts: Any  # an Arrow array of all the cells; a dictionary if the numbers stand for labels
    numbers: Floats  # NaN where a cell is not a number
    shown_as: str = ""


def raw_column(values: Any, name: str) -> RawColumn:
    """One value a row, from whatever holds them. A lone value is one row."""
    if isinstance(values, list | tuple | range):
        if not values or not isinstance(values[0], list | tuple | np.ndarray):
            return values
        nested: Any = values
        is_column = all(hasattr(row, "__len__") and len(row) == 1 for row in nested)
        return [row[0] for row in nested] if is_column else values
    library = library_of(values)
    if library == "dask":
        return raw_column(values.compute(), name)
    shape: Any = getattr(values, "shape", None) or ()
    if len(shape) > 1:
        if len(shape) > 2 or shape[1] != 1:
            raise InputError(f'"{name}" must have one value a row, but its shape is {shape}.')
        if library == "pyarrow":
            return values.column(0)
        if hasattr(values, "columns"):
            return raw_column(values[next(iter(values.columns))], name)
    if library == "pandas" and shape:
        return _from_pandas(values)
    if library == "polars":
        # Arrow has no integers of 128 bits.
        return (values.cast(str) if str(values.dtype).endswith("Int128") else values).to_arrow()
    if library == "pyarrow":
        return values
    if not hasattr(values, "__array__"):
        several = hasattr(values, "__iter__") and not isinstance(values, str | bytes)
        return list(values) if several else [values]
    return unmasked(values).reshape(-1)


def library_of(data: object) -> str:
    """The package that defines the type of `data` or, for a user's subclass, its base."""
    kind: type = type(data)
    return _library_of_type(kind)


@functools.lru_cache(maxsize=64)
def _library_of_type(kind: type) -> str:
    libraries = (each.__module__.partition(".")[0] for each in kind.__mro__)
    known = ("numpy", "pandas", "polars", "pyarrow", "dask")
    return next((name for name in libraries if name in known), "")


def unmasked(values: Any) -> NDArray[Any]:
    """A plain array, with gaps where a masked array has its mask."""
    array = np.asarray(values)
    if "numpy.ma" in sys.modules and np.ma.is_masked(values) and library_of(values) == "numpy":
        gap: Any = np.nan if array.dtype.kind in "iuf" else None
        return np.where(values.mask, gap, array)
    return array


def _from_pandas(series: Any) -> RawColumn:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
        return series.to_numpy()
    is_category = series.dtype.name == "category"
    held = series.dtype.categories.dtype if is_category else series.dtype
    if held.name.startswith(("period", "interval")):
        series = getattr(series, "array", series)  # what is behind a Series or an Index
        series = series.rename_categories(str) if is_category else series.astype("string")
    try:
        column = pa.array(series, from_pandas=True)
        return ordered_if_unsorted(column) if is_category else column
    except pa.ArrowException, TypeError, OverflowError:
        return series.to_numpy(dtype=object, na_value=None)


def counted_from(epoch: str, counts: Floats) -> NDArray[Any]:
    """Dates that are stored as a count of the epoch's last unit: from "1960-01", of months."""
    start = np.datetime64(epoch)
    return np.asarray(start + counts.astype(start.dtype.str.replace("M8", "m8")), "M8[s]")


def cells_of(raw: RawColumn, form: Form) -> Cells:
    if isinstance(raw, np.ndarray):
        return from_array(raw, form)
    if isinstance(raw, list | tuple | range):
        return _from_objects(raw, form)
    return from_mixed(raw, form) if isinstance(raw, MixedCells) else from_arrow(raw, form)


def from_array(array: NDArray[Any], form: Form) -> Cells:
    kind = array.dtype.kind
    if kind == "b" and form.into != "numbers":
        return Text(array.view(np.int8), ["False", "True"], declared_category=True)
    if kind in "OUST":
        return _from_objects((array.astype(str) if kind == "S" else array).tolist(), form)
    if kind == "m":
        days = from_array(array / np.timedelta64(1, "D"), form)
        return replace(days, shown_as=CLOCKS[1]) if isinstance(days, Values) else days
    if kind not in "biufM":
        return Unreadable(array.dtype.name)
    if (numbers := form.gaps.numbers) and kind in ("f" if form.wants_text else "biuf"):
        # In the array's own precision, since -99.9 is another number in single precision.
        spelled = np.array(numbers, dtype=array.dtype if kind == "f" else None)
        array = np.where(np.isin(array, spelled), np.nan, array)
    if form.wants_text:
        return _distinct_as_text(array)
    if kind == "M":
        return Values((array - np.datetime64(0, "D")) / np.timedelta64(1, "D"), "date")
    return Values(array)


def _distinct_as_text(array: NDArray[Any]) -> Text:
    if array.dtype.kind in "iuf" and (text := _whole_numbers_as_text(array)):
        return text
    distinct, codes = np.unique(array, return_inverse=True)
    if array.dtype.kind == "M":
        labels = ["" if np.isnat(day) else np.datetime_as_string(day, "auto") for day in distinct]
    else:
        labels = (distinct + 0).astype(str).tolist()  # adding 0 turns -0.0 into 0.0
        labels = [label.replace(".", TYPED_POINT) for label in labels]
    return Text(codes.astype(np.int32), labels)


def _whole_numbers_as_text(array: NDArray[Any]) -> Text | None:
    """The usual codes of groups, of which there may be millions. None if not all are whole."""
    is_present = array == array
    present = array if is_present.all() else array[is_present]
    if not len(present) or max(present.max().item(), -present.min().item()) >= _LARGEST_CODE:
        return None
    whole = present.astype(np.int64, copy=False)
    if array.dtype.kind == "f" and (whole != present).any():
        return None
    low = whole.min()
    if whole.max() - low < 4 * len(whole):  # then counting is far quicker than sorting
        is_used = np.bincount(whole - low) > 0
        distinct, places = low + np.flatnonzero(is_used), (is_used.cumsum() - 1)[whole - low]
    else:
        distinct, places = np.unique(whole, return_inverse=True)
    codes = np.full(len(array), -1, np.int32)
    codes[is_present] = places
    return Text(codes, labels_of_numbers(distinct))


_NUMBER_TYPES = (int, float, Decimal, np.integer, np.floating, type(None))
_DURATION_TYPES = (timedelta, np.timedelta64)


def _label(cell: Any) -> str:
    if isinstance(cell, _DURATION_TYPES):
        cell = np.timedelta64(cell) / np.timedelta64(1, "D")
    if isinstance(cell, _NUMBER_TYPES):
        return "" if cell is None else str(cell).replace(".", TYPED_POINT)
    return str(cell)


def _from_objects(cells: Any, form: Form) -> Cells:
    types = set(map(type, cells))
    if types & {*_DURATION_TYPES} and types <= {*_DURATION_TYPES, type(None)}:
        return from_array(np.array(cells, dtype="m8[us]"), form)
    has_booleans = bool in types or np.bool_ in types
    plain = all(issubclass(kind, (*_NUMBER_TYPES, np.bool_)) for kind in types)
    if plain and not form.wants_text and (form.into == "numbers" or not has_booleans):
        try:
            return from_array(np.array(cells, dtype=np.float64), form)
        except OverflowError:
            return Unreadable("integers too large for floating point")
    for kind in types:
        if issubclass(kind, list | tuple | dict | set | complex | np.ndarray):
            return Unreadable(kind.__name__)
    positions: dict[str, int] = {}
    texts = cells if types == {str} else map(_label, cells)
    codes = [positions.setdefault(text, len(positions)) for text in texts]
    # Half a surrogate pair could not be written to any output.
    labels = [text.encode(errors="replace").decode() for text in positions]
    return Text(np.array(codes, dtype=np.int32), labels)
