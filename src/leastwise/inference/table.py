"""The statistician's table for an unpenalised fit."""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from leastwise.arrays import Floats
from leastwise.errors import InputError, listed
from leastwise.inference.covariance import Covariance, covariance
from leastwise.inference.estimate import Estimate
from leastwise.inference.rows import FinalRows
from leastwise.losses import Loss
from leastwise.losses.links import LOG
from leastwise.training.fitted import Fitted

_OVERALL = ("r2", "adjusted_r2", "f", "f_p", "aic", "bic")


# Of the target's size: some hundreds of units in its last place.
_ROUND_OFF = 1e-13


class Inference(NamedTuple):
    estimate: Estimate
    overall: dict[str, float | str | None]
    covariance: Covariance
    rows: FinalRows


def infer(rows: FinalRows, own_units: Floats, loss: Loss) -> Inference | None:
    """None if no degree of freedom is left."""
    if rows.freedom < 1 and rows.effects:
        raise InputError(
            f"The fixed effects ({listed(list(rows.effects.levels))}) and the terms leave no "
            f"degree of freedom: {rows.effects.singletons:,} rows have a level to themselves, and "
            f"{rows.rows:,} do not. Absorb a coarser column, or use fewer terms."
        )
    if rows.freedom < 1:
        return None
    found = covariance(rows, loss)
    if found.clusters and found.clusters.size == 1:
        raise InputError(
            "--cluster needs at least two clusters, but its column has one value.",
            {"cluster": None},
        )
    freedom = found.groups - 1 if found.groups else rows.freedom
    has_t = loss.has_t_errors or found.groups
    estimate = _estimate(rows, own_units, found, freedom if has_t else None, loss)
    overall: dict[str, float | str | None] = {"rows": rows.rows, "errors": rows.errors}
    overall |= {"weights_are": rows.weights_are} if rows.weights_are else {}
    overall |= {"clusters": found.clusters.size} if found.clusters else {}
    overall |= {"lags": found.lagged.lags, "periods": found.lagged.periods} if found.lagged else {}
    overall |= {"df": rows.freedom}
    overall |= dict.fromkeys(_OVERALL)
    if loss.is_quadratic:
        # Sampling weights have no scale of their own.
        unit = (
            rows.final.encoding.marginals.weight / rows.rows
            if rows.weights_are == "sampling"
            else 1
        )
        sigma = (rows.squared_error / unit / rows.freedom) ** 0.5
        overall |= {"sigma": sigma, "deviance": rows.squared_error} | _explained(
            rows, estimate, freedom
        )
    # Weights that are not of the loss's own kind, or counts, leave no likelihood.
    has_likelihood = rows.weights_are in (None, "counts") or (
        rows.weights_are == "precision" and loss.is_quadratic
    )
    if has_likelihood and (likelihood := loss.log_likelihood(rows)) is not None:
        parameters = rows.parameters + loss.shape_parameters
        overall["log_likelihood"] = likelihood
        overall["aic"] = 2 * parameters - 2 * likelihood
        overall["bic"] = math.log(rows.rows) * parameters - 2 * likelihood
    if (deviance := loss.deviance(rows)) is not None:
        overall["deviance"] = deviance
    if loss.link is LOG or loss.fixes_variance:
        overall["dispersion"] = rows.squared_error / rows.freedom
    return Inference(estimate, overall, found, rows)


def _estimate(
    rows: FinalRows, own_units: Floats, found: Covariance, freedom: float | None, loss: Loss
) -> Estimate:
    encoding = rows.final.encoding
    whitener = rows.in_own_units(rows.whitener)
    unknown = rows.in_own_units(np.vstack([found.flat, found.unseen]))
    if found.clusters:
        # A level's residuals add up to 0, so one that lies within a cluster shows no noise.
        levels = found.clusters.confined[found.clusters.confined >= encoding.stack.dense]
        levels = np.add.outer(encoding.stack.width * np.arange(loss.outputs), levels).ravel()
        own = np.zeros((len(levels), own_units.size))
        own[np.arange(len(levels)), levels] = np.linalg.norm(whitener[:, levels], axis=0)
        unknown = np.vstack([unknown, own])
    marginals = encoding.marginals
    size = loss.link.unit(math.hypot(marginals.target_mean, marginals.target_scale))
    return Estimate(
        coef=own_units.ravel(),
        root=rows.in_own_units(found.root),
        unknown=unknown,
        whitener=whitener,
        freedom=freedom,
        aliases=np.asarray(np.kron(np.eye(loss.outputs), _aliases(rows.final))),
        round_off=_ROUND_OFF * size / rows.rows**0.5,
    )


def _aliases(final: Fitted) -> Floats:
    """In the columns' own units: each aliased or constant term, less what it equals."""
    encoding, factorization = final.encoding, final.factorization
    assert factorization is not None
    width, aliased, terms = encoding.stack.width, factorization.aliased, encoding.listed
    constant = terms[(encoding.spread[terms] == 0) & ~encoding.is_live[terms]]
    if encoding.absorbed:
        # Those that the effects alone determine are not among the aliased.
        whole = np.setdiff1d(factorization.columns, [*factorization.kept, *aliased, *constant])
        aliased = np.append(aliased, whole)
    rows = np.zeros((len(aliased) + len(constant), width))
    if not len(rows):
        return rows
    rows[np.arange(len(rows)), np.append(aliased, constant)] = 1
    copies = rows[: len(aliased)]
    copies[: len(factorization.aliased), factorization.kept] = -factorization.combinations
    if encoding.absorbed:
        copies[:] = copies[:, factorization.columns] @ final.fold.within.remainders
    copies[:] = encoding.to_own_units(copies)
    values = encoding.marginals.mean + np.pad(encoding.centre, (0, encoding.stack.slots))
    rows[len(aliased) :, 0] = -values[constant] * encoding.intercept
    return rows


def _explained(rows: FinalRows, estimate: Estimate, freedom: float) -> dict[str, float]:
    """R² and the F test. With no intercept they are measured from 0, as in R."""
    encoding, factorization = rows.final.encoding, rows.final.factorization
    assert factorization is not None
    marginals, slopes = encoding.marginals, len(factorization.kept)
    total = rows.effects.total_squares if rows.effects else marginals.weight * encoding.null_error
    unexplained = rows.squared_error / (total or np.nan)
    if not slopes and not rows.effects:
        unexplained = 1.0  # exactly
    figures = {
        "r2": 1 - unexplained,
        "adjusted_r2": 1 - unexplained * (rows.rows - encoding.intercept) / rows.freedom,
    }
    if rows.effects:
        within = marginals.weight * rows.final.fold.within.variance
        figures |= {
            "within_r2": 1 - rows.squared_error / (within or np.nan),
            "singletons": rows.effects.singletons,
        }
    if not slopes or unexplained <= 0 or estimate.is_round_off.any():
        return figures
    if rows.errors == "classical" and not rows.effects:
        statistic = (1 / unexplained - 1) * rows.freedom / slopes
    elif slopes <= freedom and not len(estimate.unknown):
        statistic = estimate.on(factorization.kept).wald()[0] / slopes
    else:
        return figures
    return figures | {
        "f": statistic,
        "f_p": float(special.fdtrc(slopes, freedom, max(statistic, 0))),
    }
