"""Huber's loss: r²/2 for a residual r within the edge, and straight beyond it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from leastwise.arrays import Floats, weighted_quantile
from leastwise.losses.loss import ErrorModel, FittedRows, ScaledLoss
from leastwise.losses.scores import MAE, MSE, R2, RMSE, Score

# This edge keeps 95% of the efficiency of least squares on normal errors.
_SCALES_TO_EDGE = 1.345
_NORMAL_MEDIAN = 0.6745
# Of the target's spread. The scale falls to round-off when half the rows can be fitted exactly.
_COLLAPSED = 1e-7


@dataclass(frozen=True)
class Huber(ScaledLoss):
    # Adds tilt · edge · r, which makes it a smoothed pinball loss.
    tilt: float = 0.0

    name = "huber"
    has_t_errors = False

    @property
    def title(self) -> str:
        return "Huber regression"

    @property
    def searched(self) -> Score:
        """Not its own loss, which shrinks with its scale and so rewards overfitting."""
        return MAE

    @property
    def traced(self) -> tuple[Score, ...]:
        return MSE, RMSE, R2

    def scale_of(self, residuals: Floats, weights: Floats) -> float:
        return weighted_quantile(np.abs(residuals), weights, 0.5) / _NORMAL_MEDIAN

    def at_scale(self, scale: float) -> Self:
        return type(self)(_SCALES_TO_EDGE * scale, self.tilt)

    def _clipped(self, residuals: Floats) -> Floats:
        return np.minimum(np.maximum(residuals, -self.edge), self.edge)

    def values(self, y: Floats, linear: Floats) -> Floats:
        residuals = y - linear
        clipped = self._clipped(residuals)
        values = clipped * (residuals - clipped / 2)
        return values + self.tilt * self.edge * residuals if self.tilt else values

    def gradients(self, y: Floats, linear: Floats) -> Floats:
        gradients = self._clipped(linear - y)
        return gradients - self.tilt * self.edge if self.tilt else gradients

    def _gradients_and_curvatures(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return self.gradients(y, linear), np.where(np.abs(y - linear) <= self.edge, 1.0, 0.0)

    def error_model(self, fit: FittedRows) -> ErrorModel:
        """Huber's (1981) first form, with its correction for small samples."""
        _, residuals, weights = fit.residuals()
        loss = self.at_scale(self.scale_of(residuals, weights))
        if loss.edge <= _COLLAPSED * fit.target_scale:
            tied = np.average(np.abs(residuals) <= _COLLAPSED * fit.target_scale, weights=weights)
            return ErrorModel(loss._gradients_and_curvatures, tied=float(tied))
        inside = np.average(np.abs(residuals) <= loss.edge, weights=weights)
        correction = 1 + (1 - fit.freedom / fit.rows) * (1 - inside) / inside
        spread = weights @ loss._clipped(residuals) ** 2 / fit.freedom
        return ErrorModel(
            loss._gradients_and_curvatures, float((correction / inside) ** 2 * spread)
        )
