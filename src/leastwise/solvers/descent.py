"""Full-batch gradient descent on squared loss, from zero weights, without touching a row.

Without an L1 term each direction of the Gram matrix's eigenbasis closes a fixed share of its
distance every epoch, so any epoch has a closed form. With one, the proximal step is looped.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.progress import report_progress
from leastwise.solvers.compiled import Kernel
from leastwise.solvers.path import Descent, Path
from leastwise.solvers.penalty import Strengths
from leastwise.solvers.quadratic import Quadratic

NAME = "gradient descent"
MOST_EPOCHS = 100_000
# Descent has converged when the gradient is this small beside the target's spread.
TOLERANCE = 1e-10


class DivergenceError(InputError):
    """The learning rate is too large for the data."""


class Schedule(NamedTuple):
    """None asks for a safe rate, and for as many epochs as it takes."""

    rate: float | None = None
    epochs: int | None = None

    def rates(self, steepest: Floats) -> Floats:
        """The rate at each strength, whose objective curves at most by `steepest`."""
        if self.rate is None:
            return 1 / np.where(steepest > 0, steepest, 1)
        if self.rate * steepest.max() >= 2:
            limit = 2 / steepest.max()
            unit = 10.0 ** (np.floor(np.log10(limit)) - 2)
            raise DivergenceError(
                f"Gradient descent diverges at a learning rate of {self.rate:g}. The largest "
                f"stable rate here is {(np.ceil(limit / unit) - 1) * unit:.3g}. Use a smaller "
                "one, or leave out --learning-rate to get a safe step."
            )
        return np.full(len(steepest), self.rate)


def descend(
    quadratic: Quadratic, intercept: bool, strengths: Strengths, schedule: Schedule
) -> Path:
    cross = np.append(quadratic.intercept, quadratic.cross)
    values, vectors = _spectrum(quadratic, intercept, strengths.l2)
    rates = schedule.rates(values.max(axis=1))
    tolerance = TOLERANCE * (quadratic.target_scale or 1)
    if strengths.selects:
        return _proximal(
            quadratic.augmented(intercept), cross, strengths, rates, schedule, tolerance
        )
    start = np.broadcast_to(cross @ vectors, values.shape)
    shrink = rates[:, None] * values
    if schedule.epochs is None:
        with np.errstate(divide="ignore", invalid="ignore"):
            needed = np.log(np.abs(start) / tolerance) / np.abs(np.log(np.abs(1 - shrink)))
        epochs = np.clip(np.floor(np.fmax.reduce(needed, axis=1)) + 1, 1, MOST_EPOCHS)
    else:
        epochs = np.full(len(rates), float(schedule.epochs))
    moved = rates[:, None] * start * _geometric_sum(shrink, epochs[:, None])
    moving = np.append(intercept, quadratic.gram.diagonal() > 0)
    weights = (vectors @ moved[..., None])[..., 0] * moving

    def trace() -> Floats:
        sums = _geometric_sum(shrink[-1], np.arange(epochs[-1] + 1)[:, None])
        traced: Floats = sums @ (vectors[-1] * (rates[-1] * start[-1]) * moving[:, None]).T
        return traced

    return _path(weights, rates[-1], int(epochs[-1]), trace)


def _path(weights: Floats, rate: float, epochs: int, trace: Callable[[], Floats]) -> Path:
    return Path.exact(weights, NAME)._replace(descent=Descent(float(rate), epochs, trace))


def _spectrum(quadratic: Quadratic, intercept: bool, ridges: Floats) -> tuple[Floats, Floats]:
    """The Hessian's eigenvalues at each ridge, and its eigenvectors: one set if they all share."""
    penalised = np.append(0.0, np.ones(len(quadratic.cross)))
    if intercept and np.abs(quadratic.mean).max(initial=0) > 1e-12:
        hessian = quadratic.augmented(intercept)
        values, vectors = np.linalg.eigh(hessian + ridges[:, None, None] * np.diag(penalised))
        return np.maximum(values, 0), vectors
    vectors = np.eye(len(penalised))[None].copy()
    values, vectors[0, 1:, 1:] = np.linalg.eigh(quadratic.gram)
    return np.append(intercept, np.maximum(values, 0)) + ridges[:, None] * penalised, vectors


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
    strengths: Strengths,
    rates: Floats,
    schedule: Schedule,
    tolerance: float,
) -> Path:
    most = schedule.epochs or MOST_EPOCHS
    stop = 0.0 if schedule.epochs else tolerance
    loop = _proximal_loop.for_work(len(rates) * most * hessian.size)

    def run(point: int, recorded: int) -> tuple[Floats, int]:
        trace = np.zeros((recorded + 1, len(cross)))
        penalty = strengths.l1[point], strengths.l2[point]
        return trace, loop(hessian, cross, *penalty, rates[point], most, stop, trace, cross.copy())

    weights = np.empty((len(rates), len(cross)))
    for point in range(len(rates)):
        report_progress("Descending", point, len(rates), "values of λ")
        weights[point : point + 1], epochs = run(point, 0)
    return _path(weights, rates[-1], epochs, lambda: run(-1, epochs)[0])


def _loop(
    hessian: Floats,
    cross: Floats,
    l1: float,
    l2: float,
    rate: float,
    most: int,
    tolerance: float,
    trace: Floats,
    pull: Floats,
) -> int:
    """Write each epoch to `trace`, or over its one row. Returns the number of epochs."""
    for epoch in range(most):
        old, new = trace[min(epoch, len(trace) - 1)], trace[min(epoch + 1, len(trace) - 1)]
        for term in range(len(cross)):
            pull[term] = cross[term]
        for other in range(len(cross)):
            for term in range(len(cross)):
                pull[term] -= hessian[other, term] * old[other]
        change = 0.0
        for term in range(len(cross)):
            aim = old[term] + rate * pull[term]
            if term:
                aim -= rate * l2 * old[term]
                aim -= min(max(aim, -rate * l1), rate * l1)
            change = max(change, abs(aim - old[term]))
            new[term] = aim
        if change < rate * tolerance:
            return epoch + 1
    return most


_proximal_loop = Kernel(_loop)
