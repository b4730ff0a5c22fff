"""The penalty l1 · Σ|coef| + l2 / 2 · Σ coef², over every coefficient but the intercept."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints


def soft_threshold(values: Floats, amount: Any) -> Floats:
    """Move toward 0 by `amount`, and stop there."""
    shrunk: Floats = values - np.minimum(np.maximum(values, -amount), amount)
    return shrunk


class Penalty(NamedTuple):
    l1: float = 0.0
    l2: float = 0.0

    def value(self, coef: Floats) -> float:
        slopes = coef[1:]
        ridge = self.l2 / 2 * float(slopes @ slopes)
        return ridge + self.l1 * float(np.abs(slopes).sum()) if self.l1 else ridge

    def times(self, factor: float) -> "Penalty":
        return Penalty(self.l1 * factor, self.l2 * factor)

    def steepest_descent(self, slopes: Floats, gradient: Floats) -> Floats:
        """Minus the least subgradient of the objective, given the loss's gradient: 0 at the
        optimum."""
        downhill = -gradient - self.l2 * slopes
        at_zero = soft_threshold(downhill, self.l1)
        return np.where(slopes, downhill - self.l1 * np.sign(slopes), at_zero)

    def alone(self) -> "PenaltyPath":
        return PenaltyPath(np.array([self.l1]), np.array([self.l2]))


@dataclass(frozen=True)
class PenaltyPath:
    """Penalties to be solved for in turn, the strongest first."""

    l1: Floats
    l2: Floats

    def __len__(self) -> int:
        return len(self.l1)

    def __iter__(self) -> Iterator[Penalty]:
        return map(Penalty, self.l1.tolist(), self.l2.tolist())

    def __getitem__(self, picked: slice | Ints) -> "PenaltyPath":
        return PenaltyPath(self.l1[picked], self.l2[picked])

    @property
    def first(self) -> Penalty:
        return Penalty(float(self.l1[0]), float(self.l2[0]))

    @property
    def selects(self) -> bool:
        """Whether it sets coefficients to exactly zero."""
        return bool(self.l1[0])

    def proximal_step(self, coef: Floats, gradient: Floats, rates: Floats) -> Floats:
        """One step of gradient descent for each penalty's row of `coef`, which can reach 0."""
        rates = rates[:, None]
        moved = coef - rates * gradient
        decayed = moved[:, 1:] - rates * self.l2[:, None] * coef[:, 1:]
        moved[:, 1:] = soft_threshold(decayed, rates * self.l1[:, None])
        return moved
