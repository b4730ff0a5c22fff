"""From a fit to the parameters of a model that stands alone."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.factors import Factor, Lesson, Term
from leastwise.design.layout import FIRST_LEVEL
from leastwise.explain.fitted import Fitted
from leastwise.explain.points import Points
from leastwise.explain.smearing import Smear
from leastwise.model.parameters import (
    ExactIntervals,
    MissingCodes,
    Parameters,
    ResidualIntervals,
    Target,
)
from leastwise.options import Options
from leastwise.tables import Column

# The root of the covariance grows with the square of the terms, and so would the model file.
_MOST_EXACT_TERMS = 1000
_MOST_QUANTILES = 1001
_LEAST_RESIDUALS = 5


def describe_target(final: Fitted, loss: str, smear: Smear | None) -> Target:
    dataset = final.fold.dataset
    column, transform, values = (
        dataset.schema.target,
        dataset.schema.transform,
        dataset.main.classes,
    )
    correction = None
    # A quantile passes through a transform unchanged.
    if transform and smear and loss in ("mse", "huber"):
        correction = smear.correction(transform)
    if values and column.levels:
        classes = tuple(column.levels[int(value)] for value in values)
        if [label.casefold() for label in classes] == ["false", "true"]:
            return Target(column.name, classes=(False, True))
        return Target(column.name, classes=classes)
    if column.role == "date" and not values:
        table = dataset.main.table
        has_times = (table.ranges[:, table.positions[column.name]] % 1).any()
        return Target(column.name, transform, correction, date_unit="s" if has_times else "D")
    whole = values and all(value.is_integer() for value in values)
    return Target(
        column.name, transform, correction, tuple(map(int, values or ())) if whole else values
    )


def describe_intervals(
    final: Fitted, options: Options, squared_error: float, points: Points
) -> ExactIntervals | ResidualIntervals | None:
    if options.loss == "logistic":
        return None
    encoding = final.encoding
    factor = final.factor if final.reported and options.loss == "mse" else None
    if factor is not None and len(encoding.terms) <= _MOST_EXACT_TERMS:
        rows, total = encoding.marginals.rows, encoding.marginals.weight
        freedom = rows - len(factor.kept) - encoding.intercept
        if freedom < 1:
            return None
        # That of a row of average weight, so that the weights' own scale does not matter.
        variance = squared_error / freedom * rows / total
        whitener = final.whitener(factor.kept, factor.whitener) * (variance / rows) ** 0.5
        return ExactIntervals(freedom, variance, _about_means(final, whitener))
    usable = points.drawn & ~np.isnan(points.unseen)
    if (usable & ~points.holdout).any():
        usable &= ~points.holdout  # so that the holdout leaves no mark on a model of the rest
    residuals, weights = (points.actual - points.unseen)[usable], points.weight[usable]
    if len(residuals) < _LEAST_RESIDUALS:
        return None
    order = residuals.argsort()
    middles = weights[order].cumsum() - weights[order] / 2
    shares = np.linspace(middles[0], middles[-1], min(len(order), _MOST_QUANTILES))
    return ResidualIntervals(len(order), np.interp(shares, middles, residuals[order]))


def _stack_means(final: Fitted) -> Floats:
    encoding = final.encoding
    indicators = encoding.terms > encoding.basis.layout.one
    return encoding.marginals.mean[encoding.terms] * indicators


def _about_means(final: Fitted, weights: Floats) -> Floats:
    """Rows of weights on (1, *z), rewritten for (1, terms - means) in the columns' own units."""
    slopes = weights[:, 1:] * final.encoding.inverse_scale
    level = weights[:, 0] + slopes @ (_stack_means(final) - final.encoding.offset)
    return np.column_stack([level, slopes])


def _forget_absent_levels(columns: list[Column], lessons: list[Lesson], terms: list[Term]) -> None:
    """Levels that only other rows have are no part of the model. This works in place."""
    renumbered: dict[Factor, Factor] = {}
    for at, (column, lesson) in enumerate(zip(columns, lessons, strict=True)):
        shares = lesson.shares[FIRST_LEVEL:]
        if not all(shares):
            kept = [code for code, share in enumerate(shares) if share]
            columns[at] = column._replace(levels=tuple(column.levels[code] for code in kept))
            lessons[at] = Lesson(shares=(*lesson.shares[:FIRST_LEVEL], *filter(None, shares)))
            renumbered |= {
                Factor(at, "level", old): Factor(at, "level", new) for new, old in enumerate(kept)
            }
    if renumbered:
        terms[:] = [tuple(renumbered.get(factor, factor) for factor in term) for term in terms]


def build_parameters(
    final: Fitted,
    slopes: Floats,
    options: Options,
    strength: float,
    target: Target,
    intervals: ExactIntervals | ResidualIntervals | None,
) -> Parameters:
    encoding, basis = final.encoding, final.fold.own_basis
    layout, marginals, plain = basis.layout, encoding.marginals, basis.plain
    lessons = [basis.lessons.get(column, Lesson()) for column in range(len(basis.inputs))]
    for column, mean in zip(plain.tolist(), encoding.centre.tolist(), strict=False):
        lessons[column] = lessons[column]._replace(mean=mean)
    by_category = np.split(marginals.mean[layout.dense :], layout.first_slots[1:])
    for column, shares in zip(basis.categories, by_category, strict=False):
        lessons[column] = Lesson(shares=tuple(shares.tolist()))
    low, high = np.array([lesson.span for lesson in lessons]).T
    low[plain], high[plain] = marginals.low[: len(plain)], marginals.high[: len(plain)]
    numbers = encoding.terms < layout.numbers
    columns = [column._replace(missing=0) for column in basis.inputs]
    terms = [basis.term(position) for position in encoding.terms.tolist()]
    _forget_absent_levels(columns, lessons, terms)
    return Parameters(
        target=target,
        loss=options.loss or "mse",
        quantile=options.quantile,
        penalty=options.penalty or "none",
        strength=strength,
        columns=columns,
        lessons=lessons,
        low=np.where(low <= high, low, np.nan),
        high=np.where(low <= high, high, np.nan),
        terms=terms,
        means=_stack_means(final) + encoding.centre.take(encoding.terms, mode="clip") * numbers,
        weights=slopes,
        baseline=float(_about_means(final, final.weights[None])[0, 0]),
        intervals=intervals,
        missing_codes=MissingCodes(final.fold.dataset.main.table.code_texts, options.literal or ()),
    )
