"""Quantile regression by a primal-dual interior-point method (Mehrotra's predictor-corrector).

Each row has a dual value `a` between its loss's two slopes. At the optimum these balance the ridge,
designᵀ a = l2 · coef, and only rows that the fit passes through are off their bounds. An L1 penalty
is one more row for each term, with a target of 0 and slopes ±l1. So is a bound on a term's sign,
with a slope on the forbidden side that is steeper than the loss can ever be.
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import EPS, Floats, Ints
from leastwise.losses import KinkedLoss
from leastwise.penalties import Penalty
from leastwise.solvers.problem import Problem

_GAP = 1e-13
_ACCEPTED_GAP = 1e-8
_MOST_STEPS = 150
_DAMPING = 1e-14
_SIDES = np.array([[1.0], [-1.0]])


class Solution(NamedTuple):
    coef: Floats
    gradients: Floats  # each row's, weighted
    converged: bool


def interior_point(problem: Problem, loss: KinkedLoss, penalty: Penalty, start: Floats) -> Solution:
    design, rows = problem.design, len(problem.y)
    cornered, costs = _corners(problem, penalty)
    extra, ridge = len(cornered), np.append(0.0, np.ones(design.width - 1)) * penalty.l2s

    def times(coef: Floats) -> Floats:
        return np.concatenate([design.times(coef), coef[cornered]])

    def sums(values: Floats) -> Floats:
        total = design.sums(values[:rows])
        total[cornered] += values[rows:]
        return total

    # Both are 2 × rows: the room between each dual value and its lower and upper bound, and the
    # negative and positive parts of each residual. The duality gap is their inner product.
    room = np.array(
        [np.append(problem.weights * abs(slope), costs.mean(axis=0)) for slope in loss.slopes]
    )
    lowest, coef = -np.append(room[0, :rows], costs[0]), start.copy()
    residuals = np.append(problem.y, np.zeros(extra)) - times(coef)
    floor = EPS * float(np.abs(problem.y).max()) or EPS
    typical = float(problem.weights @ np.abs(residuals[:rows])) + 1e-3 * problem.target_scale
    parts = np.maximum([-residuals, residuals], 0) + typical / 4 * room.mean() / room.mean(axis=0)
    for _ in range(_MOST_STEPS):
        gap = float(np.vdot(room, parts))
        objective = float(np.vdot(room[0] + room[1], np.abs(residuals))) / 2
        if gap <= _GAP * objective + floor / 100:
            break
        stiffness = 1 / (parts / room).sum(axis=0)
        gram, diagonal = problem.gram(stiffness[:rows], _DAMPING), ridge.copy()
        diagonal[cornered] += stiffness[rows:]
        imbalance = sums(lowest + room[0]) - ridge * coef
        aim = np.zeros_like(room)
        for is_correcting in (False, True):
            wanted = residuals + (aim[0] / room[0] - aim[1] / room[1])
            right = sums(stiffness * wanted) + imbalance
            step = gram.with_intercept(gram.solve(gram.reduced(right), diagonal), -right)
            moved = times(step)
            room_step = _SIDES * (stiffness * (wanted - moved))
            parts_step = (aim - parts * room_step) / room - parts
            dual, primal = _reach(room, room_step), _reach(parts, parts_step)
            if penalty.l2:
                dual = primal = min(dual, primal)
            if not is_correcting:
                reached = np.vdot(room + dual * room_step, parts + primal * parts_step)
                aim = (reached / gap) ** 3 * gap / room.size - room_step * parts_step
        room += dual * room_step
        parts += primal * parts_step
        coef += primal * step
        residuals -= primal * moved
    if extra:
        # A slope is exactly 0 where its own row's dual value has stayed clear of both bounds.
        clearance = room[:, rows:].min(axis=0) / costs.mean(axis=0)
        coef[cornered[clearance * problem.target_scale > np.abs(coef[cornered]) * 1e2]] = 0
        coef = penalty.within_bounds(coef)
    return Solution(coef, -(lowest + room[0])[:rows], gap <= _ACCEPTED_GAP * objective + floor)


def _corners(problem: Problem, penalty: Penalty) -> tuple[Ints, Floats]:
    """The terms that need a row, and the cost of a positive and of a negative unit of each."""
    width = problem.design.width
    cornered = 1 + np.flatnonzero(np.broadcast_to(penalty.is_cornered, width)[1:])
    costs = np.tile(np.broadcast_to(penalty.l1s, width)[cornered], (2, 1))
    if penalty.rules is not None:
        gram = problem.gram(problem.weights)
        steepest = 1 + 2 * np.sqrt(gram.diagonal + gram.mean**2)[cornered]
        costs += steepest * (penalty.rules.signs[cornered] == -_SIDES)
    return cornered, costs


def _reach(values: Floats, steps: Floats) -> float:
    """The share of a step that keeps every value positive."""
    return 0.9995 / max(0.9995, -float((steps / values).min()))
