"""From fitted smooths to tables that each mean one thing.

Whatever part of a pair its two curves can draw is moved into them, by least squares on the rows.
Then every table is centred. Neither changes a prediction.
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.flexible.additive import Additive
from leastwise.flexible.monotone import exactly_monotone
from leastwise.flexible.posterior import Prior
from leastwise.flexible.rows import Rows
from leastwise.flexible.sums import Tables
from leastwise.terms.axes import Axis, Corners
from leastwise.terms.lookup import Table


class Effect(NamedTuple):
    table: Table
    errors: Floats  # the standard error in each cell; 0 if they were not asked for
    masses: Floats  # each cell's share of the rows
    spread: float  # the standard deviation over the rows


class Effects(NamedTuple):
    intercept: float
    effects: list[Effect]

    @property
    def tables(self) -> Tables:
        return Tables(self.intercept, [effect.table for effect in self.effects])


def effects_of(model: Additive, rows: Rows, with_errors: bool) -> Effects:
    """`rows` are the training rows, or a sample of them. The last step must have counted them."""
    assert model.solved is not None
    tables, root = model.tables().tables, model.solved.posterior.root
    # Cells × (the value, and then its square root of variance along each direction of the fit).
    cells = [table.values[:, None] for table in tables]
    unsolved = [np.zeros(len(table.values)) for table in tables]
    if with_errors:
        prior = Prior(model.smooths, model.shared)
        variances = prior.variances
        variances[model.solved.active] = 0
        for at, (smooth, span, picked) in enumerate(model.spans(model.solved.active)):
            cells[at] = np.hstack([cells[at], smooth.basis[:, picked] @ root[:, span].T])
            unsolved[at] = smooth.squares @ variances[prior.ends[at] : prior.ends[at + 1]]
        for at, category in enumerate(model.large, len(model.smooths)):
            unsolved[at] = category.errors**2
    mains = {
        (each.axes[0].column, each.axes[0].part): at
        for at, each in enumerate(tables)
        if len(each.axes) == 1
    }
    for at, table in enumerate(tables):
        if len(table.axes) == 2:
            cells[at], moved = _purified(table.axes, cells[at], rows)
            for axis, part in zip(table.axes, moved, strict=True):
                main = mains[axis.column, axis.part]
                cells[main] = cells[main] + _spread(
                    axis, tables[main].axes[0], part[:, : cells[main].shape[1]]
                )
    intercept, effects = model.intercept, []
    for table, own, variance in zip(tables, cells, unsolved, strict=True):
        masses = model.masses[table.axes]
        if sign := model.signs.get(table.columns[0]):
            own = np.column_stack([exactly_monotone(table.axes[0], own[:, 0], sign), own[:, 1:]])
        means = masses @ own
        intercept += float(means[0])
        if own[:, 0].any():
            effects.append(_effect(table.axes, own - means, variance, masses, rows))
    return Effects(intercept, effects)


def _purified(axes: tuple[Axis, ...], cells: Floats, rows: Rows) -> tuple[Floats, list[Floats]]:
    """The pair's cells without what either axis can draw alone, and those two parts."""
    first, second = (axis.size for axis in axes)
    alone = np.hstack([np.eye(first).repeat(second, axis=0), np.tile(np.eye(second), (first, 1))])
    matrix = rows.matrix(axes)
    weighted = ((matrix.T * rows.weights) @ matrix @ alone).T
    system = weighted @ alone
    scale = np.where(system.diagonal() > 0, system.diagonal(), np.inf) ** -0.5
    inverse = np.linalg.pinv(system * scale * scale[:, None], 1e-10, hermitian=True)
    parts = (inverse * scale * scale[:, None]) @ (weighted @ cells)
    return cells - alone @ parts, np.split(parts, [first])


def _spread(coarse: Axis, fine: Axis, part: Floats) -> Floats:
    """From the cells of a pair's axis to those of its curve."""
    corners: Corners = coarse.corners(fine.knots)
    on_knots = np.einsum("ijk,ij->jk", part[corners.cells], corners.shares)
    return np.vstack([on_knots, part[-1]])


def _effect(
    axes: tuple[Axis, ...], cells: Floats, variances: Floats, masses: Floats, rows: Rows
) -> Effect:
    values = rows.corners(axes).values(cells[:, 0].copy())
    spread = float(np.average(values * values, weights=rows.weights)) ** 0.5
    errors = np.sqrt(variances + np.vecdot(cells[:, 1:], cells[:, 1:]))
    grids = np.array([cells[:, 0], errors, masses]).reshape(3, *(axis.size for axis in axes))
    kept_axes = []
    for at, axis in enumerate(axes, start=1):
        has_rows = np.moveaxis(grids[2], at - 1, 0).reshape(axis.size, -1).any(axis=1)
        if not has_rows[-1]:
            np.moveaxis(grids, at, 0)[-1] = 0  # a gap or a level that is new takes the average
        if axis.has_levels and not has_rows[:-1].all():
            grids = grids.compress(np.append(has_rows[:-1], True), axis=at)
            axis = Axis(axis.column, axis.part, axis.knots[has_rows[:-1]])
        kept_axes.append(axis)
    table, errors, masses = grids.reshape(3, -1)
    return Effect(Table(tuple(kept_axes), table), errors, masses, spread)
