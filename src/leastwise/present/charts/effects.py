"""A flexible model's curves, levels and pairs."""

import calendar
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints, largest
from leastwise.explain.effect_shapes import Ruler, Shape
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.present.charts.chart import (
    BAND,
    BLUE,
    DIVERGING,
    FAINT,
    GREY,
    MILLISECONDS_A_DAY,
    SERIES,
    Chart,
    Spec,
    axis,
    figure,
    hover_text,
    label,
    shortened,
    term_axis,
    trace,
)
from leastwise.wording import number

_MOST_CURVES, _MOST_PAIRS, _MOST_LEVELS = 24, 12, 12
_HEIGHT = 250
_TICKS = {
    "weekday": (list(range(7)), list(calendar.day_abbr)),
    "season": ([0, 91, 182, 274], ["Jan", "Apr", "Jul", "Oct"]),
    "hour": ([0, 6, 12, 18, 24], ["0:00", "6:00", "12:00", "18:00", "24:00"]),
}


def effect_sections(outcome: Outcome) -> dict[str, list[Chart]]:
    assert outcome.flexible is not None
    scales = {"log": f"log {label(outcome.scale)}", "logit": "log-odds"}
    title = f"effect on {scales.get(outcome.flexible.link, label(outcome.scale))}"
    curves, pairs = outcome.flexible.curves[:_MOST_CURVES], outcome.flexible.pairs[:_MOST_PAIRS]
    return {
        "Curves": [
            (_levels if _has_levels(each.rulers[0]) else _curve)(each, title) for each in curves
        ],
        "Pairs": [_pair(each, title) for each in pairs],
    }


def _has_levels(ruler: Ruler) -> bool:
    return ruler.part in ("level", "weekday") or len(ruler.knots) <= 2


def _level_name(ruler: Ruler, cell: int) -> str:
    if cell == len(ruler.knots):
        return "(other)" if ruler.part == "level" else "(missing)"
    if ruler.part == "level":
        return "(missing)" if ruler.knots[cell] is None else str(ruler.knots[cell])
    return ruler.text(cell)


def _places(ruler: Ruler) -> Floats:
    return np.array(ruler.knots, dtype=np.float64) * float(
        MILLISECONDS_A_DAY if ruler.is_date else 1
    )


def _ruler_axis(ruler: Ruler) -> Spec:
    found = axis(label(ruler.name), type="date" if ruler.is_date else "linear", showgrid=False)
    if ruler.part in _TICKS:
        found["tickvals"], found["ticktext"] = _TICKS[ruler.part]
    return found


def _effect_axis(title: str) -> Spec:
    return axis(title, zeroline=True, zerolinecolor=GREY)


def _with_rows(masses: Floats) -> Ints:
    """The knots from the first to the last that have rows."""
    filled = np.flatnonzero(masses[:-1])
    return np.arange(filled[0], filled[-1] + 1)


def _chart(shape: Shape, reading: str, shows: str, spec: Spec) -> Chart:
    kind = "curve" if len(shape.rulers) == 1 else "pair"
    return Chart(f"{kind}:{shape.name}", shortened(shape.name, 60), reading, shows, spec)


def _sentence(shape: Shape) -> str:
    return f"{shape.words[0].upper()}{shortened(shape.words[1:], 200)}."


def _curve(shape: Shape, title: str) -> Chart:
    [ruler], shown = shape.rulers, _with_rows(shape.masses)
    x, (low, high) = _places(ruler)[shown], shape.band
    # Each knot's rows are spread over the stretch that is nearest to it.
    half = float(np.diff(x).min()) / 2 if len(x) > 1 else 0.5
    edges = np.concatenate([x[:1] - half, (x[1:] + x[:-1]) / 2, x[-1:] + half])
    reach = np.linspace(edges[0], edges[-1], min(len(x), 30) + 1)
    density = np.diff(np.interp(reach, edges, np.append(0, shape.masses[shown].cumsum())))
    outline = as_list(np.append(x, x[::-1])), as_list(np.append(high[shown], low[shown][::-1]))
    traces: list[Spec] = [
        {
            "type": "bar",
            "x": as_list((reach[1:] + reach[:-1]) / 2),
            "y": as_list(density / density.max()),
            "yaxis": "y2",
            "marker": {"color": FAINT},
            "hoverinfo": "skip",
        },
        trace("lines", *outline, fill="toself", fillcolor=BAND, line={"width": 0}),
        trace(
            "lines",
            as_list(x),
            as_list(shape.values[shown]),
            "%{x}<br>%{y:+.4~g}",
            line={"color": BLUE, "width": 2.5},
        ),
    ]
    shows = _sentence(shape)
    if shape.masses[-1]:
        is_round_off = abs(shape.values[-1]) < 1e-9 * shape.spread
        shows += f" A gap counts {0 if is_round_off else number(shape.values[-1], 3)}."
    below = {"overlaying": "y", "range": [0, 5], "visible": False}
    spec = figure(
        traces, _ruler_axis(ruler), _effect_axis(title), height=_HEIGHT, yaxis2=below, bargap=0
    )
    return _chart(
        shape,
        "The band is a 95% interval. Bars show the rows; the words leave out 2% at each end.",
        shows,
        spec,
    )


