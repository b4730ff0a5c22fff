"""Links: how a model's linear predictor relates to the mean of its target."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats


class Link(NamedTuple):
    to_mean: Callable[[Floats], Floats]
    to_linear: Callable[[Floats], Floats]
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


IDENTITY = Link(_unchanged, _unchanged)
LOGIT = Link(_probability, _log_odds, "log-odds", 4.0)
