"""What a fold's model makes of its held-out rows, for judging what matters most."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.flexible.additive import Additive
from leastwise.flexible.effects import Effects
from leastwise.flexible.products import written_out
from leastwise.flexible.rows import Rows
from leastwise.flexible.sums import Tables

_MOST_ROWS = 4000


class HeldOut(NamedTuple):
    """On the scale of the fold's own link."""

    y: Floats
    weights: Floats
    linear: Floats
    parts: dict[tuple[int, ...], Floats]  # of the linear predictor, by the columns that they read
    without: dict[int, Floats]  # the linear predictor of a refit without each column
    offsets: Floats


def held_out(model: Additive, effects: Effects, rows: Rows) -> HeldOut:
    assert model.solved is not None
    rows = rows[:: 1 + (len(rows) - 1) // _MOST_ROWS]
    parts: dict[tuple[int, ...], Floats] = {}
    for table in effects.tables.tables:
        key = tuple(sorted(table.columns))
        parts[key] = parts.get(key, 0) + rows.corners(table.axes).values(table.values)
    active, posterior, _, means = model.solved
    directions: dict[int, list[int]] = {}
    for smooth, span, _ in model.spans(active):
        for column in {axis.column for axis in smooth.axes} if span.start < span.stop else ():
            directions.setdefault(column, []).extend(range(span.start, span.stop))
    changes = [posterior.without(np.array(own)) for own in directions.values()]
    design, linear = written_out(rows, model.blocks(active))[:, 1:] - means, effects.tables(rows)
    moved = np.reshape(changes, (len(changes), len(active))) @ design.T
    without = dict(zip(directions, linear + moved, strict=True))
    for table in (category.table for category in model.large):
        own = rows.corners(table.axes).values(table.values)
        without[table.columns[0]] = without.get(table.columns[0], linear) - own
    return HeldOut(rows.y, rows.weights, linear, parts, without, Tables(0.0, ())(rows))
