"""Cross-products of the stack and the target: all that squared loss needs to know of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats, Ints, is_sparse, reciprocal, runs
from leastwise.linalg.design import Design, is_column_major
from leastwise.linalg.marginals import Marginals
from leastwise.linalg.products import Products, SlotSums
from leastwise.linalg.stack import Stack
from leastwise.tables.extremes import extremes

# With fewer rows than this, or than a few times its columns, a product is mostly overhead.
_LEAST_ROWS = 512


@dataclass(frozen=True, eq=False)
class Moments:
    """The target is the last column of the dense part, and the last entry of `origin`.

    The origin is near the mean, so the products keep their digits. The column of ones carries
    the exact distance to the mean, and the total weight.
    """

    rows: int
    origin: Floats
    products: Products
    low: Floats  # of each number; infinite if none was observed
    high: Floats

    @property
    def stack(self) -> Stack:
        return self.products.stack

    @property
    def weight(self) -> float:
        return self.products.weight

    @property
    def centre(self) -> Floats:
        return self.origin[:-1]

    def _observed_weight(self) -> Floats:
        """For each entry of the origin, the weight of the rows that have a say in it."""
        stack = self.stack
        observed = np.full(len(self.origin), self.weight)
        observed[0] = observed[stack.gaps] = 0
        if len(stack.gappy):
            is_seen = (self.low <= self.high)[stack.gappy - 1]
            observed[stack.gappy] = (self.weight - self.products.dense[0, stack.gaps]) * is_seen
        return observed

    def at(self, origin: Floats) -> Moments:
        """The same rows about another origin, which also becomes the value of their gaps."""
        if origin is self.origin:
            return self
        shift = self.origin - origin
        if len(self.stack.gappy):
            # A column with no value has no centre to move, and moving it would add round-off.
            shift[self.stack.numbers] *= self.low <= self.high
        return Moments(self.rows, origin, self.products.moved(shift), self.low, self.high)

    def about_mean(self) -> Moments:
        return self.at(self.origin + self.products.dense[0] * reciprocal(self._observed_weight()))

    def merged(self, other: Moments) -> Moments:
        # The heavier side's origin is within one spread of the joint mean, so no digit is lost.
        origin = self.origin if self.weight >= other.weight else other.origin
        if len(self.stack.gappy) and self.origin is not other.origin:
            is_heavier = self._observed_weight() >= other._observed_weight()
            origin = np.where(is_heavier, self.origin, other.origin)
        return Moments(
            self.rows + other.rows,
            origin,
            self.at(origin).products.merged(other.at(origin).products),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    @cached_property
    def marginals(self) -> Marginals:
        """Valid about the mean."""
        products = self.products
        mean = products.dense[0] / self.weight
        variance = np.maximum(products.dense.diagonal() / self.weight - mean * mean, 0)
        target = float(self.origin[-1] + mean[-1]), float(variance[-1])
        mean, variance = mean[:-1], variance[:-1]
        if self.stack.slots:
            shares = products.slot_weights / self.weight
            mean = np.concatenate([mean, shares])
            variance = np.concatenate([variance, np.maximum(shares - shares * shares, 0)])
        return Marginals(
            self.rows, self.weight, self.centre, mean, variance, self.low, self.high, *target
        )

    @cached_property
    def slot_sums(self) -> SlotSums:
        first, *rest = self.products.batches
        is_complete = not rest and first.slots is None and first.shift is None
        return first if is_complete else self.products.slot_sums()

    def products_of(self, centre: Floats, coef: Floats) -> Floats:
        """Σ weight · v vᵀ, where v is a row's value under each row of `coef`, and last its target
        less the origin's."""
        stack = self.stack
        on_dense = np.zeros((len(coef) + 1, stack.dense + 1))
        on_dense[:-1, :-1] = stack.moved_coef(coef[:, : stack.dense], self.centre - centre)
        on_dense[-1, -1] = 1
        products = on_dense @ self.products.dense @ on_dense.T
        if stack.slots:
            sums, on_slots = self.slot_sums, coef[:, stack.dense :]
            mixed = on_slots @ sums.by_dense @ on_dense.T
            products[:-1] += mixed
            products[:, :-1] += mixed.T
            paired = on_slots * sums.by_dense[:, 0] if sums.pairs is None else on_slots @ sums.pairs
            products[:-1, :-1] += paired @ on_slots.T
        return products

    def squared_errors(self, centre: Floats, coef: Floats) -> tuple[Floats, Floats]:
        """Σ weight · residual² for each row of `coef`, which acts on the stack at `centre`.

        The second array is the size of the sums that cancel to give the first.
        """
        stack, products = self.stack, self.products.dense
        on_dense = np.empty((len(coef), stack.dense + 1))
        on_dense[:, :-1] = stack.moved_coef(coef[:, : stack.dense], self.centre - centre)
        on_dense[:, 0] -= self.origin[-1]
        on_dense[:, -1] = -1
        errors = np.vecdot(on_dense @ products, on_dense)
        gross = (on_dense * on_dense) @ products.diagonal()
        if stack.slots:
            sums, on_slots = self.slot_sums, coef[:, stack.dense :]
            own = (on_slots * on_slots) @ sums.by_dense[:, 0]
            errors += 2 * np.vecdot(on_slots @ sums.by_dense, on_dense)
            errors += own if sums.pairs is None else np.vecdot(on_slots @ sums.pairs, on_slots)
            gross += own
        return errors, gross


