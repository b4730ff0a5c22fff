"""Gradient descent on rows held in memory, for any loss and every penalty of a path at once."""

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator, eigsh

from leastwise.arrays import Floats
from leastwise.losses import KinkedLoss, Loss
from leastwise.penalties import PenaltyPath
from leastwise.progress import report_progress
from leastwise.solvers.descent.schedule import TOLERANCE, Schedule, descent_path
from leastwise.solvers.path import Path
from leastwise.solvers.problem import Problem

_MOST_EPOCHS = 10_000
# At a kink the gradient never shrinks, so the step must: to this share, over the epochs.
_KINK_EPOCHS = 3_000
_KINK_DECAY = 1e-7
_FEW_COLUMNS = 500


def descend_rows(problem: Problem, loss: Loss, penalties: PenaltyPath, schedule: Schedule) -> Path:
    design, y, weights = problem.design, problem.y, problem.weights
    steepest, has_kink = _largest_eigenvalue(problem), isinstance(loss, KinkedLoss)
    most = schedule.epochs or (_KINK_EPOCHS if has_kink else _MOST_EPOCHS)
    decay = 1.0
    if has_kink and schedule.rate is None:
        reach = float(weights @ y**2) ** 0.5 or 1.0
        rates, decay = 1 / (steepest / reach + penalties.l2), _KINK_DECAY ** (1 / most)
    else:
        rates = schedule.rates(loss.largest_curvature * steepest + penalties.l2)
    tolerance = 0.0 if schedule.epochs or has_kink else TOLERANCE * problem.target_scale

    def run(first: int, trace: list[Floats] | None) -> tuple[Floats, int]:
        """For the penalties from `first` on, each until it stands still."""
        coef, moving = np.zeros((len(rates), design.width)), np.arange(first, len(rates))
        for epoch in range(most):
            report_progress("Descending", epoch, most, "epochs")
            old, steps = coef[moving], rates[moving] * decay**epoch
            gradient = problem.gradient(loss.gradients_at(y, problem.linear(old), weights))
            coef[moving] = new = penalties[moving].proximal_step(old, gradient, steps)
            if trace is not None:
                trace.append(new[0])
            moving = moving[np.abs(new - old).max(axis=1) >= steps * tolerance]
            if not len(moving):
                break
        return coef, epoch + 1

    def trace() -> Floats:
        traced = [np.zeros(design.width)]
        run(len(rates) - 1, traced)
        return np.array(traced)

    coef, epochs = run(0, None)
    return descent_path(coef, rates[-1], epochs, trace)


def _largest_eigenvalue(problem: Problem) -> float:
    """Of the weighted mean of z zᵀ."""
    design, width = problem.design, problem.design.width
    if width <= _FEW_COLUMNS:
        gram = problem.gram(problem.weights, damping=0.0)
        uncentred = gram.total * np.outer(gram.mean, gram.mean)
        uncentred[1:, 1:] += gram.take(np.arange(1, width))
        return float(np.linalg.eigvalsh(uncentred)[-1])
    operator = LinearOperator((width, width), lambda coef: problem.gradient(design.times(coef)))
    return float(eigsh(operator, 1, v0=np.ones(width), return_eigenvectors=False)[0])
