"""The weighted mean of z zᵀ over rows: least squares' Gram matrix, or any loss's Hessian.

The intercept is never penalised, so it is eliminated once, here:

    H = C + total · mean meanᵀ

`total` is the rows' mean weight and `mean` their weighted mean of z, which starts with a 1. The
centred matrix C has a first row and column of 0. With no intercept, `total` and `mean` are 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.linalg.factorization import whiten
from leastwise.linalg.products import Products
from leastwise.linalg.scaling import Scaling

# Centring a Hessian is only good to round-off, which must not leave it indefinite.
HESSIAN_DAMPING = 1e-13


class Smoother(NamedTuple):
    """zᵀ (H + ridge)⁻¹ z = ‖whitener @ z‖² + the entries of `by_slot` at the row's slots."""

    whitener: Floats  # its rows are coefficients
    by_slot: Floats | None
    parameters: float  # the trace of the smoother


class Gram(ABC):
    total: float
    mean: Floats

    @property
    @abstractmethod
    def diagonal(self) -> Floats: ...

    @abstractmethod
    def times(self, slopes: Floats) -> Floats:
        """slopes @ C."""

    @abstractmethod
    def solve(
        self, right: Floats, ridge: Any, free: Flags | None = None, tolerance: float = 1e-10
    ) -> Floats:
        """x with (C + diag(ridge)) x = right on the `free` coefficients, and 0 elsewhere.

        An iterative method stops at a residual of `tolerance` times the first.
        """

    @abstractmethod
    def take(self, picked: Ints) -> Floats:
        """Some rows of C and the same columns, as a new array."""

    @property
    @abstractmethod
    def explicit(self) -> tuple[Ints, Floats]:
        """The columns that are few enough to write out, and their part of C."""

    @property
    def large_categories(self) -> Sequence[tuple[slice, Floats]]:
        """The other columns, in runs on which the uncentred matrix is this diagonal."""
        return ()

    def smoother(self, ridge: Any, free: Flags) -> Smoother | None:
        """None where that would take a large inverse."""
        return None

    def updated(self, step: Floats, gradient_change: Floats) -> Gram:
        """As a Hessian, after learning what it can from one step."""
        return self

    def reduced(self, gradient: Floats) -> Floats:
        """The gradient of the slopes, when the intercept follows them."""
        return gradient - self.mean * float(gradient[0])

    def with_intercept(self, step: Floats, gradient: Floats) -> Floats:
        """Complete a Newton step of the slopes, in place, with the intercept's."""
        step[0] = -gradient[0] / (self.total or np.inf) - self.mean[1:] @ step[1:]
        return step


@dataclass(frozen=True, eq=False)
class DenseGram(Gram):
    total: float
    mean: Floats
    values: Floats  # C

    @staticmethod
    def of(products: Products, weight: float, scaling: Scaling, damping: float = 0.0) -> DenseGram:
        """From products about the scaling's centre, which are divided by `weight`."""
        values, scale = products.written_out(), scaling.inverse_scale
        total, stack_mean = products.weight / weight, values[0] / products.weight
        mean = (stack_mean - scaling.offset) * scale
        values *= scale / weight
        values *= scale[:, None]
        floor = damping * values.diagonal()
        # Out go the products of the stack's means; with no intercept, in come those of z's.
        sides = np.array([stack_mean * scale, mean * (not scaling.intercept)])
        values += (sides.T * [-total, total]) @ sides
        values.flat[:: len(values) + 1] = np.maximum(values.diagonal(), 0) + floor
        values[0] = values[:, 0] = 0
        return (
            DenseGram(total, mean, values)
            if scaling.intercept
            else DenseGram(0.0, 0 * mean, values)
        )

    @property
    def diagonal(self) -> Floats:
        return self.values.diagonal()

    @property
    def explicit(self) -> tuple[Ints, Floats]:
        return np.arange(len(self.values)), self.values

    @cached_property
    def is_singular(self) -> bool:
        """Whether some column is a combination of others, or nearly."""
        lowered = self.values.copy()
        lowered.flat[:: len(lowered) + 1] = np.where(self.diagonal, (1 - 1e-9) * self.diagonal, 1)
        try:
            np.linalg.cholesky(lowered)
        except np.linalg.LinAlgError:
            return True
        return False

    def times(self, slopes: Floats) -> Floats:
        return slopes @ self.values

    def take(self, picked: Ints) -> Floats:
        return self.values.take(picked, 0).take(picked, 1)

    def solve(
        self, right: Floats, ridge: Any, free: Flags | None = None, tolerance: float = 1e-10
    ) -> Floats:
        diagonal = self.diagonal + ridge
        if free is None:
            return solve_definite(self.values, diagonal, right)
        picked, solution = free.nonzero()[0], np.zeros(len(right))
        solution[picked] = solve_definite(self.take(picked), diagonal[picked], right[picked])
        return solution

    def uncentred(self) -> Floats:
        """H."""
        return self.values + (self.total * self.mean)[:, None] * self.mean

    def scaled(self, factor: float, kept: Flags) -> DenseGram:
        """A multiple, in which the columns that are not `kept` are 0."""
        values = self.values * (factor * kept) * kept[:, None]
        return DenseGram(factor * self.total, self.mean * kept, values)

    def smoother(self, ridge: Any, free: Flags) -> Smoother:
        picked = free.nonzero()[0]
        system, ridges = self.take(picked), np.broadcast_to(ridge, len(free))[picked]
        system.flat[:: len(picked) + 1] += ridges
        kept, inner = whiten(system, 1e-12 * system.diagonal())
        whitener = self.widened(picked[kept], inner)
        return Smoother(whitener, None, len(whitener) - float(np.vdot(inner * ridges[kept], inner)))

    def widened(self, kept: Ints, inner: Floats) -> Floats:
        """From a whitener of the `kept` part of C to one of H, as rows of coefficients."""
        whitener = np.zeros((1 + len(kept), len(self.mean)))
        whitener[1:, kept] = inner
        if not self.total:
            return whitener[1:]
        whitener[:, 0] = np.append(self.total**-0.5, -inner @ self.mean[kept])
        return whitener

    def updated(self, step: Floats, gradient_change: Floats) -> DenseGram:
        """The BFGS update, which learns from a step what a new pass over the rows would tell."""
        hessian = self.uncentred()
        expected = hessian @ step
        seen, modelled = gradient_change @ step, expected @ step
        if min(seen, modelled) < 1e-20:
            return self
        sides = np.array([gradient_change, expected])
        hessian += (sides.T / [seen, -modelled]) @ sides
        total = float(hessian[0, 0])
        mean, floor = hessian[0] / (total or np.inf), HESSIAN_DAMPING * np.abs(hessian.diagonal())
        hessian -= hessian[0, :, None] * mean
        hessian.flat[:: len(hessian) + 1] = np.maximum(hessian.diagonal(), 0) + floor
        hessian[0] = hessian[:, 0] = 0
        return DenseGram(total, mean, hessian)


def solve_definite(system: Floats, diagonal: Floats, right: Floats) -> Floats:
    """Solve a positive semi-definite system, with `diagonal` in place of its own.

    An unknown whose diagonal is 0 gets 0.
    """
    scale = np.where(diagonal > 1e-300, diagonal, np.inf) ** -0.5
    scaled = system * scale
    scaled *= scale[:, None]
    # A ridge below round-off would leave aliased columns singular.
    scaled.flat[:: len(scaled) + 1] = 1 + 2e-15
    solution: Floats = np.linalg.solve(scaled, right * scale) * scale
    return solution
