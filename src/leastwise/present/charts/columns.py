"""A column before any model: its distribution, its gaps, and the target against it."""

from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, largest
from leastwise.errors import counted
from leastwise.fitting.outcome import as_list
from leastwise.present.charts.chart import (
    BLUE,
    FAINT,
    GREY,
    MILLISECONDS_A_DAY,
    ORANGE,
    SERIES,
    Chart,
    Spec,
    axis,
    escaped,
    figure,
    hover_text,
    label,
    quoted,
    shortened,
    trace,
)
from leastwise.present.charts.data import bin_edges
from leastwise.tables import Column, Survey, date_text
from leastwise.wording import number

_MOST_LEVELS, _GROUPS = 12, 12
_LEVEL_LENGTH, _TITLE_LENGTH = 12, 22


class _Groups(NamedTuple):
    """Rows that are alike in a column, and where along its axis each group stands."""

    which: Ints  # of each row
    places: Floats
    hovers: list[str]


def column_chart(
    survey: Survey, column: Column, target: Column | None, sizes: Column | None = None
) -> Chart:
    """With `sizes`, an exposure or trials, the target is shown as a rate."""
    values = survey.sample[column.name]
    is_known = ~np.isnan(values)
    draw = _levels if column.role == "category" else _numbers
    bars, x, groups, shows = (
        draw(column, values[is_known]) if is_known.any() else ({}, {}, None, "")
    )
    gaps = f"{counted(column.missing, 'gap')} ({100 * column.missing / survey.rows:.3g}%)."
    traces = [{"type": "bar", "marker": {"color": BLUE}, **bars}]
    y, layout = axis("rows", tickformat="~%", nticks=4), dict[str, Any]()
    if target and target.name != column.name and groups:
        title, lines = _outcomes(survey.sample[target.name], target)
        per = survey.sample[sizes.name] if sizes else np.ones(len(values))
        if sizes:
            title = f"{target.name} per {sizes.name}"
            lines = {title: survey.sample[target.name]}
        for colour, (name, outcome) in zip((ORANGE, *SERIES[2:]), lines.items(), strict=False):
            traces.append(_means(groups, outcome[is_known], per[is_known], name, colour, column))
            if len(lines) == 1 and not sizes:
                shows += _at_gaps(outcome[~is_known], name, target)
        style = {"tickformat": "~%"} if target.role == "category" else {}
        y["domain"], layout["showlegend"] = [0, 0.36], len(lines) > 1
        layout["yaxis2"] = axis(
            escaped(shortened(title, _TITLE_LENGTH)),
            domain=[0.44, 1],
            gridcolor=FAINT,
            zeroline=False,
            automargin=True,
            **style,
        )
    return Chart(
        f"column:{column.name}",
        column.name,
        "",
        f"{gaps if column.missing else 'No gaps.'} {shows}".rstrip(),
        figure(traces, x | {"showgrid": False}, y, height=280, bargap=0.1, **layout),
    )


def _numbers(column: Column, values: Floats) -> tuple[Spec, Spec, _Groups, str]:
    is_date = column.role == "date"
    unit, shown = (MILLISECONDS_A_DAY, _day) if is_date else (1, _plain)
    edges = bin_edges(values, 30)
    bars = {
        "x": as_list(unit * (edges[1:] + edges[:-1]) / 2),
        "y": as_list(np.histogram(values, edges)[0] / len(values)),
        "hovertemplate": "%{x}<br>%{y:.1%} of rows<extra></extra>",
        "showlegend": False,
    }
    cuts = np.unique(values)
    if len(cuts) > 2 * _GROUPS:
        cuts = np.quantile(values, np.arange(1, _GROUPS + 1) / _GROUPS, method="lower")
    which = np.unique(cuts.searchsorted(values), return_inverse=True)[1]
    places = np.bincount(which, values) / np.bincount(which)
    groups = _Groups(which, unit * places, [shown(each) for each in places.tolist()])
    low, middle, high = (shown(float(each)) for each in np.quantile(values, [0, 0.5, 1]))
    x = {"type": "date"} if is_date else {}
    return bars, x, groups, f"From {low} to {high}; the median is {middle}."


def _plain(value: float) -> str:
    """A year gets no thousands mark."""
    return f"{value:.0f}" if abs(value) < 1e4 and value.is_integer() else number(value)


def _day(days: float) -> str:
    return date_text(days)[:10]


def _levels(column: Column, codes: Floats) -> tuple[Spec, Spec, _Groups, str]:
    present, which, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    own = np.sort(largest(sizes.astype(np.float64), _MOST_LEVELS))
    names = [column.levels[int(code)] for code in present[own]]
    names += ["(other)"] * (len(present) > len(own))
    places = np.full(len(present), len(own))
    places[own] = np.arange(len(own))
    groups = _Groups(
        places[which], np.arange(len(names), dtype=np.float64), list(map(hover_text, names))
    )
    bars = {
        "x": groups.places.tolist(),
        "y": as_list(np.bincount(groups.which) / len(codes)),
        "marker": {"color": [BLUE] * len(own) + [GREY]},
        "hovertext": groups.hovers,
        "hovertemplate": "%{hovertext}<br>%{y:.1%} of rows<extra></extra>",
        "showlegend": False,
    }
    x = {
        "tickvals": bars["x"],
        "ticktext": [escaped(shortened(name, _LEVEL_LENGTH)) for name in names],
    }
    commonest = quoted(column.levels[int(present[sizes.argmax()])])
    shows = (
        f"{counted(len(column.levels), 'level')}; {commonest} has "
        f"{sizes.max() / len(codes):.0%} of the filled cells."
    )
    return bars, x, groups, shows


def _outcomes(values: Floats, target: Column) -> tuple[str, dict[str, Floats]]:
    """An axis title, and by name what to average: the target, or whether it is a common class."""
    if target.role != "category":
        name = f"mean {target.name}" + " (days since 1970)" * (target.role == "date")
        return name, {name: values}
    sizes = np.bincount(values[~np.isnan(values)].astype(np.intp), minlength=len(target.levels))
    shown = [1] if len(sizes) == 2 else largest(sizes.astype(np.float64), len(SERIES) - 1).tolist()
    lines = {
        target.levels[at]: np.where(np.isnan(values), np.nan, values == at) for at in sorted(shown)
    }
    return f"share {target.levels[1]}" if len(sizes) == 2 else "share of class", lines


def _means(
    groups: _Groups, outcome: Floats, per: Floats, name: str, colour: str, column: Column
) -> Spec:
    is_known, count = ~np.isnan(outcome + per), len(groups.places)
    sizes = np.bincount(groups.which[is_known], minlength=count)
    sums, wholes = (
        np.bincount(groups.which[is_known], each[is_known], count) for each in (outcome, per)
    )
    return trace(
        "markers" if column.role == "category" else "lines+markers",
        as_list(groups.places),
        as_list(sums / np.where(wholes, wholes, np.nan)),
        f"%{{hovertext}}<br>{hover_text(name)} %{{y:.4~g}}<br>%{{customdata:,}} rows",
        hovertext=groups.hovers,
        customdata=sizes.tolist(),
        name=label(name),
        yaxis="y2",
        line={"color": colour},
        marker={"color": colour, "size": 7},
    )


def _at_gaps(outcome: Floats, name: str, target: Column) -> str:
    if not len(known := outcome[~np.isnan(outcome)]):
        return ""
    if target.role == "category":
        return f" Of the rows with a gap, {known.mean():.0%} are {quoted(name)}."
    shown = _day if target.role == "date" else number
    return f" Rows with a gap have a mean {quoted(target.name)} of {shown(float(known.mean()))}."
