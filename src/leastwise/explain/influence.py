"""Each row's leverage and Cook's distance, in closed form."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.piece import Piece
from leastwise.design.rows import Rows, runs
from leastwise.explain.fitted import Fitted, Hat
from leastwise.solvers.losses import Loss, probability


class Influence(NamedTuple):
    hat: Hat
    variance: float | None  # of a residual of weight 1; None unless the loss is squared

    @staticmethod
    def of(final: Fitted, loss: Loss, squared_error: float) -> "Influence | None":
        if final.hat is None:
            return None
        freedom = final.encoding.marginals.rows - final.hat.parameters
        defined = loss.name == "mse" and freedom > 0.5 and squared_error * final.hat.parameters > 0
        return Influence(final.hat, squared_error / freedom if defined else None)

    def leverage(self, rows: Rows, weights: Floats) -> Floats:
        leverage = np.empty(len(rows))
        for run in runs(len(rows), len(self.hat.whitened.coefficients), 1024):
            whitened = self.hat.whitened(rows[run])
            leverage[run] = np.einsum("ij,ij->j", whitened, whitened)
        return leverage * weights

    def cooks_distance(self, leverage: Floats, left_out: Floats, weights: Floats) -> Floats:
        """`left_out` is each row's residual from a fit without it."""
        scale = (self.variance or np.nan) * self.hat.parameters
        return weights * left_out**2 * leverage / scale


def left_out_residuals(residuals: Floats, leverage: Floats) -> Floats:
    """NaN where a row alone decides its own fitted value."""
    return residuals / np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)


def row_diagnostics(final: Fitted, loss: Loss, influence: Influence | None) -> dict[str, Floats]:
    """One entry for each row that the final model was fitted to."""
    predictor = final.predictor

    def on_piece(piece: Piece) -> list[dict[str, Floats]]:
        rows, weights = piece.rows(predictor.basis), piece.weights_or_ones()
        fitted = predictor(rows)[0]
        fitted = probability(fitted) if loss.name == "logistic" else fitted
        residuals = piece.y - fitted
        leverage = distance = np.full(len(piece), np.nan)
        if influence:
            leverage = influence.leverage(rows, weights)
            left_out = left_out_residuals(residuals, leverage)
            distance = influence.cooks_distance(leverage, left_out, weights)
        names = "row", "fitted", "residual", "leverage", "cooks_distance"
        columns = piece.cells.row_numbers + 1, fitted, residuals, leverage, distance
        return [dict(zip(names, columns, strict=True))]  # type: ignore[arg-type]

    parts = final.fold.dataset.scan_training("Diagnosing", final.fold.split, on_piece, list.__add__)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