def measure_blocks(
    design: Design, y: Floats, weights: Floats | None, blocks: Ints, count: int
) -> list[Moments | None]:
    """The moments of each of `count` blocks, or None for a block with no rows."""
    totals: list[Moments | None] = [None] * count
    stack, is_dense = design.stack, not is_sparse(design.numbers)
    least_rows = max(_LEAST_ROWS, 3 * stack.dense, 2 * stack.slots)
    # Visiting the blocks window by window reads main memory once, not once a block.
    windows = runs(len(design), stack.dense // count, least_rows * count)
    for window in windows if is_dense else [slice(None)]:
        nearby, their_blocks = design[window], blocks[window]
        if is_dense and is_column_major(nearby.numbers):
            nearby = replace(nearby, numbers=np.asfortranarray(nearby.numbers))
        order = their_blocks.argsort(kind="stable")
        ends = np.bincount(their_blocks, minlength=count).cumsum().tolist()
        for block, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            if start < end:
                picked = order[start:end]
                their_weights = None if weights is None else weights[window][picked]
                totals[block] = _added(
                    totals[block], nearby[picked], y[window][picked], their_weights
                )
    return totals


def _added(total: Moments | None, design: Design, y: Floats, weights: Floats | None) -> Moments:
    low, high = (np.asarray(ends, dtype=np.float64) for ends in extremes(design.numbers))
    if len(design.stack.gappy):
        low, high = np.fmin(low, np.inf), np.fmax(high, -np.inf)
    # A running total lends its origin, unless these rows are the first to show some column.
    if total is not None and (total.low <= total.high).all():
        origin = total.origin
    else:
        origin = _mean(design, y, weights)
    products = design.run_products(origin[:-1], weights, y - origin[-1])
    moments = Moments(len(design), origin, products, low, high)
    return moments if total is None else total.merged(moments)


def _mean(design: Design, y: Floats, weights: Floats | None) -> Floats:
    """Of the observed values. Sparse numbers stay about 0, so that they stay sparse."""
    stack, numbers = design.stack, design.numbers
    weights = np.ones(len(y)) if weights is None else weights + np.finfo(np.float64).tiny
    origin, total = np.zeros(stack.dense + 1), weights.sum()
    origin[-1] = weights @ y / total
    if len(stack.gappy):
        is_seen = ~np.isnan(numbers)
        origin[stack.numbers] = (
            weights @ np.where(is_seen, numbers, 0) * reciprocal(weights @ is_seen)
        )
    elif not is_sparse(numbers):
        origin[stack.numbers] = weights @ numbers / total
    return origin
