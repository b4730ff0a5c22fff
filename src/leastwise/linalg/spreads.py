"""Means and variances alone, for a fit that has no use for cross-products."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Ints, Numbers, is_sparse, reciprocal, totals
from leastwise.linalg.design import Design
from leastwise.linalg.marginals import Marginals
from leastwise.linalg.stack import Stack
from leastwise.tables.extremes import extremes


@dataclass(frozen=True, eq=False)
class Spreads:
    """The weight, mean and centred squares of each number's observed values, then the target's."""

    stack: Stack
    rows: int
    observed: Floats
    mean: Floats
    squares: Floats
    indicators: Floats  # the weight of each gap indicator and slot
    low: Floats
    high: Floats

    def merged(self, other: Spreads) -> Spreads:
        observed = self.observed + other.observed
        share = other.observed * reciprocal(observed)
        distance = other.mean - self.mean
        return Spreads(
            self.stack,
            self.rows + other.rows,
            observed,
            self.mean + distance * share,
            self.squares + other.squares + distance**2 * self.observed * share,
            self.indicators + other.indicators,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    @property
    def marginals(self) -> Marginals:
        stack, weight = self.stack, float(self.observed[-1])
        shares = self.indicators / weight
        centre = np.zeros(stack.dense)
        centre[stack.numbers] = self.mean[:-1]
        return Marginals(
            rows=self.rows,
            weight=weight,
            centre=centre,
            mean=np.concatenate([[1], np.zeros(stack.number_count), shares]),
            variance=np.concatenate(
                [[0], self.squares[:-1] / weight, np.maximum(shares * (1 - shares), 0)]
            ),
            low=self.low,
            high=self.high,
            target_mean=float(self.mean[-1]),
            target_variance=float(self.squares[-1] / weight),
        )


def spread_blocks(
    design: Design, y: Floats, weights: Floats | None, blocks: Ints, count: int
) -> list[Spreads | None]:
    """The spreads of each of `count` blocks, or None for a block with no rows."""
    weights = np.ones(len(y)) if weights is None else weights
    members = (np.flatnonzero(blocks == block) for block in range(count))
    return [_spreads(design[at], y[at], weights[at]) if len(at) else None for at in members]


def _spreads(design: Design, y: Floats, weights: Floats) -> Spreads:
    stack, total = design.stack, weights.sum()
    numbers = design.numbers.astype(np.float64, copy=False)  # already a copy of the user's rows
    low, high = extremes(numbers)
    observed, gaps = np.full(stack.number_count, total), np.empty(0)
    if is_sparse(numbers):
        mean, squares = _sparse_spreads(numbers, weights)
    elif len(stack.gappy):
        is_gap = np.isnan(numbers)
        observed, gaps = weights @ ~is_gap, weights @ is_gap[:, stack.gappy - 1]
        mean = weights @ np.where(is_gap, 0, numbers) * reciprocal(observed)
        squares = weights @ np.where(is_gap, 0, numbers - mean) ** 2
    else:
        mean = weights @ numbers / total
        numbers -= mean
        squares = weights @ np.square(numbers, out=numbers)
    slots = totals(design.slots.ravel(), weights.repeat(len(stack.categories)), stack.slots)
    y_mean = weights @ y / total
    return Spreads(
        stack,
        len(design),
        np.append(observed, total),
        np.append(mean, y_mean),
        np.append(squares, weights @ (y - y_mean) ** 2),
        np.concatenate([gaps, slots]),
        np.fmin(low, np.inf),
        np.fmax(high, -np.inf),
    )


def _sparse_spreads(numbers: Numbers, weights: Floats) -> tuple[Floats, Floats]:
    total, size = weights.sum(), numbers.shape[1]
    mean = weights @ numbers / total
    stored = numbers.tocoo()
    cell_weights = weights[stored.row]
    squares = totals(stored.col, cell_weights * (stored.data - mean[stored.col]) ** 2, size)
    weight_of_zeros = np.maximum(total - totals(stored.col, cell_weights, size), 0)
    return mean, squares + weight_of_zeros * mean**2
