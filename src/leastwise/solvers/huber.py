"""Huber regression: Newton steps, with the robust scale measured again after each."""

import numpy as np

from leastwise.arrays import EPS, Floats
from leastwise.linalg.gram import Gram
from leastwise.losses import ScaledLoss
from leastwise.penalties import Penalty, PenaltyPath
from leastwise.progress import report_progress
from leastwise.solvers.minimum import newton_point
from leastwise.solvers.path import Path
from leastwise.solvers.problem import Problem

_TOLERANCE = 1e-9
_MOST_STEPS = 1000
_STEPS_AFTER_FAILURE = 50


class HuberSteps:
    """Lowers Σ weight · loss + penalty, one step at a time, from least squares or from `start`.

    Rows beyond the edge have no curvature, so they get a share (`damping`) of their weight in
    reweighted least squares. The whole of it guarantees progress; none of it is Newton's method.
    """

    def __init__(self, problem: Problem, start: Floats | None, penalty: Penalty) -> None:
        self.problem = problem
        self.hessian: Gram | None = None
        self.damping = 0.1
        if start is None:
            self.hessian = problem.gram(problem.weights)
            zero, gradient = np.zeros(problem.design.width), problem.gradient(-problem.y)
            start = newton_point(self.hessian, zero, gradient, penalty, problem.target_scale)
        self.coef = start
        self.residuals = problem.y - problem.design.times(start)

    def step(self, loss: ScaledLoss, penalty: Penalty) -> float:
        """Returns the root mean square change in the fitted values."""
        problem, residuals = self.problem, self.residuals
        # The residuals stand in for the target, and changes for the fit, which keeps their digits.
        unmoved = np.zeros(1)
        gradient = problem.gradient(loss.gradients(residuals, unmoved))
        before = problem.weights @ loss.values(residuals, unmoved) + penalty.value(self.coef)
        while True:
            is_fresh = self.hessian is None
            if self.hessian is None:
                reweighted = loss.edge / np.maximum(np.abs(residuals), loss.edge)
                curvatures = np.where(reweighted < 1, self.damping * reweighted, 1)
                self.hessian = problem.gram(problem.weights * curvatures)
            trial = newton_point(self.hessian, self.coef, gradient, penalty, loss.edge)
            change = problem.design.times(trial - self.coef)
            after = problem.weights @ loss.values(residuals, change) + penalty.value(trial)
            if after <= before + 1e-13 * abs(before) or (is_fresh and self.damping == 1):
                break
            self.hessian = None
            if is_fresh:
                self.damping = min(1.0, 10 * self.damping)
        if is_fresh:
            self.damping = max(self.damping / 4, 1e-9)
        self.coef, self.residuals = trial, residuals - change
        return float(np.sqrt(problem.weights @ change**2))


def huber_path(
    problem: Problem, loss: ScaledLoss, penalties: PenaltyPath, start: Floats | None
) -> Path:
    steps = HuberSteps(problem, start, penalties.first)
    coef = np.empty((len(penalties), problem.design.width))
    converged = np.zeros(len(penalties), dtype=bool)
    for at, penalty in enumerate(penalties):
        report_progress("Solving", at, len(penalties), "values of λ")
        # After one failure the next λ is unlikely to do better, and the search must go on.
        most = _MOST_STEPS if converged[:at].all() else _STEPS_AFTER_FAILURE
        converged[at] = _settle(steps, loss, penalty, most)
        coef[at] = steps.coef
    return Path(coef, converged, "Newton's method")


def _settle(steps: HuberSteps, loss: ScaledLoss, penalty: Penalty, most: int) -> bool:
    """Step until both the fit and its scale stand still. Returns whether they did."""
    weights = steps.problem.weights
    # With most rows exactly on a line the scale falls to round-off, and must stop there.
    floor = 4 * EPS * float(np.abs(steps.problem.y).max()) or 1.0
    scale = max(loss.scale_of(steps.residuals, weights), floor)
    last_change, last_miss, trust = np.inf, 0.0, 1.0
    for _ in range(most):
        change = steps.step(loss.at_scale(scale), penalty)
        miss = max(loss.scale_of(steps.residuals, weights), floor) - scale
        if max(change, abs(miss)) <= _TOLERANCE * scale + floor:
            return True
        if change > last_change / 10:
            steps.hessian, change = None, np.inf
        trust = _trust(trust, miss, last_miss)
        last_change, last_miss = change, miss
        scale = max(scale + trust * miss, min(scale / 4, scale + miss))
    return False


def _trust(trust: float, miss: float, last_miss: float) -> float:
    """How much of its miss the scale moves by."""
    ratio = miss / last_miss if last_miss else 0.0
    if ratio < -0.5:
        # A small scale lets the penalty win, which enlarges the scale: it may swing for ever.
        return min(trust, 1.0) / 2
    if miss < 0 and 0.9 < ratio < 1.1 and trust >= 1:
        # With half the targets tied, the scale creeps toward 0 by a tiny share a step.
        return 2 * trust
    return trust if miss < 0 < ratio and trust > 1 else min(1.0, trust * 1.1)
