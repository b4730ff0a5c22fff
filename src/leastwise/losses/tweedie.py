"""The losses whose variance is a power of the mean: 1 for Poisson's, 2 for the Gamma."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from leastwise.arrays import Floats
from leastwise.losses.log_family import REACH, LogFamily, logs_of, means_of
from leastwise.losses.loss import ErrorModel, FittedRows, Support


@dataclass(frozen=True)
class Tweedie(LogFamily):
    power: float = 1.5

    name = "tweedie"
    parameter: ClassVar[str | None] = "power"

    @property
    def title(self) -> str:
        return f"Tweedie regression (power {self.power:g})"

    @property
    def support(self) -> Support:
        return Support(math.ulp(0), "above 0") if self.power == 2 else super().support

    def variances(self, means: Any) -> Any:
        return means**self.power

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        power = self.power
        if power == 1:
            gradients = means_of(linear)
            gradients -= y
            values = logs_of(y) - linear
            values *= y
            values += gradients
            return values, gradients
        linear = np.minimum(np.maximum(linear, -REACH), REACH)
        if power == 2:
            log_ratios = np.log(y) - linear
            excesses = np.expm1(log_ratios)
            return excesses - log_ratios, -excesses
        # The target and the mean, each times the mean over the variance.
        of_target, of_mean = y * np.exp((1 - power) * linear), np.exp((2 - power) * linear)
        least = y ** (2 - power) / ((power - 1) * (2 - power))
        return of_mean / (2 - power) + of_target / (power - 1) - least, of_mean - of_target

    def curvatures(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        return means_of((2 - self.power) * linear)

    def second_derivatives(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        curvatures = self.curvatures(y, linear, gradients)
        if self.power == 1:
            return curvatures
        return np.maximum(curvatures - (self.power - 1) * gradients, 1e-8 * curvatures)

    def is_null_reached(self, last_step: float) -> bool:
        """One step is exact, but for round-off that grows with its length."""
        return abs(last_step) < 5

    def error_model(self, fit: FittedRows) -> ErrorModel:
        scale = None if self.fixes_variance else fit.squared_error / fit.freedom
        return ErrorModel(self.gradients_and_curvatures, scale=scale)


@dataclass(frozen=True)
class Poisson(Tweedie):
    power: float = 1.0

    name = "poisson"
    parameter = None
    models_counts = fixes_variance = True
    has_t_errors = False

    @property
    def title(self) -> str:
        return "Poisson regression"

    def log_likelihood(self, fit: FittedRows) -> float:
        from scipy import special

        return fit.total(lambda y, linear: y * linear - means_of(linear) - special.gammaln(y + 1))


@dataclass(frozen=True)
class Gamma(Tweedie):
    power: float = 2.0

    name = "gamma"
    parameter = None

    @property
    def title(self) -> str:
        return "Gamma regression"

    @property
    def shape_parameters(self) -> int:
        return 1

    def log_likelihood(self, fit: FittedRows) -> float | None:
        """At the dispersion that R takes for it: the mean deviance."""
        if (deviance := self.deviance(fit)) <= 0:
            return None
        shape = fit.rows / deviance
        of_shape = shape * math.log(shape) - shape - math.lgamma(shape)
        return fit.rows * (of_shape - 0.5) - fit.total(lambda y, _: np.log(y))
