"""Choosing λ on any list of train and test rows, even ones that overlap or leave rows out."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.fitting.session import Session
from leastwise.options import Options
from leastwise.selection.choice import Guards, choose_guarded, search_table
from leastwise.selection.grids import make_grid
from leastwise.selection.guards import deciding_cells
from leastwise.selection.search import score_grid
from leastwise.selection.theta import with_own_thetas
from leastwise.training.far_out import rows_of


def search_splits(
    data: Any, options: Options, splits: Iterable[tuple[Any, dict[str, Any], Ints]]
) -> tuple[float, dict[str, Floats]] | None:
    """The chosen λ and the search's table, or None if there is no penalty.

    Each split is its training data, the options that bring its target, weights and test rows, and
    the positions of those test rows in `data`.
    """
    trainer = Session(data).prepare(options)
    settings = trainer.settings
    if not settings.penalty.shrinks:
        return None
    everything = trainer.fold(trainer.summaries.dataset.partition.training)
    trainer = with_own_thetas(trainer, [everything], [])
    values = make_grid(trainer, everything).widest
    far_rows = rows_of(deciding_cells(everything))
    # A test table is scored like any held-out block; the folds inside the rest go unused.
    fixed: dict[str, Any] = {
        "penalty": settings.penalty.name,
        "strength": tuple(values.tolist()),
        "grid": None,
        "folds": 2,
        **trainer.loss.parameters,
    }
    scores, calm_scores = [], []
    for rows, own, tested in splits:
        trainer = Session(rows).prepare(replace(options, **fixed | own))
        folds = [trainer.fold(trainer.summaries.dataset.partition.training)]
        ignored = np.flatnonzero(np.isin(tested, far_rows)).tolist()
        scored = score_grid(trainer, folds, values, ignored)
        scores.append(scored.scores)
        calm_scores.append(scored.scores if scored.calm_scores is None else scored.calm_scores)
    stacked = np.concatenate(scores)
    choice = choose_guarded(stacked, settings.select, Guards(np.concatenate(calm_scores)))
    return float(values[choice.position]), search_table(values, stacked)
