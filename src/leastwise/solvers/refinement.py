"""Iterative refinement of least squares, with residuals in doubled precision.

It works on the columns as they were read, so no digit is lost to centring or scaling, and an
intercept that is a small difference of large numbers comes out whole.
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import EPS, Floats, is_sparse
from leastwise.design.blocks import Split
from leastwise.design.dataset import Dataset
from leastwise.design.encoding import Encoding
from leastwise.design.piece import Piece
from leastwise.design.rows import runs
from leastwise.solvers import doubled
from leastwise.solvers.doubled import Doubled
from leastwise.solvers.factor import Factor

_WANTED_ERROR = 1e-13
# Above this many cells a round costs many fits, so only errors that show are worth it.
_CHEAP_CELLS = 20_000
_LARGE_ERROR = 1e-10
_MOST_ROUNDS = 6


class Refined(NamedTuple):
    own_units: Floats
    weights: Floats
    squared_error: float


def refine(dataset: Dataset, split: Split, encoding: Encoding, factor: Factor) -> Refined | None:
    """The refined fit, or None if the plain one already has its digits."""
    weights = factor.least_squares()[0]
    if not _is_needed(encoding, factor, weights):
        return None
    own_units = encoding.own_units(weights)
    estimate: Doubled = own_units, np.zeros_like(own_units)
    total, scale, origins = encoding.marginals.weight, encoding.inverse_scale, encoding.origins
    for _ in range(_MOST_ROUNDS):
        high, low = _residual_sums(dataset, split, encoding, estimate)
        moved = doubled.two_product(-origins, high[:1])
        centred = np.add(*doubled.added((high[1:-1], low[1:-1] - origins * low[0]), moved))
        whitened = factor.whitener @ (centred * scale / total)[factor.kept]
        step = np.zeros_like(weights)
        step[0] = (high[0] + low[0]) / total * encoding.intercept
        step[1 + factor.kept] = whitened @ factor.whitener
        change = encoding.own_units(step)
        estimate = doubled.two_sum(*doubled.added(estimate, (change, 0 * change)))
        weights = weights + step
        # Each round gains many digits, so a change this small leaves none to gain.
        if (np.abs(change) <= 1e-9 * np.abs(estimate[0]) + EPS**2 * np.abs(own_units).max()).all():
            break
    gained = total * (whitened @ whitened + step[0] ** 2)
    return Refined(estimate[0], weights, max(float(high[-1] - gained), 0.0))


def _is_needed(encoding: Encoding, factor: Factor, weights: Floats) -> bool:
    kept, gram = factor.kept, factor.quadratic.gram
    if not len(kept):
        return False
    spread = np.sqrt(gram.diagonal()[kept])
    sizes = np.abs(weights[1 + kept]) * spread
    overall = np.hypot(np.linalg.norm(sizes), encoding.target_scale)
    errors = 4 * EPS * np.sqrt(factor.inflation * factor.inflation.max()) * overall
    if encoding.marginals.rows * len(kept) > _CHEAP_CELLS:
        return bool(errors.max() > _LARGE_ERROR * overall) or factor.by_qr
    reach = np.abs(encoding.origins * encoding.inverse_scale)[kept] / spread
    intercept_error = errors @ reach + EPS * abs(weights[0])
    intercept = abs(encoding.own_units(weights)[0])
    return bool(
        (errors > _WANTED_ERROR * sizes).any() or intercept_error > _WANTED_ERROR * intercept
    )


def _residual_sums(dataset: Dataset, split: Split, encoding: Encoding, own: Doubled) -> Doubled:
    """Σ weight · residual · (1, *columns, residual)."""
    basis, layout = encoding.basis, encoding.basis.layout
    picked = np.array([layout.one, *encoding.terms, layout.target])
    fills, zero = encoding.centre[:-1], np.zeros_like(encoding.centre)
    negated = np.append(-own[0], 1.0), np.append(-own[1], 0.0)

    def sums(piece: Piece) -> Doubled:
        rows, weights = piece.rows(basis), piece.weights_or_ones()
        total = np.zeros(len(picked)), np.zeros(len(picked))
        numbers = np.flatnonzero(picked < layout.numbers)
        for run in runs(len(rows), 8 * len(picked)):
            some = rows[run]
            values = some.stack(zero, picked)
            if len(layout.gappy) and not is_sparse(some.numbers):
                gaps = np.isnan(some.numbers[:, picked[numbers]])
                values[:, numbers] += gaps * fills[picked[numbers]]
            values[:, -1] = piece.y[run]
            high, low = doubled.dot(values.T, negated)
            values[:, -1] = high
            weighted, lost = doubled.two_product(high, weights[run])
            total = doubled.added(total, doubled.dot(values, (weighted, lost + low * weights[run])))
        return total

    return dataset.scan_training("Refining", split, sums, doubled.added)
