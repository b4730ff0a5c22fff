"""Choosing λ on any list of train and test rows, even ones that overlap or leave rows out."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.fitting.session import Session
from leastwise.fitting.training import make_trainer, schedule_of
from leastwise.options import Options
from leastwise.selection.choice import Guards, choose_guarded, search_table
from leastwise.selection.far_out import rows_of
from leastwise.selection.grids import make_grid
from leastwise.selection.guards import deciding_cells
from leastwise.selection.held_out import held_out_scores
from leastwise.selection.search import score_grid


def search_splits(
    data: Any, options: Options, splits: Iterable[tuple[Any, dict[str, Any], Ints]]
) -> tuple[float, dict[str, Floats]] | None:
    """The chosen λ and the search's table, or None if there is no penalty.

    Each split is its training data, the options that bring its target, weights and test rows, and
    the positions of those test rows in `data`.
    """
    options, _, summaries = Session(data).prepare(options)
    if options.penalty == "none":
        return None
    trainer = make_trainer(summaries, options)
    everything = trainer.fold(summaries.dataset.plan.training)
    values = make_grid(options, trainer, everything).widest
    far_rows = rows_of(deciding_cells(everything))
    scores, calm_scores = [], []
    for rows, own, tested in splits:
        # A test table is scored like any held-out block; the folds inside the rest go unused.
        summaries = Session(rows).prepare(replace(options, folds=2, **own)).summaries
        trainer, schedule = make_trainer(summaries, options), schedule_of(options, in_folds=True)
        folds = [trainer.fold(summaries.dataset.plan.training)]
        search = score_grid(trainer, folds, values, schedule)
        scores.append(search.scores)
        if ignored := np.flatnonzero(np.isin(tested, far_rows)).tolist():
            calm_scores.append(held_out_scores(folds, search.weights, trainer.loss, ignored))
        else:
            calm_scores.append(search.scores)
    stacked = np.concatenate(scores)
    choice = choose_guarded(stacked, options.select, Guards(np.concatenate(calm_scores)))
    return float(values[choice.position]), search_table(values, stacked)
