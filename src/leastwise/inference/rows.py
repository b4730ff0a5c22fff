"""The rows of an unpenalised fit, as its loss asks about them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.piece import Piece
from leastwise.training.fitted import Fitted


@dataclass(frozen=True)
class FinalRows:
    """See `FittedRows`."""

    final: Fitted
    squared_error: float

    @property
    def rows(self) -> int:
        return self.final.encoding.rows

    @property
    def parameters(self) -> int:
        return len(self.final.whitener)

    @property
    def freedom(self) -> int:
        return self.rows - self.parameters

    @property
    def target_scale(self) -> float:
        return self.final.encoding.target_scale

    def total(self, values: Callable[[Floats, Floats], Floats]) -> float:
        fold, predictor = self.final.fold, self.final.predictor

        def on_piece(piece: Piece) -> float:
            [linear] = predictor(piece.design(predictor.basis))
            return float(values(piece.y, linear) @ piece.weights_or_ones())

        return fold.dataset.scan_training("Errors", fold.split, on_piece, float.__add__)

    def total_log_weight(self) -> float:
        fold = self.final.fold
        if "weights" not in fold.dataset.schema.duties:
            return 0.0

        def on_piece(piece: Piece) -> float:
            return float(np.log(piece.weights_or_ones()).sum())

        return fold.dataset.scan_training("Errors", fold.split, on_piece, float.__add__)

    def residuals(self) -> tuple[Floats, Floats]:
        fold, predictor = self.final.fold, self.final.predictor

        def on_piece(piece: Piece) -> list[Floats]:
            [linear] = predictor(piece.design(predictor.basis))
            return [np.array([piece.y - linear, piece.weights_or_ones()])]

        parts = fold.dataset.scan_training("Errors", fold.split, on_piece, list.__add__)
        residuals, weights = np.concatenate(parts, axis=1)
        return residuals, weights
