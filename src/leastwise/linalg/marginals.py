"""What is known of each column of the stack on its own."""

import math
from typing import NamedTuple

from leastwise.arrays import Floats


class Marginals(NamedTuple):
    """Weighted, over some rows."""

    rows: int
    weight: float
    centre: Floats  # over the dense part: each number's observed mean, and 0 elsewhere
    mean: Floats  # of each column of the stack at that centre
    variance: Floats
    low: Floats  # of each number, so that position p is at p - 1; infinite if none was observed
    high: Floats
    target_mean: float
    target_variance: float

    @property
    def target_scale(self) -> float:
        return math.sqrt(self.target_variance)
