"""Quantile regression by a primal-dual interior-point method (Mehrotra's predictor-corrector).

Each row has a pull `a` between its loss's two slopes. At the optimum the pulls balance the ridge,
designᵀ a = ridge · w, and only rows that the fit passes through are off their bounds. An L1
penalty is one more row a term, with a target of 0 and slopes ±l1.
"""

import numpy as np

from leastwise.arrays import EPS, Floats
from leastwise.solvers.curvature import solve_definite
from leastwise.solvers.matrix import Matrix

_GAP = 1e-13
_ACCEPTED_GAP = 1e-8
_MOST_STEPS = 150


def interior_point(
    matrix: Matrix, slopes: tuple[float, float], l1: float, l2: float, start: Floats
) -> tuple[Floats, Floats, bool]:
    """The weights, each row's pull, and whether the duality gap closed."""
    rows, extra = len(matrix.y), matrix.terms if l1 else 0
    ridge = np.append(0.0, np.full(matrix.terms, l2))

    def times(weights: Floats) -> Floats:
        return np.append(matrix.times(weights), weights[1 : 1 + extra])

    def sums(values: Floats) -> Floats:
        total = matrix.sums(values[:rows])
        total[1 : 1 + extra] += values[rows:]
        return total

    # The room between each pull and its bounds, and the parts of a residual on each side of 0.
    room = np.array(
        [np.append(matrix.weights * abs(slope), np.full(extra, l1)) for slope in slopes]
    )
    lowest, weights = -room[0], start.copy()
    residuals = np.append(matrix.y, np.zeros(extra)) - times(weights)
    floor = EPS * float(np.abs(matrix.y).max()) or EPS
    scale = matrix.target_scale
    typical = float(matrix.weights @ np.abs(residuals[:rows])) + 1e-3 * scale
    parts = np.maximum([-residuals, residuals], 0) + typical / 4 * room.mean() / room.mean(axis=0)
    sides = np.array([[1.0], [-1.0]])
    for _ in range(_MOST_STEPS):
        gap = float(np.vdot(room, parts))
        objective = float(np.vdot(room[0] + room[1], np.abs(residuals))) / 2
        if gap <= _GAP * objective + floor / 100:
            break
        stiffness = 1 / (parts / room).sum(axis=0)
        system = matrix.gram(stiffness[:rows])
        system += np.diag(ridge + np.pad(stiffness[rows:], (1, matrix.terms - extra)))
        imbalance = sums(lowest + room[0]) - ridge * weights
        aim = np.zeros_like(room)
        for correcting in (False, True):
            wanted = residuals + (aim[0] / room[0] - aim[1] / room[1])
            step = solve_definite(system, sums(stiffness * wanted) + imbalance)
            moved = times(step)
            room_step = sides * (stiffness * (wanted - moved))
            parts_step = (aim - parts * room_step) / room - parts
            dual, primal = _reach(room, room_step), _reach(parts, parts_step)
            if l2:
                dual = primal = min(dual, primal)
            if not correcting:
                reached = np.vdot(room + dual * room_step, parts + primal * parts_step)
                aim = (reached / gap) ** 3 * gap / room.size - room_step * parts_step
        room += dual * room_step
        parts += primal * parts_step
        weights += primal * step
        residuals -= primal * moved
    if extra:
        # A weight is exactly 0 where its own row's pull has stayed clear of both bounds.
        clearance = room[:, rows:].min(axis=0) / l1
        weights[1:][clearance * scale > np.abs(weights[1:]) * 1e2] = 0
    return weights, (lowest + room[0])[:rows], gap <= _ACCEPTED_GAP * objective + floor


def _reach(values: Floats, steps: Floats) -> float:
    """The share of a step that keeps every value positive."""
    return 0.9995 / max(0.9995, -float((steps / values).min()))
