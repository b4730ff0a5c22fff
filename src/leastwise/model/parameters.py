"""Everything that a model knows. The model file is these values, written out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from leastwise.arrays import Floats
from leastwise.design.factors import Lesson, Term
from leastwise.tables import Column


class Target(NamedTuple):
    name: str
    transform: str | None = None
    # Turns the back-transformed prediction into a mean: a factor for logs, a sum for sqrt.
    correction: float | None = None
    classes: tuple[str | float | int | bool, ...] | None = None
    # For a target of dates, what predictions are rounded to: "D" for days or "s" for seconds.
    date_unit: str | None = None


class ExactIntervals(NamedTuple):
    """A new value's variance is `variance` + ‖root @ (1, terms - means)‖²."""

    freedom: int
    variance: float
    root: Floats


class ResidualIntervals(NamedTuple):
    """Evenly spaced order statistics of the residuals on rows that the model had not seen."""

    residuals: int  # how many there were
    quantiles: Floats


class MissingCodes(NamedTuple):
    found: tuple[str, ...]  # in training
    literal: tuple[str, ...]  # never codes


@dataclass(frozen=True, eq=False)
class Parameters:
    """The prediction is baseline + Σ weight · (term - mean)."""

    target: Target
    loss: str
    quantile: float | None
    penalty: str
    strength: float
    columns: Sequence[Column]
    lessons: Sequence[Lesson]
    low: Floats  # each column's range in training; NaN where it has none
    high: Floats
    terms: Sequence[Term]
    means: Floats
    weights: Floats
    baseline: float
    intervals: ExactIntervals | ResidualIntervals | None
    missing_codes: MissingCodes | None  # None reads every number as a number
