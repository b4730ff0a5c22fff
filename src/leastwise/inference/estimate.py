"""Coefficients with their covariance. Errors, tests and intervals are small functions of this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Estimate:
    """On the stack's columns as they were read. Each matrix is directions × stack.

    For several classes, their stacks lie end to end.
    """

    coef: Floats
    root: Floats  # the covariance is rootᵀ root
    unknown: Floats  # whatever moves along one of these has no standard error
    whitener: Floats  # what `root` would be for unit noise, which sets the scale for judging that
    freedom: float | None  # of the t distribution; None for the normal
    round_off: float  # noise of this size or less, beside the whitener's unit, is not the data's

    @cached_property
    def _natural_sizes(self) -> Floats:
        sizes: Floats = np.linalg.norm(self.whitener, axis=0)
        return sizes

    @cached_property
    def is_unknown(self) -> Flags:
        """The estimated coefficients that the data cannot give an error for."""
        return self.moves_along(self.unknown)

    def moves_along(self, directions: Floats) -> Flags:
        moves: Flags = np.linalg.norm(directions, axis=0) > 1e-4 * self._natural_sizes
        return moves

    @cached_property
    def errors(self) -> Floats:
        has_none = self.is_unknown | (self._natural_sizes == 0)
        return np.where(has_none, np.nan, np.linalg.norm(self.root, axis=0))

    @cached_property
    def is_round_off(self) -> Flags:
        """Where an error is so small that a test would only weigh round-off against round-off."""
        is_round_off: Flags = self.errors <= self.round_off * self._natural_sizes
        return is_round_off

    def table(self) -> dict[str, Floats]:
        """The standard error, t, p and 95% interval of each coefficient; NaN if it has none."""
        from scipy import special

        ratios = self.coef / np.where(self.is_round_off, np.nan, self.errors)
        if self.freedom is None:
            tails, reach = special.ndtr(-np.abs(ratios)), special.ndtri(0.975)
        else:
            tails = special.stdtr(self.freedom, -np.abs(ratios))
            reach = special.stdtrit(self.freedom, 0.975)
        margins = reach * self.errors
        return {
            "se": self.errors,
            "t": ratios,
            "p": 2 * tails,
            "low": self.coef - margins,
            "high": self.coef + margins,
        }

    def wald(self, positions: Ints) -> float:
        """coefᵀ covariance⁻¹ coef, over these coefficients."""
        sizes = self._natural_sizes[positions]
        root, coef = self.root[:, positions] / sizes, self.coef[positions] / sizes
        whitened = np.linalg.lstsq(root.T, coef, rcond=None)[0]
        return float(whitened @ whitened)
