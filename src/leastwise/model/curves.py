"""The curve that a model draws for each column that may bend."""

import contextlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats
from leastwise.errors import InputError
from leastwise.model.evaluation import LinearPart
from leastwise.model.parameters import Parameters
from leastwise.tables import UNSEEN, Column
from leastwise.terms.cells import ListedCells
from leastwise.terms.term import Entry, columns_of

_POINTS = 80


class Curve(NamedTuple):
    column: Column
    values: Floats
    changes: Floats  # in the linear predictor, from the column's mean, with the others at theirs
    is_usual: Flags  # whether each value is within the outer knots


def curves(known: Parameters) -> list[Curve]:
    if known.tables or known.loss.outputs > 1:
        return []
    entries_of: dict[int, list[Entry]] = defaultdict(list)
    for entry in known.basis.entries:
        for column in set(columns_of(entry)):
            entries_of[column].append(entry)
    factors = (factor for feature in known.basis.computed for factor in feature)
    bent = {factor.column for factor in factors if factor.bends and len(factor.columns) == 1}
    low, high = known.ranges
    found = []
    for at in sorted(bent):
        # An expression may have no value between the rows', as 1 / x has none at 0.
        with contextlib.suppress(InputError):
            found += [_curve(known, at, entries_of[at])] if low[at] < high[at] else []
    return found


def _curve(known: Parameters, column: int, entries: list[Entry]) -> Curve:
    stats = known.stats[column]
    first, *_, last = stats.knots or stats.span
    values = np.union1d(np.linspace(*stats.span, _POINTS), np.linspace(first, last, _POINTS))
    swept = np.append(values, stats.mean)
    # An unseen level is scored as the average level.
    held = {
        other: np.full(
            len(swept), UNSEEN if known.columns[other].levels else known.stats[other].mean
        )
        for entry in entries
        for other in columns_of(entry)
    }
    part = LinearPart(known, known.columns, entries)
    [linear] = part.mean(part.basis.design(ListedCells(len(swept), held | {column: swept})))
    is_usual = (values >= first) & (values <= last)
    return Curve(known.columns[column], values, linear[:-1] - linear[-1], is_usual)
