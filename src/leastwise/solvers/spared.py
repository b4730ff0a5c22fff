"""Terms that the penalty spares. Like the intercept, they can be eliminated, and then any solver
will do for the rest."""

from collections.abc import Callable

import numpy as np

from leastwise.arrays import Floats
from leastwise.linalg.factorization import whiten
from leastwise.linalg.gram import DenseGram
from leastwise.solvers.path import Path

# Of a term's variance. What the earlier spared terms leave of it, or it is aliased.
_LEAST_REMAINDER = 1e-12


def around_spared(
    gram: DenseGram, cross: Floats, factors: Floats, solve: Callable[[DenseGram, Floats], Path]
) -> Path:
    """`solve` gives the slopes for a matrix and cross-products in which the spared terms are 0."""
    spared = np.flatnonzero(factors == 0)
    kept, whitener = whiten(gram.take(spared), _LEAST_REMAINDER * gram.diagonal[spared])
    links, whitened_cross = whitener @ gram.values[spared[kept]], whitener @ cross[spared[kept]]
    values = gram.values - links.T @ links
    is_left = (factors > 0) & (values.diagonal() > _LEAST_REMAINDER * gram.diagonal)
    values *= is_left & is_left[:, None]
    path = solve(DenseGram(0.0, 0 * gram.mean, values), (cross - whitened_cross @ links) * is_left)
    path.coef[:, ~is_left] = 0
    path.coef[:, spared[kept]] = (whitened_cross - path.coef @ links.T) @ whitener
    return path
