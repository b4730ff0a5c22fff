"""Everything that a model knows. The model file is these values, written out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.losses import Loss
from leastwise.losses.links import LOG, LearnedLog
from leastwise.model.histograms import Histogram
from leastwise.model.intervals import ExactIntervals, MeanBand, ResidualIntervals
from leastwise.tables import Column
from leastwise.terms.basis import Basis
from leastwise.terms.evaluation import Derived
from leastwise.terms.lookup import Lookup, Table
from leastwise.terms.term import ColumnStats
from leastwise.terms.transform import Log, Transform


class Target(NamedTuple):
    name: str
    transform: type[Transform] | None = None
    # Turns the back-transformed prediction into a mean: a factor for logs, a sum for sqrt.
    correction: float | None = None
    classes: tuple[str | float | int | bool, ...] | None = None
    # For a target of dates, what predictions are rounded to: "D" for days or "s" for seconds.
    date_unit: str | None = None
    # Where a table has the "target", and any "weights", "exposure", "offset" and "trials".
    sources: Mapping[str, Derived] = {}
    missing_codes: tuple[float, ...] = ()  # those found in training that it never held as values

    @property
    def scale(self) -> str:
        return f"{self.transform.function}({self.name})" if self.transform else self.name


class MissingCodes(NamedTuple):
    found: tuple[str, ...]  # in training
    literal: tuple[str, ...]  # never codes


class TermRecord(NamedTuple):
    name: str
    weight: float | None
    se: float | None
    p: float | None


class Record(NamedTuple):
    """What the fit reported. No prediction depends on it."""

    rows: int  # that the model was fitted to
    scores: Mapping[str, Mapping[str, float | None] | None]  # by part
    spread: Mapping[str, float | None]  # the standard error of the searched score
    inference: Mapping[str, Any] | None
    terms: Sequence[TermRecord]  # empty unless they have standard errors
    absorbed: Sequence[str]
    options: Mapping[str, Any]  # as they were given
    histograms: Mapping[str, Histogram]  # by column
    # Of the linear predictor without any offset; for several classes, of the named one's place.
    predictions: Histogram | None


NO_RECORD = Record(0, {}, {}, None, (), (), {}, {}, None)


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
    record: Record | None = None  # which a file of version 1 lacks
    band: MeanBand | None = None  # None also where the exact intervals hold it

    @property
    def multiplies(self) -> bool:
        """Whether effects are factors: under a log link, or on a target's logarithm."""
        return self.loss.link is LOG or self.log is not None or self.target.transform is Log

    @property
    def mean_band(self) -> MeanBand | None:
        if self.band is None and isinstance(self.intervals, ExactIntervals):
            return MeanBand(self.intervals.root, self.intervals.root[:0], self.intervals.freedom)
        return self.band

    @property
    def tables(self) -> list[Table]:
        """Of a flexible model, whose terms they are."""
        return [each.table for each, *_ in self.basis.computed if isinstance(each, Lookup)]

    @cached_property
    def ranges(self) -> Floats:
        """(low, high) × columns, in training."""
        return np.reshape([stats.span for stats in self.stats], (-1, 2)).T
