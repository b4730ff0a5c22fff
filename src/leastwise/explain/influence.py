"""Each row's leverage and Cook's distance, in closed form."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats
from leastwise.data.piece import Piece
from leastwise.linalg.moments import Moments
from leastwise.losses import Loss
from leastwise.solvers.choose import WIDEST_DENSE
from leastwise.solvers.forms import Form
from leastwise.solvers.quadratic import Quadratic
from leastwise.training.fitted import Fitted, Hat


class Influence(NamedTuple):
    hat: Hat
    variance: float | None  # of a residual of weight 1; None unless the loss is squared

    @staticmethod
    def of(hat: Hat | None, rows: int, loss: Loss, squared_error: float) -> "Influence | None":
        if hat is None:
            return None
        freedom = rows - hat.parameters
        is_defined = loss.is_quadratic and freedom > 0.5 and squared_error * hat.parameters > 0
        return Influence(hat, squared_error / freedom if is_defined else None)

    def cooks_distance(self, leverage: Floats, left_out: Floats, weights: Floats) -> Floats:
        """`left_out` is each row's residual from a fit without it."""
        scale = (self.variance or np.nan) * self.hat.parameters
        return weights * left_out**2 * leverage / scale


def left_out_residuals(residuals: Floats, leverage: Floats) -> Floats:
    """NaN where a row alone decides its own fitted value."""
    return residuals / np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)


def row_diagnostics(final: Fitted, loss: Loss, squared_error: float) -> dict[str, NDArray[Any]]:
    """One entry for each row that the final model was fitted to."""
    fold, predictor, hat = final.fold, final.predictor, final.hat
    if (
        hat is None
        and isinstance(fold.train, Moments)
        and fold.encoding.stack.width <= WIDEST_DENSE
    ):
        # Too slow for every fit, but here it has been asked for.
        hat = final.hat_of(Quadratic.of(fold.train, fold.encoding, Form.DENSE).gram)
    influence = Influence.of(hat, fold.encoding.rows, loss, squared_error)

    def on_piece(piece: Piece) -> list[dict[str, NDArray[Any]]]:
        design, weights = piece.design(predictor.basis), piece.weights_or_ones()
        fitted = loss.link.to_mean(predictor(design)[0])
        residuals = piece.y - fitted
        leverage = distance = np.full(len(piece), np.nan)
        if influence:
            leverage = influence.hat.leverage(design, weights)
            left_out = left_out_residuals(residuals, leverage)
            distance = influence.cooks_distance(leverage, left_out, weights)
        columns: dict[str, NDArray[Any]] = {
            "row": piece.cells.row_numbers + 1,
            "fitted": fitted,
            "residual": residuals,
            "leverage": leverage,
            "cooks_distance": distance,
        }
        return [columns]

    parts = fold.dataset.scan_training("Diagnosing", fold.split, on_piece, list.__add__)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
