"""The curve that the model draws for each column that may bend."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import largest
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.model.curves import curves
from leastwise.present.charts.chart import (
    BLUE,
    GREY,
    MILLISECONDS_A_DAY,
    Chart,
    axis,
    figure,
    label,
    shortened,
    trace,
)
from leastwise.wording import number

_MOST_CURVES = 24


def curve_charts(outcome: Outcome) -> Iterator[Chart]:
    if not (outcome.given.splines or outcome.given.formula):
        return
    every = curves(outcome.model.parameters)
    spans = np.array([np.ptp(curve.changes[curve.is_usual]) for curve in every])
    scale = outcome.settings.loss.link.scale_name or label(outcome.scale)
    for at in largest(spans, _MOST_CURVES):
        column, x, y, usual = every[at]
        dated = column.role == "date"
        x = x * MILLISECONDS_A_DAY if dated else x
        hover, dotted = "%{x}<br>%{y:+.4~g}", {"color": BLUE, "dash": "dot", "width": 1.5}
        traces = [
            trace("lines", as_list(x), as_list(y), hover, line=dotted),
            trace("lines", as_list(x[usual]), as_list(y[usual]), line={"color": BLUE, "width": 3}),
        ]
        shows = f"The solid part spans {number(spans[at], 3)} from lowest to highest."
        if len(every) > _MOST_CURVES:
            shows += f" It is among the {_MOST_CURVES} largest of {len(every):,} curves."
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
