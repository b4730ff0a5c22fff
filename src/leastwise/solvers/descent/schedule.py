"""The learning rate and the number of epochs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.solvers.path import Descent, Path

# Descent has converged when the gradient is this small beside the target's spread.
TOLERANCE = 1e-10


class DivergenceError(InputError):
    """The learning rate is at or above the `limit` of the data."""

    def __init__(self, rate: float, limit: float) -> None:
        unit = 10.0 ** (np.floor(np.log10(limit)) - 2)
        stable = f"{(np.ceil(limit / unit) - 1) * unit:.3g}"
        super().__init__(
            f"Gradient descent diverges at a learning rate of {rate:g}. The largest stable rate "
            f"here is {stable}. Use a smaller one, or leave out --learning-rate to get a safe "
            "step.",
            {"learning_rate": None},
        )
        self.rate, self.limit = rate, limit

    def __reduce__(self) -> tuple[type, tuple[float, float]]:
        return type(self), (self.rate, self.limit)


class Schedule(NamedTuple):
    """None asks for a safe rate, and for as many epochs as it takes."""

    rate: float | None = None
    epochs: int | None = None

    def rates(self, steepest: Floats) -> Floats:
        """The rate at each penalty, whose objective curves at most by `steepest`."""
        if self.rate is None:
            return 1 / np.where(steepest > 0, steepest, 1)
        if self.rate * steepest.max() >= 2:
            raise DivergenceError(self.rate, float(2 / steepest.max()))
        return np.full(len(steepest), self.rate)


def descent_path(coef: Floats, rate: float, epochs: int, trace: Callable[[], Floats]) -> Path:
    path = Path.exact(coef, "gradient descent")
    return path._replace(descent=Descent(float(rate), epochs, trace))
