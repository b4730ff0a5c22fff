"""Choosing λ on any list of train and test rows, even ones that overlap or leave rows out."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.fitting.session import Session
from leastwise.fitting.training import make_trainer, schedule_of
from leastwise.options import Options
from leastwise.selection.grids import Grid, make_grid
from leastwise.selection.search import choose, run_search, search_table


def search_splits(
    data: Any, options: Options, splits: Iterable[tuple[Any, dict[str, Any]]]
) -> tuple[float, dict[str, Floats]] | None:
    """The chosen λ and the search's table, or None if there is no penalty.

    Each split is its training data, and the options that bring its target, weights and test rows.
    """
    options, _, summaries = Session(data).prepare(options)
    if options.penalty == "none":
        return None
    trainer = make_trainer(summaries, options)
    values = make_grid(options, trainer, trainer.fold(summaries.dataset.plan.training)).widest
    scores = []
    for rows, own in splits:
        # A test table is scored like any held-out block; the folds inside the rest go unused.
        summaries = Session(rows).prepare(replace(options, folds=2, **own)).summaries
        trainer, schedule = make_trainer(summaries, options), schedule_of(options, in_folds=True)
        folds = [trainer.fold(summaries.dataset.plan.training)]
        scores.append(run_search(trainer, folds, Grid(values), schedule).scores)
    stacked = np.concatenate(scores)
    return float(values[choose(stacked, options.select)]), search_table(values, stacked)
