"""Ridge: minimise slopesᵀ (C + ridge · I) slopes / 2 - cross · slopes, for each ridge."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.linalg.block_gram import BlockGram
from leastwise.linalg.gram import DenseGram, Gram
from leastwise.linalg.krylov import shifted_solve
from leastwise.solvers import choose
from leastwise.solvers.path import Path

_MOST_STEPS = 20_000


def ridge_slopes(gram: Gram, cross: Floats, ridges: Floats) -> Path:
    """`ridges` must be positive, and fall."""
    if isinstance(gram, DenseGram):
        return _written_out(gram, cross, ridges)
    if isinstance(gram, BlockGram):
        return Path.exact(gram.solve(cross, ridges[:, None]), "block elimination")
    slopes, converged = shifted_solve(gram.times, cross, ridges, 1e-10, _MOST_STEPS)
    return Path(slopes, converged, "conjugate gradients")


def _written_out(gram: DenseGram, cross: Floats, ridges: Floats) -> Path:
    if choose.is_ridge_iterated(len(cross), len(ridges)):
        slopes, converged = shifted_solve(gram.values.dot, cross, ridges, 1e-13, len(cross) // 2)
        if converged.all():
            return Path.exact(slopes, "conjugate gradients")
    # Eigenvalues are only good to the round-off of the largest, which unscaled columns make huge.
    if len(ridges) < 4 or gram.diagonal.max() > 1e7 * ridges[-1]:
        slopes = np.array([gram.solve(cross, ridge) for ridge in ridges])
        return Path.exact(slopes, "normal equations")
    values, vectors = np.linalg.eigh(gram.values)
    slopes = (cross @ vectors / (np.maximum(values, 0) + ridges[:, None])) @ vectors.T
    return Path.exact(slopes * (gram.diagonal > 0), "eigendecomposition")
