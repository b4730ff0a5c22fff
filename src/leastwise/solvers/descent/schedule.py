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
    """The learning rate is too large for the data."""


class Schedule(NamedTuple):
    """None asks for a safe rate, and for as many epochs as it takes."""

    rate: float | None = None
    epochs: int | None = None

    def rates(self, steepest: Floats) -> Floats:
        """The rate at each penalty, whose objective curves at most by `steepest`."""
        if self.rate is None:
            return 1 / np.where(steepest > 0, steepest, 1)
        if self.rate * steepest.max() >= 2:
            limit = 2 / steepest.max()
            unit = 10.0 ** (np.floor(np.log10(limit)) - 2)
            raise DivergenceError(
                f"Gradient descent diverges at a learning rate of {self.rate:g}. The largest "
                f"stable rate here is {(np.ceil(limit / unit) - 1) * unit:.3g}. Use a smaller "
                "one, or leave out --learning-rate to get a safe step."
            )
        return np.full(len(steepest), self.rate)


def descent_path(coef: Floats, rate: float, epochs: int, trace: Callable[[], Floats]) -> Path:
    path = Path.exact(coef, "gradient descent")
    return path._replace(descent=Descent(float(rate), epochs, trace))
