"""What matters most in a flexible model, from what each fold made of its held-out rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.explain.shares import divided, secant
from leastwise.flexible.training import Flexible
from leastwise.losses import SmoothLoss
from leastwise.losses.scores import Totals
from leastwise.selection.choice import standard_errors
from leastwise.tables import Column


def flexible_importance(
    final: Flexible,
    folds: Sequence[Flexible],
    inputs: Sequence[Column],
    loss: SmoothLoss,
    constant: float,
    gain: float,
) -> list[dict[str, Any]]:
    """An entry for each column. `constant` is the best guess, and `gain` the model's over it."""
    folds = [fold for fold in folds if fold.held]
    if not folds:
        return []
    rises = np.array([_rises(fold, loss, len(inputs)) for fold in folds])
    means, errors = rises.mean(axis=0).tolist(), standard_errors(rises).tolist()
    share = _shares(final, folds, loss, constant, len(inputs)).tolist()
    return [
        {
            "columns": [inputs[at].name],
            "share": share[at],
            "rise": min(means[at], max(gain, 0.0)),
            "se": errors[at],
        }
        for at in sorted(range(len(inputs)), key=lambda at: (-share[at], -means[at]))
    ]


def _rises(fold: Flexible, loss: SmoothLoss, count: int) -> Floats:
    assert fold.held is not None
    y, weights, linear, _, without, _ = fold.held
    models, score = np.array([linear, *without.values()]), loss.searched
    sums = score.measure(y, fold.log(models) if fold.log else models) @ weights
    scores, rises = score.of(Totals(sums, weights.sum())), np.zeros(count)
    rises[list(without)] = scores[1:] - scores[0]
    return rises


def _shares(
    final: Flexible, folds: Sequence[Flexible], loss: SmoothLoss, constant: float, count: int
) -> Floats:
    used = {column for effect in final.effects.effects for column in effect.table.columns}
    parts = sorted({part for fold in folds if fold.held for part in fold.held.parts})
    if not parts:
        return np.full(count, 1 / count)
    products, linearised = np.zeros((len(parts) + 2,) * 2), secant(loss)
    for log, _, held, _ in folds:
        assert held is not None
        # A change in the logarithm is about that share of the mean.
        unit, absent = constant if log else 1.0, np.zeros(len(held.y))
        values = np.array([absent + 1, *(unit * held.parts.get(part, absent) for part in parts)])
        targets, curvatures = linearised(held.y, held.linear, constant + held.offsets)
        products[-1, :-1] += values @ (held.weights * targets)
        products[:-1, :-1] += (values * (held.weights * curvatures)) @ values.T
    products[:-1, -1] = products[-1, :-1]
    return divided(products, parts, np.array([used.issuperset(part) for part in parts]), count)
