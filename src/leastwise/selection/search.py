"""The search for λ: scoring a grid in every fold, and extending it where the best is at an end."""

import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.penalties import Grid
from leastwise.selection import guards
from leastwise.selection.choice import MATERIAL, Choice, Guards, choose_guarded
from leastwise.selection.scoring import held_out_scores, measure_trials, on_training
from leastwise.solvers.choose import Reduction
from leastwise.solvers.descent import DivergenceError
from leastwise.training.far_out import FarCell, rows_of
from leastwise.training.folds import Fold
from leastwise.training.trainer import Trainer

_STILL_FALLING = 1e-4
# Past this many coefficients, a grid is solved a stretch at a time, and only its scores are kept.
_KEPT_COEFFICIENTS = 20_000_000
_STRETCHES = 12


class Scored(NamedTuple):
    """Everything along a rising grid. The last axis of each array of scores is the grid's."""

    values: Floats
    scores: Floats  # folds × values
    coefs: list[Floats] | None  # for each fold, values × stack
    converged: bool
    calm_scores: Floats | None = None  # see `Guards`
    calm_training_scores: Floats | None = None

    @staticmethod
    def joined(parts: Sequence[Scored], picked: Ints) -> Scored:
        """The `picked` values of the parts laid end to end."""

        def join(arrays: Sequence[Floats | None]) -> Floats | None:
            present = [array for array in arrays if array is not None]
            return np.concatenate(present, axis=-1)[..., picked] if present else None

        kept = [part.coefs for part in parts if part.coefs is not None]
        by_fold = zip(*kept, strict=True) if len(kept) == len(parts) else ()
        return Scored(
            values=np.concatenate([part.values for part in parts])[picked],
            scores=np.concatenate([part.scores for part in parts], axis=1)[:, picked],
            coefs=[np.concatenate(stretches)[picked] for stretches in by_fold] or None,
            converged=all(part.converged for part in parts),
            calm_scores=join([part.calm_scores for part in parts]),
            calm_training_scores=join([part.calm_training_scores for part in parts]),
        )

    def including(self, other: Scored) -> Scored:
        return Scored.joined([self, other], np.append(self.values, other.values).argsort())

    def first(self, count: int) -> Scored:
        return Scored.joined([self], np.arange(count))

    def deciding_scores(self, choice: Choice) -> Floats:
        is_calm = "far-out rows" in choice.overruled_by
        return self.calm_scores if is_calm and self.calm_scores is not None else self.scores


class Search(NamedTuple):
    grid: Scored
    choice: Choice
    far_cells: Sequence[FarCell]  # whose rows the calm scores leave out

    @property
    def strength(self) -> float:
        return float(self.grid.values[self.choice.position])

    @property
    def sidelined(self) -> Sequence[FarCell]:
        """The far-out cells whose rows were denied a say in λ."""
        return self.far_cells if "far-out rows" in self.choice.overruled_by else ()


