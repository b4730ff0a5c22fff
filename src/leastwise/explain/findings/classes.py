"""Findings about single classes among several."""

from collections.abc import Iterator

import numpy as np

from leastwise.errors import counted, joined
from leastwise.explain.confusion import Confusion
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding

_FEW_IN_CLASS = 5
_LEAST_SEPARATED = 15


def rare_classes(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    if evidence.loss.outputs == 1 or evidence.holds_out_cells:
        return
    least = max(len(dataset.partition.folds), _FEW_IN_CLASS)
    rare = [
        f"{dataset.schema.shown(value)} ({counted(seen.rows, 'row')})"
        for value, seen in (dataset.main.census.classes or {}).items()
        if seen.rows < least
    ]
    if rare:
        yield Finding(
            "few_rows",
            (evidence.target,),
            f"{'The class' if len(rare) == 1 else 'The classes'} {joined(rare)} "
            f"{'is' if len(rare) == 1 else 'are'} too rare to learn or to score well. A fold that "
            "has no row of a class to learn from gives it a small chance. Merge rare classes, or "
            "add rows.",
            stake=0.3,
        )


def separated_classes(evidence: Evidence) -> Iterator[Finding]:
    """With no penalty, the missing standard errors tell of them."""
    scores = evidence.card.scores
    if evidence.loss.outputs == 1 or evidence.inference or not (scores["cv"] or scores["holdout"]):
        return
    confusion = Confusion(evidence.residuals.tally.confusion.sum(axis=0))
    rows = confusion.sizes / confusion.sizes.sum() * evidence.cases
    is_apart = (confusion.precisions == 1) & (confusion.recalls == 1) & (rows >= _LEAST_SEPARATED)
    if is_apart.any() and not is_apart.all():
        names = [evidence.class_name(at) for at in np.flatnonzero(is_apart).tolist()]
        yield Finding(
            "separation",
            (evidence.target,),
            f"{joined(names)} {'is' if len(names) == 1 else 'are'} told from the other classes "
            "without fail, on unseen rows too. How sure the model is of such a class depends on "
            "the penalty more than on the rows.",
            stake=0.1,
        )


CHECKS = (rare_classes, separated_classes)
