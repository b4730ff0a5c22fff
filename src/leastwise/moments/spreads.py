"""Means and variances alone, for tables too wide for cross-products."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Ints, is_sparse
from leastwise.design.encoding import Marginals
from leastwise.design.layout import Layout
from leastwise.design.rows import Rows
from leastwise.tables.extremes import extremes


@dataclass(eq=False)
class Spreads:
    """For each number and the target: the weight, mean and centred squares of observed values."""

    layout: Layout
    rows: int
    observed: Floats
    centre: Floats
    squares: Floats
    indicators: Floats  # the weight of each gap and slot
    low: Floats
    high: Floats

    def merged(self, other: "Spreads") -> "Spreads":
        observed = self.observed + other.observed
        share = np.divide(other.observed, observed, out=np.zeros_like(observed), where=observed > 0)
        distance = other.centre - self.centre
        return Spreads(
            self.layout,
            self.rows + other.rows,
            observed,
            self.centre + distance * share,
            self.squares + other.squares + distance**2 * self.observed * share,
            self.indicators + other.indicators,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def marginals(self) -> Marginals:
        weight = float(self.observed[-1])
        shares = np.concatenate([[1], self.indicators / weight])
        mean = np.concatenate([np.zeros(len(self.centre)), shares])
        variance = np.concatenate([self.squares / weight, np.maximum(shares * (1 - shares), 0)])
        return Marginals(self.rows, weight, self.centre, mean, variance, self.low, self.high)


def spread_blocks(
    rows: Rows, y: Floats, weights: Floats | None, blocks: Ints, count: int
) -> list[Spreads | None]:
    weights = np.ones(len(y)) if weights is None else weights
    members = (np.flatnonzero(blocks == block) for block in range(count))
    return [_spreads(rows[at], y[at], weights[at]) if len(at) else None for at in members]


def _spreads(rows: Rows, y: Floats, weights: Floats) -> Spreads:
    layout, total = rows.layout, weights.sum()
    numbers = rows.numbers.astype(np.float64, copy=False)  # already a copy of the user's rows
    low, high = extremes(numbers)
    observed, gaps = np.full(layout.numbers, total), np.empty(0)
    if is_sparse(numbers):
        mean = weights @ numbers / total
        stored = numbers.tocoo()
        row_weights, size = weights[stored.row], layout.numbers
        squares = np.bincount(stored.col, row_weights * (stored.data - mean[stored.col]) ** 2, size)
        squares = (
            squares + np.maximum(total - np.bincount(stored.col, row_weights, size), 0) * mean**2
        )
    else:
        if len(layout.gappy):
            missing = np.isnan(numbers)
            numbers[missing] = 0
            observed, gaps = weights @ ~missing, weights @ missing[:, layout.gappy]
        mean = weights @ numbers / np.where(observed > 0, observed, 1)
        numbers -= mean
        if len(layout.gappy):
            numbers[missing] = 0
        squares = weights @ np.square(numbers, out=numbers)
    y_mean = weights @ y / total
    return Spreads(
        layout,
        len(rows),
        np.append(observed, total),
        np.append(mean, y_mean),
        np.append(squares, weights @ (y - y_mean) ** 2),
        np.concatenate([gaps, weights @ rows.indicators()]),
        np.fmin(low, np.inf),
        np.fmax(high, -np.inf),
    )
