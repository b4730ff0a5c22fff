"""From summaries to fitted weights: the search, the training rows' model and the final one."""

from collections.abc import Sequence
from typing import NamedTuple

from leastwise.arrays import Floats
from leastwise.explain.fitted import Fitted
from leastwise.options import Options
from leastwise.scan import Threads
from leastwise.selection.choice import Choice
from leastwise.selection.far_out import FarCell
from leastwise.selection.folds import Fold, Summaries
from leastwise.selection.grids import make_grid
from leastwise.selection.search import Search, run_search
from leastwise.selection.trainer import Trainer, holds_rows, require_room_for_rows
from leastwise.solvers.descent import Schedule
from leastwise.solvers.losses import Loss
from leastwise.solvers.path import Path
from leastwise.solvers.penalty import Penalty
from leastwise.solvers.refinement import refine


class Training(NamedTuple):
    trainer: Trainer
    search: Search | None
    choice: Choice
    strength: float
    folds: list[Fitted]
    trained: Fitted
    final: Fitted
    paths: list[Path]  # of `trained` and then, if it is another model, of `final`
    own_units: Floats
    squared_error: float | None  # known here only if it needed doubled precision

    @property
    def sidelined(self) -> Sequence[FarCell]:
        """The far-out cells whose rows were denied a say in λ."""
        is_denied = "far-out rows" in self.choice.overruled_by
        return self.search.far_cells if self.search and is_denied else ()


def make_trainer(summaries: Summaries, options: Options) -> Trainer:
    loss = Loss(options.loss or "mse", options.quantile or 0.5)
    penalty = Penalty(options.penalty or "none", options.l1_ratio or 0.0)
    trainer = Trainer(summaries, loss, penalty, Threads(options.threads), options.standardize)
    if holds_rows(loss, summaries.wide, options.solver == "gd"):
        require_room_for_rows(summaries, loss, trainer.threads.count)
    return trainer


def schedule_of(options: Options, in_folds: bool = False) -> Schedule | None:
    epochs = options.cv_epochs if in_folds and options.cv_epochs else options.epochs
    return Schedule(options.learning_rate, epochs) if options.solver == "gd" else None


def train(summaries: Summaries, options: Options) -> Training:
    trainer, dataset = make_trainer(summaries, options), summaries.dataset
    plan = dataset.plan
    refits = options.refit and summaries.has_holdout and not dataset.test
    splits = [plan.training, *([plan.everything] if refits else [])]
    mains, folds = list(map(trainer.fold, splits)), list(map(trainer.fold, plan.folds))
    grid = make_grid(options, trainer, mains[0])
    search, choice = None, Choice(0, 0)
    if folds:
        search = run_search(
            trainer, folds, grid, schedule_of(options, in_folds=True), options.select
        )
        choice = search.choice(options.select)
    strength = (search.values if search else grid.values)[choice.position, None]

    def fitted(fold: Fold, weights: Floats, reported: bool = False) -> Fitted:
        [(l1, l2)] = trainer.strengths(fold, strength).pairs()
        return Fitted(fold, weights, l1, l2, reported)

    paths = trainer.paths(mains, strength, schedule_of(options))
    weights, own_units, squared_error = paths[-1].weights[0], None, None
    reported = options.penalty == "none"
    if not strength[0] and options.loss == "mse" and options.solver != "gd":
        factor = mains[-1].factor(precise=True)
        weights = factor.least_squares()[0]
        solver = "QR" if factor.by_qr else "Cholesky"
        if refined := refine(dataset, splits[-1], mains[-1].encoding, factor):
            own_units, weights, squared_error = refined
            solver += " with refinement"
        paths[-1] = paths[-1]._replace(solver=solver)
    final = fitted(mains[-1], weights, reported)
    return Training(
        trainer,
        search,
        choice,
        float(strength[0]),
        [
            fitted(fold, each[choice.position])
            for fold, each in zip(folds, search.weights if search else (), strict=True)
        ],
        fitted(mains[0], paths[0].weights[0]) if refits else final,
        final,
        paths,
        final.encoding.own_units(weights) if own_units is None else own_units,
        squared_error,
    )
