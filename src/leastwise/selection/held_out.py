"""The score that the search minimises, on each fold's held-out rows."""

import operator
from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.piece import Piece
from leastwise.design.predictor import Predictor
from leastwise.design.rows import runs
from leastwise.selection.folds import Fold
from leastwise.solvers.losses import Loss

# An error this small beside the sums that cancel to give it has lost too many digits.
_CANCELLED = 1e-7


def score_name(loss: Loss) -> str:
    return {"mse": "rmse", "logistic": "log_loss", "quantile": "pinball"}.get(loss.name, "mae")


def scored_loss(loss: Loss) -> Loss:
    """Huber's own loss shrinks with its scale, which rewards overfitting."""
    return Loss("mae") if loss.name == "huber" else loss


def as_score(loss: Loss, mean_loss: Floats) -> Floats:
    return np.sqrt(2 * mean_loss) if loss.name == "mse" else mean_loss


def held_out_scores(
    folds: Sequence[Fold], weights: Sequence[Floats], loss: Loss, ignored: Sequence[int] = ()
) -> Floats:
    """Folds × models, for each fold's rows of weights. The `ignored` table rows are not scored."""
    predictors = [fold.encoding.predictor(each) for fold, each in zip(folds, weights, strict=True)]
    losses = np.zeros((len(folds), len(weights[0])))
    from_rows = np.ones(losses.shape, dtype=bool)
    for at, (fold, predictor) in enumerate(zip(folds, predictors, strict=True)):
        if loss.name == "mse" and fold.held is not None and not ignored:
            errors, gross = fold.held.squared_errors(predictor)
            losses[at], from_rows[at] = errors / (2 * fold.held.weight), errors < _CANCELLED * gross
    if from_rows.any():
        asked = {
            fold.split.held or 0: predictor
            if needed.all()
            else predictor._replace(coefficients=predictor.coefficients[needed])
            for fold, predictor, needed in zip(folds, predictors, from_rows, strict=True)
            if needed.any()
        }
        scored = scored_loss(loss)
        sums = folds[0].dataset.scan(
            "Scoring", lambda piece: _loss_sums(piece, asked, scored, ignored), operator.add
        )
        losses[from_rows] = sums[0] / np.where(sums[1] > 0, sums[1], np.inf)
    return as_score(loss, losses)


def training_scores(fold: Fold, weights: Floats, loss: Loss, ignored: Sequence[int]) -> Floats:
    """The score of each row of weights on the fold's own training rows."""
    asked, scored = (
        dict.fromkeys(fold.split.train, fold.encoding.predictor(weights)),
        scored_loss(loss),
    )
    sums = fold.dataset.main.scan(
        "Scoring", lambda piece: _loss_sums(piece, asked, scored, ignored), operator.add
    )
    losses, total_weights = sums.reshape(2, len(asked), len(weights)).sum(axis=1)
    return as_score(loss, losses / total_weights)


def _loss_sums(
    piece: Piece, asked: dict[int, Predictor], loss: Loss, ignored: Sequence[int]
) -> Floats:
    """The weighted loss, and the weight, of every model on its own block."""
    sums = []
    if ignored:
        piece = piece.take(np.flatnonzero(~np.isin(piece.cells.row_numbers, ignored)))
    for block, predictor in asked.items():
        held = piece.take(np.flatnonzero(piece.blocks == block))
        rows, weights = held.rows(predictor.basis), held.weights_or_ones()
        total = np.zeros(len(predictor.coefficients))
        for run in runs(len(rows), len(total), 1024):
            total += loss.values(held.y[run], predictor(rows[run])) @ weights[run]
        sums.append([total, np.full(len(total), weights.sum())])
    return np.concatenate(sums, axis=1)
