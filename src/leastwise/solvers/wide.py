"""Two ways to make a problem with more terms than rows small enough for any other solver."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats
from leastwise.progress import report_progress
from leastwise.solvers.losses import Loss
from leastwise.solvers.matrix import Matrix
from leastwise.solvers.path import Path
from leastwise.solvers.penalty import Strengths

Solve = Callable[[Matrix, Strengths, Floats | None], Path]

_LEAST_CANDIDATES = 100
# The L1 strengths that are solved together lie within this ratio of each other.
_LOOK_AHEAD = 0.7


def dual_path(matrix: Matrix, strengths: Strengths, solve: Solve) -> Path:
    """A ridge keeps the weights in the span of the rows, so solve in a basis of that span."""
    values, vectors = np.linalg.eigh(matrix.row_products())
    spanned = values > 1e-13 * values[-1]
    roots, vectors = np.sqrt(values[spanned]), vectors[:, spanned]
    path = solve(replace(matrix, data=vectors * roots, shift=0 * roots), strengths, None)
    weights = matrix.sums(path.weights[:, 1:] / roots @ vectors.T)
    weights[:, 0] = path.weights[:, 0]
    return Path(weights, path.converged, f"{path.solver}, dual form")


def screened_path(matrix: Matrix, loss: Loss, strengths: Strengths, solve: Solve) -> Path:
    """Solve on the terms most likely to matter, then check that no other term wants to enter."""
    l1, count = strengths.l1, len(strengths)
    weights, converged = np.zeros((count, matrix.terms + 1)), np.zeros(count, dtype=bool)
    flat = np.full((1, len(matrix.y)), matrix.one * (matrix.weights @ matrix.y))
    pulls = (
        matrix.y - flat if loss.name == "logistic" else loss.pulls(matrix.y, flat, matrix.weights)
    )
    urgency = np.abs(matrix.sums(matrix.weights * pulls[0])[1:])
    required = np.zeros(matrix.terms, dtype=bool)
    done, start = 0, None
    while done < count:
        report_progress("Solving", done, count, "values of λ")
        size = min(int(1.5 * required.sum()) + _LEAST_CANDIDATES, matrix.terms)
        urgency[required] = np.inf
        candidates = np.sort(np.argpartition(-urgency, size - 1)[:size])
        columns = np.append(0, candidates + 1)
        ahead = slice(done, int(np.count_nonzero(l1 >= _LOOK_AHEAD * l1[done])))
        small = matrix.with_terms(candidates)
        path = solve(small, strengths[ahead], None if start is None else start[columns])
        pulls = (
            path.pulls
            if path.pulls is not None
            else (matrix.weights * loss.pulls(matrix.y, small.times(path.weights), matrix.weights))
        )
        pressure = np.abs(matrix.sums(pulls)[:, 1:]) / l1[ahead, None]
        urgency = pressure[-1].copy()
        pressure[:, candidates] = 0
        violated = pressure > 1 + 1e-9
        passed = int(np.append(violated.any(axis=1), True).argmax())
        weights[done : done + passed, columns] = path.weights[:passed]
        converged[done : done + passed] = path.converged[:passed]
        start = np.zeros(matrix.terms + 1)
        start[columns] = path.weights[max(passed - 1, 0)]
        if passed:
            required[:] = False
        required[candidates] |= path.weights[max(passed - 1, 0) :, 1:].any(axis=0)
        if passed < len(violated):
            # The worst offenders only: most of the rest calm down once these have entered.
            worst = pressure[passed].argsort()[-size:]
            required[worst[violated[passed, worst]]] = True
        done += passed
    return Path(weights, converged, f"{path.solver}, on working sets")
