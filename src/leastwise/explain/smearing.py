"""Duan's smearing estimate, which turns a back-transformed prediction into a mean.

It averages exp(residual), which one mistyped target could multiply. So a far-out residual counts
as the largest ordinary one; with none, it is the plain average.
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.training.far_out import FEW_ROWS, count_ordinary, few_of

_FAR_DEVIATIONS = 8
_LEAST_CAP = 20


def _sums(residuals: Floats, weights: Floats) -> Floats:
    squares, factors = residuals * residuals, np.exp(np.minimum(residuals, 600))
    return np.array(
        [len(weights), squares.sum(), weights.sum(), weights @ squares, weights @ factors]
    )


class Smear(NamedTuple):
    """The largest residuals with their weights, and sums over the rest."""

    residuals: Floats
    weights: Floats
    rest: Floats  # rows, Σ r², Σ weight, Σ weight · r², Σ weight · exp(r)

    @staticmethod
    def of(residuals: Floats, weights: Floats) -> Smear:
        return Smear(residuals, weights, np.zeros(5))._keeping(FEW_ROWS + 1)

    def _keeping(self, count: int) -> Smear:
        """With only the `count` largest apart, in rising order of size."""
        sizes = np.abs(self.residuals)
        cut = max(len(sizes) - count, 0)
        order = sizes.argpartition(cut) if cut else np.arange(len(sizes))
        rest, kept = order[:cut], order[cut:][sizes[order[cut:]].argsort()]
        sums = self.rest + _sums(self.residuals[rest], self.weights[rest])
        return Smear(self.residuals[kept], self.weights[kept], sums)

    def merged(self, other: Smear) -> Smear:
        residuals = np.append(self.residuals, other.residuals)
        return Smear(residuals, np.append(self.weights, other.weights), self.rest + other.rest)

    def correction(self, is_logarithm: bool) -> float:
        """The mean of r² for a square root, and of exp(r) for a logarithm."""
        rows = int(self.rest[0]) + len(self.residuals)
        residuals, weights, rest = self._keeping(few_of(rows) + 1)
        rest_rows, rest_squares, rest_weight, _, rest_factors = rest
        sizes = np.abs(residuals)
        edge = sizes[count_ordinary(sizes, rest_rows, rest_squares, _FAR_DEVIATIONS) - 1]
        residuals = np.clip(residuals, -edge, edge)
        if is_logarithm:
            # Amid noise a typing error is not far out, yet it can still outweigh all the others.
            order = residuals.argsort()
            residuals, weights = residuals[order], weights[order]
            factors = np.exp(np.minimum(residuals, 600))
            totals = rest_factors + np.append(0, (weights * factors)[:-1]).cumsum()
            means = totals / (rest_weight + weights.cumsum() - weights)
            outweighs = factors > max(rows**0.5, _LEAST_CAP) * means
            if outweighs[1:].any():
                residuals = np.minimum(residuals, max(residuals[outweighs[1:].argmax()], 0))
        _, _, weight, squares, factors = rest + _sums(residuals, weights)
        return float((factors if is_logarithm else squares) / weight)
