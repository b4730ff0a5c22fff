"""Each row's prediction by a model that did not see it."""

from collections.abc import Mapping

import numpy as np

from leastwise.data.blocks import Split
from leastwise.data.dataset import Dataset
from leastwise.data.piece import Piece
from leastwise.errors import InputError
from leastwise.explain.split_model import SplitModel
from leastwise.explain.target_scores import smearing_corrections
from leastwise.losses import Loss
from leastwise.model.answers import Answers, in_units, predictions
from leastwise.model.parameters import Target


def out_of_fold(
    dataset: Dataset, by_split: Mapping[Split, SplitModel], loss: Loss, target: Target
) -> Answers:
    """A fold's rows by the model of the other folds, and the holdout's by that of all of them."""
    if not dataset.partition.folds:
        raise InputError("This fit has no folds, and so no out-of-fold predictions. Add --folds 5.")
    models = [by_split[split] for split in (dataset.partition.training, *dataset.partition.folds)]
    targets = [
        target._replace(correction=each) for each in smearing_corrections(dataset, models, loss)
    ]

    sieve = dataset.main.sieve

    def held_out(piece: Piece, model: SplitModel, own: Target) -> Answers:
        added = 0.0 if piece.subtracted is None else piece.subtracted
        as_read = own._replace(transform=None)
        actual = piece.y if own.classes else sieve.target(piece.cells)
        return {
            "row": piece.cells.row_numbers + 1,
            "actual": np.array(own.classes)[actual.astype(np.intp)]
            if own.classes
            else in_units(as_read, actual, is_mean=False),
            **predictions(own, loss, model(piece) + added, piece.trials),
        }

    def on_piece(piece: Piece) -> list[Answers]:
        pieces = (
            piece.of((model.split.held,)) if model.split.held is not None else None
            for model in models
        )
        return [
            held_out(rows, model, own)
            for rows, model, own in zip(pieces, models, targets, strict=True)
            if rows
        ]

    parts = dataset.main.scan("Predicting", on_piece, list.__add__)
    order = np.concatenate([part["row"] for part in parts]).argsort()
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
