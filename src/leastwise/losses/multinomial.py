"""Log loss for several classes. The target is a class's number, and a model has a linear predictor
for each class: the logarithm of its chance, but for a constant."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.losses.links import LOGIT
from leastwise.losses.logistic import accuracy_verdict
from leastwise.losses.loss import ErrorModel, FittedRows, Loss, TargetMoments
from leastwise.losses.scores import RankScore, Score

BALANCED_ACCURACY = RankScore("balanced_accuracy", "mean recall")


def softmax(linear: Floats) -> tuple[Floats, Floats]:
    """From classes × rows (the last two axes), the chances, and the logarithm of their divisor."""
    top = linear.max(axis=-2, keepdims=True)
    chances = linear - top
    np.exp(chances, out=chances)
    whole = chances.sum(axis=-2, keepdims=True)
    chances *= 1 / whole
    return chances, (np.log(whole) + top)[..., 0, :]


@dataclass(frozen=True)
class Multinomial(Loss):
    classes: int = 3

    name = "multinomial"
    link = LOGIT
    models_classes = True
    ignores_far_hits = True
    has_t_errors = False
    error_name = "log loss"
    largest_curvature = 0.5

    @property
    def title(self) -> str:
        return "Multinomial logistic regression"

    @property
    def outputs(self) -> int:
        return self.classes

    @property
    def searched(self) -> Score:
        return Score("log_loss", "log loss", self.values)

    @property
    def scores(self) -> tuple[Score, ...]:
        return self.searched, Score("accuracy", "accuracy", self._hits, is_share=True)

    @property
    def shown(self) -> tuple[Score | RankScore, ...]:
        return *self.scores, BALANCED_ACCURACY

    @property
    def guess_name(self) -> str:
        return "the shares"

    def gradient_unit(self, target: TargetMoments) -> float:
        return float(self.classes**-0.5)

    def _by_model(self, linear: Floats) -> Floats:
        return linear.reshape(len(linear) // self.classes, self.classes, linear.shape[-1])

    def values(self, y: Floats, linear: Floats) -> Floats:
        """Models × rows."""
        by_model = self._by_model(linear)
        values: Floats = softmax(by_model)[1] - by_model[:, y.astype(np.intp), np.arange(len(y))]
        return values

    def gradients(self, y: Floats, linear: Floats) -> Floats:
        gradients, _ = softmax(self._by_model(linear))
        gradients[:, y.astype(np.intp), np.arange(len(y))] -= 1
        return gradients.reshape(linear.shape)

    def _hits(self, y: Floats, linear: Floats) -> Floats:
        return np.asarray(self._by_model(linear).argmax(axis=1) == y, dtype=np.float64)

    def named_classes(self, linear: Floats) -> Ints:
        return np.asarray(linear.argmax(axis=0))

    def one_a_row(self, y: Floats, linear: Floats) -> Floats:
        """The log-odds of the row's own class."""
        [losses] = np.maximum(self.values(y, linear), 1e-16)
        log_odds: Floats = -losses - np.log(-np.expm1(-losses))
        return log_odds

    def residuals(self, y: Floats, linear: Floats) -> Floats:
        """From `one_a_row`: the chance that went to the other classes."""
        return LOGIT.to_mean(-linear)

    def error_model(self, fit: FittedRows) -> ErrorModel:
        """A row's curvature is the matrix diag(p) - p pᵀ, for which its chances p stand."""
        return ErrorModel(self.gradients_and_chances)

    def gradients_and_chances(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return self.gradients(y, linear), softmax(linear)[0]

    def log_likelihood(self, fit: FittedRows) -> float:
        return -fit.total(self.values)

    def deviance(self, fit: FittedRows) -> float:
        return 2 * fit.total(self.values)

    def verdict(self, target: str, scores: Mapping[str, Any], guess: Mapping[str, Any]) -> str:
        return accuracy_verdict(scores, guess, "commonest")
