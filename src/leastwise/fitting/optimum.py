"""How far gradient descent stopped from the optimum."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats
from leastwise.explain.findings import Shortfall
from leastwise.explain.fitted import Fitted
from leastwise.selection.folds import Fold
from leastwise.selection.trainer import Trainer
from leastwise.solvers.losses import HUBER_SCALES, huber_values, robust_scale
from leastwise.solvers.penalty import Penalty, penalty_value

_VANISHING_RIDGE = 1e-9


def exact_weights(trainer: Trainer, folds: Sequence[Fold], strength: float) -> list[Floats]:
    """Each fold's optimum. A wide table with no penalty has many: then the one of least norm,
    which is the limit of a ridge, and where descent from zero ends."""
    if not strength and trainer.summaries.wide:
        unit = 1 / folds[0].encoding.target_scale if trainer.loss.has_kink else 1.0
        trainer, strength = replace(trainer, penalty=Penalty("l2")), _VANISHING_RIDGE * unit
    return [path.weights for path in trainer.paths(folds, np.array([strength]))]


def shortfall(trainer: Trainer, reached: Fitted, optimal: Floats, epochs: int) -> Shortfall | None:
    """None if the objective is as good as the optimum's, to the accuracy that the loss allows."""
    fold, loss, both = reached.fold, trainer.loss, np.array([reached.weights, optimal])
    if loss.name == "mse" and fold.moments is not None:
        errors = fold.moments.squared_errors(fold.encoding.predictor(both))[0]
        losses, unit = errors / (2 * fold.moments.weight), fold.encoding.target_scale**2
    else:
        matrix = trainer.matrix(fold)
        fitted = matrix.times(both)
        rows = loss.values(matrix.y, fitted)
        if loss.name == "huber":
            edge = HUBER_SCALES * robust_scale(matrix.y - fitted[1], matrix.weights)
            rows = huber_values(matrix.y - fitted, edge)
        losses, unit = rows @ matrix.weights, matrix.target_scale ** (1 if loss.has_kink else 2)
    ours, best = (
        float(value) + penalty_value(weights, reached.l1, reached.l2)
        for value, weights in zip(losses, both, strict=True)
    )
    excess = (ours - best) / max(best, 1e-5 * unit)
    if excess <= (1e-5 if loss.has_kink else 1e-8):
        return None
    if not trainer.standardize:
        both = np.array([fold.encoding.own_units(weights) for weights in both])
    term = int(np.abs(both[0] - both[1]).argmax())
    return Shortfall(excess, term, float(both[0, term]), float(both[1, term]), epochs)
