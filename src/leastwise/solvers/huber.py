"""Huber regression: Newton steps, with the robust scale measured again after each."""

import numpy as np

from leastwise.arrays import EPS, Floats
from leastwise.progress import report_progress
from leastwise.solvers.curvature import Curvature, curvature
from leastwise.solvers.losses import HUBER_SCALES, huber_values, robust_scale
from leastwise.solvers.matrix import Matrix
from leastwise.solvers.path import Path
from leastwise.solvers.penalty import Strengths, penalty_value

_TOLERANCE = 1e-9
_MOST_STEPS = 1000
_STEPS_AFTER_FAILURE = 50


class HuberSteps:
    """Lowers Σ weight · (huber(r) + tilt · edge · r) + penalty, one step at a time.

    Rows beyond the edge have no curvature, so they get a share of their reweighted-least-squares
    weight. The whole of it guarantees progress; none of it is Newton's method.
    """

    def __init__(self, matrix: Matrix, start: Floats | None, l1: float, l2: float) -> None:
        self.matrix = matrix
        self.scale = matrix.target_scale
        self.hessian: Curvature | None = None
        self.damping = 0.1
        if start is None:
            gradient = -matrix.sums(matrix.weights * matrix.y)
            self.hessian = curvature(matrix, matrix.weights)
            start = self.hessian.minimum(np.zeros(matrix.terms + 1), gradient, l1, l2, self.scale)
        self.weights = start
        self.residuals = matrix.y - matrix.times(start)

    def step(self, edge: float, l1: float, l2: float, tilt: float = 0.0) -> float:
        """Returns the root mean square change in the fitted values."""
        matrix, residuals = self.matrix, self.residuals

        def objective(weights: Floats, residuals: Floats) -> float:
            losses = huber_values(residuals, edge) + tilt * edge * residuals
            return float(matrix.weights @ losses) + penalty_value(weights, l1, l2)

        pulls = np.clip(residuals, -edge, edge) + tilt * edge
        gradient = -matrix.sums(matrix.weights * pulls)
        before = objective(self.weights, residuals)
        while True:
            is_fresh = self.hessian is None
            if self.hessian is None:
                reweighted = edge / np.maximum(np.abs(residuals), edge)
                curvatures = np.where(reweighted < 1, self.damping * reweighted, 1)
                self.hessian = curvature(matrix, matrix.weights * curvatures)
            trial = self.hessian.minimum(self.weights, gradient, l1, l2, edge)
            change = matrix.times(trial - self.weights)
            gained = objective(trial, residuals - change) <= before + 1e-13 * abs(before)
            if gained or (is_fresh and self.damping == 1):
                break
            self.hessian, self.damping = None, min(1.0, self.damping * (10 if is_fresh else 1))
        if is_fresh:
            self.damping = max(self.damping / 4, 1e-9)
        self.weights, self.residuals = trial, residuals - change
        return float(np.sqrt(matrix.weights @ change**2))


def huber_path(matrix: Matrix, strengths: Strengths, start: Floats | None) -> Path:
    steps = HuberSteps(matrix, start, *strengths.pairs()[0])
    # With most rows exactly on a line the scale falls to round-off, and must stop there.
    floor = 4 * EPS * float(np.abs(matrix.y).max()) or 1.0
    weights = np.empty((len(strengths), matrix.terms + 1))
    converged = np.zeros(len(strengths), dtype=bool)
    for position, (l1, l2) in enumerate(strengths.pairs()):
        report_progress("Solving", position, len(strengths), "values of λ")
        last_change, last_miss, trust = np.inf, 0.0, 1.0
        scale = max(robust_scale(steps.residuals, matrix.weights), floor)
        # After one failure the next λ is unlikely to do better, and the search must go on.
        for _ in range(_MOST_STEPS if converged[:position].all() else _STEPS_AFTER_FAILURE):
            change = steps.step(HUBER_SCALES * scale, l1, l2)
            miss = max(robust_scale(steps.residuals, matrix.weights), floor) - scale
            if max(change, abs(miss)) <= _TOLERANCE * scale + floor:
                converged[position] = True
                break
            if change > last_change / 10:
                steps.hessian, change = None, np.inf
            trust = _trust(trust, miss, last_miss)
            last_change, last_miss = change, miss
            scale = max(scale + trust * miss, min(scale / 4, scale + miss))
        weights[position] = steps.weights
    return Path(weights, converged, "Newton's method")


def _trust(trust: float, miss: float, last_miss: float) -> float:
    """How much of its miss the scale moves by."""
    ratio = miss / last_miss if last_miss else 0.0
    if ratio < -0.5:
        # A small scale lets the penalty win, which enlarges the scale: it may swing for ever.
        return min(trust, 1.0) / 2
    if miss < 0 and ratio > 0.9 and trust >= 1:
        # With half the targets tied, the scale creeps toward 0 by a tiny share a step.
        return 2 * trust
    return trust if miss < 0 < ratio and trust > 1 else min(1.0, trust * 1.1)
