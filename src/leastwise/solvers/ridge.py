"""Ridge regression on a Gram matrix."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.solvers.krylov import shifted_solve
from leastwise.solvers.path import Path
from leastwise.solvers.quadratic import Quadratic

# From this size, matrix-vector products are worth trying before a cubic factorisation.
_ITERATIVE_TERMS = 500


def ridge_path(quadratic: Quadratic, ridges: Floats) -> Path:
    """Minimise wᵀ gram w / 2 - cross·w + ridge / 2 · Σw², for each positive ridge."""
    gram, cross = quadratic.gram, quadratic.cross
    diagonal = gram.diagonal()
    if len(cross) >= _ITERATIVE_TERMS:
        slopes, converged = shifted_solve(gram.dot, cross, ridges, 1e-13, len(cross) // 2)
        if converged.all():
            return Path.exact(quadratic.with_intercept(slopes), "conjugate gradients")
    # Eigenvalues are only good to the round-off of the largest, which unscaled columns make huge.
    if len(ridges) < 4 or diagonal.max(initial=0) > 1e7 * ridges[-1]:
        slopes = np.array([_solved(gram, cross, ridge) for ridge in ridges])
        return Path.exact(quadratic.with_intercept(slopes), "normal equations")
    values, vectors = np.linalg.eigh(gram)
    slopes = (cross @ vectors / (np.maximum(values, 0) + ridges[:, None])) @ vectors.T
    return Path.exact(quadratic.with_intercept(slopes * (diagonal > 0)), "eigendecomposition")


def _solved(gram: Floats, cross: Floats, ridge: float) -> Floats:
    # A ridge below round-off would leave aliased terms singular.
    diagonal = gram.diagonal() + np.maximum(ridge, 1e-15 * gram.diagonal())
    scale = diagonal**-0.5
    system = gram * scale * scale[:, None]
    np.fill_diagonal(system, 1)
    solution: Floats = np.linalg.solve(system, cross * scale) * scale
    return solution
