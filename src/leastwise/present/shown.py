"""Which terms a table or a chart of limited length shows."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Ints, largest
from leastwise.fitting import Outcome
from leastwise.inference.anova import Source

_MOST_LEVELS = 12
# Whoever names more has listed the table's columns, and not picked some.
_MOST_NAMED = 100


class Shown(NamedTuple):
    rows: Ints  # of the table of terms, in its order
    folded: list[Source]  # the categories that have one line for all their terms
    omitted: int  # the terms that are neither shown nor folded
    favours_named: bool

    def sentence(self, total: int) -> str:
        """Without its full stop."""
        if self.omitted and self.favours_named:
            return f"Of {total:,} terms, those of the named columns and the largest others"
        if self.omitted:
            return f"The {len(self.rows)} largest of {total:,} terms"
        return "A category with many levels has one line" if self.folded else ""


def shown_terms(outcome: Outcome, most: int) -> Shown:
    """All if they fit. Otherwise the user's own come first, and then the largest that are not 0."""
    count = len(outcome.term_names)
    if count <= most:
        return Shown(np.arange(count), [], 0, False)
    sizes = np.nan_to_num(np.abs(outcome.term_values["std_weight"]), nan=np.inf)
    if outcome.intercepts <= most // 4:
        sizes[: outcome.intercepts] = np.inf
    named = named_rows(outcome)
    sizes[named] = np.inf
    has_many = (each for each in outcome.sources() if _has_many_levels(each, outcome))
    folded = sorted(has_many, key=lambda each: each.positions[0]) if outcome.inference else []
    for source in folded:
        sizes[source.positions] = 0
    rows = largest(sizes, max(most, int(np.isinf(sizes).sum())))
    rows = np.sort(rows[sizes[rows] > 0])
    omitted = count - len(rows) - sum(len(source.positions) for source in folded)
    return Shown(rows, folded, omitted, len(named) > 0)


def named_rows(outcome: Outcome) -> Ints:
    """The terms of the columns that the user named, except for categories with many levels."""
    own = [
        each.positions
        for each in outcome.sources()
        if each.is_named and not _has_many_levels(each, outcome)
    ]
    rows = np.concatenate([np.arange(0), *own])
    return rows if len(rows) <= _MOST_NAMED else rows[:0]


def _has_many_levels(source: Source, outcome: Outcome) -> bool:
    return source.has_levels and len(source.positions) > _MOST_LEVELS * max(outcome.intercepts, 1)
