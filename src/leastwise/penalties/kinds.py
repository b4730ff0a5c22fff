"""The penalties that users choose from: what each makes of a λ, and which values it tries."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from leastwise.arrays import Floats
from leastwise.parameterised import Parameterised
from leastwise.penalties.penalty import PenaltyPath

_RIDGE = np.logspace(-6, 1, 30)
# The same spacing, on to 1e4 and, two decades at a time, down to 1e-12.
_STEP = _RIDGE[1] / _RIDGE[0]
_STRONGER_RIDGE = _RIDGE[-1] * _STEP ** np.arange(1, 13)
_WEAKER_RIDGE = [_RIDGE[0] * _STEP ** np.arange(first, first + 8.0) for first in (-8, -16, -24)]


class Grid(NamedTuple):
    """Values of λ, all rising. Stronger and weaker ones are tried if the best is at that end."""

    values: Floats
    stronger: Floats = np.empty(0)
    weaker: Sequence[Floats] = ()  # in the stages in which they are tried

    @property
    def widest(self) -> Floats:
        return np.sort(np.concatenate([*self.weaker, self.values, self.stronger]))


class GridScales(Protocol):
    """What a default grid follows in the training rows, so that units do not matter."""

    @property
    def ridge_unit(self) -> float: ...

    @property
    def tries_zero(self) -> bool:
        """Whether a fit with no penalty is at hand, and has one optimum."""

    @property
    def is_underdetermined(self) -> bool:
        """Whether there are as many terms as rows."""

    @property
    def l1_steps(self) -> int: ...

    @property
    def first_entry(self) -> float:
        """The L1 strength below which the first term enters."""

    @property
    def level_entry(self) -> float:
        """About the L1 strength below which the commonest kind of level enters by chance."""


@dataclass(frozen=True)
class PenaltyKind(Parameterised, ABC):
    title: ClassVar[str]
    shrinks: ClassVar[bool] = True

    @property
    def selects(self) -> bool:
        """Whether it sets coefficients to exactly zero."""
        return False

    @abstractmethod
    def path(self, strengths: Floats, unit: float) -> PenaltyPath:
        """At each λ. `unit` is a typical size of the linear predictor's changes."""

    @abstractmethod
    def default_grid(self, scales: GridScales) -> Grid: ...


class NoPenalty(PenaltyKind):
    name, title, shrinks = "none", "no", False

    def path(self, strengths: Floats, unit: float) -> PenaltyPath:
        return PenaltyPath(0 * strengths, 0 * strengths)

    def default_grid(self, scales: GridScales) -> Grid:
        return Grid(np.zeros(1))


class Ridge(PenaltyKind):
    name, title = "l2", "ridge"

    def path(self, strengths: Floats, unit: float) -> PenaltyPath:
        return PenaltyPath(0 * strengths, 2 * strengths)

    def default_grid(self, scales: GridScales) -> Grid:
        unit = scales.ridge_unit
        values = np.concatenate([[0.0] if scales.tries_zero else [], _RIDGE * unit])
        return Grid(values, _STRONGER_RIDGE * unit, [stage * unit for stage in _WEAKER_RIDGE])


class Smoothness(Ridge):
    """A flexible model's: a ridge in each column's own basis, of a strength that is learned."""

    name, title = "smooth", "smoothness"


@dataclass(frozen=True)
class ElasticNet(PenaltyKind):
    l1_ratio: float = 0.5

    name = "elastic"
    title = "elastic net"
    parameter: ClassVar[str | None] = "l1_ratio"

    @property
    def selects(self) -> bool:
        return self.l1_ratio > 0

    def path(self, strengths: Floats, unit: float) -> PenaltyPath:
        """The ridge is divided by the unit, so that the mix has none."""
        return PenaltyPath(strengths * self.l1_ratio, strengths * ((1 - self.l1_ratio) / unit))

    def default_grid(self, scales: GridScales) -> Grid:
        entry, steps = scales.first_entry or 1.0, scales.l1_steps
        high = entry / max(self.l1_ratio, 1e-3)
        if scales.is_underdetermined:
            return Grid(np.geomspace(entry * 1e-2, high, steps))
        # Each of many levels is rare, and enters only far below where the first term does.
        low = min(entry * 1e-4, scales.level_entry / 10)
        weaker = np.geomspace(low * 1e-4, low, steps // 5, endpoint=False)
        return Grid(np.geomspace(low, high, steps), weaker=[weaker])


@dataclass(frozen=True)
class Lasso(ElasticNet):
    l1_ratio: float = 1.0

    name = "l1"
    title = "lasso"
    parameter = None


PENALTIES: dict[str, type[PenaltyKind]] = {
    kind.name: kind for kind in (Ridge, Lasso, ElasticNet, NoPenalty)
}
