"""A training set together with the coefficients that were fitted to it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, reciprocal, runs
from leastwise.linalg.design import Design
from leastwise.linalg.factorization import Factorization
from leastwise.linalg.gram import DenseGram, Gram, Smoother
from leastwise.penalties import Penalty
from leastwise.terms.encoding import Encoding
from leastwise.terms.predictor import Predictor
from leastwise.training.folds import Fold

# Terms outside the largest fixed effect × the stack: for the findings, and where it is asked for.
_QUICK_HAT_CELLS, _MOST_HAT_CELLS = 1e6, 1e8


class Hat(NamedTuple):
    """A row's leverage is its weight times: the squares of `whitened` on it, and its slots' own."""

    whitened: Predictor
    by_slot: Floats | None
    parameters: float  # the sum of all leverages

    def leverage(self, design: Design, weights: Floats) -> Floats:
        leverage = np.empty(len(design))
        for run in runs(len(design), len(self.whitened.coef), 1024):
            whitened = self.whitened(design[run])
            leverage[run] = np.einsum("ij,ij->j", whitened, whitened)
        if self.by_slot is not None:
            leverage += self.by_slot[design.slots].sum(axis=1)
        return leverage * weights


@dataclass(frozen=True, eq=False)
class Fitted:
    fold: Fold
    coef: Floats  # over the stack; for several classes, a row for each
    penalty: Penalty
    unit: float  # a typical size of the linear predictor's changes
    is_reported: bool = False  # whether it is an unpenalised final model, which needs every digit

    @property
    def encoding(self) -> Encoding:
        return self.fold.encoding

    @cached_property
    def predictor(self) -> Predictor:
        return self.encoding.predictor(self.coef[None])

    @property
    def is_free(self) -> Flags:
        """Which slopes respond to a small change in the data."""
        return self.encoding.is_live & self.penalty.is_free(self.coef)

    @property
    def is_held(self) -> Flags:
        """Which slopes are 0 where they may have only one sign."""
        rules = self.penalty.rules
        is_bound = False if rules is None else rules.signs != 0
        is_held: Flags = self.encoding.is_live & is_bound & (self.coef == 0)
        return is_held

    def without_held(self) -> Fitted:
        """The same fit, as one that never had the terms that are held at 0."""
        if not self.is_held.any():
            return self
        return replace(self, fold=self.fold.keeping(~self.is_held))

    def by_output(self) -> list[Fitted]:
        """For several classes, each one's linear predictor as a fit of its own."""
        return [self] if self.coef.ndim == 1 else [replace(self, coef=each) for each in self.coef]

    @property
    def sizes(self) -> Floats:
        """Of each standardised weight; for several classes, the largest."""
        sizes: Floats = np.abs(self.encoding.per_deviation(np.atleast_2d(self.coef))).max(axis=0)
        return sizes

    @property
    def has_effect(self) -> Flags:
        """Which slopes are more than a solver's round-off."""
        has_effect: Flags = self.sizes * self.encoding.is_live > 1e-8 * self.unit
        return has_effect

    @property
    def factorization(self) -> Factorization | None:
        return self.fold.factorization(self.is_reported) if self.fold.has_moments else None

    @cached_property
    def whitener(self) -> Floats:
        """Rows of coefficients that make the intercept and the unaliased terms orthonormal.

        With fixed effects, they act on what those leave of the terms, and the intercept has none.
        """
        if self.encoding.absorbed:
            return self._centred(self.fold.within.whitener)
        gram, factorization = self.fold.quadratic.gram, self.factorization
        assert isinstance(gram, DenseGram) and factorization is not None
        return gram.widened(factorization.kept, factorization.whitener)

    @cached_property
    def hat(self) -> Hat | None:
        """The linear smoother behind a squared-loss fit; for a lasso, with its signs held."""
        if not self.fold.has_moments or self.coef.ndim > 1:
            return None
        if self.encoding.absorbed:
            return self.hat_with_effects(_QUICK_HAT_CELLS)
        if not self.penalty.is_nothing:
            return self.hat_at(self.fold.quadratic.gram)
        return self._as_hat(Smoother(self.whitener, None, len(self.whitener)))

    def _centred(self, slopes: Floats) -> Floats:
        slopes[:, 0] = -slopes[:, 1:] @ self.fold.quadratic.gram.mean[1:]
        return slopes

    def hat_with_effects(self, most_cells: float = _MOST_HAT_CELLS) -> Hat | None:
        """The largest factor's part is 1 over a level's weight, and the others count as terms."""
        encoding, stack = self.encoding, self.encoding.stack
        largest = max(encoding.absorbed, key=lambda slots: slots.stop - slots.start)
        others = stack.width - (largest.stop - largest.start)
        if others * max(stack.width, 10 * others) > most_cells:
            return None
        is_effect = np.zeros(stack.width, dtype=bool)
        is_effect[largest] = True
        within = (
            self.fold.within if len(encoding.absorbed) == 1 else self.fold.within_only(is_effect)
        )
        weight, whitener = encoding.marginals.weight, self._centred(within.whitener)
        by_slot = reciprocal(encoding.marginals.mean * is_effect * weight)[stack.dense :]
        parameters = len(whitener) + np.count_nonzero(by_slot)
        return Hat(encoding.predictor(whitener / weight**0.5), by_slot, float(parameters))

    def hat_at(self, hessian: Gram) -> Hat | None:
        """The same for any loss, whose leverage is then also times the row's curvature."""
        smoother = hessian.smoother(self.penalty.l2s, self.is_free)
        return None if smoother is None else self._as_hat(smoother)

    def _as_hat(self, smoother: Smoother) -> Hat:
        encoding, by_slot = self.encoding, smoother.by_slot
        weight = encoding.marginals.weight
        if by_slot is not None:
            by_slot = (by_slot * encoding.inverse_scale**2 / weight)[encoding.stack.dense :]
        return Hat(
            encoding.predictor(smoother.whitener / weight**0.5), by_slot, smoother.parameters
        )
