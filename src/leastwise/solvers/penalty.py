"""Penalties, reduced to the two numbers that a solver needs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats


@dataclass(frozen=True)
class Strengths:
    """For each point of a path, the penalty l1 · Σ|w| + l2 / 2 · Σw²."""

    l1: Floats
    l2: Floats

    def __len__(self) -> int:
        return len(self.l1)

    def __getitem__(self, picked: slice) -> "Strengths":
        return Strengths(self.l1[picked], self.l2[picked])

    def pairs(self) -> list[tuple[float, float]]:
        return list(zip(self.l1.tolist(), self.l2.tolist(), strict=True))

    @property
    def selects(self) -> bool:
        """Whether the penalty sets weights to exactly zero."""
        return bool(self.l1.any())


class Penalty(NamedTuple):
    kind: str
    l1_ratio: float = 0.5

    @property
    def l1_share(self) -> float:
        return {"l1": 1.0, "elastic": self.l1_ratio}.get(self.kind, 0.0)

    def strengths(self, values: Floats, target_scale: float) -> Strengths:
        """The elastic net divides by the target's scale, so that its mix has no units."""
        ridge = (1 - self.l1_ratio) / (target_scale or 1) if self.kind == "elastic" else 0.0
        return Strengths(values * self.l1_share, values * (2.0 if self.kind == "l2" else ridge))


def penalty_value(weights: Floats, l1: float, l2: float) -> float:
    slopes = weights[1:]
    return float(l1 * np.abs(slopes).sum() + l2 / 2 * (slopes @ slopes))


def shrunk(values: Floats, amount: Floats | float) -> Floats:
    """The proximal step of the L1 penalty, which reaches exact zeros."""
    return values - np.clip(values, -amount, amount)
