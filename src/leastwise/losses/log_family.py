"""What the losses share whose mean is the exponential of the linear predictor.

Each is half the deviance: 0 for a perfect fit, and otherwise minus the log-likelihood.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.losses.links import LOG
from leastwise.losses.loss import FittedRows, SmoothLoss, Support, TargetMoments
from leastwise.losses.scores import Explained, Measure, RankScore, RootMean, Score
from leastwise.wording import number

# No sound mean is beyond this on the linear scale, and within it no square overflows.
REACH = 200.0


def means_of(linear: Floats) -> Floats:
    means: Floats = linear.clip(-REACH, REACH)
    return np.exp(means, out=means)


def logs_of(y: Floats) -> Floats:
    """With 0 for a target of 0, which multiplies it wherever it is used."""
    logs: Floats = np.log(y + (y == 0))
    return logs


def _absolute_errors(y: Floats, linear: Floats) -> Floats:
    return np.abs(y - means_of(linear))


def _squared_errors(y: Floats, linear: Floats) -> Floats:
    return np.square(y - means_of(linear))


_MAE = Score("mae", "MAE", _absolute_errors)
_RMSE = RootMean("rmse", "RMSE", _squared_errors)
_MSE = Score("mse", "MSE", _squared_errors)
_R2 = Explained("r2", "R²", _squared_errors, is_share=True)


class LogFamily(SmoothLoss):
    link = LOG
    error_name = "deviance"
    largest_curvature = 0.0

    @abstractmethod
    def variances(self, means: Any) -> Any:
        """At a dispersion of 1."""

    @property
    def support(self) -> Support:
        return Support(0.0, "0 or more")

    def deviances(self, y: Floats, linear: Floats) -> Floats:
        return 2 * np.maximum(self.values(y, linear), 0)

    @property
    def searched(self) -> Score:
        return Score("deviance", "mean deviance", self.deviances)

    @property
    def scores(self) -> tuple[Score, ...]:
        return self.searched, _R2, _RMSE, _MSE, _MAE

    @property
    def shown(self) -> tuple[Score | RankScore, ...]:
        return self.searched, _RMSE, _MAE

    def measured(self, y: Floats, linear: Floats) -> dict[Measure, Floats]:
        misses = np.abs(y - means_of(linear))
        return {
            self.deviances: self.deviances(y, linear),
            _squared_errors: misses * misses,
            _absolute_errors: misses,
        }

    def curvatures(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        means = means_of(linear)
        curvatures: Floats = means * means / self.variances(means)
        return curvatures

    def null_curvature(self, mean: float) -> float:
        mean = max(mean, 1e-80)
        return float(mean * mean / self.variances(mean))

    def null_step(self, gradient: float, curvature: float) -> float:
        """By the ratio of the targets to the means."""
        return math.log(max(1 - gradient / curvature, 1e-9))

    def unit(self, target: TargetMoments) -> float:
        return self.null_curvature(target.target_mean)

    def gradient_unit(self, target: TargetMoments) -> float:
        return self.unit(target) * target.target_scale / max(target.target_mean, 1e-80)

    def ridge_unit(self, target: TargetMoments) -> float:
        return self.unit(target)

    def usual_curvature(self, fit: FittedRows) -> float:
        """At a typical target above 0, which one huge row cannot move far."""
        logs, count = fit.total(lambda y, _: logs_of(y)), fit.total(lambda y, _: np.sign(y))
        return self.null_curvature(math.exp(logs / count))

    def spreads(self, means: Floats) -> Floats:
        spreads: Floats = np.sqrt(self.variances(np.maximum(means, 1e-100)))
        return spreads

    def residuals(self, y: Floats, linear: Floats) -> Floats:
        means = means_of(linear)
        return (y - means) / self.spreads(means)

    def deviance(self, fit: FittedRows) -> float:
        return fit.total(self.deviances)

    def verdict(self, target: str, scores: Mapping[str, Any], guess: Mapping[str, Any]) -> str:
        text = f"a prediction of {target} is off by {number(scores['mae'], 3)} on average"
        if not guess.get("deviance"):
            return text
        ratio = scores["deviance"] / guess["deviance"]
        change = f"{1 - ratio:.1%} below" if ratio < 1 else f"{ratio - 1:.1%} above"
        change = f"{number(ratio, 2)} times" if ratio >= 2 else change
        return (
            f"{text}, against {number(guess['mae'], 3)} for guessing with no feature. Its "
            f"deviance, which weighs each miss by how much such a row varies, is {change} the "
            "guess's"
        )
