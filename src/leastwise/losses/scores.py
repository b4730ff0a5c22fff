"""Scores. Each is made of a weighted sum over rows, so that it merges from batch to batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from leastwise.arrays import Floats

# From the target (rows) and the linear predictor (models × rows) to a value for each.
Measure = Callable[[Floats, Floats], Floats]


class Totals(NamedTuple):
    """Over some rows. Each is a number, or an array with an entry for each model."""

    measure: Any  # Σ weight · measure
    weight: Any
    variation: Any = np.nan  # Σ weight · (y - mean)²; NaN if y is constant


@dataclass(frozen=True)
class Score:
    """The weighted mean of a measure."""

    name: str
    label: str
    measure: Measure
    is_share: bool = False  # from 0 to 1, and better the higher it is

    # Whether cross-validation reports the folds' mean, and not the score of all their rows.
    averages_folds: ClassVar[bool] = True

    def of(self, totals: Totals) -> Any:
        return totals.measure / totals.weight

    def error(self, mean: float, error_of_mean: float) -> float:
        """The score's standard error, from that of the measure's mean."""
        return error_of_mean


class RootMean(Score):
    def of(self, totals: Totals) -> Any:
        return (totals.measure / totals.weight) ** 0.5

    def error(self, mean: float, error_of_mean: float) -> float:
        return error_of_mean / (2 * mean**0.5) if mean else error_of_mean


class Total(Score):
    averages_folds = False

    def of(self, totals: Totals) -> Any:
        return totals.measure


class Explained(Score):
    averages_folds = False

    def of(self, totals: Totals) -> Any:
        return 1 - totals.measure / totals.variation


class RankScore(NamedTuple):
    """A score that is no sum over rows: it comes from their order, or from a confusion matrix."""

    name: str
    label: str
    is_share: bool = True


def squared_errors(y: Floats, linear: Floats) -> Floats:
    errors = y - linear
    return np.square(errors, out=errors)


def absolute_errors(y: Floats, linear: Floats) -> Floats:
    errors = y - linear
    return np.abs(errors, out=errors)


R2 = Explained("r2", "R²", squared_errors, is_share=True)
RMSE = RootMean("rmse", "RMSE", squared_errors)
MSE = Score("mse", "MSE", squared_errors)
MAE = Score("mae", "MAE", absolute_errors)
AUC = RankScore("auc", "AUC")
PRECISION, RECALL = RankScore("precision", "precision"), RankScore("recall", "recall")
ERROR_SCORES = (
    R2,
    RMSE,
    MSE,
    MAE,
    Total("sse", "SSE", squared_errors),
    Total("sae", "SAE", absolute_errors),
)
