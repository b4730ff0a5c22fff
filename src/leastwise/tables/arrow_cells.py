"""Arrow arrays as cells. Text that is all plain numbers takes the short way, by one cast."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leastwise.arrays import Floats
from leastwise.tables import arrow
from leastwise.tables.cells import (
    Cells,
    Form,
    MixedCells,
    Text,
    Unreadable,
    Values,
    counted_from,
    from_array,
)
from leastwise.tables.gaps import Gaps
from leastwise.tables.spellings import TYPED_POINT

_PROBE_ROWS = 24
# By the frequency of a pandas period: what it counts from, and in steps of how many.
_PERIODS = {
    "Q": ("1970-01", 3),
    "M": ("1970-01", 1),
    "D": ("1970-01-01", 1),
    "h": ("1970-01-01T00", 1),
    "min": ("1970-01-01T00:00", 1),
    "s": ("1970-01-01T00:00:00", 1),
}


def from_arrow(column: arrow.Array, form: Form) -> Cells:
    array = arrow.whole(column)
    kind, types = array.type, pa.types
    if arrow.is_text(array):
        return _from_text(
            array.cast(pa.large_string()) if kind == pa.string_view() else array, form
        )
    if getattr(kind, "extension_name", "") == "pandas.period":
        return from_arrow(from_periods(array, kind.freq), form)
    if types.is_dictionary(kind):
        return _from_dictionary(array, form)
    if types.is_boolean(kind):
        if form.into == "numbers":
            return Values(arrow.floats(array))
        return _from_dictionary(array.dictionary_encode(), form)
    if types.is_integer(kind) and form.wants_text:
        return text_of(array.dictionary_encode())  # floats would merge long codes
    if types.is_decimal(kind):
        digits = array.cast(pa.string())  # a direct cast to float may miss the nearest one
        if form.into == "levels":
            return text_of(digits.dictionary_encode())
        return from_array(arrow.floats(digits), form)
    if kind == pa.float32():
        return from_array(arrow.to_numpy(array, np.float32, np.nan), form)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_null(kind):
        return from_array(arrow.floats(array), form)
    if types.is_date(kind):
        return from_arrow(array.cast(pa.timestamp("ms")), form)
    if types.is_timestamp(kind) or types.is_duration(kind):
        ticks = arrow.to_numpy(array, np.int64, np.iinfo(np.int64).min)  # which is NaT
        return from_array(
            ticks.view(f"{'M' if types.is_timestamp(kind) else 'm'}8[{kind.unit}]"), form
        )
    try:
        return _from_text(array.cast(pa.string()), form)
    except pa.ArrowException:
        return Unreadable(str(kind))


def from_periods(column: arrow.Array, frequency: str) -> arrow.Array:
    """pandas' periods, which are stored as counts, as their first moments. A year is its number."""
    array, unit = arrow.whole(column), frequency.lstrip("0123456789").partition("-")[0]
    counts = arrow.floats(getattr(array, "storage", array))
    if unit not in _PERIODS:
        return arrow.from_numpy(counts + 1970 * (unit in ("Y", "A")))
    epoch, step = _PERIODS[unit]
    stamps = arrow.from_numpy(counted_from(epoch, step * counts))
    return arrow.without(stamps, array.is_null())


def from_mixed(cells: MixedCells, form: Form) -> Cells:
    texts, is_number = cells.texts, ~np.isnan(cells.numbers)
    is_labelled = pa.types.is_dictionary(texts.type)
    if form.into == "levels" or (is_labelled and form.into != "numbers") or not is_number.any():
        return from_arrow(texts, form)
    numbers = cells.numbers * (100 if cells.shown_as == "%" and form.in_percent else 1)
    others = arrow.select(texts, ~is_number)
    only_gaps = is_labelled or _without_gaps(others, form).null_count == len(others)
    if only_gaps and not form.wants_text:
        return replace(_values(numbers, form), shown_as=cells.shown_as)
    digits = pc.replace_substring(arrow.from_numpy(numbers).cast(pa.string()), ".", TYPED_POINT)
    # Whole numbers are left as they were written, since they may be long codes.
    is_whole = arrow.matching(texts, r"^-?\d+$") & (numbers == cells.numbers)
    labels = pc.coalesce(arrow.without(digits, arrow.from_numpy(is_whole)), texts.cast(pa.string()))
    return text_of(labels.dictionary_encode())


def in_declared_order(texts: arrow.Array, levels: Iterable[str]) -> arrow.Array:
    """Texts as a category with these levels, and after them any others that it has."""
    declared = arrow.text_array(levels).cast(texts.type)
    encoded = pa.concat_arrays([declared, texts]).dictionary_encode()
    return pa.DictionaryArray.from_arrays(
        encoded.indices[len(declared) :], encoded.dictionary, ordered=True
    )


def ordered_if_unsorted(column: arrow.Array) -> arrow.Array:
    """Categories that pandas found for itself are sorted, so any other order is the user's."""
    if not pa.types.is_dictionary(column.type):
        return column
    array = arrow.whole(column)
    levels = array.dictionary
    is_unsorted = len(levels) > 1 and pc.less(levels[1:], levels[:-1]).true_count > 0
    ordered = array.type.ordered or is_unsorted
    return pa.DictionaryArray.from_arrays(array.indices, levels, ordered=ordered, safe=False)


def _values(numbers: Floats, form: Form) -> Values:
    values = from_array(numbers, form)
    assert isinstance(values, Values)
    return values


def _from_dictionary(array: arrow.Array, form: Form) -> Cells:
    if array.dictionary.null_count or form.into == "numbers":
        array = array.dictionary_decode()
        if form.into == "numbers":
            return from_arrow(array, form)
        array = array.dictionary_encode()
    try:
        return replace(text_of(array), declared_category=True, ordered=array.type.ordered)
    except pa.ArrowException:
        return Unreadable(str(array.dictionary.type))


def text_of(array: arrow.Array) -> Text:
    codes = arrow.to_numpy(array.indices.cast(pa.int32()), np.int32, -1)
    return Text(codes, array.dictionary.cast(pa.large_string()))


def _from_text(array: arrow.Array, form: Form) -> Cells:
    if not form.wants_text and not form.keep_spelling:
        numbers = _plain_numbers(array, form)
        if numbers is not None:
            return replace(_values(arrow.floats(numbers), form), from_text=True)
    return text_of(array.dictionary_encode())


def _plain_numbers(array: arrow.Array, form: Form) -> arrow.Array | None:
    numbers = _cast(array)
    if numbers is None:
        if _cast(_without_gaps(array[:_PROBE_ROWS], form)) is None:
            return None
        numbers = _cast(_without_gaps(array, form))
    # A run of nothing but "None" may belong to a category.
    return None if numbers is None or numbers.null_count == len(numbers) else numbers


def _cast(array: arrow.Array) -> arrow.Array | None:
    try:
        # A cast that fails is slow, so the first rows are tried first.
        array[:_PROBE_ROWS].cast(pa.float64())
        return array.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _without_gaps(array: arrow.Array, form: Form) -> arrow.Array:
    trimmed = pc.ascii_trim_whitespace(array)
    return arrow.without(trimmed, spelled_gaps(trimmed, form.gaps))


def spelled_gaps(trimmed: arrow.Array, gaps: Gaps) -> arrow.Array:
    """Which cells say that a number or date is missing."""
    lowered = pc.utf8_lower(trimmed) if gaps.na else pc.ascii_lower(trimmed)
    return pc.is_in(lowered, value_set=arrow.text_array(gaps.among_values).cast(trimmed.type))
