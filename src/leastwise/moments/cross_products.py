"""Weighted cross-products of the stack: all that squared loss needs to know of the rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints, Numbers, is_sparse, product
from leastwise.design.encoding import Marginals
from leastwise.design.layout import Layout
from leastwise.design.predictor import Predictor
from leastwise.design.rows import Rows, is_column_major, runs
from leastwise.tables.extremes import extremes

# With fewer rows than this, or than a few times its columns, a product is mostly overhead.
_LEAST_ROWS = 512


@dataclass(eq=False)
class Moments:
    """Σ weight · s sᵀ over rows s of the stack at `centre`, kept in three parts.

    The centre is near the mean, so the products keep their digits. The column of ones carries
    the exact distance to the mean, and the total weight.
    """

    layout: Layout
    rows: int
    centre: Floats
    dense: Floats  # dense part × dense part
    by_slot: Floats  # slots × dense part
    pairs: Any  # slots × slots; sparse if there are many
    low: Floats
    high: Floats

    @property
    def weight(self) -> float:
        return float(self.dense[self.layout.one, self.layout.one])

    def _observed_weight(self) -> Floats:
        """For each number and the target, the weight of the rows that have a value."""
        layout = self.layout
        observed = np.full(layout.one, self.weight)
        if len(layout.gappy):
            seen = self.low[layout.gappy] <= self.high[layout.gappy]
            observed[layout.gappy] = (self.weight - self.dense[layout.one, layout.gaps]) * seen
        return observed

    def at(self, centre: Floats) -> "Moments":
        """The same rows about another centre, which also becomes the value of their gaps."""
        if centre is self.centre:
            return self
        layout, shift = self.layout, self.centre - centre
        if len(layout.gappy):
            # A column with no value has no centre to move, and moving it would add round-off.
            shift[:-1] *= self.low <= self.high
        # Moving rows and then columns along the column of ones is one update of rank two.
        sides = np.zeros((2, layout.dense))
        sides[0, : layout.one] = shift
        sides[1] = self.dense[layout.one] + self.weight / 2 * sides[0]
        dense = sides.T @ sides[::-1].copy()
        dense += self.dense
        if len(layout.gappy):
            layout.keep_gaps_still(dense, shift)
            layout.keep_gaps_still(dense.T, shift)
        by_slot = self.by_slot
        if layout.slots:
            by_slot = by_slot.copy()
            layout.move_sums(by_slot, shift)
        return Moments(
            self.layout, self.rows, centre, dense, by_slot, self.pairs, self.low, self.high
        )

    def merged(self, other: "Moments") -> "Moments":
        # The heavier side's centre is within one spread of the joint mean, so no digit is lost.
        if len(self.layout.gappy):
            heavier = self._observed_weight() >= other._observed_weight()
            centre = np.where(heavier, self.centre, other.centre)
        else:
            centre = self.centre if self.weight >= other.weight else other.centre
        left, right = self.at(centre), other.at(centre)
        return Moments(
            self.layout,
            self.rows + other.rows,
            centre,
            left.dense + right.dense,
            left.by_slot + right.by_slot,
            self.pairs + other.pairs,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def about_mean(self) -> "Moments":
        layout, observed = self.layout, self._observed_weight()
        sums = self.dense[layout.one, : layout.one]
        return self.at(self.centre + sums / np.where(observed > 0, observed, np.inf))

    def marginals(self) -> Marginals:
        """Valid about the mean."""
        one, weight = self.layout.one, self.weight
        shares = self.by_slot[:, one]
        mean = np.concatenate([self.dense[one], shares]) / weight
        squares = np.concatenate([self.dense.diagonal(), shares]) / weight
        variance = np.maximum(squares - mean * mean, 0)
        return Marginals(self.rows, weight, self.centre, mean, variance, self.low, self.high)

    def matrix(self) -> Floats:
        """Stack × stack."""
        if not self.layout.slots:
            return self.dense
        dense, full = self.layout.dense, np.empty((self.layout.width,) * 2)
        full[:dense, :dense] = self.dense
        full[dense:, :dense] = self.by_slot
        full[:dense, dense:] = self.by_slot.T
        full[dense:, dense:] = self.pairs.toarray() if is_sparse(self.pairs) else self.pairs
        return full

    def squared_errors(self, predictor: Predictor) -> tuple[Floats, Floats]:
        """Σ weight · residual² for each model, and the size of the sums that cancel to give it."""
        layout = self.layout
        residual = predictor.at(self.centre)
        residual[:, layout.one] -= self.centre[-1]
        residual[:, layout.target] = -1
        dense, slots = residual[:, : layout.dense], residual[:, layout.dense :]
        errors = np.vecdot(dense @ self.dense, dense)
        gross = (dense * dense) @ self.dense.diagonal()
        if layout.slots:
            errors += np.vecdot(2 * (dense @ self.by_slot.T) + slots @ self.pairs, slots)
            gross += (slots * slots) @ self.by_slot[:, layout.one]
        return errors, gross


def measure_blocks(
    rows: Rows, y: Floats, weights: Floats | None, blocks: Ints, count: int
) -> list[Moments | None]:
    """Each block's moments, or None for a block with no rows."""
    totals: list[Moments | None] = [None] * count
    width = rows.layout.dense
    # Visiting the blocks window by window reads main memory once, not once a block.
    windows = runs(len(rows), width // count, max(_LEAST_ROWS, 3 * width) * count)
    for window in [slice(None)] if is_sparse(rows.numbers) else windows:
        nearby, their_blocks = rows[window], blocks[window]
        if not is_sparse(nearby.numbers) and is_column_major(nearby.numbers):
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


def measure_rows(rows: Rows, y: Floats, weights: Floats | None) -> Moments | None:
    return measure_blocks(rows, y, weights, np.zeros(len(y), dtype=np.int8), 1)[0]


def _added(total: Moments | None, rows: Rows, y: Floats, weights: Floats | None) -> Moments:
    layout = rows.layout
    low, high = (np.asarray(ends, dtype=np.float64) for ends in extremes(rows.numbers))
    if len(layout.gappy):
        low, high = np.fmin(low, np.inf), np.fmax(high, -np.inf)
    # A running total lends its centre, unless these rows are the first to show some column.
    if total is not None and (total.low <= total.high).all():
        centre = total.centre
    else:
        centre = _centre(rows.numbers, y, weights, len(layout.gappy) > 0)
    roots = None if weights is None else np.sqrt(weights)
    part = (
        _sparse_part(rows, y - centre[-1])
        if is_sparse(rows.numbers)
        else rows.dense_part(centre, y)
    )
    if roots is not None:
        part *= roots[:, None]
    dense, by_slot, pairs = product(part.T, part), np.empty((0, layout.dense)), 0.0
    if layout.slots:
        indicators = rows.indicators(roots)
        by_slot, pairs = product(indicators.T, part), indicators.T @ indicators
    if total is None or centre is not total.centre:
        new = Moments(layout, len(rows), centre, dense, by_slot, pairs, low, high)
        return new if total is None else total.merged(new)
    total.rows += len(rows)
    total.dense += dense
    total.by_slot += by_slot
    total.pairs = total.pairs + pairs
    np.minimum(total.low, low, out=total.low)
    np.maximum(total.high, high, out=total.high)
    return total


def _centre(numbers: Numbers, y: Floats, weights: Floats | None, has_gaps: bool) -> Floats:
    weights = np.ones(len(y)) if weights is None else weights + np.finfo(np.float64).tiny
    centre = np.zeros(numbers.shape[1] + 1)
    centre[-1] = weights @ y / weights.sum()
    if has_gaps:
        seen = ~np.isnan(numbers)
        observed = weights @ seen
        np.divide(
            weights @ np.where(seen, numbers, 0), observed, out=centre[:-1], where=observed > 0
        )
    elif not is_sparse(numbers):
        centre[:-1] = weights @ numbers / weights.sum()
    return centre


def _sparse_part(rows: Rows, target: Floats) -> Any:
    from scipy import sparse

    beside = sparse.csr_array(np.column_stack([target, np.ones(len(target))]))
    return sparse.hstack([rows.numbers, beside], format="csr", dtype=np.float64)
