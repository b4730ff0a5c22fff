"""The covariance of unpenalised weights: classical, or a sandwich.

It is built in coordinates where the terms are orthonormal, and kept as a square root, so that
ill-conditioned columns cost it no digits.
"""

import operator
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, runs
from leastwise.data.piece import Piece
from leastwise.inference.clusters import Clusters, measure_clusters
from leastwise.inference.newey_west import Lagged, newey_west
from leastwise.inference.row_meat import LEVERAGE_POWERS, row_meat
from leastwise.inference.row_scores import ClassScores, RowScores, scan_fitted
from leastwise.inference.rows import FinalRows
from leastwise.linalg.class_gram import class_couplings, class_hessian
from leastwise.linalg.gram import DenseGram
from leastwise.linalg.products import Products
from leastwise.losses import Loss
from leastwise.losses.loss import ErrorModel
from leastwise.losses.multinomial import softmax
from leastwise.terms.predictor import Predictor
from leastwise.training.fitted import Fitted

# A direction with less curvature than this share of the most possible is not pinned down.
_FLAT, _ROUND_OFF = 1e-7, 1e-14


class Covariance(NamedTuple):
    """rootᵀ root, of the coefficients on the scaled stack.

    Whatever moves along a row of `flat` or of `unseen` has no standard error.
    """

    root: Floats
    flat: Floats  # directions in which the loss does not curve
    unseen: Floats  # directions whose noise leaves no trace in the residuals
    lone_rows: tuple[int, ...] = ()  # rows with leverage 1, on which HC3 is 0/0
    clusters: Clusters | None = None
    tied: float = 0.0  # see `ErrorModel`
    lagged: Lagged | None = None
    dispersion: float = 1.0  # that classical errors under a link are scaled by

    @property
    def groups(self) -> int | None:
        """How many sums of rows the errors rest on, if not on single rows."""
        if self.lagged and self.lagged.pools_rows:
            return self.lagged.periods
        return self.clusters.size if self.clusters else None


def covariance(rows: FinalRows, loss: Loss) -> Covariance:
    final, errors, kind = rows.final, loss.error_model(rows), rows.errors
    weight, bread = final.encoding.marginals.weight, rows.whitener
    flat = none = bread[:0]
    if errors.tied:
        return Covariance(none, bread, none, tied=errors.tied)
    if kind == "classical" and errors.dispersion is not None:
        return Covariance(bread * (errors.dispersion / weight) ** 0.5, none, none)
    turned = np.empty(0)
    if not loss.is_quadratic:
        values, vectors = np.linalg.eigh(_whitened_hessian(final, errors, loss.outputs))
        is_firm = values > _FLAT * (loss.largest_curvature or values[-1])
        if not is_firm.all() and (usual := loss.usual_curvature(rows)):
            is_firm = values > max(_FLAT * usual, _ROUND_OFF * values[-1])
        flat, turned = vectors.T[~is_firm] @ bread, (vectors[:, is_firm] / values[is_firm] ** 0.5).T
        bread = turned @ bread
    # Now breadᵀ bread is the inverse of the mean Hessian.
    if kind == "classical" or not len(bread):
        dispersion = errors.scale or 1.0
        if rows.weights_are == "precision" and errors.scale is None:
            dispersion = _pearson_dispersion(rows, errors)
        return Covariance(bread * (dispersion / weight) ** 0.5, flat, none, dispersion=dispersion)
    scores = (
        RowScores.of(final, errors, bread)
        if loss.outputs == 1
        else _of_classes(rows, errors, turned)
    )
    sandwich = _sandwich(rows, errors, scores, bread)
    # As long as a row of the whitener, against which their part in a coefficient is judged.
    unseen = sandwich.unseen @ bread
    if len(unseen):
        unseen /= _lengths(unseen, final)[:, None]
    return sandwich._replace(root=sandwich.root @ bread / weight, flat=flat, unseen=unseen)


