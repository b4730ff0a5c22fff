"""What some rows show of an expression, in a form that merges."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.terms.computed import MOST_LEVELS
from leastwise.terms.term import Learned


class ExpressionTally(NamedTuple):
    rows: int
    mean: float
    squares: float  # about the mean
    values: Floats  # the distinct ones, or else more than enough of them

    @staticmethod
    def of(values: Floats) -> ExpressionTally:
        values = values[np.isfinite(values)]
        mean = float(values.mean()) if len(values) else 0.0
        distinct = np.unique(values)[: MOST_LEVELS + 1]
        return ExpressionTally(len(values), mean, float(np.sum((values - mean) ** 2)), distinct)

    def merged(self, other: ExpressionTally) -> ExpressionTally:
        rows, gap = self.rows + other.rows, other.mean - self.mean
        share = other.rows / max(rows, 1)
        squares = self.squares + other.squares + gap * gap * self.rows * share
        values = np.union1d(self.values, other.values)[: MOST_LEVELS + 1]
        return ExpressionTally(rows, self.mean + gap * share, squares, values)

    def learned(self) -> Learned:
        values = tuple(self.values.tolist()) if len(self.values) <= MOST_LEVELS else None
        return Learned(self.mean, (self.squares / max(self.rows - 1, 1)) ** 0.5, values)
