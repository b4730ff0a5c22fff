"""A flexible model's tables in the model file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leastwise.model.document import AxisEntry, TableEntry
from leastwise.tables import MISSING, Column
from leastwise.terms.axes import PERIODS, Axis
from leastwise.terms.lookup import Table


def table_entry(table: Table, columns: Sequence[Column]) -> dict[str, Any]:
    axes = [
        {
            "column": axis.column,
            "part": axis.part,
            "knots": (axis.knots.astype(int) if axis.has_levels else axis.knots).tolist(),
        }
        for axis in table.axes
    ]
    return {"name": table.name(columns), "axes": axes, "values": table.grid.tolist()}


def read_table_entry(entry: TableEntry, columns: Sequence[Column]) -> Table:
    """Raises ValueError if it is damaged."""
    axes, values = tuple(_axis(each, columns) for each in entry.axes), np.array(entry.values, float)
    if values.shape != tuple(axis.size for axis in axes):
        raise ValueError("bad table")
    return Table(axes, values.ravel())


def _axis(entry: AxisEntry, columns: Sequence[Column]) -> Axis:
    knots = np.array(entry.knots, dtype=np.float64)
    role = columns[entry.column].role if entry.column < len(columns) else ""
    parts = {"category": ["level"], "number": ["value"], "date": ["value", *PERIODS]}.get(role, [])
    is_sound = entry.part in parts and len(knots) > 0 and (np.diff(knots) > 0).all()
    if is_sound and entry.part == "level":
        is_sound = np.isin(knots, np.arange(MISSING, len(columns[entry.column].levels))).all()
    if not is_sound:
        raise ValueError("bad axis")
    return Axis(entry.column, entry.part, knots)
