"""The values of λ to try. Defaults follow the training rows, so y's units do not matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.options import Options
from leastwise.selection.folds import Fold
from leastwise.selection.trainer import Trainer
from leastwise.solvers.losses import weighted_quantile

_RIDGE = np.logspace(-6, 1, 30)
# The same spacing, on to 1e4 and, two decades at a time, down to 1e-12.
_STEP = _RIDGE[1] / _RIDGE[0]
_STRONGER_RIDGE = _RIDGE[-1] * _STEP ** np.arange(1, 13)
_WEAKER_RIDGE = [_RIDGE[0] * _STEP ** np.arange(first, first + 8.0) for first in (-8, -16, -24)]


class Grid(NamedTuple):
    """All rising. Stronger and weaker values are tried only if the best lies at that end."""

    values: Floats
    stronger: Floats = np.empty(0)
    weaker: Sequence[Floats] = ()  # in the stages in which they are tried

    @property
    def widest(self) -> Floats:
        return np.sort(np.concatenate([*self.weaker, self.values, self.stronger]))


def make_grid(options: Options, trainer: Trainer, training: Fold) -> Grid:
    if options.penalty == "none":
        return Grid(np.zeros(1))
    if options.strength:
        return Grid(np.array(sorted(set(options.strength))))
    loss, encoding, wide = trainer.loss, training.encoding, trainer.summaries.wide
    # With more terms than rows, or classes that may separate, λ = 0 has no single optimum.
    zero = [] if wide else [0.0]
    if options.grid:
        low, high, steps = options.grid
        return Grid(np.append(zero, np.geomspace(low, high, int(steps))))
    if options.penalty == "l2":
        unit = 1 / encoding.target_scale if loss.has_kink else 1.0
        values = np.append([] if loss.name == "logistic" else zero, _RIDGE * unit)
        return Grid(values, _STRONGER_RIDGE * unit, [stage * unit for stage in _WEAKER_RIDGE])
    entry = _largest_pull(trainer, training) or 1.0
    high, steps = entry / max(trainer.penalty.l1_share, 1e-3), 100 if loss.name == "mse" else 30
    if len(encoding.terms) >= encoding.marginals.rows:
        return Grid(np.geomspace(entry * 1e-2, high, steps))
    # Rare levels are not scaled, so they may enter only far below where the first term does.
    weaker = np.geomspace(entry * 1e-8, entry * 1e-4, steps // 5, endpoint=False)
    return Grid(np.geomspace(entry * 1e-4, high, steps), weaker=[weaker])


def _largest_pull(trainer: Trainer, training: Fold) -> float:
    """The L1 strength below which the first term enters."""
    loss, encoding = trainer.loss, training.encoding
    flat = encoding.target_mean if encoding.intercept else 0.5 * (loss.name == "logistic")
    if training.moments is not None and loss.name in ("mse", "logistic"):
        quadratic = training.quadratic
        return float(np.abs(quadratic.cross - flat * quadratic.mean).max(initial=0))
    held = trainer.summaries.training_rows(training)
    pulls = held.y - flat
    if loss.name not in ("mse", "logistic"):
        flat = weighted_quantile(held.y, held.weights, loss.quantile) * encoding.intercept
        pulls = loss.pulls(held.y, np.full((1, len(held.y)), flat), held.weights)[0]
    sums = held.rows.sums(encoding.centre, (pulls * held.weights)[None], encoding.near_zero)
    return float(np.abs(encoding.term_sums(sums)[0, 1:]).max(initial=0) / held.weights.sum())
