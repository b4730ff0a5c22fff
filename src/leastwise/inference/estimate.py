"""Coefficients with their covariance. Errors, tests and intervals are small functions of this."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from leastwise.arrays import Flags, Floats, Ints, reciprocal

_INDEPENDENT, _ALIASED = 1e-12, 1e-7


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
    aliases: Floats  # moving along one of these changes no fitted value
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

    def _mapped(self, coef: Floats, change: Callable[[Floats], Floats]) -> Estimate:
        root, unknown, whitener, aliases = map(
            change, (self.root, self.unknown, self.whitener, self.aliases)
        )
        return Estimate(coef, root, unknown, whitener, self.freedom, aliases, self.round_off)

    def on(self, positions: Ints) -> Estimate:
        """Of these coefficients alone."""
        return self._mapped(self.coef[positions], lambda rows: rows[:, positions])

    def combined(self, slopes: Floats, values: Floats | None = None) -> Estimate:
        """Of some functions of the coefficients, by their `slopes` (functions × coefficients).

        They are linear unless their `values` are given. Then this is the delta method.
        """
        coef = slopes @ self.coef if values is None else values
        return self._mapped(coef, lambda rows: rows @ slopes.T)

    @property
    def is_estimable(self) -> Flags:
        """Whether it would be the same whichever of the aliased terms had been given weight 0."""
        return self.is_estimated & ~self.moves_along(self.aliases)

    def estimable_part(self) -> Estimate:
        """Of all the combinations of these coefficients that are estimable."""
        if not self.aliases.any():
            return self
        # An aliased coefficient has no size of its own, but what it takes from the others has.
        units = np.where(self.is_estimated, self._natural_sizes, np.abs(self.aliases).max(axis=0))
        units = reciprocal(units)
        _, sizes, directions = np.linalg.svd(self.aliases * units)
        part = self.combined(directions[np.count_nonzero(sizes > _ALIASED) :] * units)
        return part.on(np.flatnonzero(part._natural_sizes > _ALIASED))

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

    def test(self, chi_squared: float, count: int) -> Test:
        """As F where the errors have degrees of freedom."""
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
