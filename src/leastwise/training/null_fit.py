"""The best guess that uses no feature, where the target's mean does not give it."""

import operator
from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats, totals
from leastwise.data.piece import Piece
from leastwise.losses import SmoothLoss
from leastwise.losses.loss import MOST_NULL_STEPS
from leastwise.training.folds import Fold
from leastwise.training.newton_scan import training_blocks


def beside_offsets(folds: Sequence[Fold], losses: Sequence[SmoothLoss]) -> Floats:
    """For each fold, the constant to add to the rows' offsets."""
    trains_on = training_blocks(folds)
    means = np.array([fold.encoding.marginals.target_mean for fold in folds])
    levels = losses[0].link.to_linear(means)

    def on_piece(piece: Piece) -> Floats:
        sums, weights = np.empty((len(losses), 2)), piece.weights_or_ones()
        for own, loss, level, blocks in zip(sums, losses, levels, trains_on, strict=True):
            linear = piece.offset(np.full(len(piece), level))
            shares = weights * blocks.take(piece.blocks)
            own[:] = [each @ shares for each in loss.gradients_and_curvatures(piece.y, linear)]
        return sums

    for _ in range(MOST_NULL_STEPS):
        sums = folds[0].dataset.main.scan("Fitting the mean", on_piece, operator.add).tolist()
        steps = np.array([loss.null_step(*own) for loss, own in zip(losses, sums, strict=True)])
        levels = levels + steps
        if all(
            loss.is_null_reached(step) for loss, step in zip(losses, steps.tolist(), strict=True)
        ):
            break
    return levels


def class_shares(folds: Sequence[Fold], classes: int) -> Floats:
    """Folds × classes."""
    trains_on = training_blocks(folds)
    cells = trains_on.shape[1] * classes

    def on_piece(piece: Piece) -> Floats:
        places = piece.blocks.astype(np.intp) * classes + piece.y.astype(np.intp)
        return totals(places, piece.weights, cells)

    by_block = folds[0].dataset.main.scan("Counting classes", on_piece, operator.add)
    weights: Floats = trains_on @ by_block.reshape(-1, classes)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def unseen_share(rows: int) -> float:
    """What is given to a class that none of so many rows has."""
    return 0.5 / rows
