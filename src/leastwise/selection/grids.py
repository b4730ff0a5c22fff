"""The values of λ to try."""

from dataclasses import dataclass

import numpy as np

from leastwise.losses.links import IDENTITY
from leastwise.penalties import Grid
from leastwise.solvers.choose import allows_no_penalty
from leastwise.solvers.forms import Form
from leastwise.training.folds import Fold
from leastwise.training.trainer import Trainer


def make_grid(trainer: Trainer, training: Fold) -> Grid:
    settings, scales = trainer.settings, _Scales(trainer, training)
    if settings.strengths:
        return Grid(np.array(settings.strengths))
    if settings.grid:
        low, high, steps = settings.grid
        zero = [0.0] if scales.can_fit_zero else []
        return Grid(np.append(zero, np.geomspace(low, high, int(steps))))
    return settings.penalty.default_grid(scales)


@dataclass(frozen=True)
class _Scales:
    """See `GridScales`."""

    trainer: Trainer
    training: Fold

    @property
    def ridge_unit(self) -> float:
        return self.trainer.loss.ridge_unit(self.training.encoding.marginals)

    @property
    def can_fit_zero(self) -> bool:
        rows, stack = self.training.dataset.main.census.rows, self.training.encoding.stack
        return self.trainer.plan.form is Form.DENSE and allows_no_penalty(
            rows, stack, self.trainer.loss
        )

    @property
    def tries_zero(self) -> bool:
        """Classes may separate, and a level may have no event. Then λ = 0 has no optimum."""
        return self.can_fit_zero and self.trainer.loss.link is IDENTITY

    @property
    def is_underdetermined(self) -> bool:
        return self.training.encoding.is_underdetermined

    @property
    def l1_steps(self) -> int:
        return 100 if self.trainer.loss.is_quadratic else 30

    @property
    def first_entry(self) -> float:
        penalty = self.trainer.penalties(self.training, np.ones(1)).first
        pressures = np.abs(penalty.within_bounds(-self.trainer.null_gradient(self.training)))
        pressures *= 1 if penalty.rules is None else penalty.rules.factors
        return float(pressures[..., 1:].max(initial=0))

    @property
    def level_entry(self) -> float:
        encoding = self.training.encoding
        spreads = (encoding.spread * encoding.inverse_scale)[encoding.stack.dense :]
        if not spreads.any():
            return np.inf
        typical = np.sort(spreads[spreads > 0])[np.count_nonzero(spreads) // 2]
        gradient = self.trainer.loss.gradient_unit(encoding.marginals)
        return float(gradient * typical / encoding.rows**0.5)
