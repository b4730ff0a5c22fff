"""Absolute and pinball loss.

Only rows near the fit decide it; of the others only the side matters. So, after Portnoy and
Koenker, a long table is cut down to the rows near a smoothed fit, plus one merged row for all
those above and one for all those below. If every merged row stays on its side, the answer is exact.
"""

from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats, is_sparse
from leastwise.progress import report_progress
from leastwise.solvers.huber import HuberSteps
from leastwise.solvers.interior_point import interior_point
from leastwise.solvers.matrix import Matrix
from leastwise.solvers.path import Path
from leastwise.solvers.penalty import Strengths

# The share of rows inside the smoothed corner, step by step.
_SMOOTHING = (0.4, 0.2, 0.1, 0.1)


def quantile_path(
    matrix: Matrix, slopes: tuple[float, float], strengths: Strengths, start: Floats | None
) -> Path:
    rows = len(matrix.y)
    near = int(2 * (rows * (matrix.terms + 1)) ** 0.5) + 200
    reduces = not is_sparse(matrix.data) and rows > 4 * near
    steps = HuberSteps(matrix, start, 0.0, strengths.l2[0] * matrix.target_scale + 1e-8)
    weights = np.empty((len(strengths), matrix.terms + 1))
    # Pulls are for screening, which only wide tables need.
    pulls = None if reduces else np.empty((len(strengths), rows))
    converged = np.zeros(len(strengths), dtype=bool)
    for at, (l1, l2) in enumerate(strengths.pairs()):
        report_progress("Solving", at, len(strengths), "values of λ")
        if pulls is None:
            _smooth(steps, slopes, l1, l2, _SMOOTHING[-1:] if at else _SMOOTHING)
            weights[at], converged[at] = _reduced(steps, slopes, l1, l2, near)
        else:
            solved = interior_point(matrix, slopes, l1, l2, steps.weights)
            weights[at], pulls[at], converged[at] = solved
    return Path(weights, converged, "interior point", pulls)


def _smooth(
    steps: HuberSteps, slopes: tuple[float, float], l1: float, l2: float, shares: tuple[float, ...]
) -> None:
    """Approach the optimum with the corner rounded, which makes the loss a tilted Huber loss."""
    below, above = slopes
    half = (above - below) / 2
    for share in shares:
        sizes = np.abs(steps.residuals[:: 1 + len(steps.residuals) // 20_000])
        edge = float(np.quantile(sizes, share))
        if edge > 0:
            steps.hessian = None
            steps.step(edge, l1 * edge / half, l2 * edge / half, (above + below) / 2 / half)


def _reduced(
    steps: HuberSteps, slopes: tuple[float, float], l1: float, l2: float, count: int
) -> tuple[Floats, bool]:
    matrix, residuals, weights = steps.matrix, steps.residuals, steps.weights
    near = np.zeros(len(residuals), dtype=bool)
    while True:
        near[np.argpartition(np.abs(residuals), min(count, len(near) - 1))[: count + 1]] = True
        sides = np.where(residuals > 0, 1.0, -1.0) * ~near
        merged = np.array([sides > 0, sides < 0]) * matrix.weights
        merged = merged[merged.any(axis=1)]
        totals = merged.sum(axis=1)
        small = replace(
            matrix,
            data=np.concatenate([matrix.data[near], merged @ matrix.data / totals[:, None]]),
            y=np.append(matrix.y[near], merged @ matrix.y / totals),
            weights=np.append(matrix.weights[near], totals),
        )
        weights, _, converged = interior_point(small, slopes, l1, l2, steps.weights)
        found = matrix.y - matrix.times(weights)
        crossed = found * sides < -1e-11 * steps.scale
        if not crossed.any():
            steps.weights, steps.residuals = weights, found
            return weights, converged
        if crossed.sum() > count // 4:
            count *= 2
        else:
            near |= crossed
            residuals = found
