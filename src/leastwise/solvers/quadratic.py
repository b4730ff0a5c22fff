"""Squared loss as a function of the weights alone."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.encoding import Encoding
from leastwise.moments import Moments


class Quadratic(NamedTuple):
    """Weighted means over training rows: of z zᵀ, of z y and of z.

    With centred terms the intercept is the target's mean whatever the other weights are, so
    solvers minimise wᵀ gram w / 2 - cross·w and take `intercept` as it is.
    """

    gram: Floats
    cross: Floats
    mean: Floats
    intercept: float  # 0 if the model has none
    target_scale: float

    @staticmethod
    def of(moments: Moments, encoding: Encoding) -> "Quadratic":
        layout, terms, scale = moments.layout, encoding.terms, encoding.inverse_scale
        full, weight = moments.at(encoding.centre).matrix(), moments.weight
        gram = (
            full[:-2, :-2].copy() if encoding.is_all_numbers else full.take(terms, 0).take(terms, 1)
        )
        stack_mean = full[layout.one].take(terms) / weight
        y_shift = full[layout.one, layout.target] / weight
        y_mean = float(encoding.centre[-1] + y_shift)
        mean, scaled_mean = (stack_mean - encoding.offset) * scale, stack_mean * scale
        gram *= scale / weight
        gram *= scale[:, None]
        # Out go the products of the stack's means, and in come those of the terms' means.
        gram += np.array([-scaled_mean, mean]).T @ np.array([scaled_mean, mean])
        cross = full[layout.target].take(terms) / weight * scale - scaled_mean * y_shift
        if not encoding.centred:
            cross += mean * y_mean
        return Quadratic(gram, cross, mean, y_mean * encoding.intercept, encoding.target_scale)

    def augmented(self, intercept: bool) -> Floats:
        """The Gram matrix of (1, *z); of (0, *z) if there is no intercept."""
        full = np.zeros((len(self.mean) + 1,) * 2)
        full[1:, 1:] = self.gram
        if intercept:
            full[0, 0] = 1
            full[0, 1:] = full[1:, 0] = self.mean
        return full

    def with_intercept(self, slopes: Floats) -> Floats:
        weights = np.empty((len(slopes), slopes.shape[1] + 1))
        weights[:, 0] = self.intercept
        weights[:, 1:] = slopes
        return weights
