"""Log loss, for a target of 0 or 1. The linear predictor is the log-odds of 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.losses.links import LOGIT
from leastwise.losses.loss import FittedRows, SmoothLoss
from leastwise.losses.scores import AUC, RankScore, Score

# Beyond these log-odds the loss is a straight line to the last digit.
_STRAIGHT_FROM = 40.0


def _log_loss(y: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
    """Each row's loss and gradient, both accurate however sure the model is."""
    sign = 1 - 2 * y
    losses = log_odds * sign  # so far, the log-odds against the row's own class
    capped = np.minimum(losses, _STRAIGHT_FROM)
    losses -= capped
    odds = np.exp(capped, out=capped)
    whole = odds + 1
    # log1p(odds), in half the time: the second line puts back what adding 1 rounded away.
    losses += np.log(whole)
    losses += (odds - (whole - 1)) / whole
    odds /= whole
    odds *= sign
    return losses, odds


def _log_losses(y: Floats, log_odds: Floats) -> Floats:
    return _log_loss(y, log_odds)[0]


def _hits(y: Floats, log_odds: Floats) -> Floats:
    hits: Floats = ((log_odds > 0) == y).astype(np.float64)
    return hits


_LOG_LOSS = Score("log_loss", "log loss", _log_losses)
_ACCURACY = Score("accuracy", "accuracy", _hits, is_share=True)


class Logistic(SmoothLoss):
    name = "logistic"
    link = LOGIT
    models_classes = True
    ignores_far_hits = True
    has_t_errors = False
    error_name = "log loss"
    largest_curvature = 0.25

    @property
    def title(self) -> str:
        return "Logistic regression"

    @property
    def searched(self) -> Score:
        return _LOG_LOSS

    @property
    def scores(self) -> tuple[Score, ...]:
        return _LOG_LOSS, _ACCURACY

    @property
    def shown(self) -> tuple[Score | RankScore, ...]:
        return _LOG_LOSS, _ACCURACY, AUC

    @property
    def traced(self) -> tuple[Score, ...]:
        return (_LOG_LOSS,)

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return _log_loss(y, linear)

    def curvatures(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        chance_of_error: Floats = np.abs(gradients)
        # However sure the model is, the rows must have some weight to take moments with.
        return np.maximum(chance_of_error * (1 - chance_of_error), 1e-100)

    def null_curvature(self, mean: float) -> float:
        return mean * (1 - mean)

    def deviance(self, fit: FittedRows) -> float:
        return 2 * fit.total(self.values)

    def verdict(self, target: str, scores: Mapping[str, Any], guess: Mapping[str, Any]) -> str:
        text = f"the model picks the right class {scores[_ACCURACY.name]:.1%} of the time"
        if not guess:
            return text
        return f"{text}; always guessing the commoner class gets {guess[_ACCURACY.name]:.1%}"
