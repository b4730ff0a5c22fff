"""The statistician's table for an unpenalised fit."""

import math
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats
from leastwise.design.piece import Piece
from leastwise.errors import InputError
from leastwise.explain.covariance import Covariance, covariance
from leastwise.explain.fitted import Fitted
from leastwise.explain.row_terms import row_terms
from leastwise.solvers.losses import Loss, log_loss


class Inference(NamedTuple):
    terms: dict[str, Floats]  # se, t, p, low and high, for (intercept, *terms); NaN if unknown
    overall: dict[str, float | str | None]
    unknown: Flags  # the estimated weights that the data cannot give an error for
    lone_rows: tuple[int, ...]


def infer(
    final: Fitted, own_units: Floats, loss: Loss, kind: str, squared_error: float
) -> Inference | None:
    """None if no degree of freedom is left. `kind` is classical, robust or cluster."""
    from scipy import special

    encoding, factor = final.encoding, final.factor
    assert factor is not None
    rows, parameters = encoding.marginals.rows, len(factor.kept) + encoding.intercept
    if rows <= parameters:
        return None
    found = covariance(final, row_terms(final, loss, squared_error, rows - parameters), kind)
    if found.clusters == 1:
        raise InputError("--cluster needs at least two clusters, but its column has one value.")
    freedom = found.clusters - 1 if found.clusters else rows - parameters

    def sizes(directions: Floats) -> Floats:
        slopes = directions[:, 1:] * encoding.inverse_scale
        intercepts = directions[:, 0] - slopes @ encoding.origins
        return np.append(np.linalg.norm(intercepts), np.linalg.norm(slopes, axis=0))

    natural = sizes(found.whitener)
    natural[0] *= encoding.intercept
    unknown = sizes(found.unknown) > 1e-4 * natural
    errors = np.where(unknown | (natural == 0), np.nan, sizes(found.root))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = own_units / errors
    if loss.name in ("logistic", "huber"):
        tails, reach = special.ndtr(-np.abs(ratios)), special.ndtri(0.975)
    else:
        tails, reach = special.stdtr(freedom, -np.abs(ratios)), special.stdtrit(freedom, 0.975)
    terms = {"se": errors, "t": ratios, "p": 2 * tails}
    terms |= {"low": own_units - reach * errors, "high": own_units + reach * errors}
    overall: dict[str, float | str | None] = {"rows": rows, "errors": kind}
    overall |= dict.fromkeys(("r2", "adjusted_r2", "f", "f_p", "aic", "bic"))
    deviance = None
    if loss.name == "mse":
        overall |= _explained(final, found, kind, squared_error, freedom)
        if squared_error > 0:
            deviance = rows * (math.log(2 * math.pi * squared_error / rows) + 1) - _log_weights(
                final
            )
    elif loss.name == "logistic":
        deviance = _logistic_deviance(final)
    if deviance is not None:
        overall |= {"aic": deviance + 2 * parameters, "bic": deviance + math.log(rows) * parameters}
    return Inference(terms, overall, unknown, found.lone_rows)


def _explained(
    final: Fitted, found: Covariance, kind: str, squared_error: float, freedom: int
) -> dict[str, float | None]:
    """R² and the F test. With no intercept they are measured from 0, as in R."""
    from scipy import special

    encoding, factor = final.encoding, final.factor
    assert factor is not None
    rows, slopes, lead = encoding.marginals.rows, len(factor.kept), int(encoding.intercept)
    total = encoding.marginals.weight * (
        encoding.target_scale**2 + (1 - lead) * encoding.target_mean**2
    )
    unexplained, residual_freedom = squared_error / total, rows - slopes - lead
    statistic = None
    if slopes and squared_error > 0 and kind == "classical":
        statistic = (1 / unexplained - 1) * residual_freedom / slopes
    elif 0 < slopes <= freedom and squared_error > 0 and not len(found.unknown):
        root = found.root[:, 1 + factor.kept]
        solved = np.linalg.lstsq(root.T, final.weights[1 + factor.kept], rcond=None)[0]
        statistic = float(solved @ solved) / slopes
    return {
        "r2": 1 - unexplained,
        "adjusted_r2": 1 - unexplained * (rows - lead) / residual_freedom,
        "f": statistic,
        "f_p": None
        if statistic is None
        else float(special.fdtrc(slopes, freedom, max(statistic, 0))),
    }


def _log_weights(final: Fitted) -> float:
    dataset = final.fold.dataset
    if "weights" not in dataset.schema.duties:
        return 0.0

    def total(piece: Piece) -> float:
        return float(np.log(piece.weights_or_ones()).sum())

    return dataset.scan_training("Errors", final.fold.split, total, float.__add__)


def _logistic_deviance(final: Fitted) -> float:
    predictor = final.predictor

    def total(piece: Piece) -> float:
        losses = log_loss(piece.y, predictor(piece.rows(predictor.basis))[0])[0]
        return 2 * float(losses @ piece.weights_or_ones())

    return final.fold.dataset.scan_training("Errors", final.fold.split, total, float.__add__)
