"""The penalty l1 · Σ|coef| + l2 / 2 · Σ coef², over every coefficient but the intercept."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints


def soft_threshold(values: Floats, amount: Any) -> Floats:
    """Move toward 0 by `amount`, and stop there."""
    shrunk: Floats = values - np.minimum(np.maximum(values, -amount), amount)
    return shrunk


class TermRules(NamedTuple):
    """An entry for each coefficient."""

    factors: Floats  # what its penalty is multiplied by: 0 or 1
    signs: Floats  # 1 if it may not be negative, -1 if it may not be positive, and otherwise 0

    def on(self, columns: Ints) -> TermRules:
        return TermRules(self.factors[columns], self.signs[columns])


class Penalty(NamedTuple):
    l1: float = 0.0
    l2: float = 0.0
    rules: TermRules | None = None

    @property
    def l1s(self) -> Any:
        """For each coefficient, or one number for all."""
        return self.l1 if self.rules is None else self.l1 * self.rules.factors

    @property
    def l2s(self) -> Any:
        return self.l2 if self.rules is None else self.l2 * self.rules.factors

    @property
    def is_nothing(self) -> bool:
        return not (self.l1 or self.l2 or self.has_corners)

    @property
    def has_corners(self) -> bool:
        """Whether it can hold a coefficient at exactly 0."""
        return bool(self.l1 or (self.rules is not None and self.rules.signs.any()))

    @property
    def is_cornered(self) -> Any:
        """Which coefficients it can hold there; or one answer for all."""
        if self.rules is None:
            return np.bool_(self.l1)
        return (self.l1s > 0) | (self.rules.signs != 0)

    def is_free(self, coef: Floats) -> Flags:
        """Which coefficients respond to a small change in the loss."""
        is_free: Flags = (coef != 0) | ~self.is_cornered
        return is_free

    def within_bounds(self, coef: Floats, columns: slice = slice(None)) -> Floats:
        """With 0 in place of a forbidden sign."""
        if self.rules is None:
            return coef
        return np.where(coef * self.rules.signs[columns] < 0, 0.0, coef)

    def value(self, coef: Floats) -> float:
        slopes = coef[1:] if self.rules is None else coef * self.rules.factors
        ridge = self.l2 / 2 * float(slopes @ slopes)
        return ridge + self.l1 * float(np.abs(slopes).sum()) if self.l1 else ridge

    def times(self, factor: float) -> Penalty:
        return Penalty(self.l1 * factor, self.l2 * factor, self.rules)

    def steepest_descent(self, slopes: Floats, gradient: Floats) -> Floats:
        """Minus the least subgradient of the objective, given the loss's gradient: 0 at the
        optimum."""
        downhill, l1s = -gradient - self.l2s * slopes, self.l1s
        at_zero = self.within_bounds(soft_threshold(downhill, l1s))
        return np.where(slopes, downhill - l1s * np.sign(slopes), at_zero)

    def alone(self) -> PenaltyPath:
        return PenaltyPath(np.array([self.l1]), np.array([self.l2]), self.rules)


@dataclass(frozen=True)
class PenaltyPath:
    """Penalties to be solved for in turn, the strongest first."""

    l1: Floats
    l2: Floats
    rules: TermRules | None = None

    def __len__(self) -> int:
        return len(self.l1)

    def __iter__(self) -> Iterator[Penalty]:
        pairs = zip(self.l1.tolist(), self.l2.tolist(), strict=True)
        return (Penalty(l1, l2, self.rules) for l1, l2 in pairs)

    def __getitem__(self, picked: slice | Ints) -> PenaltyPath:
        return PenaltyPath(self.l1[picked], self.l2[picked], self.rules)

    def with_rules(self, rules: TermRules | None) -> PenaltyPath:
        return replace(self, rules=rules)

    @property
    def first(self) -> Penalty:
        return Penalty(float(self.l1[0]), float(self.l2[0]), self.rules)

    @property
    def selects(self) -> bool:
        """Whether it has an L1 part."""
        return bool(self.l1[0])

    def proximal_step(self, coef: Floats, gradient: Floats, rates: Floats) -> Floats:
        """One step of gradient descent for each penalty's row of `coef`, which can reach 0."""
        rates = rates[:, None]
        moved = coef - rates * gradient
        decayed = moved[:, 1:] - rates * self.l2[:, None] * coef[:, 1:]
        moved[:, 1:] = soft_threshold(decayed, rates * self.l1[:, None])
        return moved
