"""Everything that a model knows. The model file is these values, written out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.losses import Loss
from leastwise.losses.links import LearnedLog
from leastwise.model.intervals import ExactIntervals, ResidualIntervals
from leastwise.tables import Column
from leastwise.terms.basis import Basis
from leastwise.terms.lookup import Lookup, Table
from leastwise.terms.term import ColumnStats
from leastwise.terms.transform import Transform


class Target(NamedTuple):
    name: str
    transform: type[Transform] | None = None
    # Turns the back-transformed prediction into a mean: a factor for logs, a sum for sqrt.
    correction: float | None = None
    classes: tuple[str | float | int | bool, ...] | None = None
    # For a target of dates, what predictions are rounded to: "D" for days or "s" for seconds.
    date_unit: str | None = None
    sizes: Mapping[str, Column] = {}  # the exposure, offset and trials


class MissingCodes(NamedTuple):
    found: tuple[str, ...]  # in training
    literal: tuple[str, ...]  # never codes


@dataclass(frozen=True, eq=False)
class Parameters:
    """Each linear predictor is baseline + Σ weight · (term - mean), plus any offset."""

    target: Target
    loss: Loss
    penalty: str
    strength: float
    columns: Sequence[Column]
    stats: Sequence[ColumnStats]  # of each column; a span is NaN if it has none
    basis: Basis
    terms: Ints  # positions in its stack
    means: Floats
    weights: Floats  # outputs × terms
    baseline: Floats  # of each output
    intervals: ExactIntervals | ResidualIntervals | None
    missing_codes: MissingCodes | None  # None reads every number as a number
    log: LearnedLog | None = None

    @property
    def tables(self) -> list[Table]:
        """Of a flexible model, whose terms they are."""
        return [each.table for each, *_ in self.basis.computed if isinstance(each, Lookup)]

    @cached_property
    def ranges(self) -> Floats:
        """(low, high) × columns, in training."""
        return np.array([stats.span for stats in self.stats]).T
