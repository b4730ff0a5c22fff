"""What one training set decides: which columns of the stack are terms, and their scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, differ, reciprocal
from leastwise.linalg.design import Design
from leastwise.linalg.marginals import Marginals
from leastwise.linalg.scaling import Scaling
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.tables import Column
from leastwise.terms.basis import Basis
from leastwise.terms.predictor import Predictor, average_unseen
from leastwise.terms.recipe import Recipe

# Scaled by its own tiny spread, a rare indicator would escape the penalty.
_LEAST_INDICATOR_SCALE = 0.3
# Centring after the product loses at most two digits within this many spreads of zero.
_NEAR_ZERO = 100.0


@dataclass(frozen=True, eq=False)
class Encoding(Scaling):
    basis: Basis
    inputs: Sequence[Column]
    marginals: Marginals
    terms: Ints  # the positions that are reported, in that order, without the intercept's
    spread: Floats  # each column's standard deviation; 0 if it is constant up to round-off
    redundant: Ints  # the terms that are sums of others, with signs, by construction
    absorbed: Sequence[slice] = ()  # the slots of the fixed effects

    @cached_property
    def is_absorbed(self) -> Flags:
        is_absorbed = np.zeros(self.stack.width, dtype=bool)
        for slots in self.absorbed:
            is_absorbed[slots] = True
        return is_absorbed

    @cached_property
    def listed(self) -> Ints:
        """The terms, without the fixed effects."""
        return self.terms[~self.is_absorbed[self.terms]] if self.absorbed else self.terms

    @property
    def rows(self) -> int:
        return self.marginals.rows

    @property
    def target_scale(self) -> float:
        return self.marginals.target_scale

    @property
    def null_error(self) -> float:
        """The mean squared error with no terms: about the mean, or about 0 with no intercept."""
        marginals = self.marginals
        return marginals.target_variance + (0 if self.intercept else marginals.target_mean**2)

    @property
    def is_underdetermined(self) -> bool:
        return len(self.terms) >= self.rows

    @cached_property
    def is_live(self) -> Flags:
        """Which columns, other than the 1, can have a coefficient."""
        is_live = self.inverse_scale > 0
        is_live[0] = False
        return is_live

    @cached_property
    def near_zero(self) -> bool:
        variance = self.marginals.variance[: len(self.centre)]
        return bool(((self.centre**2 <= _NEAR_ZERO**2 * variance) | (variance == 0)).all())

    def names(self, positions: Ints | Sequence[int]) -> list[str]:
        return self.basis.names(np.asarray(positions, dtype=np.intp), self.inputs)

    def per_deviation(self, coef: Floats) -> Floats:
        """Slopes per standard deviation of their columns, whatever scale the penalty saw."""
        factors = self.spread * self.inverse_scale
        factors[0] = 1
        return coef * factors

    def balance(self, coef: Floats) -> None:
        """Take from a ridge's rows of `coef`, in place, any shift common to a category's levels.

        It changes no prediction, so only the ridge rules it out; a tiny one does so only roughly.
        """
        stack = self.stack
        if not self.intercept or not len(self.redundant) or not stack.slots:
            return
        is_whole = np.zeros(stack.width, dtype=bool)
        is_whole[self.redundant] = self.is_live[self.redundant]
        has_every_level = np.logical_or.reduceat(is_whole[stack.dense :], stack.first_slots)
        scales, on_slots = reciprocal(self.inverse_scale[stack.dense :]), coef[..., stack.dense :]
        sizes = np.add.reduceat(scales * scales, stack.first_slots) * has_every_level
        shifts = np.add.reduceat(on_slots * scales, stack.first_slots, axis=-1) * reciprocal(sizes)
        on_slots -= shifts.repeat(stack.slot_counts, axis=-1) * scales

    def predictor(self, coef: Floats) -> Predictor:
        """`coef` is models × stack, or models × classes × stack, and acts on the scaled columns."""
        unscaled, stack = self.to_stack(coef.reshape(-1, self.stack.width)), self.stack
        if stack.slots:
            average_unseen(stack, unscaled, self.marginals.mean[stack.dense :])
        return Predictor(self.basis, self.centre, unscaled, self.near_zero)

    def apply(self, design: Design) -> Floats:
        """The scaled terms of any rows, as a dense matrix."""
        values, stack = design.columns(self.centre, self.terms), self.stack
        shares = self.marginals.mean
        for category, slots in zip(stack.categories, design.slots.T, strict=True):
            own = (self.terms >= category.start) & (self.terms < category.stop)
            values[np.ix_(shares[stack.dense + slots] == 0, own)] = shares[self.terms[own]]
        values -= self.offset[self.terms]
        values *= self.inverse_scale[self.terms]
        return values


def learn_encoding(
    recipe: Recipe, basis: Basis, marginals: Marginals, scaled: bool, centred: bool
) -> Encoding:
    stack, terms = basis.stack, basis.order
    varies = np.ones(stack.width, dtype=bool)
    varies[stack.numbers] = differ(marginals.low, marginals.high)
    is_term = np.ones(stack.width, dtype=bool)
    redundant = [basis.computed_at[each] for each in basis.redundant if isinstance(each, tuple)]
    if stack.width > stack.gaps.start:
        is_term[stack.gaps.start :] = marginals.mean[stack.gaps.start :] > 0
        varies[stack.gaps] = (marginals.low <= marginals.high)[stack.gappy - 1]
        for slots in stack.categories:
            varies[slots] = np.count_nonzero(is_term[slots]) > 1
        dropped, kept_anyway = _references(recipe, basis, marginals)
        is_term[dropped] = False
        redundant += kept_anyway
        terms = terms[is_term[terms]]
    spread = np.sqrt(marginals.variance) * varies
    scale = spread if scaled else np.sign(spread)
    if scaled and stack.width > basis.first_computed:
        scale = np.maximum(scale, _LEAST_INDICATOR_SCALE * (basis.is_indicator & (spread > 0)))
    offset = marginals.mean.copy() if centred else np.zeros(stack.width)
    if not centred:
        offset[: stack.dense] = -marginals.centre
    if not recipe.intercept:
        # With no intercept, a constant column is the user's own and carries weight.
        sizes = np.abs(marginals.mean - offset)
        scale = np.where(spread > 0, scale, sizes if scaled else np.sign(sizes))
    inverse_scale = reciprocal(scale * is_term)
    offset[0], inverse_scale[0] = 0, recipe.intercept
    return Encoding(
        stack=stack,
        centre=marginals.centre,
        offset=offset,
        inverse_scale=inverse_scale,
        basis=basis,
        inputs=recipe.inputs,
        marginals=marginals,
        terms=terms,
        spread=spread,
        redundant=np.array(sorted(redundant), dtype=np.intp),
        absorbed=[stack.categories[basis.categories.index(column)] for column in recipe.absorbed],
    )


def _references(recipe: Recipe, basis: Basis, marginals: Marginals) -> tuple[list[int], list[int]]:
    """The positions of the levels that get no term, and of those that get a redundant one."""
    dropped, redundant = [], []
    categories = list(zip(basis.categories, basis.stack.categories, strict=True))
    # With no intercept, the first category stands in for one.
    for column, slots in categories if recipe.intercept else categories[1:]:
        shares = marginals.mean[slots]
        # About an intercept, one of two levels is the mirror image of the other.
        is_needed = np.count_nonzero(shares) > 2 or not recipe.intercept
        if recipe.keeps_reference(column) and is_needed:
            redundant.append(slots.start + int(shares.argmax()))
        else:
            dropped.append(slots.start + FIRST_LEVEL + recipe.reference(column, shares))
    return dropped, redundant
