"""Squared loss on rows held in memory: the inner solver for wide tables."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.solvers.curvature import SparseHessian, is_implicit
from leastwise.solvers.krylov import shifted_solve
from leastwise.solvers.lasso import lasso_path
from leastwise.solvers.matrix import Matrix
from leastwise.solvers.path import Path
from leastwise.solvers.penalty import Strengths, shrunk
from leastwise.solvers.quadratic import Quadratic
from leastwise.solvers.ridge import ridge_path

_MOST_STEPS = 20_000
_SPARSE_TOLERANCE = 1e-7


def squared_path(matrix: Matrix, strengths: Strengths, start: Floats | None) -> Path:
    """The terms must be centred if there is an intercept."""
    intercept = matrix.one * float(matrix.weights @ matrix.y)
    cross = matrix.sums(matrix.weights * (matrix.y - intercept))[1:]
    if is_implicit(matrix) and strengths.selects:
        return _sparse_lasso(matrix, strengths, start)
    if is_implicit(matrix):

        def multiply(slopes: Floats) -> Floats:
            return matrix.sums(matrix.weights * matrix.times(np.append(0, slopes)))[1:]

        slopes, converged = shifted_solve(multiply, cross, strengths.l2, 1e-10, _MOST_STEPS)
        return Path(np.insert(slopes, 0, intercept, axis=1), converged, "conjugate gradients")
    gram = np.ascontiguousarray(matrix.gram(matrix.weights)[1:, 1:])
    quadratic = Quadratic(gram, cross, 0 * cross, intercept, matrix.target_scale)
    if strengths.selects:
        return lasso_path(quadratic, strengths, None if start is None else start[1:])
    return ridge_path(quadratic, strengths.l2)


def _sparse_lasso(matrix: Matrix, strengths: Strengths, start: Floats | None) -> Path:
    hessian, scale = SparseHessian(matrix, matrix.weights), matrix.target_scale
    point = np.zeros(matrix.terms + 1) if start is None else start
    weights = np.empty((len(strengths), len(point)))
    converged = np.zeros(len(strengths), dtype=bool)
    for at, (l1, l2) in enumerate(strengths.pairs()):
        for _ in range(8):
            gradient = matrix.sums(matrix.weights * (matrix.times(point) - matrix.y))
            slopes = point[1:]
            violation = slopes - shrunk(slopes - gradient[1:] - l2 * slopes, l1)
            converged[at] = (
                max(np.abs(violation).max(), abs(gradient[0])) <= _SPARSE_TOLERANCE * scale
            )
            if converged[at]:
                break
            point = hessian.minimum(point, gradient, l1, l2, scale)
        weights[at] = point
    return Path(weights, converged, "coordinate descent")
