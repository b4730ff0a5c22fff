"""Choosing among candidates by their scores in each fold, for any kind of model."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.selection.folds import Fold
from leastwise.selection.grids import Grid
from leastwise.selection.held_out import held_out_scores
from leastwise.selection.trainer import Trainer
from leastwise.solvers.descent import DivergenceError, Schedule


def standard_errors(scores: Floats) -> Floats:
    """Of the mean over folds (the first axis)."""
    count = len(scores)
    deviations = scores - scores.sum(axis=0) / count
    errors: Floats = np.sqrt(
        (deviations * deviations).sum(axis=0) / (count * (count - 1) or np.inf)
    )
    return errors


def choose(scores: Floats, rule: str | None) -> int:
    """The position of the best candidate, or of the last one within a standard error of it."""
    means = scores.sum(axis=0)
    # Round-off must not decide between candidates that are equal.
    best = int((means <= means.min() * (1 + 1e-12)).argmax())
    if rule != "1se":
        return best
    margin = len(scores) * standard_errors(scores[:, best])
    return int(np.flatnonzero(means <= means[best] + margin)[-1])


def search_table(values: Floats, scores: Floats) -> dict[str, Floats]:
    return {"strength": values, "score": scores.mean(axis=0), "se": standard_errors(scores)}


class Search(NamedTuple):
    """Everything along a rising grid."""

    values: Floats
    scores: Floats  # folds × values
    weights: list[Floats]  # for each fold, values × (1 + terms)
    converged: bool


def run_search(
    trainer: Trainer, folds: Sequence[Fold], grid: Grid, schedule: Schedule | None
) -> Search:
    def tried(values: Floats) -> Search:
        paths = trainer.paths(folds, values[::-1].copy(), schedule)
        weights = [path.weights[::-1] for path in paths]
        scores = held_out_scores(folds, weights, trainer.loss)
        return Search(values, scores, weights, all(path.converged.all() for path in paths))

    search = tried(grid.values)
    count = len(grid.values)
    if len(grid.extension) and choose(search.scores, "min") == count - 1:
        # A learning rate that was safe on the user's grid need not be safe beyond it.
        with contextlib.suppress(DivergenceError):
            more = tried(grid.extension)
            scores = np.concatenate([search.scores, more.scores], axis=1)
            while count < scores.shape[1] and choose(scores[:, :count], "min") == count - 1:
                count += 1
            search = Search(
                np.append(search.values, more.values)[:count],
                scores[:, :count],
                [
                    np.concatenate(pair)[:count]
                    for pair in zip(search.weights, more.weights, strict=True)
                ],
                search.converged and more.converged,
            )
    return search
