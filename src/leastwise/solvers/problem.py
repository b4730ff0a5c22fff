"""A training set held in memory, for the solvers that cross-products cannot serve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats
from leastwise.linalg.gram import HESSIAN_DAMPING, Gram
from leastwise.linalg.row_gram import RowGram
from leastwise.linalg.scaling import ScaledDesign
from leastwise.losses import Loss, SmoothLoss
from leastwise.solvers.forms import Form, gram_in


@dataclass(frozen=True, eq=False)
class Problem:
    design: ScaledDesign
    y: Floats
    weights: Floats  # they sum to 1
    form: Form  # of its Gram matrices
    offsets: Floats | None = None

    def linear(self, coef: Floats) -> Floats:
        values = self.design.times(coef)
        return values if self.offsets is None else values + self.offsets

    def null_coef(self, loss: Loss) -> Floats:
        """Of the best fit that has no slopes."""
        coef = np.zeros(self.design.width)
        if self.design.scaling.intercept and isinstance(loss, SmoothLoss):
            coef[0] = loss.null_fit_beside(self.y, self.weights, self.offsets)
        elif self.design.scaling.intercept:
            coef[0] = loss.null_fit(self.y, self.weights)
        return coef

    @cached_property
    def target_mean(self) -> float:
        return float(self.weights @ self.y)

    @cached_property
    def target_scale(self) -> float:
        return float(self.weights @ (self.y - self.target_mean) ** 2) ** 0.5 or 1.0

    def gram(self, weights: Floats, damping: float = HESSIAN_DAMPING) -> Gram:
        """Σ weight · z zᵀ."""
        if self.form is Form.ROWS:
            return RowGram.of(self.design, weights)
        scaling = self.design.scaling
        products = self.design.design.products(scaling.centre, weights)
        return gram_in(self.form, products, 1.0, scaling, damping)

    def gradient(self, row_gradients: Floats) -> Floats:
        """Of the mean loss, with respect to the coefficients."""
        return self.design.sums(self.weights * row_gradients)
