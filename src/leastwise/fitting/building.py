"""From a fit to the parameters of a model that stands alone."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.data.dataset import Dataset
from leastwise.explain.smearing import Smear
from leastwise.fitting.training import Training
from leastwise.flexible.sums import Tables
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.losses import Loss
from leastwise.losses.links import LearnedLog
from leastwise.model.intervals import ExactIntervals, MeanBand, ResidualIntervals
from leastwise.model.parameters import MissingCodes, Parameters, Record, Target
from leastwise.penalties import Smoothness
from leastwise.tables import Column
from leastwise.tables.missing_codes import code_of
from leastwise.terms.basis import Basis
from leastwise.terms.encoding import Encoding
from leastwise.terms.lookup import Lookup
from leastwise.terms.sizes import SIZE_DUTIES
from leastwise.terms.term import ColumnStats, Entry
from leastwise.training.fitted import Fitted


def describe_target(dataset: Dataset, loss: Loss, smear: Smear | None) -> Target:
    column, transform, values = (
        dataset.schema.target,
        dataset.schema.transform,
        dataset.main.classes,
    )
    schema = dataset.schema
    sources = {
        duty: schema.source_of(duty)
        for duty in ("target", "weights", *SIZE_DUTIES)
        if duty in schema.duties
    }
    if values:
        return Target(column.name, classes=_labels(column, values), sources=sources)
    correction = date_unit = None
    # A quantile passes through a transform unchanged.
    if transform and smear and loss.predicts_mean:
        correction = smear.correction(transform.is_logarithm)
    if column.role == "date":
        table = dataset.main.table
        date_unit = "s" if (table.ranges[:, table.positions[column.name]] % 1).any() else "D"
    return Target(
        column.name,
        transform,
        correction,
        date_unit=date_unit,
        sources=sources,
        missing_codes=_target_codes(dataset),
    )


def _target_codes(dataset: Dataset) -> tuple[float, ...]:
    schema, source = dataset.schema, dataset.main
    if "target" in schema.derived or not schema.target.missing:
        return ()
    ends = np.array([source.census.low, source.census.high])
    low, high = schema.transform.undo(ends) if schema.transform else ends
    values = (code_of(text).low for text in source.table.code_texts)
    return tuple(value for value in values if not low <= value <= high)


def _labels(column: Column, values: tuple[float, ...]) -> tuple[str | float | int | bool, ...]:
    if not column.levels:
        return tuple(map(int, values)) if all(value.is_integer() for value in values) else values
    labels = tuple(column.levels[int(value)] for value in values)
    folded = [each.casefold() for each in labels]
    return (
        tuple(each == "true" for each in folded) if sorted(folded) == ["false", "true"] else labels
    )


def _indicator_means(encoding: Encoding) -> Floats:
    """Over the stack. A number's mean is its centre, and so counts as 0."""
    means = encoding.marginals.mean.copy()
    means[: encoding.stack.gaps.start] = 0
    return means


def term_means(encoding: Encoding) -> Floats:
    means = _indicator_means(encoding)
    means[: encoding.stack.dense] += encoding.centre
    return means[encoding.terms]


def about_means(encoding: Encoding, coef: Floats) -> Floats:
    """Rows of coefficients, as weights on (1, terms - means) in the columns' own units."""
    unscaled = encoding.to_stack(coef)
    level = unscaled[:, 0] + unscaled @ _indicator_means(encoding)
    return np.column_stack([level, unscaled.take(encoding.terms, axis=1)])


def _column_stats(final: Fitted) -> list[ColumnStats]:
    basis, marginals = final.fold.own_basis, final.encoding.marginals
    stats = [basis.stats.get(column, ColumnStats()) for column in range(len(basis.input_names))]
    numbers = marginals.centre[1:].tolist(), marginals.low.tolist(), marginals.high.tolist()
    for column, mean, low, high in zip(basis.plain.tolist(), *numbers, strict=False):
        stats[column] = ColumnStats(mean, stats[column].knots, span=(low, high))
    for column, slots in zip(basis.categories, basis.stack.categories, strict=True):
        stats[column] = ColumnStats(shares=marginals.mean[slots])
    no_span = np.nan, np.nan
    return [each if each.span[0] <= each.span[1] else each._replace(span=no_span) for each in stats]


class _Inputs(NamedTuple):
    columns: list[Column]
    stats: list[ColumnStats]
    basis: Basis
    terms: Ints
    new_codes: dict[int, Ints]


def _trained_inputs(final: Fitted) -> _Inputs:
    """Levels that only other rows have are no part of the model."""
    basis, columns, stats = final.fold.own_basis, list(final.encoding.inputs), _column_stats(final)
    new_codes: dict[int, Ints] = {}
    is_kept = np.ones(basis.stack.width, dtype=bool)
    for at, column in enumerate(columns):
        if not column.levels or (is_present := stats[at].shares[FIRST_LEVEL:] > 0).all():
            continue
        new_codes[at] = is_present.cumsum() - 1
        columns[at] = column._replace(levels=tuple(compress(column.levels, is_present.tolist())))
        stats[at] = stats[at]._replace(
            shares=stats[at].shares[np.append([True] * FIRST_LEVEL, is_present)]
        )
        if (first := basis.first_level_at[at]) >= 0:
            is_kept[first : first + len(is_present)] = is_present

    def renumbered(entry: Entry) -> Entry:
        if isinstance(entry, int):
            return entry
        return tuple(factor.renumbered(new_codes) for factor in entry)

    entries = list(map(renumbered, basis.entries)) if new_codes else basis.entries
    own = Basis(columns, entries, dict(enumerate(stats)))
    columns = [column._replace(missing=0) if column.missing else column for column in columns]
    return _Inputs(columns, stats, own, (is_kept.cumsum() - 1)[final.encoding.terms], new_codes)


def with_tables(
    straight: Parameters, final: Fitted, model: Tables, log: LearnedLog | None
) -> Parameters:
    """A flexible model, on the columns of the `straight` one that `final` gave."""
    new_codes, count = _trained_inputs(final).new_codes, len(model.tables)
    entries = [(Lookup.of(table).renumbered(new_codes),) for table in model.tables]
    return replace(
        straight,
        penalty=Smoothness.name,
        strength=0.0,
        basis=Basis(straight.columns, entries),
        terms=np.arange(1, 1 + count),
        means=np.zeros(count),
        weights=np.ones((1, count)),
        baseline=np.array([model.intercept]),
        log=log,
        band=None,
    )


def build_parameters(
    training: Training,
    target: Target,
    intervals: ExactIntervals | ResidualIntervals | None,
    literal: Sequence[str],
    record: Record,
    band: MeanBand | None,
) -> Parameters:
    final, settings = training.final, training.trainer.settings
    encoding, inputs = final.encoding, _trained_inputs(final)
    return Parameters(
        target=target,
        loss=training.final_loss,
        penalty=settings.penalty.name,
        strength=training.strength,
        columns=inputs.columns,
        stats=inputs.stats,
        basis=inputs.basis,
        terms=inputs.terms,
        means=term_means(encoding),
        weights=np.atleast_2d(training.own_units)[:, encoding.terms],
        baseline=about_means(encoding, np.atleast_2d(final.coef))[:, 0],
        intervals=intervals,
        missing_codes=MissingCodes(final.fold.dataset.main.table.code_texts, tuple(literal)),
        record=record,
        band=band,
    )
