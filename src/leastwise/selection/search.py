"""The search for λ: scoring a grid in every fold, and extending it where the best is at an end."""

import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.selection import guards
from leastwise.selection.choice import Choice, Guards, choose_guarded
from leastwise.selection.far_out import FarCell, rows_of
from leastwise.selection.folds import Fold
from leastwise.selection.grids import Grid
from leastwise.selection.held_out import held_out_scores, training_scores
from leastwise.selection.trainer import Trainer
from leastwise.solvers.descent import DivergenceError, Schedule

_STILL_FALLING = 1e-4
_UNGUARDED = Guards()


class Search(NamedTuple):
    """Everything along a rising grid."""

    values: Floats
    scores: Floats  # folds × values
    weights: list[Floats]  # for each fold, values × (1 + terms)
    converged: bool
    guards: Guards = _UNGUARDED
    far_cells: Sequence[FarCell] = ()  # whose rows the calm scores leave out

    def choice(self, rule: str | None) -> Choice:
        return choose_guarded(self.scores, rule, self.guards)

    def deciding_scores(self, choice: Choice) -> Floats:
        calm = self.guards.calm_scores
        return calm if calm is not None and "far-out rows" in choice.overruled_by else self.scores

    def including(self, other: "Search") -> "Search":
        return _gathered([self, other], np.append(self.values, other.values).argsort())

    def first(self, count: int) -> "Search":
        return _gathered([self], np.arange(count))


def _gathered(searches: Sequence[Search], picked: Ints) -> Search:
    """The `picked` values of the searches laid end to end."""

    def gather(arrays: Sequence[Floats | None]) -> Floats:
        return np.concatenate(arrays, axis=-1)[..., picked]  # type: ignore[arg-type]

    first = searches[0]
    calm = {
        name: gather([getattr(each.guards, name) for each in searches])
        for name in ("calm_scores", "calm_training_scores")
        if getattr(first.guards, name) is not None
    }
    by_fold = zip(*(each.weights for each in searches), strict=True)
    return first._replace(
        values=gather([each.values for each in searches]),
        scores=gather([each.scores for each in searches]),
        weights=[np.concatenate(parts)[picked] for parts in by_fold],
        converged=all(each.converged for each in searches),
        guards=first.guards._replace(**calm),  # type: ignore[arg-type]
    )


def score_grid(
    trainer: Trainer, folds: Sequence[Fold], values: Floats, schedule: Schedule | None
) -> Search:
    paths = trainer.paths(folds, values[::-1].copy(), schedule)
    weights = [path.weights[::-1] for path in paths]
    scores = held_out_scores(folds, weights, trainer.loss)
    return Search(values, scores, weights, all(path.converged.all() for path in paths))


def run_search(
    trainer: Trainer, folds: Sequence[Fold], grid: Grid, schedule: Schedule | None, rule: str | None
) -> Search:
    training, loss = trainer.fold(trainer.summaries.dataset.plan.training), trainer.loss
    search = score_grid(trainer, folds, grid.values, schedule)
    cells = guards.cells_to_guard_against(training, search.scores, loss, rule)

    def guarded(search: Search) -> Search:
        found, ignored = Guards(latest_margin=guards.latest_margin(training)), rows_of(cells)
        if cells:
            found = found._replace(
                calm_scores=held_out_scores(folds, search.weights, loss, ignored)
            )
        if cells and (margin := guards.training_margin(training)):
            [path] = trainer.paths([training], search.values[::-1].copy(), schedule)
            own = training_scores(training, path.weights[::-1], loss, ignored)
            found = found._replace(calm_training_scores=own, training_margin=margin)
        return search._replace(guards=found, far_cells=cells)

    def tried(values: Floats) -> Search:
        return guarded(score_grid(trainer, folds, values, schedule))

    return _extended(guarded(search), grid, tried)


def _extended(usual: Search, grid: Grid, tried: Callable[[Floats], Search]) -> Search:
    search = usual
    if len(grid.stronger) and usual.choice("min").position == len(usual.values) - 1:
        # A learning rate that was safe on the usual grid need not be safe beyond it.
        with contextlib.suppress(DivergenceError):
            whole = usual.including(tried(grid.stronger))
            for count in range(len(usual.values) + 1, len(whole.values) + 1):
                search = whole.first(count)
                if search.choice("min").position < count - 1:
                    break
        return search
    for stage in grid.weaker:
        if not _may_gain_below(search):
            break
        search = search.including(tried(stage))
    if search is not usual and not search.values[search.choice("min").position]:
        return usual  # nothing between 0 and the grid did better than 0
    return search


def _may_gain_below(search: Search) -> bool:
    """Whether the score is best, and still changing, at the weakest penalty or at none."""
    choice, weakest = search.choice("min"), int(search.values[0] == 0)
    if choice.position > weakest:
        return False
    scores = search.deciding_scores(choice)
    best, following = scores[:, choice.position : choice.position + 2].sum(axis=0)
    return bool(following - best > _STILL_FALLING * best)
