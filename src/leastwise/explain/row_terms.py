"""What each loss contributes to standard errors: a row's pull on the fit, and its curvature."""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.piece import Piece
from leastwise.explain.fitted import Fitted
from leastwise.solvers.logistic import row_curvatures
from leastwise.solvers.losses import HUBER_SCALES, Loss, log_loss, robust_scale


class RowTerms(NamedTuple):
    """`terms(y, fitted)` gives the pulls and the curvatures."""

    terms: Callable[[Floats, Floats], tuple[Floats, Floats]]
    # The classical covariance is this times the inverse Gram matrix, if that form applies.
    variance: float | None = None
    is_flat: bool = False  # whether every curvature is 1


def row_terms(final: Fitted, loss: Loss, squared_error: float, freedom: int) -> RowTerms:
    if loss.name == "mse":
        return RowTerms(
            lambda y, fitted: (y - fitted, np.ones(len(y))), squared_error / freedom, True
        )
    if loss.name == "logistic":

        def logistic(y: Floats, fitted: Floats) -> tuple[Floats, Floats]:
            slopes = log_loss(y, fitted)[1]
            return -slopes, row_curvatures(slopes)

        return RowTerms(logistic)
    predictor = final.predictor

    def residuals_of(piece: Piece) -> list[Floats]:
        residuals = piece.y - predictor(piece.rows(predictor.basis))[0]
        return [np.array([residuals, piece.weights_or_ones()])]

    parts = final.fold.dataset.scan_training("Errors", final.fold.split, residuals_of, list.__add__)
    residuals, weights = np.concatenate(parts, axis=1)
    if loss.name == "huber":
        return _huber(residuals, weights, freedom)
    return _quantile(residuals, weights, loss, final.encoding.target_scale)


def _huber(residuals: Floats, weights: Floats, freedom: int) -> RowTerms:
    """Huber's (1981) first form, with its correction for small samples."""
    edge = HUBER_SCALES * robust_scale(residuals, weights)
    inside = np.average(np.abs(residuals) <= edge, weights=weights)
    correction = 1 + (1 - freedom / len(residuals)) * (1 - inside) / inside
    spread = weights @ np.clip(residuals, -edge, edge) ** 2 / freedom
    return RowTerms(
        lambda y, fitted: (
            np.clip(y - fitted, -edge, edge),
            np.where(np.abs(y - fitted) <= edge, 1.0, 0.0),
        ),
        float((correction / inside) ** 2 * spread),
    )


def _quantile(residuals: Floats, weights: Floats, loss: Loss, target_scale: float) -> RowTerms:
    """The residuals' density at 0, by an Epanechnikov kernel with Hall and Sheather's bandwidth."""
    normal, share = NormalDist(), loss.quantile
    point = normal.inv_cdf(share)
    shape = 1.5 * normal.pdf(point) ** 2 / (2 * point**2 + 1)
    reach = (normal.inv_cdf(0.975) ** 2 * shape / len(residuals)) ** (1 / 3)
    reach = min(reach, 0.99 * share, 0.99 * (1 - share))
    spread = min(target_scale, float(np.subtract(*np.percentile(residuals, [75, 25]))) / 1.34)
    width = (spread or target_scale) * (
        normal.inv_cdf(share + reach) - normal.inv_cdf(share - reach)
    )
    width = max(width, 2 * float(np.abs(residuals).min()))  # so that some row is within it

    def density(residuals: Floats) -> Floats:
        return np.maximum(0.75 * (1 - (residuals / width) ** 2), 0) / width

    at_zero = np.average(density(residuals), weights=weights)
    return RowTerms(
        lambda y, fitted: (np.where(y <= fitted, share - 1, share), density(y - fitted)),
        float(share * (1 - share) / at_zero**2 * weights.mean()),
    )
