"""What a chart is, and the look that all of them share."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Ints
from leastwise.errors import printable

Spec = dict[str, Any]

# Hues that colour-blind readers tell apart, in mid tones that suit a light page and a dark one.
BLUE, ORANGE, GREY = "#3b82d6", "#e08a1e", "#8a93a0"
SERIES = (BLUE, ORANGE, "#16a085", "#cc79a7", "#6ec1ee", "#b8500f")
BAND, FAINT = "rgba(59,130,214,0.16)", "rgba(138,147,160,0.2)"
GUIDE = {"color": GREY, "width": 1.5, "dash": "dash"}

# Clear in the middle, so that 0 is the colour of the page, light or dark.
DIVERGING = [[0, ORANGE], [0.5, "rgba(224,138,30,0)"], [0.5, "rgba(59,130,214,0)"], [1, BLUE]]
MILLISECONDS_A_DAY = 86_400_000
_LABEL_LENGTH = 30
_HOVER_LENGTH, _HOVER_LINE = 300, 60
_AXIS = {"gridcolor": FAINT, "zeroline": False, "automargin": True}
_LAYOUT = {
    "height": 300,
    "margin": {"l": 8, "r": 12, "t": 28, "b": 8},
    "font": {"family": "system-ui, sans-serif", "size": 12},
    "hovermode": "closest",
    "showlegend": False,
    "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "bgcolor": "#0000"},
}


class Chart(NamedTuple):
    """`figure` is Plotly's JSON. The title and both sentences are plain text."""

    name: str
    title: str
    reading: str  # how to read any chart of this kind
    shows: str  # what this one shows
    figure: Spec


def figure(traces: Sequence[Spec], x: Spec, y: Spec, **layout: Any) -> Spec:
    axes = {"xaxis": _AXIS | x, "yaxis": _AXIS | y}
    return {"data": list(traces), "layout": _LAYOUT | axes | layout}


def axis(title: str, **settings: Any) -> Spec:
    return {"title": {"text": title, "standoff": 8, "font": {"size": 12}}, **settings}


def term_axis(names: Sequence[str]) -> Spec:
    """Terms sit at 0, 1, ..., so that names which shorten alike still get a place each."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [label(name) for name in names],
        "range": [len(names) - 0.5, -0.5],
        "showgrid": False,
        "ticklabelstandoff": 6,
    }


def trace(mode: str, x: Sequence[Any], y: Sequence[Any], hover: str = "", **style: Any) -> Spec:
    """A scatter trace. With no `hover` template the pointer passes through it."""
    hovering = {"hovertemplate": f"{hover}<extra></extra>"} if hover else {"hoverinfo": "skip"}
    return {"type": "scatter", "mode": mode, "x": list(x), "y": list(y), **hovering, **style}


def diagonal(low: float, high: float) -> Spec:
    return trace("lines", [low, high], [low, high], line=GUIDE, showlegend=False)


def spaced(count: int, most: int) -> Ints:
    """At most `most` of `count` positions, evenly spread, with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def shortened(text: str, length: int = _LABEL_LENGTH) -> str:
    """Cut from the middle, since a term's level comes last."""
    half = length // 2
    return text if len(text) <= length else f"{text[: half - 1]}…{text[-half:]}"


def escaped(text: str) -> str:
    """Plotly reads tags and entities, `%{...}` as a template and `$...$` as TeX."""
    return html.escape(printable(text), quote=False).replace("%", "&#37;").replace("$", "&#36;")


def label(text: str) -> str:
    return escaped(shortened(text))


def hover_text(text: str) -> str:
    return "<br>".join(map(escaped, textwrap.wrap(shortened(text, _HOVER_LENGTH), _HOVER_LINE)))


def quoted(name: str) -> str:
    """A name for a chart's sentences."""
    return f'"{shortened(name, 2 * _LABEL_LENGTH)}"'
