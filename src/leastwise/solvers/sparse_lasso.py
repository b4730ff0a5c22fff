"""The lasso and elastic net by coordinate descent on sparse columns, with no Gram matrix."""

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.compiled import Kernel
from leastwise.linalg.row_gram import RowGram
from leastwise.penalties import Penalty, PenaltyPath
from leastwise.progress import report_progress
from leastwise.solvers.path import Path

# Of a subgradient at the optimum, beside the target's spread.
_TOLERANCE = 1e-7
_MOST_ROUNDS = 8
_MOST_SWEEPS = 10_000
_SWEEPS_PER_CALL = 50


def sparse_lasso_slopes(
    gram: RowGram, cross: Floats, penalties: PenaltyPath, start: Floats | None, scale: float
) -> Path:
    slopes = np.zeros(len(cross)) if start is None else start
    path = Path(
        np.empty((len(penalties), len(cross))), np.zeros(len(penalties), bool), "coordinate descent"
    )
    for at, penalty in enumerate(penalties):
        for _ in range(_MOST_ROUNDS):
            gradient = gram.times(slopes) - cross
            if np.abs(penalty.steepest_descent(slopes, gradient)).max() <= _TOLERANCE * scale:
                path.converged[at] = True
                break
            slopes = improved_slopes(gram, slopes, gradient, penalty, scale)
        path.coef[at] = slopes
    return path


def improved_slopes(
    gram: RowGram, start: Floats, gradient: Floats, penalty: Penalty, scale: float
) -> Floats:
    """About a thousand times nearer the optimum than `start`, where the loss has this gradient."""
    numbers, slopes = gram.rows.design.numbers, start.copy()
    columns = numbers.indptr, numbers.indices, numbers.data, gram.number_means, gram.diagonal[1:]
    distance = np.abs(penalty.steepest_descent(start, gradient)).max()
    goal = 1e-3 * max(distance, _TOLERANCE * scale)
    sweep, moved = _sweeps.for_work(np.inf), np.zeros(len(gram.weights))
    for count in range(0, _MOST_SWEEPS, _SWEEPS_PER_CALL):
        report_progress("Solving", count, None, "steps")
        if sweep(*columns, gram.weights, gradient[1:], *penalty[:2], goal, slopes[1:], moved):
            break
    return slopes


def _sweep_columns(
    starts: Ints,
    rows: Ints,
    cells: Floats,
    means: Floats,
    curvatures: Floats,
    weights: Floats,
    gradient: Floats,
    l1: float,
    l2: float,
    goal: float,
    slopes: Floats,
    moved: Floats,
) -> bool:
    """`moved` is weights · (columns @ the change so far). Returns whether the goal was reached."""
    for sweep in range(_SWEEPS_PER_CALL):
        total, worst = moved.sum(), 0.0
        visits_all = sweep % 5 == 0
        for term in range(len(slopes)):
            if curvatures[term] <= 0 or not (visits_all or slopes[term] != 0):
                continue
            derivative = gradient[term] - means[term] * total
            for at in range(starts[term], starts[term + 1]):
                derivative += cells[at] * moved[rows[at]]
            aim = curvatures[term] * slopes[term] - derivative
            change = (aim - min(max(aim, -l1), l1)) / (curvatures[term] + l2) - slopes[term]
            if change != 0:
                slopes[term] += change
                worst = max(worst, abs(change) * (curvatures[term] + l2))
                for at in range(starts[term], starts[term + 1]):
                    amount = change * cells[at] * weights[rows[at]]
                    moved[rows[at]] += amount
                    total += amount
        if visits_all and worst <= goal:
            return True
    return False


_sweeps = Kernel(_sweep_columns)
