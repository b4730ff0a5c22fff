"""The covariance of unpenalised weights: classical, HC3 or clustered.

It is built in coordinates where the terms are orthonormal, and kept as a square root, so that
ill-conditioned columns cost it no digits.
"""

import operator
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, runs, totals
from leastwise.data.piece import Piece
from leastwise.inference.rows import FinalRows
from leastwise.linalg.gram import DenseGram
from leastwise.linalg.products import Products
from leastwise.losses import Loss
from leastwise.losses.loss import ErrorModel
from leastwise.training.fitted import Fitted

# A direction with less curvature than this share of the most possible is not pinned down.
_FLAT = 1e-7
# A row whose leverage is within this of 1 decides its own fitted value.
_LONE = 1e-9


class Covariance(NamedTuple):
    """rootᵀ root, of the coefficients on the scaled stack.

    Whatever moves along a row of `unknown` has no standard error.
    """

    root: Floats
    unknown: Floats
    lone_rows: tuple[int, ...] = ()  # rows with leverage 1, on which HC3 is 0/0
    clusters: int | None = None


def covariance(rows: FinalRows, loss: Loss, kind: str) -> Covariance:
    final, errors = rows.final, loss.error_model(rows)
    weight, bread, unknown = final.encoding.marginals.weight, final.whitener, final.whitener[:0]
    if kind == "classical" and errors.dispersion is not None:
        return Covariance(bread * (errors.dispersion / weight) ** 0.5, unknown)
    if not loss.is_quadratic:
        values, vectors = np.linalg.eigh(bread @ _hessian(final, errors) @ bread.T)
        is_firm = values > _FLAT * (loss.largest_curvature or values[-1])
        unknown = vectors.T[~is_firm] @ bread
        bread = (vectors[:, is_firm] / np.sqrt(values[is_firm])).T @ bread
    # Now breadᵀ bread is the inverse of the mean Hessian.
    if kind == "classical" or not len(bread):
        return Covariance(bread / weight**0.5, unknown)
    if kind == "cluster":
        scores = _cluster_scores(final, errors, bread)
        correction = len(scores) / max(len(scores) - 1, 1) * (rows.rows - 1) / rows.freedom
        root = _root(correction * scores.T @ scores) @ bread / weight
        return Covariance(root, unknown, clusters=len(scores))
    meat, lone = _hc3_meat(final, errors, bread)
    lone_directions = [direction @ bread / np.linalg.norm(direction) for direction in lone.values()]
    unknown = np.array([*unknown, *lone_directions]).reshape(-1, bread.shape[1])
    return Covariance(_root(meat) @ bread / weight, unknown, tuple(lone))


def _root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    root: Floats = (vectors * np.sqrt(np.maximum(values, 0))).T
    return root


def _hessian(final: Fitted, errors: ErrorModel) -> Floats:
    """The weighted mean of curvature · z zᵀ."""
    predictor, derivatives, fold = final.predictor, errors.derivatives, final.fold

    def on_piece(piece: Piece) -> Products:
        design = piece.design(predictor.basis)
        _, curvatures = derivatives(piece.y, predictor(design)[0])
        return design.products(predictor.centre, (curvatures + 1e-300) * piece.weights_or_ones())

    products = fold.dataset.scan_training("Errors", fold.split, on_piece, Products.merged)
    return DenseGram.of(products, final.encoding.marginals.weight, final.encoding).uncentred()


def _cluster_scores(final: Fitted, errors: ErrorModel, bread: Floats) -> Floats:
    """Clusters × directions: the sum of each cluster's weighted gradients, whitened."""
    dataset, derivatives = final.fold.dataset, errors.derivatives
    predictor = final.encoding.predictor(np.concatenate([final.coef[None], bread]))
    sieve, count = dataset.main.sieve, len(dataset.schema.duties["cluster"].levels)

    def on_piece(piece: Piece) -> Floats:
        design, weights = piece.design(predictor.basis), piece.weights_or_ones()
        labels, sums = sieve.labels(piece.cells, "cluster"), np.zeros((1 + len(bread), count))
        sums[0] = totals(labels, None, count)
        for run in runs(len(design), len(bread), max(1024, count)):
            values = predictor(design[run])
            gradients, _ = derivatives(piece.y[run], values[0])
            scores = values[1:] * (gradients * weights[run])
            sums[1:] += [totals(labels[run], each, count) for each in scores]
        return sums

    sums = dataset.scan_training("Errors", final.fold.split, on_piece, operator.add)
    sizes, scores = sums[0], sums[1:].T
    return np.asarray(scores[sizes > 0])


_Meat = tuple[Floats, dict[int, Floats]]


def _hc3_meat(final: Fitted, errors: ErrorModel, bread: Floats) -> _Meat:
    """Σ score scoreᵀ / (1 - leverage)², whitened; and what each lone row decides."""
    derivatives, weight = errors.derivatives, final.encoding.marginals.weight
    predictor = final.encoding.predictor(np.concatenate([final.coef[None], bread]))

    def on_piece(piece: Piece) -> _Meat:
        design, weights = piece.design(predictor.basis), piece.weights_or_ones()
        meat, lone = np.zeros((len(bread), len(bread))), {}
        for run in runs(len(design), len(bread), 1024):
            values = predictor(design[run])
            gradients, curvatures = derivatives(piece.y[run], values[0])
            whitened = values[1:]
            left = (
                1 - np.einsum("ij,ij->j", whitened, whitened) * curvatures * weights[run] / weight
            )
            for at in np.flatnonzero(left < _LONE):
                lone[int(piece.cells.row_numbers[run][at])] = whitened[:, at].copy()
            whitened *= gradients * weights[run] / np.where(left < _LONE, np.inf, left)
            meat += whitened @ whitened.T
        return meat, lone

    def merge(left: _Meat, right: _Meat) -> _Meat:
        (left_meat, left_lone), (right_meat, right_lone) = left, right
        return left_meat + right_meat, left_lone | right_lone

    return final.fold.dataset.scan_training("Errors", final.fold.split, on_piece, merge)
