"""A training set together with the weights that were fitted to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.design.encoding import Encoding
from leastwise.design.predictor import Predictor
from leastwise.selection.folds import Fold
from leastwise.solvers.factor import Factor, whiten


class Hat(NamedTuple):
    """A row's leverage is its weight times the sum of squares of `whitened` on it."""

    whitened: Predictor
    parameters: float  # the sum of all leverages


@dataclass(frozen=True, eq=False)
class Fitted:
    fold: Fold
    weights: Floats
    l1: float = 0.0
    l2: float = 0.0
    reported: bool = False  # whether it is an unpenalised final model, which needs every digit

    @property
    def encoding(self) -> Encoding:
        return self.fold.encoding

    @property
    def predictor(self) -> Predictor:
        return self.encoding.predictor(self.weights[None])

    @property
    def free(self) -> Ints:
        """The terms whose weights respond to a small change in the data."""
        return np.flatnonzero(self.weights[1:] if self.l1 else self.encoding.inverse_scale)

    @property
    def factor(self) -> Factor | None:
        return None if self.fold.moments is None else self.fold.factor(self.reported)

    def whitener(self, kept: Ints, inner: Floats) -> Floats:
        """Widen a whitener of some terms to one of (1, *terms), as rows of weights."""
        lead = int(self.encoding.intercept)
        whitener = np.zeros((lead + len(kept), len(self.weights)))
        whitener[:lead, 0] = 1
        whitener[lead:, 1 + kept] = inner
        return whitener

    @cached_property
    def hat(self) -> Hat | None:
        """The linear smoother behind a squared-loss fit; for a lasso, with its signs held."""
        factor = self.factor
        if factor is None:
            return None
        kept, inner, shrinkage = factor.kept, factor.whitener, 0.0
        if self.l2 or (self.l1 and not np.array_equal(self.free, kept)):
            free = self.free
            gram = self.fold.quadratic.gram.take(free, 0).take(free, 1)
            gram.flat[:: len(free) + 1] += self.l2
            kept, inner = whiten(gram, 1e-12 * gram.diagonal())
            kept, shrinkage = free[kept], self.l2 * float(np.vdot(inner, inner))
        whitener = self.whitener(kept, inner) / self.encoding.marginals.weight**0.5
        return Hat(self.encoding.predictor(whitener), len(whitener) - shrinkage)
