"""The statistician's table for an unpenalised fit."""

import math
from typing import NamedTuple

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.inference.covariance import covariance
from leastwise.inference.estimate import Estimate
from leastwise.inference.rows import FinalRows
from leastwise.losses import Loss

_OVERALL = ("r2", "adjusted_r2", "f", "f_p", "aic", "bic")


class Inference(NamedTuple):
    estimate: Estimate
    overall: dict[str, float | str | None]
    lone_rows: tuple[int, ...]


def infer(rows: FinalRows, own_units: Floats, loss: Loss, kind: str) -> Inference | None:
    """None if no degree of freedom is left. `kind` is classical, robust or cluster."""
    if rows.freedom < 1:
        return None
    found, encoding = covariance(rows, loss, kind), rows.final.encoding
    if found.clusters == 1:
        raise InputError("--cluster needs at least two clusters, but its column has one value.")
    freedom = found.clusters - 1 if found.clusters else rows.freedom
    estimate = Estimate(
        coef=own_units,
        root=encoding.to_own_units(found.root),
        unknown=encoding.to_own_units(found.unknown),
        whitener=encoding.to_own_units(rows.final.whitener),
        freedom=freedom if loss.has_t_errors else None,
    )
    overall: dict[str, float | str | None] = {"rows": rows.rows, "errors": kind}
    overall |= dict.fromkeys(_OVERALL)
    if loss.is_quadratic:
        overall |= _explained(rows, estimate, kind, freedom)
    if (deviance := loss.deviance(rows)) is not None:
        overall["aic"] = deviance + 2 * rows.parameters
        overall["bic"] = deviance + math.log(rows.rows) * rows.parameters
    return Inference(estimate, overall, found.lone_rows)


def _explained(rows: FinalRows, estimate: Estimate, kind: str, freedom: int) -> dict[str, float]:
    """R² and the F test. With no intercept they are measured from 0, as in R."""
    from scipy import special

    encoding, factorization = rows.final.encoding, rows.final.factorization
    assert factorization is not None
    marginals, slopes = encoding.marginals, len(factorization.kept)
    unexplained = rows.squared_error / (marginals.weight * encoding.null_error)
    figures = {
        "r2": 1 - unexplained,
        "adjusted_r2": 1 - unexplained * (rows.rows - encoding.intercept) / rows.freedom,
    }
    if not slopes or unexplained <= 0:
        return figures
    if kind == "classical":
        statistic = (1 / unexplained - 1) * rows.freedom / slopes
    elif slopes <= freedom and not len(estimate.unknown):
        statistic = estimate.wald(factorization.kept) / slopes
    else:
        return figures
    return figures | {
        "f": statistic,
        "f_p": float(special.fdtrc(slopes, freedom, max(statistic, 0))),
    }
