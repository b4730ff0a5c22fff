"""Losses for a mean that is the exponential of the linear predictor, and a variance that is a
power of the mean."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats
from leastwise.losses.links import LOG
from leastwise.losses.loss import SmoothLoss
from leastwise.losses.scores import RMSE, Score


@dataclass(frozen=True)
class Tweedie(SmoothLoss):
    power: float = 1.5

    name = "tweedie"
    link = LOG

    @property
    def title(self) -> str:
        return "Tweedie regression"

    @property
    def searched(self) -> Score:
        return RMSE

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        power, linear = self.power, np.clip(linear, -300, 300)
        # The mean over the variance, and its square over the variance.
        first, second = np.exp((1 - power) * linear), np.exp((2 - power) * linear)
        of_mean = linear if power == 2 else second / (2 - power)
        of_target = linear if power == 1 else first / (1 - power)
        return of_mean - y * of_target, second - y * first

    def curvatures(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        return np.exp((2 - self.power) * np.clip(linear, -300, 300))

    def null_curvature(self, mean: float) -> float:
        return float(mean ** (2 - self.power))
