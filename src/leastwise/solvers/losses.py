"""Each loss, row by row. `fitted` is the linear predictor: log-odds for the logistic loss."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats

HUBER_SCALES = 1.345
_NORMAL_MEDIAN = 0.6745


class Loss(NamedTuple):
    name: str
    quantile: float = 0.5

    @property
    def has_kink(self) -> bool:
        return self.name in ("mae", "quantile")

    @property
    def slopes(self) -> tuple[float, float]:
        """The slope of a kinked loss for negative and for positive residuals."""
        return (-1.0, 1.0) if self.name == "mae" else (self.quantile - 1, self.quantile)

    def values(self, y: Floats, fitted: Floats) -> Floats:
        """Each row's loss. Huber's depends on a scale: see `huber_values`."""
        if self.name == "logistic":
            return log_loss(y, fitted)[0]
        residuals = y - fitted
        if self.has_kink:
            below, above = self.slopes
            return np.maximum(below * residuals, above * residuals)
        return residuals * residuals / 2

    def pulls(self, y: Floats, fitted: Floats, weights: Floats) -> Floats:
        """Minus the derivative of each row's loss; `fitted` is models × rows."""
        if self.name == "logistic":
            return y - probability(fitted)
        residuals = y - fitted
        if self.has_kink:
            below, above = self.slopes
            return above * (residuals > 0) + below * (residuals < 0)
        if self.name == "huber":
            edges = np.array([[HUBER_SCALES * robust_scale(each, weights)] for each in residuals])
            return np.clip(residuals, -edges, edges)
        return residuals


def probability(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        chances: Floats = 1 / (1 + np.exp(-log_odds))
    return chances


def log_loss(y: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
    """Each row's loss and its derivative, both accurate however sure the model is."""
    sign = 1 - 2 * y
    against = log_odds * sign
    capped = np.minimum(against, 40.0)  # beyond this the loss is a straight line to the last digit
    against -= capped
    odds = np.exp(capped, out=capped)
    against += np.log1p(odds)
    odds /= odds + 1
    odds *= sign
    return against, odds


def huber_values(residuals: Floats, edge: float) -> Floats:
    clipped = np.clip(residuals, -edge, edge)
    return clipped * (residuals - clipped / 2)


def robust_scale(residuals: Floats, weights: Floats) -> float:
    return weighted_quantile(np.abs(residuals), weights, 0.5) / _NORMAL_MEDIAN


def weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    """As if rows were repeated: midway between two values when the share falls between them."""
    if weights.min() == weights.max():
        rank = min(int(share * len(values) * (1 + 1e-12)), len(values) - 1)
        parted = np.partition(values, rank)
        between = rank and abs(share * len(values) - rank) < 1e-9
        return float((parted[:rank].max() + parted[rank]) / 2 if between else parted[rank])
    order = values.argsort()
    mass = weights[order].cumsum()
    ranks = np.searchsorted(mass, share * mass[-1] * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[np.minimum(ranks, len(order) - 1)]].mean())
