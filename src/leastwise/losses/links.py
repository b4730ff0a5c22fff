"""Links: how a model's linear predictor relates to the mean of its target."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats


class Link(NamedTuple):
    name: str
    to_mean: Callable[[Floats], Floats]
    to_linear: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]  # of the mean in the linear predictor, from the mean
    # The linear predictor's own scale. None where that is the target's.
    scale_name: str | None = None
    # The change on that scale which sweeps the target's range, at the link's steepest.
    sweep: float | None = None

    def unit(self, target_scale: float) -> float:
        """A typical size of the linear predictor's changes."""
        return 1.0 if self.scale_name else target_scale or 1.0


def _unchanged(values: Floats) -> Floats:
    return values


def _probability(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        chances: Floats = 1 / (1 + np.exp(-log_odds))
    return chances


def _log_odds(chances: Floats) -> Floats:
    clipped = np.clip(chances, 1e-15, 1 - 1e-15)
    log_odds: Floats = np.log(clipped) - np.log1p(-clipped)
    return log_odds


def _spread_of_chance(chances: Floats) -> Floats:
    return chances * (1 - chances)


def _exponential(linear: Floats) -> Floats:
    return np.exp(np.minimum(linear, 300))


def _logarithm(means: Floats) -> Floats:
    """A fold may have no event at all."""
    return np.log(np.maximum(means, 1e-80))


IDENTITY = Link("identity", _unchanged, _unchanged, np.ones_like)
LOG = Link("log", _exponential, _logarithm, _unchanged, "logarithm", 4.0)
LOGIT = Link("logit", _probability, _log_odds, _spread_of_chance, "log-odds", 4.0)


class LearnedLog(NamedTuple):
    """A log link that a flexible model chose for itself, under squared loss."""

    ceiling: float  # the most that it predicts

    def __call__(self, linear: Floats) -> Floats:
        return np.minimum(_exponential(linear), self.ceiling)
