"""The errors of a model of a transformed target, in the target's own units."""

import operator
from collections.abc import Mapping, Sequence

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.blocks import Split
from leastwise.data.dataset import Dataset
from leastwise.data.piece import Piece
from leastwise.explain.scores import Scores
from leastwise.explain.smearing import Smear
from leastwise.explain.split_model import SplitModel
from leastwise.losses import Loss


def smearing_corrections(
    dataset: Dataset, models: Sequence[SplitModel], loss: Loss
) -> list[float | None]:
    """Each model's, from its own training rows."""
    if (transform := dataset.schema.transform) is None or not loss.predicts_mean:
        return [None] * len(models)

    def smears(piece: Piece) -> list[Smear]:
        found = []
        for model in models:
            linear, is_own = model(piece)[0], piece.is_in(model.split.train)
            found.append(Smear.of((piece.y - linear)[is_own], piece.weights_or_ones()[is_own]))
        return found

    each_smear = dataset.main.scan(
        "Scoring", smears, lambda left, right: list(map(Smear.merged, left, right, strict=True))
    )
    return [smear.correction(transform.is_logarithm) for smear in each_smear]


def target_scores(
    dataset: Dataset, by_split: Mapping[Split, SplitModel], loss: Loss
) -> dict[str, Scores | None] | None:
    """RMSE and MAE of what `predict` would give, by models that did not see the rows."""
    if (transform := dataset.schema.transform) is None:
        return None
    models = [by_split[split] for split in (dataset.partition.training, *dataset.partition.folds)]

    corrections = smearing_corrections(dataset, models, loss)

    def sums(piece: Piece) -> Floats:
        """Models × (weight, squared error, absolute error)."""
        found = np.zeros((len(models), 3))
        for at, model in enumerate(models):
            held = piece.of((model.split.held or 0,))
            with np.errstate(over="ignore"):
                offsets = 0.0 if held.subtracted is None else held.subtracted
                predicted = transform.undo(model(held)[0] + offsets)
                if (correction := corrections[at]) is not None:
                    predicted = transform.to_mean(predicted, correction)
                misses, weights = (
                    np.abs(transform.undo(held.y + offsets) - predicted),
                    held.weights_or_ones(),
                )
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
