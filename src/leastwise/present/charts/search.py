"""The error and the weights along the searched values of λ."""

import math
from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Floats
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.present.charts.chart import (
    BAND,
    BLUE,
    GREY,
    GUIDE,
    ORANGE,
    SERIES,
    Chart,
    Spec,
    axis,
    figure,
    hover_text,
    label,
    quoted,
    trace,
)
from leastwise.present.charts.weights import weight_title
from leastwise.wording import number

_MOST_TICKS = 6
_MOST_GROWTH = 2
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def was_searched(outcome: Outcome) -> bool:
    return len(outcome.search_values.get("strength", ())) > 1


class _StrengthAxis:
    """A logarithmic axis that also has a place for 0, one tick to the left of the rest."""

    def __init__(self, strengths: Floats, marked: float) -> None:
        every = np.append(strengths, marked)
        powers = np.log10(every[every > 0])
        low, high = math.floor(powers.min() + 1e-9), math.ceil(powers.max() - 1e-9)
        step = max(1, math.ceil((high - low) / _MOST_TICKS))
        ticks = {
            10.0**power: f"{10.0**power:g}"
            if abs(power) < 4
            else "10" + str(power).translate(_SUPERSCRIPTS)
            for power in range(low, high + 1, step)
        }
        self._zero = 10.0 ** (low - step)
        if not every.all():
            ticks = {self._zero: "0"} | ticks
        self.spec = axis("λ", type="log", tickvals=list(ticks), ticktext=list(ticks.values()))
        self.places = [self.place(each) for each in strengths.tolist()]
        self.hovers = [f"λ = {each:.3g}" for each in strengths]
        at = self.place(marked)
        line = {"color": ORANGE, "width": 1.5}
        self.marker = {"type": "line", "x0": at, "x1": at, "line": line}
        self.marker |= {"yref": "paper", "y0": 0, "y1": 1}

    def place(self, strength: float) -> float:
        return strength or self._zero


def search_chart(searched: Outcome, strength: float) -> Iterator[Chart]:
    """`strength` is the λ in use, which in the workbench may have moved since the search."""
    if not was_searched(searched):
        return
    values, score, error = (searched.search_values[key] for key in ("strength", "score", "se"))
    name, scale = searched.settings.loss.searched.label, _StrengthAxis(values, strength)
    x, hover = scale.places, f"%{{hovertext}}<br>{name} %{{y:.5~g}}"
    first, chosen = int(values[0] == 0), int(np.abs(values - searched.strength).argmin())
    rim = np.append((score + error)[first:], (score - error)[first:][::-1])

    def dot(at: int, text: str, marker: Spec) -> Spec:
        style = {"hovertext": [scale.hovers[at]], "name": text, "marker": marker}
        return trace("markers", [x[at]], [float(score[at])], hover, **style)

    band: Spec = {"fill": "toself", "fillcolor": BAND, "line": {"width": 0}, "showlegend": False}
    curve: Spec = {"hovertext": scale.hovers[first:], "line": {"color": BLUE}, "showlegend": False}
    traces = [
        trace("lines", x[first:] + x[first:][::-1], as_list(rim), **band),
        trace("lines", x[first:], as_list(score[first:]), hover, **curve),
    ]
    shows = f"The search chose λ = {searched.strength:.3g}, with {name} {number(score[chosen])}"
    if first:
        spread = {"array": [float(error[0])], "color": GREY, "thickness": 1, "width": 3}
        traces += [
            trace("lines", [x[0], x[-1]], [float(score[0])] * 2, line=GUIDE, showlegend=False),
            dot(0, "λ = 0", {"color": GREY, "size": 8}) | {"error_y": spread},
        ]
    if first and chosen:
        shows += f" against {number(score[0])} with no penalty"
        if abs(score[0] - score[chosen]) < error[chosen]:
            shows += ": within one standard error, so the penalty hardly matters"
    traces.append(dot(chosen, "chosen", {"color": ORANGE, "size": 11, "symbol": "diamond"}))
    y = axis(f"cross-validated {name}")
    yield Chart(
        "search",
        "Error along λ",
        "Lower is better. The band is ± one standard error, and the upright line is the λ in use.",
        f"{shows}.",
        figure(traces, scale.spec, y, shapes=[scale.marker], showlegend=True),
    )


def path_chart(searched: Outcome, strength: float) -> Iterator[Chart]:
    path = searched.path()
    if path is None or not path.names:
        return
    scale = _StrengthAxis(searched.search_values["strength"], strength)
    sizes = np.abs(path.values)
    last = sizes[sizes.any(axis=1)][-1:].sum(axis=0)
    chosen = sizes[np.abs(searched.search_values["strength"] - searched.strength).argmin()]
    # The line that the caption speaks of is named, and then those that count in the model.
    order = np.lexsort(
        (-sizes.mean(axis=0), -chosen, np.arange(len(last)) != last.argmax())
    ).tolist()
    traces = []
    for rank, at in enumerate(order):
        named = rank < len(SERIES)
        style: Spec = {"line": {"color": GREY, "width": 1}, "opacity": 0.5}
        if named:
            dash = "solid" if rank < len(SERIES) / 2 else "dash"
            style = {"line": {"color": SERIES[rank], "width": 2, "dash": dash}}
        style |= {"name": label(path.names[at]), "hovertext": scale.hovers, "showlegend": named}
        hover = f"{hover_text(path.names[at])}<br>%{{hovertext}}<br>%{{y:.4~g}}"
        traces.append(trace("lines", scale.places, as_list(path.values[:, at]), hover, **style))
    shows = f"{quoted(path.names[int(last.argmax())])} is the largest under a strong penalty."
    if len(path.names) < len(searched.term_names) - 1:
        shows += f" The {len(path.names)} largest terms are drawn."
    y = axis(weight_title(searched.settings.standardize), zeroline=True, zerolinecolor=GREY)
    if chosen.any() and sizes.max() > _MOST_GROWTH * chosen.max():
        # Under a weak penalty a rare term's weight can run away, and flatten all the others.
        reach = _MOST_GROWTH * chosen.max()
        y["range"] = np.clip(
            [min(path.values.min(), 0), max(path.values.max(), 0)], -reach, reach
        ).tolist()
        shows += f" Weights beyond ± {number(reach, 2)} run off the chart."
    yield Chart(
        "path",
        "Weights along λ",
        "Each line is a term's weight, averaged over the folds. The upright line is the λ in use.",
        shows if last.any() else "Every weight is 0 at every λ.",
        figure(traces, scale.spec, y, shapes=[scale.marker], showlegend=True, height=340),
    )
