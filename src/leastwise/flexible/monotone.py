"""Curves that may only rise, or only fall. A curve is straight between its knots, so it is enough
that each step from one knot to the next has the right sign."""

from collections.abc import Iterable, Mapping

import numpy as np
lazy from scipy.optimize import nnls

from leastwise.arrays import Floats, Ints
from leastwise.flexible.posterior import Posterior
from leastwise.flexible.smooths import Smooth
from leastwise.terms.axes import Axis


def _ordered_cells(axis: Axis) -> Ints:
    """Without the cells of gaps, which have no place in the order."""
    return np.flatnonzero(axis.knots >= 0) if axis.has_levels else np.arange(len(axis.knots))


def curve_steps(
    spans: Iterable[tuple[Smooth, slice, Ints]], signs: Mapping[int, int], size: int
) -> Floats:
    """Steps × directions, signed so that none may be negative."""
    steps = [np.empty((0, size))]
    for smooth, span, own in spans:
        if (sign := signs.get(smooth.axes[0].column)) and len(own):
            rises = np.diff(smooth.basis[np.ix_(_ordered_cells(smooth.axes[0]), own)], axis=0)
            steps.append(np.zeros((len(rises), size)))
            steps[-1][:, span] = sign * rises
    return np.concatenate(steps)


def with_no_negative(posterior: Posterior, steps: Floats) -> Posterior:
    """With the likeliest coefficients that the steps allow.

    In whitened terms that is the shortest move into a polyhedron, which Lawson and Hanson turn into
    non-negative least squares.
    """
    normals, shortfalls = steps @ posterior.root.T, -steps @ posterior.coef
    lengths = np.linalg.norm(normals, axis=1)
    can_move = lengths > 1e-12 * lengths.max(initial=0)
    system = np.vstack([normals.T, shortfalls])[:, can_move] / lengths[can_move]
    if (reach := system[-1].max(initial=0)) <= 1e-9:
        return posterior
    system[-1] /= reach
    unit = np.append(np.zeros(len(system) - 1), 1.0)
    residual = system @ nnls(system, unit, maxiter=30 * system.shape[1])[0] - unit
    move = residual[:-1] / -residual[-1] * reach
    return posterior._replace(coef=posterior.coef + move @ posterior.root)


def exactly_monotone(axis: Axis, values: Floats, sign: int) -> Floats:
    """Without what round-off, or a shortened step, has left going the wrong way."""
    cells, values = _ordered_cells(axis), values.copy()
    values[cells] = sign * np.maximum.accumulate(sign * values[cells])
    return values