def score_grid(
    trainer: Trainer,
    folds: Sequence[Fold],
    values: Floats,
    ignored: Sequence[int] = (),
    may_stop: bool = False,
) -> Scored:
    """With calm scores, if some rows are `ignored`.

    If it `may_stop`, it leaves out the weakest values once the score is plainly getting worse.
    """
    score, schedule = trainer.loss.searched, trainer.settings.fold_schedule
    size = trainer.loss.outputs * folds[0].encoding.stack.width
    at_once = max(1, _KEPT_COEFFICIENTS // (len(folds) * size))
    keeps_coefs = at_once >= len(values)
    if may_stop:
        at_once = min(at_once, max(len(values) // _STRETCHES, 2))
    parts, starts = list[Scored](), list[Floats | None]()
    for end in range(len(values), 0, -at_once):
        stretch = values[max(end - at_once, 0) : end]
        paths = trainer.paths(folds, stretch[::-1].copy(), schedule, starts)
        coefs = [path.coef[::-1] for path in paths]
        scored = Scored(
            values=stretch,
            scores=held_out_scores(folds, coefs, score),
            coefs=coefs if keeps_coefs else None,
            converged=all(path.converged.all() for path in paths),
            calm_scores=held_out_scores(folds, coefs, score, ignored) if ignored else None,
        )
        parts.insert(0, scored)
        starts = [coef[0].copy() for coef in coefs] if end > at_once else []
        if may_stop and _is_getting_worse(parts):
            break
    count = sum(len(part.values) for part in parts)
    return parts[0] if len(parts) == 1 else Scored.joined(parts, np.arange(count))


def _is_getting_worse(parts: Sequence[Scored]) -> bool:
    """Whether the weakest stretch only worsens, and ends behind the best in every fold."""
    scores = np.concatenate([part.scores for part in parts], axis=1)
    means, weakest = scores.mean(axis=0), len(parts[0].values)
    best = int(means.argmin())
    is_behind = (scores[:, 0] > scores[:, best]).all() and means[0] > (1 + MATERIAL) * means[best]
    return bool(best >= weakest - 1 and is_behind and (np.diff(means[:weakest]) < 0).all())


def run_search(trainer: Trainer, folds: Sequence[Fold], grid: Grid) -> Search:
    training, settings = trainer.fold(folds[0].dataset.partition.training), trainer.settings
    # On working sets, the weakest values keep the most terms and cost more than all the others.
    # But each stretch prepares the rows again, which for dense ones costs more than it saves.
    is_default, is_sparse = (
        not (settings.strengths or settings.grid),
        training.dataset.main.table.sparse,
    )
    may_stop = is_default and is_sparse and trainer.plan.reduction is Reduction.WORKING_SETS
    usual = score_grid(trainer, folds, grid.values, may_stop=may_stop)
    cells = guards.cells_to_guard_against(training, usual.scores, trainer.loss, settings.select)
    ignored, latest_margin = rows_of(cells), guards.latest_margin(training)
    # A path on all the training rows is too much to hold where the folds' paths were.
    training_margin = (
        guards.training_margin(training, trainer.loss) if cells and usual.coefs else None
    )

    def choose(scored: Scored, rule: str = "min") -> Choice:
        calm = scored.calm_scores, scored.calm_training_scores
        return choose_guarded(
            scored.scores, rule, Guards(*calm, training_margin or 0.0, latest_margin)
        )

    def with_training_scores(scored: Scored) -> Scored:
        if not training_margin:
            return scored
        [path] = trainer.paths([training], scored.values[::-1].copy(), settings.fold_schedule)
        score, trial = trainer.loss.searched, on_training(training, path.coef[::-1])
        [own] = score.of(measure_trials(training.dataset, [trial], score.measure, ignored))
        return scored._replace(calm_training_scores=own)

    def tried(values: Floats) -> Scored:
        return with_training_scores(score_grid(trainer, folds, values, ignored))

    if ignored and usual.coefs:
        calm_scores = held_out_scores(folds, usual.coefs, trainer.loss.searched, ignored)
        usual = with_training_scores(usual._replace(calm_scores=calm_scores))
    elif ignored:
        usual = tried(usual.values)
    whole = _extended(usual, grid, tried, choose)
    return Search(whole, choose(whole, settings.select), cells)


def _extended(
    usual: Scored, grid: Grid, tried: Callable[[Floats], Scored], choose: Callable[[Scored], Choice]
) -> Scored:
    scored, choice = usual, choose(usual)
    if len(grid.stronger) and choice.position == len(usual.values) - 1:
        # A learning rate that was safe on the usual grid need not be safe beyond it.
        with contextlib.suppress(DivergenceError):
            whole = usual.including(tried(grid.stronger))
            for count in range(len(usual.values) + 1, len(whole.values) + 1):
                scored = whole.first(count)
                if choose(scored).position < count - 1:
                    break
        return scored
    for stage in grid.weaker:
        if not _may_gain_below(scored, choice):
            break
        scored = scored.including(tried(stage))
        choice = choose(scored)
    # If nothing between 0 and the grid did better than 0, there is no need to show it.
    return scored if scored.values[choice.position] else usual


def _may_gain_below(scored: Scored, choice: Choice) -> bool:
    """Whether the score is best, and still changing, at the weakest penalty or at none."""
    if choice.position > int(scored.values[0] == 0):
        return False
    best, following = scored.deciding_scores(choice)[:, choice.position : choice.position + 2].sum(
        axis=0
    )
    return bool(following - best > _STILL_FALLING * best)
