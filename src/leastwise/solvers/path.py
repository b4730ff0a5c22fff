"""What every solver returns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats


class Descent(NamedTuple):
    """How gradient descent ran at the last strength of a path."""

    rate: float
    epochs: int
    trace: Callable[[], Floats]  # the weights at epoch 0 and after each update


class Path(NamedTuple):
    weights: Floats  # strengths × (1 + terms)
    converged: Flags
    solver: str
    # Each row's pull on the fit (strengths × rows), where residuals alone do not give it.
    pulls: Floats | None = None
    descent: Descent | None = None

    @staticmethod
    def exact(weights: Floats, solver: str) -> "Path":
        return Path(weights, np.ones(len(weights), dtype=bool), solver)

    @staticmethod
    def joined(paths: Sequence["Path"]) -> "Path":
        if len(paths) == 1:
            return paths[0]
        pulls = [path.pulls for path in paths if path.pulls is not None]
        return Path(
            np.concatenate([path.weights for path in paths]),
            np.concatenate([path.converged for path in paths]),
            paths[0].solver,
            np.concatenate(pulls) if len(pulls) == len(paths) else None,
        )
