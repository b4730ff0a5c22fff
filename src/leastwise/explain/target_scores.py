"""The errors of a model of a transformed target, in the target's own units."""

import operator
from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.piece import Piece
from leastwise.explain.scores import Scores
from leastwise.explain.smearing import Smear
from leastwise.losses import Loss
from leastwise.training.fitted import Fitted


def target_scores(
    trained: Fitted, folds: Sequence[Fitted], loss: Loss
) -> dict[str, Scores | None] | None:
    """RMSE and MAE of what `predict` would give, by models that did not see the rows."""
    dataset = trained.fold.dataset
    if (transform := dataset.schema.transform) is None:
        return None
    models = [(each.predictor, each.fold.split) for each in (trained, *folds)]

    def smears(piece: Piece) -> list[Smear]:
        found = []
        for predictor, split in models:
            [linear], is_own = predictor(piece.design(predictor.basis)), piece.is_in(split.train)
            found.append(Smear.of((piece.y - linear)[is_own], piece.weights_or_ones()[is_own]))
        return found

    corrections: list[float | None] = [None] * len(models)
    if loss.predicts_mean:
        each_smear = dataset.main.scan(
            "Scoring", smears, lambda left, right: list(map(Smear.merged, left, right))
        )
        corrections = [smear.correction(transform.is_logarithm) for smear in each_smear]

    def sums(piece: Piece) -> Floats:
        """Models × (weight, squared error, absolute error)."""
        found = np.zeros((len(models), 3))
        for at, (predictor, split) in enumerate(models):
            held = piece.of((split.held or 0,))
            with np.errstate(over="ignore"):
                predicted = transform.undo(predictor(held.design(predictor.basis))[0])
                if (correction := corrections[at]) is not None:
                    predicted = transform.to_mean(predicted, correction)
                misses, weights = np.abs(transform.undo(held.y) - predicted), held.weights_or_ones()
                found[at] = weights.sum(), weights @ misses**2, weights @ misses
        return found

    def scores(totals: Floats) -> Scores | None:
        weight, squares, sizes = totals.T
        if not len(weight) or not weight.all():
            return None
        return {
            "rmse": float(np.sqrt(squares / weight).mean()),
            "mae": float((sizes / weight).mean()),
        }

    totals = dataset.scan("Scoring", sums, operator.add)
    return {"cv": scores(totals[1:]), "holdout": scores(totals[:1])}
