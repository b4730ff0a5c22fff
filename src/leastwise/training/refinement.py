"""Iterative refinement of least squares, with residuals in doubled precision.

It works on the columns as they were read, so no digit is lost to centring or scaling, and an
intercept that is a small difference of large numbers comes out whole.
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import EPS, Floats, Ints, runs
from leastwise.data.piece import Piece
from leastwise.linalg import doubled
from leastwise.linalg.doubled import Doubled
from leastwise.linalg.factorization import Factorization
from leastwise.training.folds import Fold

_WANTED_ERROR = 1e-13
# Above this many cells a round costs many fits. It is then worth it only for precise data: where
# the fit leaves under this share of the target's variance, or the error is this share of the noise.
_CHEAP_CELLS = 20_000
_NEARLY_EXACT, _SHARE_OF_NOISE = 1e-4, 1e-11
_MOST_ROUNDS = 6


class Refined(NamedTuple):
    coef: Floats
    own_units: Floats
    squared_error: float


def refine(fold: Fold, factorization: Factorization, coef: Floats) -> Refined | None:
    """The refined fit, or None if `coef`, the plain one, already has its digits."""
    encoding, kept = fold.encoding, factorization.kept
    if not len(kept) or not _is_needed(fold, factorization, coef):
        return None
    positions, weight = np.append(0, kept), encoding.marginals.weight
    origins, scale = encoding.origins[kept], encoding.inverse_scale[kept]
    first = encoding.to_own_units(coef)[positions]
    estimate: Doubled = first, np.zeros_like(first)
    for _ in range(_MOST_ROUNDS):
        sums, squared_error = _residual_sums(fold, positions, estimate)
        high, low = sums
        moved = doubled.two_product(-origins, high[:1])
        centred = np.add(*doubled.added((high[1:], low[1:] - origins * low[0]), moved))
        whitened = factorization.whitener @ (centred * scale / weight)
        step = np.zeros_like(coef)
        step[0] = (high[0] + low[0]) / weight * encoding.intercept
        step[kept] = whitened @ factorization.whitener
        change = encoding.to_own_units(step)[positions]
        estimate = doubled.two_sum(*doubled.added(estimate, (change, 0 * change)))
        coef = coef + step
        # Each round gains many digits, so a change this small leaves none to gain.
        if (np.abs(change) <= 1e-9 * np.abs(estimate[0]) + EPS**2 * np.abs(first).max()).all():
            break
    own_units = np.zeros_like(coef)
    own_units[positions] = estimate[0]
    gained = weight * (whitened @ whitened + step[0] ** 2)
    return Refined(coef, own_units, max(squared_error - float(gained), 0.0))


def _is_needed(fold: Fold, factorization: Factorization, coef: Floats) -> bool:
    """Errors and sizes are in the target's units: a coefficient times its column's spread."""
    encoding, kept, inflation = fold.encoding, factorization.kept, factorization.inflation
    spread = np.sqrt(fold.quadratic.gram.diagonal[kept])
    sizes = np.abs(coef[kept]) * spread
    overall = np.hypot(np.linalg.norm(sizes), encoding.target_scale)
    errors = 4 * EPS * np.sqrt(inflation * inflation.max()) * overall
    reach = np.abs(encoding.origins[kept] * encoding.inverse_scale[kept]) / spread
    if encoding.intercept:
        errors = np.append(errors, errors @ reach + EPS * abs(coef[0]))
        sizes = np.append(sizes, abs(encoding.to_own_units(coef)[0]))
    is_off = errors > _WANTED_ERROR * sizes
    if encoding.rows * len(kept) <= _CHEAP_CELLS or not is_off.any():
        return bool(is_off.any())
    total = encoding.null_error
    unexplained = max(total - float(np.sum(factorization.whitened_cross**2)), 0.0)
    is_visible = errors[: len(kept)].max() > _SHARE_OF_NOISE * unexplained**0.5
    return bool(is_visible or unexplained < _NEARLY_EXACT * total)


def _residual_sums(fold: Fold, positions: Ints, own_units: Doubled) -> tuple[Doubled, float]:
    """Σ weight · residual · each column as it was read, and Σ weight · residual²."""
    basis, stack, centre = fold.encoding.basis, fold.encoding.stack, fold.encoding.centre
    high, low = own_units
    to_residual = np.append(-high, 1.0), np.append(-low, 0.0)
    filled = np.flatnonzero(np.isin(positions, stack.gappy))

    def sums(piece: Piece) -> Doubled:
        design, weights = piece.design(basis), piece.weights_or_ones()
        total = np.zeros(len(positions) + 1), np.zeros(len(positions) + 1)
        for run in runs(len(design), 8 * len(positions)):
            some = design[run]
            values = np.column_stack([some.columns(0 * centre, positions), piece.y[run]])
            if len(filled):
                is_gap = np.isnan(some.numbers[:, positions[filled] - 1])
                values[:, filled] += is_gap * centre[positions[filled]]
            residuals, lost = doubled.dot(values.T, to_residual)
            values[:, -1] = residuals
            weighted, more = doubled.two_product(residuals, weights[run])
            total = doubled.added(
                total, doubled.dot(values, (weighted, more + lost * weights[run]))
            )
        return total

    high, low = fold.dataset.scan_training("Refining", fold.split, sums, doubled.added)
    return (high[:-1], low[:-1]), float(high[-1])
