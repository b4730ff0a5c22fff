"""Losses whose best fit is a quantile: the pinball loss, and the absolute error for the median."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from leastwise.arrays import Floats
from leastwise.losses.huber import Huber
from leastwise.losses.loss import ErrorModel, FittedRows, KinkedLoss, ScaledLoss
from leastwise.losses.scores import MAE, Score


class _QuantileLoss(KinkedLoss):
    def smoothed(self, edge: float) -> tuple[ScaledLoss, float]:
        below, above = self.slopes
        return Huber(edge, tilt=(above + below) / (above - below)), 2 * edge / (above - below)

    def error_model(self, fit: FittedRows) -> ErrorModel:
        """The curvature is the residuals' density at 0, by an Epanechnikov kernel."""
        residuals, weights = fit.residuals()
        share = self.share_below
        width = _bandwidth(residuals, share, fit.target_scale)

        def density(residuals: Floats) -> Floats:
            return np.maximum(0.75 * (1 - (residuals / width) ** 2), 0) / width

        def derivatives(y: Floats, linear: Floats) -> tuple[Floats, Floats]:
            return np.where(y <= linear, 1 - share, -share), density(y - linear)

        at_zero = np.average(density(residuals), weights=weights)
        return ErrorModel(derivatives, float(share * (1 - share) / at_zero**2 * weights.mean()))


def _bandwidth(residuals: Floats, share: float, target_scale: float) -> float:
    """Hall and Sheather's, in the residuals' units."""
    normal = NormalDist()
    point = normal.inv_cdf(share)
    shape = 1.5 * normal.pdf(point) ** 2 / (2 * point**2 + 1)
    reach = (normal.inv_cdf(0.975) ** 2 * shape / len(residuals)) ** (1 / 3)
    reach = min(reach, 0.99 * share, 0.99 * (1 - share))
    lower, upper = np.percentile(residuals, [25, 75])
    spread = min(target_scale, float(upper - lower) / 1.34) or target_scale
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
