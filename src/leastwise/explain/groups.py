"""Which columns move together, and so must be judged together."""

from collections.abc import Iterable

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.linalg.gram import Gram
from leastwise.terms.encoding import Encoding
from leastwise.training.fitted import Fitted

_CLOSE = 0.8


def connected(links: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The sets that the links join, each sorted, in the order of their first members.

    SciPy has this too, but loading it would add half to the time of a small command.
    """
    groups: dict[int, set[int]] = {}
    for left, right in links:
        large, small = groups.setdefault(left, {left}), groups.setdefault(right, {right})
        if large is not small:
            large, small = (large, small) if len(large) >= len(small) else (small, large)
            large |= small
            groups.update(dict.fromkeys(small, large))
    return sorted(map(sorted, {id(group): group for group in groups.values()}.values()))


def correlations(gram: Gram, terms: Ints, encoding: Encoding) -> Floats:
    covariance = gram.take(terms)
    squares = covariance.diagonal().copy()
    if not encoding.intercept:
        means = encoding.from_stack(encoding.marginals.mean)[terms]
        covariance -= np.outer(means, means)
    variance = covariance.diagonal()
    scale = np.where(variance > 1e-14 * squares, variance, np.inf) ** -0.5
    covariance *= scale
    covariance *= scale[:, None]
    return covariance


def correlated_columns(final: Fitted) -> list[list[int]]:
    """Sets of input columns that are linked by a correlation of 0.8 or more between numbers."""
    if not final.fold.has_moments:
        return []
    encoding, basis = final.encoding, final.encoding.basis
    numeric = np.flatnonzero(encoding.is_live & ~basis.is_indicator & (basis.sources >= 0))
    found = correlations(final.fold.quadratic.gram, numeric, encoding)
    pairs = np.divmod(np.flatnonzero(np.abs(found, out=found) >= _CLOSE), max(len(numeric), 1))
    left, right = (basis.sources[numeric[side]] for side in pairs)
    is_apart = left < right
    return connected(zip(left[is_apart].tolist(), right[is_apart].tolist(), strict=True))
