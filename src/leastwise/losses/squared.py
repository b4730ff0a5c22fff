"""Least squares: half the squared residual."""

import math

import numpy as np

from leastwise.arrays import Floats
from leastwise.losses.loss import ErrorModel, FittedRows, SmoothLoss
from leastwise.losses.scores import RMSE, Score


class Squared(SmoothLoss):
    name = "mse"
    is_quadratic = True
    usual_weights = "precision"
    error_name = "squared error"

    @property
    def title(self) -> str:
        return "Least squares"

    @property
    def searched(self) -> Score:
        return RMSE

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        gradients = linear - y
        return gradients * gradients / 2, gradients

    def gradients(self, y: Floats, linear: Floats) -> Floats:
        return linear - y

    def curvatures(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        return np.ones_like(gradients)

    def null_curvature(self, mean: float) -> float:
        return 1.0

    def error_model(self, fit: FittedRows) -> ErrorModel:
        return super().error_model(fit)._replace(dispersion=fit.squared_error / fit.freedom)

    def log_likelihood(self, fit: FittedRows) -> float | None:
        if fit.squared_error <= 0:
            return None
        variance = fit.squared_error / fit.rows
        return (fit.total_log_weight() - fit.rows * (math.log(2 * math.pi * variance) + 1)) / 2