def _levels(shape: Shape, title: str) -> Chart:
    [ruler], present = shape.rulers, np.flatnonzero(shape.masses)
    shown = present[largest(shape.masses[present], _MOST_LEVELS)]
    if ruler.part == "level":
        shown = shown[np.argsort(-shape.values[shown], kind="stable")]
    names = [_level_name(ruler, cell) for cell in shown.tolist()]
    reach = as_list((shape.band[1] - shape.values)[shown])
    dots = trace(
        "markers",
        as_list(shape.values[shown]),
        range(len(shown)),
        "%{hovertext}<br>%{x:+.4~g}<br>%{customdata:.1%} of the rows",
        hovertext=[hover_text(name) for name in names],
        customdata=as_list(shape.masses[shown]),
        marker={"color": BLUE, "size": 8},
        error_x={"array": reach, "color": BLUE, "thickness": 1.5, "width": 0},
    )
    shows = _sentence(shape)
    if len(shown) < len(present):
        shows += f" The {len(shown)} commonest of {len(present):,} levels are drawn."
    spec = figure([dots], _effect_axis(title), term_axis(names), height=_HEIGHT)
    return _chart(shape, "Lines are 95% intervals.", shows, spec)


def _pair(shape: Shape, title: str) -> Chart:
    rulers, values, masses = shape.rulers, shape.values, shape.masses
    # Levels go down the side, or get a curve each; of two numbers, the one with fewer knots.
    first, second = ((not _has_levels(each), len(each.knots)) for each in rulers)
    if second < first:
        rulers, values, masses = rulers[::-1], values.T, masses.T
    side, along = rulers
    shows = (
        f"Beyond its two curves, its effect has a standard deviation of {number(shape.spread, 3)}."
    )
    if (
        _has_levels(side)
        and not _has_levels(along)
        and np.count_nonzero(masses.sum(axis=1)) <= len(SERIES) + 1
    ):
        spec = _curve_for_each_level(side, along, values, masses, title)
        return _chart(shape, "Each line is drawn where its level has rows.", shows, spec)
    reading = "Blue raises the prediction and orange lowers it. Blank cells have no rows."
    return _chart(shape, reading, shows, _heat_map(side, along, values, masses))


def _curve_for_each_level(
    side: Ruler, along: Ruler, values: Floats, masses: Floats, title: str
) -> Spec:
    traces, x = [], _places(along)
    for cell, colour in zip(
        np.flatnonzero(masses[:, :-1].any(axis=1)).tolist(), (*SERIES, GREY), strict=False
    ):
        shown, name = _with_rows(masses[cell]), _level_name(side, cell)
        style: dict[str, Any] = {"name": label(name), "line": {"color": colour, "width": 2}}
        traces.append(
            trace(
                "lines",
                as_list(x[shown]),
                as_list(values[cell, shown]),
                "%{x}<br>%{y:+.4~g}",
                **style,
            )
        )
    return figure(traces, _ruler_axis(along), _effect_axis(title), showlegend=True)


def _heat_map(side: Ruler, along: Ruler, values: Floats, masses: Floats) -> Spec:
    """A cell for each knot, so that dense stretches get more room."""
    down, across = np.flatnonzero(masses.sum(axis=1)), np.flatnonzero(masses.sum(axis=0))
    down = down[largest(masses.sum(axis=1)[down], 15)] if _has_levels(side) else down[::-1]
    grid = np.where(masses > 0, values, np.nan)[np.ix_(down, across)]
    rows, columns = (
        [_level_name(ruler, cell) for cell in cells.tolist()]
        for ruler, cells in ((side, down), (along, across))
    )
    # A few thin cells must not wash out the rest.
    reach = float(np.nanquantile(np.abs(grid), 0.95)) or 1.0
    cells = {
        "type": "heatmap",
        "z": as_list(grid),
        "zmin": -reach,
        "zmax": reach,
        "colorscale": DIVERGING,
        "colorbar": {"thickness": 8, "outlinewidth": 0, "xpad": 4},
        "hovertext": [
            [f"{hover_text(row)}, {hover_text(column)}" for column in columns] for row in rows
        ],
        "hovertemplate": "%{hovertext}<br>%{z:+.3~g}<extra></extra>",
        "hoverongaps": False,
    }
    x = axis(label(along.name)) | term_axis(columns) | {"range": [-0.5, len(columns) - 0.5]}
    return figure([cells], x, axis(label(side.name)) | term_axis(rows))
