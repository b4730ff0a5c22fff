"""The curve that the model draws for each column that may bend."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Flags, Floats, largest
from leastwise.design.factors import Factor, factor_values
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.model.parameters import Parameters
from leastwise.present.charts.chart import (
    BLUE,
    GREY,
    Chart,
    axis,
    figure,
    label,
    shortened,
    trace,
)
from leastwise.present.phrases import number
from leastwise.tables import UNSEEN

_MOST_CURVES = 24
_POINTS = 80
_STRAIGHT = ("value", "level", "missing")
_MILLISECONDS_A_DAY = 86_400_000


def curve_charts(outcome: Outcome) -> Iterator[Chart]:
    if not (outcome.options.splines or outcome.options.formula):
        return
    known = outcome.model.parameters
    terms_of: dict[int, list[int]] = defaultdict(list)
    for at, term in enumerate(known.terms):
        for column in {factor.column for factor in term}:
            terms_of[column].append(at)
    bent = {each.column for term in known.terms for each in term if each.function not in _STRAIGHT}
    columns = [column for column in sorted(bent) if known.low[column] < known.high[column]]
    curves = [_curve(known, column, terms_of[column]) for column in columns]
    spans = np.array([np.ptp(y[usual]) for _, y, usual in curves])
    scale = "log-odds" if outcome.classes else label(outcome.scale)
    for at in largest(spans, _MOST_CURVES):
        column, (x, y, usual) = known.columns[columns[at]], curves[at]
        dated = column.role == "date"
        x = x * _MILLISECONDS_A_DAY if dated else x
        hover, dotted = "%{x}<br>%{y:+.4~g}", {"color": BLUE, "dash": "dot", "width": 1.5}
        traces = [
            trace("lines", as_list(x), as_list(y), hover, line=dotted),
            trace("lines", as_list(x[usual]), as_list(y[usual]), line={"color": BLUE, "width": 3}),
        ]
        shows = f"The solid part spans {number(spans[at], 3)} from lowest to highest."
        if len(columns) > _MOST_CURVES:
            shows += f" It is among the {_MOST_CURVES} largest of {len(columns):,} curves."
        yield Chart(
            f"curve:{column.name}",
            shortened(column.name, 60),
            "The change from the column's mean, with the others at theirs."
            + " Dotted where rows are few." * (not usual.all()),
            shows,
            figure(
                traces,
                axis(label(column.name), type="date" if dated else "linear"),
                axis(f"change in {scale}", zeroline=True, zerolinecolor=GREY),
                height=230,
            ),
        )


def _curve(known: Parameters, column: int, terms: list[int]) -> tuple[Floats, Floats, Flags]:
    """The column's values, the change at each, and whether each is within the outer knots."""
    lesson, ends = known.lessons[column], (known.low[column], known.high[column])
    first, *_, last = lesson.knots or ends
    x = np.union1d(np.linspace(*ends, _POINTS), np.linspace(first, last, _POINTS))
    swept = np.append(x, lesson.mean)

    def values(factor: Factor) -> Floats:
        own = known.lessons[factor.column]
        # An unseen level is scored as the average level.
        held = np.array([UNSEEN if factor.function == "level" else own.mean])
        cells = swept if factor.column == column else held
        name = known.columns[factor.column].name
        return factor_values(factor, cells, own, name, np.arange(len(cells)))

    total = np.zeros(len(swept))
    for at in terms:
        factors = np.broadcast_arrays(*map(values, known.terms[at]))
        total += known.weights[at] * np.prod(factors, axis=0)
    return x, total[:-1] - total[-1], (x >= first) & (x <= last)
