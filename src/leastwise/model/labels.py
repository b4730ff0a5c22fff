"""The target's values in new rows, to set beside a model's predictions."""

from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import InputError, listed
from leastwise.model.parameters import Target
from leastwise.options import make_read_settings
from leastwise.tables import UNSEEN, Batch, Column, read_like
from leastwise.terms.cells import BatchCells
from leastwise.terms.evaluation import Derived


def target_source(target: Target) -> Derived:
    if source := target.sources.get("target"):
        return source
    # A file of version 1 has only the name and the classes.
    if target.classes and isinstance(target.classes[0], str):
        return Derived.of(Column(target.name, "category", levels=tuple(map(str, target.classes))))
    return Derived.of(Column(target.name, "date" if target.date_unit else "number"))


def read_labels(target: Target, data: Any, **reading: Any) -> Floats:
    """Numbers, days since 1970, or each class's place among the model's; NaN for a gap."""
    source = target_source(target)
    table = read_like(data, source.columns, make_read_settings(**reading))
    starts, [first, *_] = np.cumsum([0, *table.sizes]).tolist(), source.columns
    is_text = source.is_plain and first.role == "category"
    positions = {column.name: at for at, column in enumerate(source.columns)}
    placed = None if is_text else source.on(table.columns, positions)

    def values(batch: Batch, part: int) -> Floats:
        if placed:
            return placed(BatchCells(batch, np.arange(0), starts[part]))
        found = batch.codes(0)
        return np.where(found >= 0, found, np.where(found == UNSEEN, np.inf, np.nan))

    labels = np.concatenate(list(table.stream(values)))
    labels[np.isin(labels, target.missing_codes)] = np.nan
    return (
        _as_classes(labels, target, first.levels if is_text else ()) if target.classes else labels
    )


def _as_classes(labels: Floats, target: Target, levels: tuple[str, ...]) -> Floats:
    classes, places = target.classes or (), np.full(len(labels), np.nan)
    codes = {level.casefold(): at for at, level in enumerate(levels)} | {
        level: at for at, level in enumerate(levels)
    }
    for place, label in enumerate(classes):
        value = codes.get(str(label), codes.get(str(label).casefold())) if levels else label
        places[labels == value] = place
    if (is_new := np.isnan(places) & ~np.isnan(labels)).any():
        raise InputError(
            f'In row {is_new.argmax() + 1:,}, "{target.name}" is none of the model\'s classes '
            f"({listed(list(map(str, classes)))}). Correct or remove such rows."
        )
    return places
