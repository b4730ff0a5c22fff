"""What every solver returns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats


class Descent(NamedTuple):
    """How gradient descent ran at the last penalty of a path."""

    rate: float
    epochs: int
    trace: Callable[[], Floats]  # the coefficients at epoch 0 and after each update


class Path(NamedTuple):
    coef: Floats  # penalties × stack
    converged: Flags
    solver: str
    # Penalties × rows: each row's weighted gradient, where its residual alone does not give it.
    gradients: Floats | None = None
    descent: Descent | None = None

    @staticmethod
    def exact(coef: Floats, solver: str) -> Path:
        return Path(coef, np.ones(len(coef), dtype=bool), solver)

    @staticmethod
    def joined(paths: Sequence[Path]) -> Path:
        if len(paths) == 1:
            return paths[0]
        coef = np.concatenate([path.coef for path in paths])
        return Path(coef, np.concatenate([path.converged for path in paths]), paths[0].solver)
