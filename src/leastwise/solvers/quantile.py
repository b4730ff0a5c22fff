"""Absolute and pinball loss.

Only rows near the fit decide it; of the others only the side matters. So, after Portnoy and
Koenker, a long table is cut down to the rows near a smoothed fit, plus one merged row for all
those above and one for all those below. If every merged row stays on its side, the answer is exact.
"""

import numpy as np

from leastwise.arrays import Flags, Floats
from leastwise.linalg.scaling import ScaledDesign
from leastwise.losses import KinkedLoss
from leastwise.penalties import Penalty, PenaltyPath
from leastwise.progress import report_progress
from leastwise.solvers.huber import HuberSteps
from leastwise.solvers.interior_point import interior_point
from leastwise.solvers.path import Path
from leastwise.solvers.problem import Problem

# The share of rows inside the smoothed corner, step by step.
_SMOOTHING = (0.4, 0.2, 0.1, 0.1)


def quantile_path(
    problem: Problem, loss: KinkedLoss, penalties: PenaltyPath, start: Floats | None
) -> Path:
    rows, width = len(problem.y), problem.design.width
    near = int(2 * (rows * width) ** 0.5) + 200
    ridge = penalties.first.l2 * problem.target_scale + 1e-8
    steps = HuberSteps(problem, start, Penalty(0, ridge, penalties.rules))
    coef, converged = np.empty((len(penalties), width)), np.zeros(len(penalties), dtype=bool)
    cuts_down = problem.design.is_dense_matrix and rows > 4 * near
    # Gradients are for screening, which only wide tables need.
    gradients = None if cuts_down else np.empty((len(penalties), rows))
    for at, penalty in enumerate(penalties):
        report_progress("Solving", at, len(penalties), "values of λ")
        if gradients is None:
            # With no penalty, a start is another quantile's optimum, and near enough.
            if start is None or not penalty.is_nothing:
                _approach(steps, loss, penalty, _SMOOTHING[-1:] if at else _SMOOTHING)
            coef[at], converged[at] = _on_near_rows(steps, loss, penalty, near)
        else:
            coef[at], gradients[at], converged[at] = interior_point(
                problem, loss, penalty, steps.coef
            )
    return Path(coef, converged, "interior point", gradients)


def _approach(
    steps: HuberSteps, loss: KinkedLoss, penalty: Penalty, shares: tuple[float, ...]
) -> None:
    """Step toward the optimum with the corner rounded."""
    for share in shares:
        sizes = np.abs(steps.residuals[:: 1 + len(steps.residuals) // 20_000])
        edge = float(np.quantile(sizes, share))
        if edge > 0:
            smoothed, multiple = loss.smoothed(edge)
            steps.hessian = None
            steps.step(smoothed, penalty.times(multiple))


def _on_near_rows(
    steps: HuberSteps, loss: KinkedLoss, penalty: Penalty, count: int
) -> tuple[Floats, bool]:
    problem, residuals = steps.problem, steps.residuals
    is_near = np.zeros(len(residuals), dtype=bool)
    while True:
        is_near[np.argpartition(np.abs(residuals), min(count, len(is_near) - 1))[: count + 1]] = (
            True
        )
        sides = np.where(residuals > 0, 1.0, -1.0) * ~is_near
        solution = interior_point(_cut_down(problem, is_near, sides), loss, penalty, steps.coef)
        found = problem.y - problem.design.times(solution.coef)
        has_crossed = found * sides < -1e-11 * problem.target_scale
        if not has_crossed.any():
            steps.coef, steps.residuals = solution.coef, found
            return solution.coef, solution.converged
        if has_crossed.sum() > count // 4:
            count *= 2
        else:
            is_near |= has_crossed
            residuals = found


def _cut_down(problem: Problem, is_near: Flags, sides: Floats) -> Problem:
    """The near rows, and the weighted mean of those on each side."""
    numbers, scaling = problem.design.design.numbers, problem.design.scaling
    merged = np.array([sides > 0, sides < 0]) * problem.weights
    merged = merged[merged.any(axis=1)]
    totals = merged.sum(axis=1)
    numbers = np.concatenate([numbers[is_near], merged @ numbers / totals[:, None]])
    return Problem(
        ScaledDesign.of_numbers(numbers, scaling.offset, scaling.intercept),
        np.append(problem.y[is_near], merged @ problem.y / totals),
        np.append(problem.weights[is_near], totals),
        problem.form,
    )
