"""Least squares with signs, where aliased terms leave many optima."""

import numpy as np
lazy from scipy.optimize import nnls

from leastwise.arrays import Floats
from leastwise.linalg.factorization import Factorization
from leastwise.penalties import Penalty


def signed_vertex(factorization: Factorization, penalty: Penalty) -> Floats:
    """The signed terms' slopes, at an optimum where those that are not 0 are not aliased."""
    assert penalty.rules is not None
    columns, slopes = factorization.columns, np.zeros(len(penalty.rules.signs))
    signs = penalty.rules.signs[columns]
    whitened = factorization.whitener @ factorization.gram[factorization.pivots]
    free = whitened[:, signs == 0]
    # The free terms take what they can, and the others are fitted to what that leaves.
    both = np.column_stack(
        [whitened[:, signs != 0] * signs[signs != 0], factorization.whitened_cross]
    )
    left = both - free @ np.linalg.lstsq(free, both, rcond=1e-10)[0]
    left[:, np.linalg.norm(left, axis=0) < 1e-7 * np.linalg.norm(both, axis=0)] = 0
    if signs.any() and len(left):
        sizes, _ = nnls(left[:, :-1], left[:, -1], maxiter=30 * len(columns))
        slopes[columns[signs != 0]] = sizes * signs[signs != 0]
    return slopes
