"""Gradient descent on squared loss, without touching a row.

Without an L1 term each direction of the Gram matrix's eigenbasis closes a fixed share of its
distance every epoch, so any epoch has a closed form. With one, the proximal step is looped.
"""

import numpy as np

from leastwise.arrays import Floats
from leastwise.compiled import Kernel
from leastwise.linalg.gram import DenseGram
from leastwise.penalties import PenaltyPath
from leastwise.progress import report_progress
from leastwise.solvers.descent.schedule import TOLERANCE, Schedule, descent_path
from leastwise.solvers.path import Path
from leastwise.solvers.quadratic import Quadratic

_MOST_EPOCHS = 100_000


def descend_moments(quadratic: Quadratic, penalties: PenaltyPath, schedule: Schedule) -> Path:
    gram = quadratic.gram
    assert isinstance(gram, DenseGram)
    hessian, cross = gram.uncentred(), quadratic.cross + quadratic.level * gram.mean
    values, vectors = _spectrum(gram, penalties.l2)
    rates = schedule.rates(values.max(axis=1))
    tolerance = TOLERANCE * (quadratic.scale or 1)
    if penalties.selects:
        return _proximal(hessian, cross, penalties, rates, schedule, tolerance)
    # Both are penalties × directions: the first gradient, and the share closed in each epoch.
    start = np.broadcast_to(cross @ vectors, values.shape)
    shrink = rates[:, None] * values
    if schedule.epochs is None:
        with np.errstate(divide="ignore", invalid="ignore"):
            needed = np.log(np.abs(start) / tolerance) / np.abs(np.log(np.abs(1 - shrink)))
        epochs = np.clip(np.floor(np.fmax.reduce(needed, axis=1)) + 1, 1, _MOST_EPOCHS)
    else:
        epochs = np.full(len(rates), float(schedule.epochs))
    moved = rates[:, None] * start * _geometric_sum(shrink, epochs[:, None])
    is_moving = hessian.diagonal() > 0
    coef = (vectors @ moved[..., None])[..., 0] * is_moving

    def trace() -> Floats:
        sums = _geometric_sum(shrink[-1], np.arange(epochs[-1] + 1)[:, None])
        traced: Floats = sums @ (vectors[-1] * (rates[-1] * start[-1]) * is_moving[:, None]).T
        return traced

    return descent_path(coef, rates[-1], int(epochs[-1]), trace)


def _spectrum(gram: DenseGram, ridges: Floats) -> tuple[Floats, Floats]:
    """The Hessian's eigenvalues at each ridge, and its eigenvectors: one set if they all share."""
    is_penalised = np.arange(len(gram.mean)) > 0
    if np.abs(gram.mean[1:]).max(initial=0) > 1e-12:
        hessians = gram.uncentred() + ridges[:, None, None] * np.diag(is_penalised)
        values, vectors = np.linalg.eigh(hessians)
        return np.maximum(values, 0), vectors
    vectors = np.eye(len(gram.mean))[None].copy()
    values, vectors[0, 1:, 1:] = np.linalg.eigh(gram.values[1:, 1:])
    return np.append(gram.total, np.maximum(values, 0)) + ridges[:, None] * is_penalised, vectors


def _geometric_sum(shrink: Floats, epochs: Floats) -> Floats:
    """Σ (1 - shrink)^e for e below `epochs`, accurate for the tiniest shrink."""
    shrink = np.maximum(shrink, 1e-300)
    with np.errstate(divide="ignore"):
        decay = np.maximum(np.log1p(-np.minimum(shrink, 2 - shrink)), -800)
    closed = -np.expm1(epochs * decay)
    if (shrink > 1).any():
        closed = np.where((shrink > 1) & (epochs % 2 == 1), 2 - closed, closed)
    return closed / shrink


def _proximal(
    hessian: Floats,
    cross: Floats,
    penalties: PenaltyPath,
    rates: Floats,
    schedule: Schedule,
    tolerance: float,
) -> Path:
    most = schedule.epochs or _MOST_EPOCHS
    stop = 0.0 if schedule.epochs else tolerance
    loop = _proximal_loop.for_work(len(rates) * most * hessian.size)

    def run(point: int, recorded: int) -> tuple[Floats, int]:
        trace = np.zeros((recorded + 1, len(cross)))
        penalty = penalties.l1[point], penalties.l2[point]
        return trace, loop(hessian, cross, *penalty, rates[point], most, stop, trace, cross.copy())

    coef = np.empty((len(rates), len(cross)))
    for point in range(len(rates)):
        report_progress("Descending", point, len(rates), "values of λ")
        coef[point : point + 1], epochs = run(point, 0)
    return descent_path(coef, rates[-1], epochs, lambda: run(-1, epochs)[0])


def _loop(
    hessian: Floats,
    cross: Floats,
    l1: float,
    l2: float,
    rate: float,
    most: int,
    tolerance: float,
    trace: Floats,
    downhill: Floats,
) -> int:
    """Write each epoch to `trace`, or over its one row. Returns the number of epochs."""
    for epoch in range(most):
        old, new = trace[min(epoch, len(trace) - 1)], trace[min(epoch + 1, len(trace) - 1)]
        for term in range(len(cross)):
            downhill[term] = cross[term]
        for other in range(len(cross)):
            for term in range(len(cross)):
                downhill[term] -= hessian[other, term] * old[other]
        change = 0.0
        for term in range(len(cross)):
            aim = old[term] + rate * downhill[term]
            if term:
                aim -= rate * l2 * old[term]
                aim -= min(max(aim, -rate * l1), rate * l1)
            change = max(change, abs(aim - old[term]))
            new[term] = aim
        if change < rate * tolerance:
            return epoch + 1
    return most


_proximal_loop = Kernel(_loop)
