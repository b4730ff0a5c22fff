"""The rows of an unpenalised fit, as its loss asks about them."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.piece import Piece
from leastwise.inference.fixed_effects import FixedEffects, count_effects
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

    @cached_property
    def effects(self) -> FixedEffects | None:
        if not self.final.encoding.absorbed:
            return None
        return count_effects(self.final, self.weights_are == "counts")

    @cached_property
    def rows(self) -> float:
        return self._rows() - (self.effects.singletons if self.effects else 0)

    def _rows(self) -> float:
        encoding = self.final.encoding
        if self.weights_are != "counts":
            return encoding.rows
        total = encoding.marginals.weight
        if "trials" in self.final.fold.dataset.schema.duties:
            total = self._summed(lambda piece: piece.repeats().sum())
        return round(total) if math.isclose(total, round(total), rel_tol=1e-12) else total

    @property
    def parameters(self) -> int:
        return len(self.whitener) + (self.effects.parameters() if self.effects else 0)

    @cached_property
    def whitener(self) -> Floats:
        """The fit's. For several classes it acts on each but the first, and they lie end to end."""
        whitener, outputs = self.final.whitener, self.trainer.loss.outputs
        return whitener if outputs == 1 else np.asarray(np.kron(np.eye(outputs)[1:], whitener))

    def in_own_units(self, directions: Floats) -> Floats:
        """Rows like the whitener's, on the columns as they were read."""
        encoding = self.final.encoding
        by_output = directions.reshape(-1, encoding.stack.width)
        return encoding.to_own_units(by_output).reshape(directions.shape)

    @property
    def outcomes(self) -> float:
        """A row of several classes says something of each but one."""
        return self.rows * max(self.trainer.loss.outputs - 1, 1)

    @property
    def freedom(self) -> float:
        return self.outcomes - self.parameters

    @property
    def target_scale(self) -> float:
        return self.final.encoding.target_scale

    def _summed(self, on_piece: Callable[[Piece], Any]) -> float:
        fold = self.final.fold
        return float(fold.dataset.scan_training("Errors", fold.split, on_piece, operator.add))

    def total(self, values: Callable[[Floats, Floats], Floats]) -> float:
        predictor = self.final.predictor
        return self._summed(
            lambda piece: values(piece.y, piece.linear(predictor)).ravel() @ piece.weights_or_ones()
        )

    def total_log_weight(self) -> float:
        if self.weights_are in (None, "counts"):
            return 0.0
        return self._summed(lambda piece: np.log(piece.weights_or_ones()).sum())

    def total_log_orders(self) -> float:
        from scipy import special

        def on_piece(piece: Piece) -> Any:
            assert piece.trials is not None
            trials, successes = piece.trials, piece.y * piece.trials
            logs = -np.log1p(trials) - special.betaln(successes + 1, trials - successes + 1)
            return logs @ piece.repeats()

        return self._summed(on_piece)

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
