"""A run of gradient descent: its history, and how far it stopped from the optimum."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import limits
from leastwise.arrays import Floats
from leastwise.explain.findings import Shortfall
from leastwise.fitting.outcome import DescentRun, Later
from leastwise.fitting.terms import std_weights
from leastwise.fitting.training import Training
from leastwise.losses import KinkedLoss
from leastwise.losses.scores import squared_errors
from leastwise.penalties import Ridge
from leastwise.selection.scoring import measure_trials, on_training, traced_scores
from leastwise.solvers.forms import Form
from leastwise.solvers.path import Descent
from leastwise.training.fitted import Fitted
from leastwise.training.folds import Fold
from leastwise.training.planning import exact_plan
from leastwise.training.trainer import Trainer

_VANISHING_RIDGE = 1e-9


def describe_descent(training: Training) -> tuple[DescentRun | None, Shortfall | None]:
    run, final_run = training.paths[0].descent, training.paths[-1].descent
    if run is None or final_run is None:
        return None, None
    trainer, fold = training.trainer, training.trained.fold
    optima = _optima(trainer, list(dict.fromkeys([fold, training.final.fold])), training.strength)
    at_optimum = traced_scores(fold, trainer.loss, optima[0][None])
    described = DescentRun(
        rate=run.rate,
        epochs=run.epochs,
        history=Later(lambda: _history(trainer, trainer.descended(fold), run)),
        optimum={name: float(values[0]) for name, values in at_optimum.items()},
    )
    return described, _shortfall(trainer, training.final, optima[-1], final_run.epochs)


def _history(trainer: Trainer, fold: Fold, descent: Descent) -> dict[str, NDArray[Any]]:
    encoding = fold.encoding
    limits.require_memory(
        40 * (descent.epochs + 1) * encoding.stack.width,
        f"A history of {descent.epochs:,} epochs",
        "Use fewer --epochs.",
    )
    coef, positions = descent.trace(), np.append(0, encoding.terms)
    columns: dict[str, NDArray[Any]] = {"epoch": np.arange(len(coef))}
    columns |= traced_scores(fold, trainer.loss, coef)
    weights = std_weights(coef, encoding, trainer.settings.standardize).T
    for name, position in zip(encoding.names(positions), positions.tolist(), strict=True):
        while name in columns:
            name += " (term)"
        columns[name] = weights[position]
    return columns


def _optima(trainer: Trainer, folds: Sequence[Fold], strength: float) -> list[Floats]:
    """Each fold's. More terms than rows with no penalty have many: then the one of least norm,
    which is the limit of a ridge, and where descent from zero ends."""
    settings = replace(trainer.settings, schedule=None, strengths=(strength,))
    if not strength and trainer.plan.form is Form.ROWS:
        strength = _VANISHING_RIDGE * trainer.loss.ridge_unit(folds[0].encoding.marginals)
        settings = replace(settings, penalty=Ridge(), strengths=(strength,))
    plan = exact_plan(trainer.summaries.bases, settings, trainer.plan.form)
    exact = replace(trainer, settings=settings, plan=plan)
    return [path.coef[0] for path in exact.paths(folds, np.array([strength]))]


def _shortfall(trainer: Trainer, reached: Fitted, optimal: Floats, epochs: int) -> Shortfall | None:
    """None if the objective is as good as the optimum's, to the accuracy that the loss allows."""
    fold, loss, both = reached.fold, trainer.loss, np.array([reached.coef, optimal])
    if trainer.plan.streams:
        totals = measure_trials(fold.dataset, [on_training(fold, both)], squared_errors, (), False)
        [losses] = totals.measure / totals.weight / 2
    else:
        problem = trainer.problem(fold)
        linear = problem.linear(both)
        at_optimum = loss.tuned(problem.y, linear[1], problem.weights)
        losses = at_optimum.values(problem.y, linear) @ problem.weights
    ours, best = (
        float(each) + reached.penalty.value(coef) for each, coef in zip(losses, both, strict=True)
    )
    excess = (ours - best) / max(best, 1e-5 * fold.encoding.target_scale**loss.degree)
    if excess <= (1e-5 if isinstance(loss, KinkedLoss) else 1e-8):
        return None
    own, optimum = std_weights(both, fold.encoding, trainer.settings.standardize)
    position = int(np.abs(own - optimum).argmax())
    overshoots = _overshoots(trainer, reached, optimal, epochs)
    return Shortfall(
        excess, position, float(own[position]), float(optimum[position]), epochs, overshoots
    )


def _overshoots(trainer: Trainer, reached: Fitted, optimal: Floats, epochs: int) -> bool:
    """At a kink a fixed step never shrinks. If it could long since have arrived, it is bouncing."""
    schedule, loss = trainer.settings.schedule, trainer.loss
    if not isinstance(loss, KinkedLoss) or not schedule or not schedule.rate:
        return False
    problem, penalty = trainer.problem(reached.fold), reached.penalty
    gradient = problem.gradient(loss.gradients(problem.y, problem.design.times(reached.coef)))
    gradient[1:] = -penalty.steepest_descent(reached.coef[1:], gradient[1:])
    step, distance = (
        schedule.rate * np.linalg.norm(gradient),
        np.linalg.norm(reached.coef - optimal),
    )
    return bool(distance < max(epochs / 10, 1) * step)
