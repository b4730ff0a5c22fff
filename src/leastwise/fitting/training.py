"""From summaries to coefficients: the search, the training rows' model and the final one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.blocks import Split
from leastwise.explain.split_model import SplitModel
from leastwise.losses import Loss
from leastwise.penalties import Grid
from leastwise.selection.grids import make_grid
from leastwise.selection.search import Search, run_search
from leastwise.selection.theta import with_own_thetas
from leastwise.solvers.descent import DivergenceError, Schedule
from leastwise.solvers.path import Path
from leastwise.training.far_out import FarCell
from leastwise.training.fitted import Fitted
from leastwise.training.folds import Fold
from leastwise.training.refinement import refine
from leastwise.training.trainer import Trainer, least_squares


class Training(NamedTuple):
    trainer: Trainer
    search: Search | None
    strength: float
    folds: list[Fitted]
    trained: Fitted  # on the training rows
    final: Fitted
    paths: list[Path]  # of `trained` and then, if it is another model, of `final`
    own_units: Floats  # the final coefficients, on the columns as they were read
    squared_error: float | None  # known here only if it needed doubled precision

    @property
    def by_split(self) -> dict[Split, SplitModel]:
        models = self.trained, self.final, *self.folds
        return {each.fold.split: SplitModel(each.fold.split, each.predictor) for each in models}

    @property
    def final_loss(self) -> Loss:
        return self.trainer.loss_of(self.final.fold)

    @property
    def sidelined(self) -> Sequence[FarCell]:
        return self.search.sidelined if self.search else ()


def train(trainer: Trainer) -> Training:
    summaries = trainer.summaries
    partition = summaries.dataset.partition
    mains = [trainer.fold(partition.training)]
    if trainer.settings.refit and summaries.has_holdout and not summaries.dataset.test:
        mains.append(trainer.fold(partition.everything))
    folds = list(map(trainer.fold, partition.folds))
    trainer = with_own_thetas(trainer, mains, folds)
    grid = make_grid(trainer, mains[0])
    try:
        return _train(trainer, mains, folds, grid)
    except DivergenceError as first:
        raise _strictest(first, trainer, [*folds, *mains], grid) from None


def _strictest(
    error: DivergenceError, trainer: Trainer, folds: Sequence[Fold], grid: Grid
) -> DivergenceError:
    """Each training set has its own limit, and the rate that is named must suit them all."""
    for fold in folds:
        try:
            trainer.paths([fold], grid.values[-1:], Schedule(error.limit, epochs=1))
        except DivergenceError as stricter:
            error = DivergenceError(error.rate, stricter.limit)
    return error


def _train(trainer: Trainer, mains: list[Fold], folds: list[Fold], grid: Grid) -> Training:
    settings = trainer.settings
    search = run_search(trainer, folds, grid) if folds else None
    strength = search.strength if search else float(grid.values[0])
    fold_coefs = _at_choice(trainer, folds, search) if search else []

    def fitted(fold: Fold, coef: Floats, is_reported: bool = False) -> Fitted:
        penalty = trainer.penalties(fold, np.array([strength])).first
        return Fitted(fold, coef, penalty, trainer.unit(fold), is_reported)

    is_reported = not settings.penalty.shrinks
    is_least_squares = is_reported and settings.loss.is_quadratic and not settings.schedule
    refined = None
    if is_least_squares:
        free = [trainer.off_bounds(fold) for fold in mains]
        paths = [least_squares(fold, precise=fold is free[-1]) for fold in free]
        if not free[-1].encoding.absorbed:
            refined = refine(free[-1], free[-1].factorization(precise=True), paths[-1].coef[0])
        if refined:
            paths[-1] = Path.exact(refined.coef[None], f"{paths[-1].solver} with refinement")
    else:
        paths = trainer.paths(mains, np.array([strength]), settings.schedule)
    final = fitted(mains[-1], paths[-1].coef[0], is_reported)
    return Training(
        trainer=trainer,
        search=search,
        strength=strength,
        folds=[fitted(fold, coef) for fold, coef in zip(folds, fold_coefs, strict=True)],
        trained=fitted(mains[0], paths[0].coef[0]) if len(mains) > 1 else final,
        final=final,
        paths=paths,
        own_units=refined.own_units if refined else final.encoding.to_own_units(final.coef),
        squared_error=refined.squared_error if refined else None,
    )


def _at_choice(trainer: Trainer, folds: Sequence[Fold], search: Search) -> list[Floats]:
    """Each fold's coefficients at the chosen λ."""
    if search.grid.coefs is not None:
        return [coefs[search.choice.position] for coefs in search.grid.coefs]
    paths = trainer.paths(folds, np.array([search.strength]), trainer.settings.fold_schedule)
    return [path.coef[0] for path in paths]
