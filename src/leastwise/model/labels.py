"""The target's values in new rows, to set beside a model's predictions."""

from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.errors import InputError, listed
from leastwise.model.parameters import Target
from leastwise.options import make_read_settings
from leastwise.tables import UNSEEN, Batch, Column, Table, read_like
from leastwise.terms.cells import BatchCells
from leastwise.terms.evaluation import Derived
from leastwise.terms.sizes import refuse_cells


def target_source(target: Target) -> Derived:
    if source := target.sources.get("target"):
        return source
    # A file of version 1 has only the name and the classes.
    if target.classes and isinstance(target.classes[0], str):
        return Derived.of(Column(target.name, "category", levels=tuple(map(str, target.classes))))
    return Derived.of(Column(target.name, "date" if target.date_unit else "number"))


class LabelReader:
    """Gives numbers, days since 1970, or each class's place among the model's; NaN for a gap."""

    def __init__(self, target: Target, source: Derived, table: Table) -> None:
        [first, *_], self._target = source.columns, target
        is_text = source.is_plain and first.role == "category"
        self._levels, self._position = first.levels if is_text else (), table.positions[first.name]
        self._placed = None if is_text else source.on(table.columns, table.positions)

    def __call__(self, cells: BatchCells) -> Floats:
        if self._placed:
            labels = self._placed(cells)
            labels[np.isin(labels, self._target.missing_codes)] = np.nan
        else:
            found = cells.batch.codes(self._position)
            labels = np.where(found >= 0, found, np.where(found == UNSEEN, np.inf, np.nan))
        if self._target.classes:
            return _as_classes(labels, self._target, self._levels, cells.row_numbers)
        why = "It is none of the values that the model was fitted to. Correct or remove the row."
        refuse_cells(np.isinf(labels), labels, self._target.name, cells.row_numbers, why)
        return labels


def read_labels(target: Target, data: Any, **reading: Any) -> Floats:
    source = target_source(target)
    table = read_like(data, source.columns, make_read_settings(**reading))
    starts, reader = table.first_rows, LabelReader(target, source, table)

    def values(batch: Batch, part: int) -> Floats:
        return reader(BatchCells(batch, np.arange(0), starts[part]))

    return np.concatenate(list(table.stream(values)))


def _as_classes(
    labels: Floats, target: Target, levels: tuple[str, ...], row_numbers: Ints
) -> Floats:
    classes, places = target.classes or (), np.full(len(labels), np.nan)
    codes = {level.casefold(): at for at, level in enumerate(levels)} | {
        level: at for at, level in enumerate(levels)
    }
    for place, label in enumerate(classes):
        value = codes.get(str(label), codes.get(str(label).casefold())) if levels else label
        places[labels == value] = place
    if (is_new := np.isnan(places) & ~np.isnan(labels)).any():
        raise InputError(
            f'In row {row_numbers[is_new.argmax()] + 1:,}, "{target.name}" is none of the '
            "model's classes "
            f"({listed(list(map(str, classes)))}). Correct or remove such rows."
        )
    return places
