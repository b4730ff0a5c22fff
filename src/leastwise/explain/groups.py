"""Which columns move together, and so must be judged together."""

from collections.abc import Iterable

import numpy as np

from leastwise.arrays import Floats, Ints, is_sparse, reciprocal, totals
from leastwise.linalg.gram import Gram
from leastwise.linalg.moments import Moments
from leastwise.terms.basis import Basis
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
    """Sets of input columns that are linked by a correlation of 0.8 or more."""
    if not isinstance(moments := final.fold.train, Moments):
        return []
    encoding, basis = final.encoding, final.encoding.basis
    numeric = np.flatnonzero(encoding.is_live & ~basis.is_indicator & (basis.sources >= 0))
    found = correlations(final.fold.quadratic.gram, numeric, encoding)
    pairs = np.divmod(np.flatnonzero(np.abs(found, out=found) >= _CLOSE), max(len(numeric), 1))
    left, right = (basis.sources[numeric[side]] for side in pairs)
    is_apart = left < right
    links = zip(left[is_apart].tolist(), right[is_apart].tolist(), strict=True)
    twins = [] if encoding.absorbed else _twin_categories(moments, basis)
    return connected([*links, *twins])


def _twin_categories(moments: Moments, basis: Basis) -> list[tuple[int, int]]:
    """The pairs whose canonical correlations, over the larger one's levels, have a root mean
    square that high. A category is no twin of one that it subdivides finely."""
    stack = basis.stack
    if len(stack.categories) < 2:
        return []
    _, by_dense, pairs, _ = moments.slot_sums
    sizes = reciprocal(by_dense[:, 0])
    category_of = np.repeat(np.arange(len(stack.categories)), stack.slot_counts)
    if is_sparse(pairs):
        listed = pairs.tocoo()
        rows, columns, cells = listed.row, listed.col, listed.data
    else:
        rows, columns = pairs.nonzero()
        cells = pairs[rows, columns]
    count = len(stack.categories)
    which = category_of[rows] * count + category_of[columns]
    squares = totals(which, cells * sizes[rows] * cells * sizes[columns], count * count) - 1
    squares = squares.reshape(count, count)
    freedom = np.maximum.outer(squares.diagonal(), squares.diagonal())
    varies = np.minimum.outer(squares.diagonal(), squares.diagonal()) > 0.5
    twins = np.argwhere(np.triu((squares >= _CLOSE**2 * freedom) & varies, 1)).tolist()
    return [(basis.categories[first], basis.categories[second]) for first, second in twins]
