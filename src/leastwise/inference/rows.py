"""The rows of an unpenalised fit, as its loss asks about them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.piece import Piece
from leastwise.losses import Loss
from leastwise.penalties import Penalty
from leastwise.solvers.choose import Reduction
from leastwise.solvers.on_rows import solve_rows
from leastwise.training.fitted import Fitted
from leastwise.training.trainer import Trainer


@dataclass(frozen=True)
class FinalRows:
    """See `FittedRows`."""

    final: Fitted
    squared_error: float
    trainer: Trainer

    @property
    def errors(self) -> str:
        return self.trainer.settings.errors

    @property
    def weights_are(self) -> str | None:
        return self.trainer.settings.weights_are

    @property
    def rows(self) -> float:
        encoding = self.final.encoding
        if self.weights_are != "counts":
            return encoding.rows
        total = encoding.marginals.weight
        return round(total) if math.isclose(total, round(total), rel_tol=1e-12) else total

    @property
    def parameters(self) -> int:
        return len(self.final.whitener)

    @property
    def freedom(self) -> float:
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
        if self.weights_are in (None, "counts"):
            return 0.0

        def on_piece(piece: Piece) -> float:
            return float(np.log(piece.weights_or_ones()).sum())

        return fold.dataset.scan_training("Errors", fold.split, on_piece, float.__add__)

    def residuals(self) -> tuple[Floats, Floats, Floats]:
        fold, predictor = self.final.fold, self.final.predictor

        def on_piece(piece: Piece) -> list[Floats]:
            [linear] = predictor(piece.design(predictor.basis))
            return [np.array([piece.y, piece.y - linear, piece.weights_or_ones()])]

        parts = fold.dataset.scan_training("Errors", fold.split, on_piece, list.__add__)
        y, residuals, weights = np.concatenate(parts, axis=1)
        return y, residuals, weights

    def refitted(self, losses: Sequence[Loss]) -> list[Floats]:
        fold, start = self.final.fold, self.final.coef
        problem = self.trainer.problem(fold, fold.encoding.keeping(fold.factorization().kept))
        residuals, none = problem.y - problem.design.times(start), Penalty().alone()

        def refit(at: int) -> Floats:
            moved = start.copy()
            moved[0] += losses[at].null_fit(residuals, problem.weights) * fold.encoding.intercept
            return np.asarray(solve_rows(problem, losses[at], none, moved, Reduction.NONE).coef[0])

        return self.trainer.each([fold] * len(losses), refit)
