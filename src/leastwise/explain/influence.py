"""Each row's leverage and Cook's distance, in closed form."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats
from leastwise.data.dataset import Dataset
from leastwise.data.piece import Piece
from leastwise.explain.split_model import SplitModel
from leastwise.linalg.moments import Moments
from leastwise.losses import Loss, SmoothLoss
from leastwise.solvers.choose import WIDEST_DENSE
from leastwise.solvers.forms import Form
from leastwise.training.fitted import Fitted, Hat
from leastwise.training.trainer import Trainer


class Influence(NamedTuple):
    hat: Hat
    loss: Loss
    variance: float | None  # of a Pearson residual of weight 1; None if there is no Cook's distance

    @staticmethod
    def of(
        final: Fitted, trainer: Trainer, squared_error: float, insists: bool = False
    ) -> Influence | None:
        """If it `insists`, it takes the time to write out blocks that have no quick inverse."""
        hat, loss = _hat(final, trainer, insists), trainer.loss_of(final.fold)
        if hat is None:
            return None
        if loss.models_classes or not isinstance(loss, SmoothLoss):
            return Influence(hat, loss, 1.0 if loss.models_classes and hat.parameters else None)
        freedom = final.encoding.rows - hat.parameters
        is_defined = freedom > 0.5 and squared_error * hat.parameters > 0
        return Influence(hat, loss, squared_error / freedom if is_defined else None)

    def curvatures(self, y: Floats, linear: Floats) -> Floats | float:
        """A loss with no second derivative is given the leverage of least squares."""
        if self.loss.is_quadratic or not isinstance(self.loss, SmoothLoss):
            return 1.0
        return self.loss.gradients_and_curvatures(y, linear)[1]

    def cooks_distance(
        self, leverage: Floats, left_out: Floats, weights: Floats, linear: Floats
    ) -> Floats:
        """`left_out` is by how much a fit without each row misses it."""
        variances = self.loss.spreads(self.loss.link.to_mean(linear)) ** 2
        if self.loss.models_classes:
            variances = self.curvatures(np.where(linear > 0, 1.0, 0.0), linear)
        scale = (self.variance or np.nan) * self.hat.parameters
        return weights / variances * left_out**2 * leverage / scale


def _hat(final: Fitted, trainer: Trainer, insists: bool) -> Hat | None:
    fold, loss = final.fold, trainer.loss
    if not isinstance(fold.train, Moments) or loss.outputs > 1:
        return None
    if fold.encoding.absorbed:
        return final.hat_with_effects() if insists else final.hat
    is_curved = isinstance(loss, SmoothLoss) and not loss.is_quadratic
    hat = final.hat_at(trainer.hessians([fold], [final.coef])(0)) if is_curved else final.hat
    if hat or not insists or fold.encoding.stack.width > WIDEST_DENSE:
        return hat
    written_out = replace(fold, form=Form.DENSE)
    if is_curved:
        return final.hat_at(trainer.hessians([written_out], [final.coef])(0))
    return final.hat_at(written_out.quadratic.gram)


def left_out_residuals(residuals: Floats, leverage: Floats) -> Floats:
    """NaN where a row alone decides its own fitted value."""
    return residuals / np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)


def row_diagnostics(
    dataset: Dataset, model: SplitModel, loss: Loss, influence: Influence | None
) -> dict[str, NDArray[Any]]:
    """One entry for each row that the final model was fitted to."""

    def on_piece(piece: Piece) -> list[dict[str, NDArray[Any]]]:
        linear, weights = loss.one_a_row(piece.y, model(piece)), piece.weights_or_ones()
        fitted = loss.link.to_mean(linear)
        residuals = (piece.y if loss.outputs == 1 else 1) - fitted
        leverage = distance = np.full(len(piece), np.nan)
        if influence:
            curvatures = influence.curvatures(piece.y, linear)
            leverage = influence.hat.leverage(
                piece.design(model.predictor.basis), weights * curvatures
            )
            left_out = left_out_residuals(residuals, leverage)
            distance = influence.cooks_distance(leverage, left_out, weights, linear)
        columns: dict[str, NDArray[Any]] = {
            "row": piece.cells.row_numbers + 1,
            "fitted": fitted,
            "residual": residuals,
            "leverage": leverage,
            "cooks_distance": distance,
        }
        return [columns]

    parts = dataset.scan_training("Diagnosing", model.split, on_piece, list.__add__)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
