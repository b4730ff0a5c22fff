"""Log loss for successes out of trials. The target is their share, weighted by the trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.losses.links import LOGIT
from leastwise.losses.logistic import Logistic, log_loss
from leastwise.losses.loss import FittedRows
from leastwise.losses.scores import AUC, RankScore, Score, absolute_errors
from leastwise.wording import number


def _share_errors(y: Floats, log_odds: Floats) -> Floats:
    return absolute_errors(y, LOGIT.to_mean(log_odds))


_MAE = Score("mae", "MAE of the share", _share_errors)


@dataclass(frozen=True)
class Binomial(Logistic):
    """Its scores are those of a table with a row for each trial."""

    parameter = None
    models_classes = False
    models_counts = fixes_variance = True
    error_name = "deviance"

    @property
    def searched(self) -> Score:
        return Score("log_loss", "log loss", self._log_losses)

    @property
    def scores(self) -> tuple[Score, ...]:
        return *super().scores, _MAE

    @property
    def shown(self) -> tuple[Score | RankScore, ...]:
        return self.searched, _MAE, AUC

    def _log_losses(self, y: Floats, log_odds: Floats) -> Floats:
        return self._as_mixture(y, log_odds)[0]

    @staticmethod
    def _as_mixture(y: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
        """From the commoner outcome's loss, so that a sure and right row keeps its digits."""
        commoner = np.rint(y)
        losses, gradients = log_loss(commoner, log_odds)
        return losses + (commoner - y) * log_odds, gradients + (commoner - y)

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """Half the deviance: the log loss beyond that of a perfect fit."""
        losses, gradients = self._as_mixture(y, linear)
        return losses - _entropies(y), gradients

    def curvatures(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        odds = np.exp(-np.minimum(np.abs(linear), 200))
        curvatures: Floats = odds / (1 + odds) ** 2
        return curvatures

    def spreads(self, means: Floats) -> Floats:
        return np.sqrt(np.maximum(means * (1 - means), 1e-16))

    def residuals(self, y: Floats, linear: Floats) -> Floats:
        gradients, curvatures = self.gradients_and_curvatures(y, linear)
        return -gradients / np.sqrt(curvatures)

    def log_likelihood(self, fit: FittedRows) -> float:
        return fit.total_log_orders() - fit.total(self._log_losses)

    def verdict(self, target: str, scores: Mapping[str, Any], guess: Mapping[str, Any]) -> str:
        text = (
            f"a row's predicted share is off by {number(100 * scores['mae'], 3)} points on average"
        )
        if not guess:
            return text
        return f"{text}; guessing with no feature is off by {number(100 * guess['mae'], 3)}"


def _entropies(shares: Floats) -> Floats:
    rarer = np.minimum(shares, 1 - shares)
    entropies: Floats = -rarer * np.log(rarer + (rarer == 0)) - (1 - rarer) * np.log1p(-rarer)
    return entropies
