"""Estimating the negative binomial's θ, which each training set does for itself.

θ and the coefficients take turns, each at its best given the other. Where λ is searched, that is
done once, in the middle of the grid: deviances can only be compared at one θ.
"""

import operator
from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.piece import Piece
from leastwise.losses import NegativeBinomial
from leastwise.selection.grids import make_grid
from leastwise.training.folds import Fold
from leastwise.training.trainer import Trainer

_MOST_ROUNDS = _MOST_STEPS = 50
# Of log θ: where it is reported with the weights that belong to it, and elsewhere.
_REPORTED, _ROUGH = 1e-9, 1e-2


def with_own_thetas(trainer: Trainer, mains: Sequence[Fold], folds: Sequence[Fold]) -> Trainer:
    """`mains` are the training rows' fold, and then any other that is reported."""
    if not isinstance(trainer.loss, NegativeBinomial) or not trainer.loss.is_estimated:
        return trainer
    unsettled = [*mains, *folds]
    losses, starts = {fold.split: trainer.loss for fold in unsettled}, list[Floats]()
    for _ in range(_MOST_ROUNDS):
        values = make_grid(trainer, mains[0]).values
        middle = values[len(values) // 2 :][:1]
        coefs = [path.coef[0] for path in trainer.paths(unsettled, middle, starts=starts)]
        before = [losses[fold.split] for fold in unsettled]
        after = _best_thetas(unsettled, coefs, before)
        losses = losses | {fold.split: loss for fold, loss in zip(unsettled, after, strict=True)}
        trainer = trainer.with_losses(losses)
        moving = [
            at
            for at, fold in enumerate(unsettled)
            if after[at].distance(before[at])
            > (_REPORTED if fold is mains[-1] and len(values) == 1 else _ROUGH)
        ]
        if not moving:
            break
        unsettled, starts = [unsettled[at] for at in moving], [coefs[at] for at in moving]
    return trainer


def _best_thetas(
    folds: Sequence[Fold], coefs: Sequence[Floats], start: Sequence[NegativeBinomial]
) -> list[NegativeBinomial]:
    """Each fold stops for itself, so that no other's rows have a say in its θ."""
    losses, moving = list(start), list(range(len(folds)))
    models = [
        (fold.encoding.predictor(coef), fold.split.train)
        for fold, coef in zip(folds, coefs, strict=True)
    ]

    def on_piece(piece: Piece) -> Floats:
        slopes = np.empty((len(moving), 2))
        for own, at in zip(slopes, moving, strict=True):
            predictor, blocks = models[at]
            weights = piece.weights_or_ones() * piece.is_in(blocks)
            own[:] = losses[at].theta_slopes(piece.y, piece.linear(predictor)[0], weights)
        return slopes

    for _ in range(_MOST_STEPS):
        slopes = folds[0].dataset.main.scan("Estimating θ", on_piece, operator.add)
        before = list(losses)
        for at, own in zip(moving, slopes, strict=True):
            losses[at] = losses[at].stepped(own)
        # Newton's method squares the error, and another round follows.
        if not (moving := [at for at in moving if losses[at].distance(before[at]) > 0.03]):
            break
    return losses
