"""Coefficients with their covariance. Errors, tests and intervals are small functions of this."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints

_INDEPENDENT = 1e-12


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

    def on(self, positions: Ints) -> "Estimate":
        """Of these coefficients alone."""
        root, unknown, whitener = (
            each[:, positions] for each in (self.root, self.unknown, self.whitener)
        )
        return replace(
            self, coef=self.coef[positions], root=root, unknown=unknown, whitener=whitener
        )

    def combined(self, slopes: Floats, values: Floats | None = None) -> "Estimate":
        """Of some functions of the coefficients, by their `slopes` (functions × coefficients).

        They are linear unless their `values` are given. Then this is the delta method.
        """
        root, unknown, whitener = (
            each @ slopes.T for each in (self.root, self.unknown, self.whitener)
        )
        coef = slopes @ self.coef if values is None else values
        return replace(self, coef=coef, root=root, unknown=unknown, whitener=whitener)

    @property
    def is_estimated(self) -> Flags:
        """Not aliased, absorbed or held at a bound."""
        return self._natural_sizes > 0

    @property
    def covariance(self) -> Floats:
        """NaN in the row and column of a coefficient that has no error."""
        covariance: Floats = self.root.T @ self.root + 0 * np.add.outer(self.errors, self.errors)
        return covariance

    def wald(self) -> tuple[float, int]:
        """The chi-squared for all of them being 0, and how many are independent.

        It is NaN if the errors cannot tell, as with fewer clusters than that.
        """
        own = self.on(np.flatnonzero(self.is_estimated))
        if not len(own.coef):
            return 0.0, 0
        _, sizes, directions = np.linalg.svd(own.whitener / own._natural_sizes, full_matrices=False)
        is_kept = sizes > _INDEPENDENT * sizes[0]
        own = own.combined(directions[is_kept] / sizes[is_kept, None] / own._natural_sizes)
        whitened, _, rank, _ = np.linalg.lstsq(own.root.T, own.coef, rcond=1e-7)
        is_known = rank == len(own.coef) and not (own.is_unknown | own.is_round_off).any()
        return float(whitened @ whitened) if is_known else np.nan, len(own.coef)

    def test(self, chi_squared: float, count: int) -> "Test":
        """As F where the errors have degrees of freedom."""
        from scipy import special

        if not count:
            return Test(np.nan, 0, np.nan)
        chi_squared = np.maximum(chi_squared, 0)
        if self.freedom is None:
            return Test(float(chi_squared), count, float(special.chdtrc(count, chi_squared)))
        statistic = float(chi_squared / count)
        return Test(statistic, count, float(special.fdtrc(count, self.freedom, statistic)))


class Test(NamedTuple):
    statistic: float
    df: int
    p: float