def _sandwich(
    rows: FinalRows, errors: ErrorModel, scores: RowScores | ClassScores, bread: Floats
) -> Covariance:
    """Only its meat, in the coordinates of the `bread`."""
    final, kind, none = rows.final, rows.errors, np.empty((0, len(bread)))
    for_terms = rows.outcomes / rows.freedom
    if kind == "cluster":
        clusters, freedom = measure_clusters(final, scores), rows.freedom
        if effects := rows.effects:
            freedom += effects.parameters() - effects.parameters(are_clustered=True)
            clusters = clusters._replace(
                sizes=clusters.sizes | dict(zip(clusters.sizes, effects.clusters, strict=False))
            )
        correction = clusters.size / max(clusters.size - 1, 1) * (rows.outcomes - 1) / freedom
        return Covariance(
            _root(correction * clusters.meat), none, clusters.fitted_exactly, clusters=clusters
        )
    if kind == "newey-west":
        lagged = newey_west(final, scores, rows.trainer.settings.lags)
        if lagged.pools_rows:
            for_terms = lagged.periods / (lagged.periods - 1) * (rows.outcomes - 1) / rows.freedom
        return Covariance(_root(for_terms * lagged.meat), none, none, lagged=lagged)
    if errors.score_variance and rows.weights_are in (None, "counts"):
        gram = final.fold.quadratic.gram
        assert isinstance(gram, DenseGram)
        variance = errors.score_variance * final.encoding.marginals.weight
        return Covariance(_root(variance * bread @ gram.uncentred() @ bread.T), none, none)
    meat, lone = row_meat(final, scores, LEVERAGE_POWERS.get(kind, 0), rows.weights_are == "counts")
    meat *= {"sampling": rows.rows / (rows.rows - 1), "hc1": for_terms}.get(kind, 1)
    return Covariance(
        _root(meat), none, np.array([*lone.values()]).reshape(-1, len(bread)), tuple(lone)
    )


def _lengths(directions: Floats, final: Fitted) -> Floats:
    """The root mean square of the change that each makes to the linear predictor."""
    gram = final.fold.quadratic.gram
    squares = np.vecdot(gram.times(directions), directions) + (directions @ gram.mean) ** 2
    lengths: Floats = np.sqrt(np.abs(squares)) + 1e-300
    return lengths


def _root(matrix: Floats) -> Floats:
    """Two-way clusters can leave a negative variance in some direction, which is taken for 0."""
    values, vectors = np.linalg.eigh(matrix)
    root: Floats = (vectors * np.sqrt(np.maximum(values, 0))).T
    return root


def _pearson_dispersion(rows: FinalRows, errors: ErrorModel) -> float:
    derivatives = errors.derivatives

    def squares(y: Floats, linear: Floats) -> Floats:
        gradients, curvatures = derivatives(y, linear)
        # Of several classes, the curvatures are the chances, and this is Pearson's sum too.
        return np.asarray(np.sum(gradients * gradients / np.maximum(curvatures, 1e-300), axis=0))

    return rows.total(squares) / rows.freedom


def _with_terms(final: Fitted) -> Predictor:
    return final.encoding.predictor(np.vstack([final.coef, final.whitener]))


def _of_classes(rows: FinalRows, errors: ErrorModel, turned: Floats) -> ClassScores:
    final = rows.final
    power = LEVERAGE_POWERS.get(rows.errors, 0)
    leverage = final.encoding.marginals.weight, rows.weights_are == "counts", power
    directions = turned.reshape(len(turned), -1, len(final.whitener))
    return ClassScores(
        _with_terms(final),
        errors.derivatives,
        directions,
        leverage if power else None,
    )


def _class_hessian(final: Fitted, classes: int) -> Floats:
    predictor, size = _with_terms(final), len(final.whitener)

    def on_piece(piece: Piece) -> Floats:
        design, total = piece.design(predictor.basis), np.zeros((classes * size,) * 2)
        for rows in runs(len(design), classes * size, 1024):
            linear, terms = np.split(predictor(design[rows]), [classes])
            total += class_couplings(terms, softmax(linear)[0], piece.weights_or_ones()[rows])
        return total

    hessian = class_hessian(scan_fitted(final, on_piece, operator.add), classes)[1:, :, 1:]
    return hessian.reshape((classes - 1) * size, -1) / final.encoding.marginals.weight


def _whitened_hessian(final: Fitted, errors: ErrorModel, outputs: int) -> Floats:
    """The weighted mean of curvature · z zᵀ, where z is whitened."""
    if outputs > 1:
        return _class_hessian(final, outputs)
    scores = RowScores.of(final, errors, final.whitener[:0])

    def on_piece(piece: Piece) -> Products:
        curvatures = np.concatenate([np.empty(0), *(run.curvatures for run in scores.runs(piece))])
        design = piece.design(scores.predictor.basis)
        return design.products(scores.predictor.centre, curvatures + 1e-300)

    products = scan_fitted(final, on_piece, Products.merged)
    hessian = DenseGram.of(products, final.encoding.marginals.weight, final.encoding).uncentred()
    return final.whitener @ hessian @ final.whitener.T
