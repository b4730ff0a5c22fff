"""The rank decision. Cross-products square the condition number, so when they leave any doubt
the rows are asked: first whether the doubtful terms are exact copies, then for a QR factor."""

import operator

import numpy as np

from leastwise.arrays import EPS, Flags, Floats, Ints
from leastwise.design.blocks import Split
from leastwise.design.dataset import Dataset
from leastwise.design.encoding import Encoding
from leastwise.design.piece import Piece
from leastwise.design.rows import runs
from leastwise.solvers.factor import Factor
from leastwise.solvers.quadratic import Quadratic

# Past these variance inflations, cross-products give under 11 digits, and under 7.
_REPORTED_INFLATION = 3e4
_USABLE_INFLATION = 1e8
# A term is aliased if earlier terms leave less than this share of its spread, or only round-off.
_LEAST_REMAINDER = 1e-10


def decide_rank(
    dataset: Dataset, split: Split, encoding: Encoding, quadratic: Quadratic, precise: bool
) -> Factor:
    """Factor a training set. `precise` is for the fit whose weights and errors are reported."""
    most = encoding.marginals.rows - encoding.intercept
    factor = Factor.of(quadratic, most)
    doubtful = np.zeros(0, dtype=bool)
    if len(factor.aliased):
        # Counts are exact enough to judge indicators, and past the rank no row can object.
        doubtful = ~encoding.basis.is_indicator[encoding.terms[factor.aliased]]
        if len(factor.kept) == most:
            doubtful &= factor.aliased < factor.kept[-1]
    if doubtful.any():
        doubtful[doubtful] = ~_are_exact(dataset, split, encoding, factor, doubtful)
    limit = _REPORTED_INFLATION if precise else _USABLE_INFLATION
    if not doubtful.any() and factor.inflation.max(initial=1) <= limit:
        return factor
    columns = np.union1d(factor.kept, factor.aliased[doubtful])
    return _from_rows(dataset, split, encoding, quadratic, columns)


def _round_off(encoding: Encoding, quadratic: Quadratic) -> Floats:
    """The error that each term's values may carry from having been stored."""
    size = np.abs(encoding.origins) * encoding.inverse_scale + np.sqrt(quadratic.gram.diagonal())
    return 8 * EPS * size


def _are_exact(
    dataset: Dataset, split: Split, encoding: Encoding, factor: Factor, asked: Flags
) -> Flags:
    terms = factor.aliased[asked]
    weights = np.zeros((len(terms), 1 + len(encoding.terms)))
    weights[:, 1 + factor.kept] = -factor.recipes[asked]
    weights[np.arange(len(terms)), 1 + terms] = 1
    remainder = encoding.predictor(weights)

    def squares(piece: Piece) -> Floats:
        return remainder(piece.rows(remainder.basis)) ** 2 @ piece.weights_or_ones()

    left = (
        dataset.scan_training("Checking rank", split, squares, operator.add)
        / encoding.marginals.weight
    )
    noise = np.abs(weights[:, 1:]) @ _round_off(encoding, factor.quadratic)
    exact: Flags = left <= np.maximum(
        _LEAST_REMAINDER**2 * factor.quadratic.gram.diagonal()[terms], noise**2
    )
    return exact


def _triangle(*blocks: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.concatenate(blocks), mode="r"))


def _from_rows(
    dataset: Dataset, split: Split, encoding: Encoding, quadratic: Quadratic, columns: Ints
) -> Factor:
    basis, lead = encoding.basis, int(encoding.intercept)
    picked = np.array([*[basis.layout.one] * lead, *encoding.terms[columns], basis.layout.target])
    offset = np.array([*[0] * lead, *encoding.offset[columns], 0])
    centre, y_origin = encoding.centre, quadratic.intercept

    def triangle(piece: Piece) -> Floats:
        rows, roots = piece.rows(basis), np.sqrt(piece.weights_or_ones())
        upper = np.zeros((len(picked), len(picked)))
        for run in runs(len(rows), len(picked), 4 * len(picked)):
            values = rows[run].stack(centre, picked) - offset
            values[:, -1] = piece.y[run] - y_origin
            upper = _triangle(values * roots[run, None], upper)
        return upper

    upper = dataset.scan_training("Factoring", split, triangle, _triangle)[lead:, lead:]
    upper *= np.append(encoding.inverse_scale[columns], 1) / encoding.marginals.weight**0.5
    round_off, spread = _round_off(encoding, quadratic), np.sqrt(quadratic.gram.diagonal())
    while True:
        pivots = np.abs(upper.diagonal()[:-1])
        clear = np.append(pivots > _LEAST_REMAINDER * spread[columns], False).argmin()
        whitener = np.linalg.inv(upper[:clear, :clear]).T.astype(np.float64, copy=False)
        # A whitened term has size 1, so it is all round-off if its parts' errors add up to that.
        sound = np.append(np.abs(whitener) @ round_off[columns[:clear]] < 1, False).argmin()
        if sound == len(columns) or sound >= encoding.marginals.rows - lead:
            rank = min(sound, encoding.marginals.rows - lead)
            return Factor(quadratic, columns[:rank], whitener[:rank, :rank], upper[:rank, -1], True)
        columns, upper = np.delete(columns, sound), _triangle(np.delete(upper, sound, axis=1))
