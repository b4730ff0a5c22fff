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

_STILL_FALLING = 1e-4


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

    def followed_by(self, other: "Search", count: int) -> "Search":
        """The first `count` values of the two together."""
        pairs = zip(self.weights, other.weights, strict=True)
        return Search(
            np.append(self.values, other.values)[:count],
            np.concatenate([self.scores, other.scores], axis=1)[:, :count],
            [np.concatenate(pair)[:count] for pair in pairs],
            self.converged and other.converged,
        )


def run_search(
    trainer: Trainer, folds: Sequence[Fold], grid: Grid, schedule: Schedule | None
) -> Search:
    def tried(values: Floats) -> Search:
        paths = trainer.paths(folds, values[::-1].copy(), schedule)
        weights = [path.weights[::-1] for path in paths]
        scores = held_out_scores(folds, weights, trainer.loss)
        return Search(values, scores, weights, all(path.converged.all() for path in paths))

    search = tried(grid.values)
    count, best = len(grid.values), choose(search.scores, "min")
    if len(grid.weaker) and best == 0:
        first, second = search.scores[:, :2].sum(axis=0)
        if second - first > _STILL_FALLING * first:
            return tried(grid.weaker).followed_by(search, len(grid.weaker) + count)
    if len(grid.stronger) and best == count - 1:
        # A learning rate that was safe on the usual grid need not be safe beyond it.
        with contextlib.suppress(DivergenceError):
            more = tried(grid.stronger)
            scores = np.concatenate([search.scores, more.scores], axis=1)
            while count < scores.shape[1] and choose(scores[:, :count], "min") == count - 1:
                count += 1
            return search.followed_by(more, count)
    return search
