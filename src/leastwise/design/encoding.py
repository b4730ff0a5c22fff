"""What one training set decides: which stack columns are terms, and their means and scales."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, differ
from leastwise.design.basis import Basis
from leastwise.design.layout import FIRST_LEVEL
from leastwise.design.predictor import Predictor
from leastwise.design.recipe import Recipe
from leastwise.design.rows import Rows

# Scaled, an indicator this rare would escape the penalty.
_RARE_SHARE = 0.1
# Centring after the product loses at most two digits within this many spreads of zero.
_NEAR_ZERO = 100.0


class Marginals(NamedTuple):
    """Each stack column on its own, over some rows."""

    rows: int
    weight: float
    centre: Floats  # the mean of each number's observed values, and of the target
    mean: Floats  # of each stack column at that centre
    variance: Floats
    low: Floats  # of each number; infinite where none was observed
    high: Floats


@dataclass(frozen=True, eq=False)
class Encoding:
    """Terms are z = (stack[terms] - offset) * inverse_scale.

    Weights come as rows of (intercept, *terms). A term that does not vary has an inverse scale
    of 0, so that no solver can give it a weight that matters.
    """

    basis: Basis
    marginals: Marginals
    terms: Ints
    offset: Floats
    inverse_scale: Floats
    intercept: bool
    centred: bool

    @property
    def centre(self) -> Floats:
        return self.marginals.centre

    @property
    def target_mean(self) -> float:
        return float(self.centre[-1] + self.marginals.mean[self.basis.layout.target])

    @property
    def target_scale(self) -> float:
        return math.sqrt(self.marginals.variance[self.basis.layout.target])

    @property
    def is_all_numbers(self) -> bool:
        """Whether the terms are just the stack's numbers, in their order."""
        return len(self.terms) == len(self.basis.plain) == self.basis.layout.width - 2

    @cached_property
    def origins(self) -> Floats:
        """Where each term is 0, in its column's own units."""
        return _own_units(self.basis, self.centre)[self.terms] + self.offset

    @cached_property
    def names(self) -> list[str]:
        return self.basis.names(self.terms)

    @cached_property
    def near_zero(self) -> bool:
        variance = self.marginals.variance[: len(self.centre) - 1]
        return bool(((self.centre[:-1] ** 2 <= _NEAR_ZERO**2 * variance) | (variance == 0)).all())

    def without(self, dropped: Flags) -> "Encoding":
        return replace(self, inverse_scale=np.where(dropped, 0.0, self.inverse_scale))

    def with_terms(self, picked: Ints) -> "Encoding":
        offset, inverse_scale = self.offset[picked], self.inverse_scale[picked]
        return replace(self, terms=self.terms[picked], offset=offset, inverse_scale=inverse_scale)

    def predictor(self, weights: Floats) -> Predictor:
        layout = self.basis.layout
        slopes = weights[:, 1:] * self.inverse_scale
        coefficients = np.zeros((len(weights), layout.width))
        coefficients[:, self.terms] = slopes
        coefficients[:, layout.one] = weights[:, 0] - slopes @ self.offset
        if layout.slots:
            average_unseen(self.basis, coefficients, self.marginals.mean[layout.dense :])
        return Predictor(self.basis, self.centre, coefficients, self.near_zero)

    def term_sums(self, sums: Floats) -> Floats:
        """Sums of (1, *z) over training rows, from sums of the stack at this centre."""
        ones = sums[:, self.basis.layout.one, None]
        scaled = (sums[:, self.terms] - ones * self.offset) * self.inverse_scale
        return np.concatenate([ones, scaled], axis=1)

    def apply(self, rows: Rows) -> Floats:
        """The terms of any rows, as a dense matrix."""
        values = rows.stack(self.centre, self.terms)
        layout = self.basis.layout
        shares = self.marginals.mean[layout.dense :]
        if layout.slots and not shares[rows.slots].all():
            for column, slots in zip(self.basis.categories, rows.slots.T, strict=True):
                own = np.flatnonzero(self.basis.sources[self.terms] == column)
                own = own[self.terms[own] >= layout.dense]
                values[np.ix_(shares[slots] == 0, own)] = self.marginals.mean[self.terms[own]]
        values -= self.offset
        values *= self.inverse_scale
        return values

    def own_units(self, weights: Floats) -> Floats:
        """The weights that act on the columns as they were read."""
        slopes = weights[1:] * self.inverse_scale
        return np.concatenate([[weights[0] - slopes @ self.origins], slopes])


def average_unseen(basis: Basis, coefficients: Floats, shares: Floats) -> None:
    """Give each slot that had no training row its category's average coefficient, in place."""
    layout = basis.layout
    by_slot = coefficients[:, layout.dense :]
    averages = np.add.reduceat(by_slot * shares, layout.first_slots, axis=1)
    np.copyto(by_slot, averages.repeat(layout.slot_counts, axis=1), where=shares == 0)


def _own_units(basis: Basis, centre: Floats) -> Floats:
    shifts = np.zeros(basis.layout.width)
    shifts[: len(centre)] = centre
    return shifts


def learn_encoding(
    recipe: Recipe, basis: Basis, marginals: Marginals, scaled: bool, centred: bool
) -> Encoding:
    layout, mean = basis.layout, marginals.mean
    varies = np.ones(layout.width, dtype=bool)
    varies[: layout.numbers] = differ(marginals.low, marginals.high)
    terms = basis.order
    if layout.width > layout.one + 1:
        used = mean > 0
        used[: layout.numbers] = True
        varies[layout.gaps] = marginals.high[layout.gappy] >= marginals.low[layout.gappy]
        for category, column in enumerate(basis.categories):
            first = layout.dense + layout.first_slots[category]
            slots = slice(first, first + layout.slot_counts[category])
            varies[slots] = np.count_nonzero(used[slots]) > 1
            if recipe.intercept or category > 0:
                used[first + FIRST_LEVEL + recipe.reference(column, mean[slots].tolist())] = False
        terms = terms[used[terms]]
    spread = np.sqrt(marginals.variance[terms]) * varies[terms]
    scale = spread if scaled else (spread > 0) * 1.0
    indicators = basis.is_indicator[terms]
    if indicators.any() or not centred:
        own_mean = _own_units(basis, marginals.centre)[terms] + mean[terms]
        # The margin keeps a share of exactly a tenth on one side, whatever the round-off.
        rare = indicators & (np.abs(own_mean - 0.5) > 0.5 - _RARE_SHARE + 1e-12)
        scale = np.where(rare & (spread > 0), 1.0, scale)
        if not recipe.intercept:
            # With no intercept, a constant column is the user's own and carries weight.
            scale = np.where(spread > 0, scale, np.abs(own_mean) if scaled else own_mean != 0)
    offset = mean[terms] if centred else -_own_units(basis, marginals.centre)[terms]
    inverse_scale = np.divide(1, scale, out=np.zeros(len(terms)), where=scale > 0)
    return Encoding(basis, marginals, terms, offset, inverse_scale, recipe.intercept, centred)
