"""Counts that vary more than Poisson's law allows: the variance is mean + mean² / θ."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from leastwise.arrays import Floats, Ints, totals
from leastwise.losses.log_family import LogFamily, means_of
from leastwise.losses.logistic import log_loss
from leastwise.losses.loss import FittedRows
from leastwise.wording import number

# Counts that vary no more than Poisson's send θ to infinity, so it stops at the second.
LEAST_THETA, MOST_THETA = 1e-6, 1e6
_LONGEST_STEP = 2.0
_MOST_STEPS = 30


def _as_whole(y: Floats) -> Ints | None:
    """If they are counts, and small enough that working on each possible one is less work."""
    if not 0 <= y.max(initial=-1) < len(y):
        return None
    whole = y.astype(np.intp)
    return whole if (whole == y).all() else None


@dataclass(frozen=True)
class NegativeBinomial(LogFamily):
    theta: float = 1.0
    is_estimated: bool = True

    name = "negbin"
    parameter: ClassVar[str | None] = "theta"
    models_counts = True
    has_t_errors = False

    @classmethod
    def of(cls, options: Any) -> Self:
        return cls() if options.theta is None else cls(options.theta, is_estimated=False)

    @property
    def title(self) -> str:
        return f"Negative binomial regression (θ = {number(self.theta, 3)})"

    @property
    def shape_parameters(self) -> int:
        return int(self.is_estimated)

    def variances(self, means: Any) -> Any:
        return means + means * means / self.theta

    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """It is the log loss of y successes and θ failures, at the odds mean / θ. In that form no
        two large numbers cancel, whether the counts or θ are huge."""
        theta, log_odds = self.theta, linear - math.log(self.theta)
        sizes, is_above = np.abs(log_odds), log_odds > 0
        # The likelier outcome's loss, and the other's chance.
        least, chances = log_loss(np.zeros(1), -sizes)
        # The count of the less likely outcome, and which way its loss grows.
        rarer, trials = np.where(is_above, theta, y), y + theta
        values = trials * least + rarer * sizes - self._least_losses(y)
        return values, (rarer - trials * chances) * (2 * is_above - 1)

    def _least_losses(self, y: Floats) -> Floats:
        whole, theta = _as_whole(y), self.theta
        counts = y if whole is None else np.arange(whole.max() + 1.0)
        losses: Floats = counts * np.log1p(theta / (counts + (counts == 0))) + theta * np.log1p(
            counts / theta
        )
        return losses if whole is None else losses.take(whole)

    def second_derivatives(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        ratios = means_of(linear) / self.theta
        return (y + self.theta) * ratios / (1 + ratios) ** 2

    def log_likelihood(self, fit: FittedRows) -> float:
        from scipy import special

        theta = self.theta

        def each_row(y: Floats, linear: Floats) -> Floats:
            ratios = means_of(linear) / theta
            orders: Floats = -special.betaln(y + 1, theta) - np.log(y + theta)
            return orders - y * np.log1p(1 / ratios) - theta * np.log1p(ratios)

        return fit.total(each_row)

    def theta_slopes(self, y: Floats, linear: Floats, weights: Floats) -> Floats:
        """The log-likelihood's first and second derivative in log θ. They add up over rows."""
        from scipy import special

        theta, means, counts, masses = self.theta, means_of(linear), y, weights
        if (whole := _as_whole(y)) is not None:
            masses = totals(whole, weights)
            counts = np.arange(len(masses), dtype=np.float64)
        shares = 1 / (theta + means)
        excesses = (means - y) * shares
        first = masses @ (special.digamma(counts + theta) - special.digamma(theta))
        first += weights @ (excesses - np.log1p(means / theta))
        second = masses @ (special.zeta(2, counts + theta) - special.zeta(2, theta))
        second += weights @ ((means / theta - excesses) * shares)
        return np.array([theta * first, theta * first + theta * theta * second])

    def stepped(self, slopes: Floats) -> Self:
        """After a step of Newton's method."""
        first, second = slopes.tolist()
        step = first / max(-second, abs(first) / _LONGEST_STEP, 1e-300)
        return type(self)(min(max(self.theta * math.exp(step), LEAST_THETA), MOST_THETA))

    def distance(self, other: Self) -> float:
        return abs(math.log(self.theta / other.theta))

    def tuned(self, y: Floats, linear: Floats, weights: Floats) -> Self:
        loss = self
        for _ in range(_MOST_STEPS if self.is_estimated else 0):
            last, loss = loss, loss.stepped(loss.theta_slopes(y, linear, weights))
            if loss.distance(last) < 0.1:
                break
        return loss
