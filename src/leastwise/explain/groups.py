"""Which columns move together, and so must be judged together."""

from collections.abc import Iterable

import numpy as np

from leastwise.arrays import Floats
from leastwise.explain.fitted import Fitted

_CLOSE = 0.8


def connected(links: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The sets that the links join, each sorted, in the order of their first members."""
    groups: dict[int, set[int]] = {}
    for left, right in links:
        large, small = groups.setdefault(left, {left}), groups.setdefault(right, {right})
        if large is not small:
            large, small = (large, small) if len(large) >= len(small) else (small, large)
            large |= small
            groups.update(dict.fromkeys(small, large))
    return sorted(map(sorted, {id(group): group for group in groups.values()}.values()))


def correlations(gram: Floats, mean: Floats) -> Floats:
    covariance = gram - np.outer(mean, mean) if np.abs(mean).max(initial=0) > 1e-9 else gram
    variance = covariance.diagonal()
    scale = np.where(variance > 1e-14 * gram.diagonal(), variance, np.inf) ** -0.5
    scaled: Floats = covariance * scale
    scaled *= scale[:, None]
    return scaled


def correlated_columns(final: Fitted) -> list[list[int]]:
    """Sets of input columns that are linked by a correlation of 0.8 or more between numbers."""
    if final.fold.moments is None:
        return []
    basis, terms, quadratic = final.encoding.basis, final.encoding.terms, final.fold.quadratic
    numeric = np.flatnonzero(~basis.is_indicator[terms])
    gram = quadratic.gram
    if len(numeric) < len(terms):
        gram = gram.take(numeric, 0).take(numeric, 1)
    found = correlations(gram, quadratic.mean[numeric])
    close = np.abs(found, out=found) >= _CLOSE
    sources = basis.sources[terms[numeric]]
    left, right = (sources[side] for side in np.divmod(np.flatnonzero(close), len(numeric)))
    apart = left < right
    return connected(zip(left[apart].tolist(), right[apart].tolist(), strict=True))
