"""Columns that are given apart are paired by position, so their indexes must not say otherwise."""

from collections.abc import Mapping
from typing import Any

from leastwise.errors import InputError
from leastwise.tables.cells import library_of


def check_row_order(data: Any, attached: Mapping[str, Any]) -> None:
    """Refuse pandas objects that have the same index labels in different orders.

    Aligning them would be a guess too: after `reset_index` on only one, the positions are right.
    """
    columns = {**data, **attached} if isinstance(data, dict) else attached
    indexes = {f'"{name}"': each.index for name, each in columns.items() if is_indexed(each)}
    if indexes and is_indexed(data):
        indexes = {"the table": data.index, **indexes}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        check_index(name, index, first, indexes[first])


def check_index(name: str, index: Any, other_name: str, other: Any) -> None:
    if len(index) != len(other) or index.equals(other):
        return
    if index.isin(other).all() and other.isin(index).all():
        raise InputError(
            f"The index of {name} has the labels of {other_name} in another order, so it is not "
            "clear which rows belong together. To pair them by label, put both in one frame; "
            "to pair them by position, give .to_numpy()."
        )


def is_indexed(values: Any) -> bool:
    return library_of(values) == "pandas" and hasattr(values, "iloc")
