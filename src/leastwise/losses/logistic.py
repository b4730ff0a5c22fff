"""Log loss, for a target of 0 or 1. The linear predictor is the log-odds of 1."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.losses.links import LOGIT
from leastwise.losses.loss import FittedRows, SmoothLoss
from leastwise.losses.scores import AUC, PRECISION, RECALL, RankScore, Score

# Beyond these log-odds the loss is a straight line to the last digit.
_STRAIGHT_FROM = 40.0


def log_loss(y: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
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
    return log_loss(y, log_odds)[0]


_LOG_LOSS = Score("log_loss", "log loss", _log_losses)
USUAL_THRESHOLD = 0.5


def accuracy_verdict(scores: Mapping[str, Any], guess: Mapping[str, Any], guessed: str) -> str:
    text = f"the model picks the right class {scores['accuracy']:.1%} of the time"
    if not guess:
        return text
    return f"{text}; always guessing the {guessed} class gets {guess['accuracy']:.1%}"


@dataclass(frozen=True)
class Logistic(SmoothLoss):
    threshold: float = USUAL_THRESHOLD  # the chance from which a row is called positive

    name = "logistic"
    parameter: ClassVar[str | None] = "threshold"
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
        return self.searched, Score("accuracy", "accuracy", self._hits, is_share=True)

    @property
    def shown(self) -> tuple[Score | RankScore, ...]:
        return *self.scores, AUC, PRECISION, RECALL

    @property
    def traced(self) -> tuple[Score, ...]:
        return (self.searched,)

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return log_loss(y, linear)

    def curvatures(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        chance_of_error: Floats = np.abs(gradients)
        # However sure the model is, the rows must have some weight to take moments with.
        return np.maximum(chance_of_error * (1 - chance_of_error), 1e-100)

    def null_curvature(self, mean: float) -> float:
        return mean * (1 - mean)

    def _is_named(self, log_odds: Floats) -> Flags:
        return log_odds >= LOGIT.to_linear(np.asarray(self.threshold))

    def named_classes(self, linear: Floats) -> Ints:
        return np.asarray(self._is_named(linear[0]), dtype=np.intp)

    def _hits(self, y: Floats, log_odds: Floats) -> Floats:
        return np.where(self._is_named(log_odds), y, 1 - y)

    def log_likelihood(self, fit: FittedRows) -> float:
        return -fit.total(self.values)

    def deviance(self, fit: FittedRows) -> float:
        return 2 * fit.total(self.values)

    def verdict(self, target: str, scores: Mapping[str, Any], guess: Mapping[str, Any]) -> str:
        return accuracy_verdict(scores, guess, "commoner")
