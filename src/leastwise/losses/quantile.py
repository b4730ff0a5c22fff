"""Losses whose best fit is a quantile: the pinball loss, and the absolute error for the median."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.losses.huber import Huber
from leastwise.losses.loss import ErrorModel, FittedRows, KinkedLoss, ScaledLoss
from leastwise.losses.scores import MAE, RankScore, Score
from leastwise.wording import number

# Of the target's spread. Nearer values are equal, as far as the solver can tell.
_SAME = 1e-8


def _at_or_below(y: Floats, linear: Floats) -> Floats:
    below: Floats = (y - linear <= 1e-9 * np.abs(y) + 1e-12).astype(np.float64)
    return below


_BELOW = Score("below", "share below", _at_or_below, is_share=True)


class _QuantileLoss(KinkedLoss):
    usual_errors = "nid"

    def smoothed(self, edge: float) -> tuple[ScaledLoss, float]:
        below, above = self.slopes
        return Huber(edge, tilt=(above + below) / (above - below)), 2 * edge / (above - below)

    def error_model(self, fit: FittedRows) -> ErrorModel:
        """The curvature is the density of the target at the fit."""
        y, residuals, weights = fit.residuals()
        if tied := _tied_share(y, np.abs(residuals), weights * (fit.rows / weights.sum()), fit):
            return ErrorModel(_flat, tied=tied)
        if fit.errors == "nid":
            return self._by_neighbouring_quantiles(fit)
        return self._by_kernel(fit, residuals, weights)

    def _by_neighbouring_quantiles(self, fit: FittedRows) -> ErrorModel:
        """Hendricks and Koenker's: each row's own density, from fits a little above and below."""
        share, least = self.share_below, _SAME * fit.target_scale
        reach = _rank_bandwidth(share, fit.rows)
        while not reach < share < 1 - reach:
            reach /= 2
        lower, upper = fit.refitted([Pinball(share - reach), Pinball(share + reach)])

        def derivatives(y: Floats, distance: Floats) -> tuple[Floats, Floats]:
            densities = 2 * reach / np.where(distance > least, distance, np.inf)
            return np.full(len(y), (share * (1 - share)) ** 0.5), densities

        return ErrorModel(derivatives, taken_at=upper - lower, score_variance=share * (1 - share))

    def _by_kernel(self, fit: FittedRows, residuals: Floats, weights: Floats) -> ErrorModel:
        share, least = self.share_below, _SAME * fit.target_scale
        width = _kernel_width(residuals, weights, share, fit)

        def density(residuals: Floats) -> Floats:
            """Epanechnikov's."""
            return np.maximum(0.75 * (1 - (residuals / width) ** 2), 0) / width

        def derivatives(y: Floats, linear: Floats) -> tuple[Floats, Floats]:
            return np.where(y <= linear + least, 1 - share, -share), density(y - linear)

        at_zero = np.average(density(residuals), weights=weights)
        dispersion = share * (1 - share) / at_zero**2 * weights.sum() / fit.rows
        return ErrorModel(derivatives, float(dispersion))


def _tied_share(y: Floats, misses: Floats, repeats: Floats, fit: FittedRows) -> float:
    """Of the rows whose targets tie at the fit; 0 if they are too few to matter.

    A rank's sampling error is about √rows. Across ties that outweigh it the estimate moves in
    jumps, and there is no density to go by.
    """
    hits, reach = repeats[misses <= _SAME * fit.target_scale], fit.rows**0.5
    # Any fit passes through a row for each parameter.
    further = np.sort(hits)[: max(len(hits) - round(fit.rows - fit.freedom), 0)].sum()
    if further > min(reach, fit.freedom - 0.5):
        return float(hits.sum() / fit.rows)
    count = max(int(2 * len(y) ** 0.5), 10)
    nearest = np.unique(y[misses.argpartition(count)[:count]]) if count < len(y) else y
    return float(repeats[np.isin(y, nearest)].sum() / fit.rows) if len(nearest) <= 2 else 0.0


def _flat(y: Floats, linear: Floats) -> tuple[Floats, Floats]:
    return 0 * y, 0 * y


def _rank_bandwidth(share: float, rows: float) -> float:
    """Hall and Sheather's."""
    normal = NormalDist()
    point = normal.inv_cdf(share)
    shape = 1.5 * normal.pdf(point) ** 2 / (2 * point**2 + 1)
    return float((normal.inv_cdf(0.975) ** 2 * shape / rows) ** (1 / 3))


def _quartile_range(values: Floats, weights: Floats, rows: float) -> float:
    """As NumPy interpolates it, on values that are repeated to make up the `rows`."""
    order = values.argsort()
    ends = weights[order].cumsum() * (rows / weights.sum())
    ranks = np.array([0.25, 0.75]) * (rows - 1)
    neighbours = np.searchsorted(ends, np.floor(ranks) + np.array([[0.5], [1.5]]))
    below, above = values[order[neighbours.clip(max=len(order) - 1)]]
    lower, upper = below + ranks % 1 * (above - below)
    return float(upper - lower)


def _kernel_width(residuals: Floats, weights: Floats, share: float, fit: FittedRows) -> float:
    """That bandwidth, in the residuals' units."""
    normal = NormalDist()
    reach = min(_rank_bandwidth(share, fit.rows), 0.99 * share, 0.99 * (1 - share))
    spread = min(fit.target_scale, _quartile_range(residuals, weights, fit.rows) / 1.34)
    spread = spread or fit.target_scale
    width = spread * (normal.inv_cdf(share + reach) - normal.inv_cdf(share - reach))
    return max(width, 2 * float(np.abs(residuals).min()))  # so that some row is within it


class Absolute(_QuantileLoss):
    name = "mae"

    @property
    def title(self) -> str:
        return "Median (least absolute error) regression"

    @property
    def slopes(self) -> tuple[float, float]:
        return -1.0, 1.0

    @property
    def searched(self) -> Score:
        return MAE


@dataclass(frozen=True)
class Pinball(_QuantileLoss):
    quantile: float = 0.5

    name = "quantile"
    parameter = "quantile"

    @property
    def title(self) -> str:
        return f"Quantile regression at {self.quantile:g}"

    @property
    def slopes(self) -> tuple[float, float]:
        return self.quantile - 1, self.quantile

    @property
    def searched(self) -> Score:
        return Score("pinball", "pinball", self.values)

    @property
    def scores(self) -> tuple[Score, ...]:
        return *super().scores, _BELOW

    @property
    def shown(self) -> tuple[Score | RankScore, ...]:
        """Scores of the distance from the middle would blame it for doing what was asked."""
        return self.searched, _BELOW

    def verdict(self, target: str, scores: Mapping[str, Any], guess: Mapping[str, Any]) -> str:
        text = (
            f"{target} is at or below the prediction {scores[_BELOW.name]:.1%} of the time, where "
            f"the aim is {100 * self.quantile:g}%"
        )
        if not guess:
            return text
        ours, theirs = (number(each[self.searched.name], 3) for each in (scores, guess))
        return f"{text}; the pinball loss is {ours}, and {theirs} for one guess for all rows"
