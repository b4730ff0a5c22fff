"""A Gram matrix that is never written out: each product with it is a pass over held rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, is_sparse
from leastwise.linalg.gram import DenseGram, Gram
from leastwise.linalg.krylov import shifted_solve
from leastwise.linalg.scaling import ScaledDesign

_MOST_STEPS = 10_000


@dataclass(frozen=True, eq=False)
class RowGram(Gram):
    total: float
    mean: Floats
    rows: ScaledDesign  # one matrix of numbers
    weights: Floats
    number_means: Floats  # what centres that matrix; C does not depend on the rest of its scaling

    @staticmethod
    def of(rows: ScaledDesign, weights: Floats) -> RowGram:
        total = float(weights.sum()) * rows.scaling.intercept
        mean = rows.sums(weights) / (total or np.inf)
        return RowGram(total, mean, rows, weights, (mean + rows.scaling.offset)[1:])

    @cached_property
    def diagonal(self) -> Floats:
        numbers = self.rows.design.numbers
        squares = numbers.power(2) if is_sparse(numbers) else numbers * numbers
        centred = self.weights @ squares - self.total * self.number_means**2
        return np.append(0.0, np.maximum(centred, 0))

    @property
    def explicit(self) -> tuple[Ints, Floats]:
        return np.arange(0), np.empty((0, 0))

    def times(self, slopes: Floats) -> Floats:
        numbers, products = self.rows.design.numbers, np.zeros(slopes.shape)
        centred = slopes[..., 1:] @ numbers.T
        centred -= (slopes[..., 1:] @ self.number_means)[..., None]
        centred *= self.weights
        products[..., 1:] = centred @ numbers
        return products

    def take(self, picked: Ints) -> Floats:
        few = self.rows.with_columns(np.append(0, picked))
        products = few.design.products(few.scaling.centre, self.weights)
        return DenseGram.of(products, 1.0, few.scaling).values[1:, 1:].copy()

    def solve(
        self, right: Floats, ridge: Any, free: Flags | None = None, tolerance: float = 1e-10
    ) -> Floats:
        def multiply(direction: Floats) -> Floats:
            product: Floats = self.times(direction) + ridge * direction
            return product if free is None else product * free

        right = right if free is None else right * free
        [solution], _ = shifted_solve(multiply, right, np.zeros(1), tolerance, _MOST_STEPS)
        return np.asarray(solution)
