"""The weights of the final model, and of each fold's."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from leastwise.arrays import Floats, largest
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.present.charts.chart import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    Spec,
    axis,
    figure,
    hover_text,
    quoted,
    term_axis,
    trace,
)
from leastwise.wording import number

_MOST_TERMS = 20
_MOST_FOLDS = 20
_HOVER = "%{hovertext}<br>%{x:.4~g}"


def slopes(outcome: Outcome) -> dict[str, float]:
    """Each term's standardised weight, without the intercept or any that is absorbed."""
    first = outcome.intercepts
    weights = as_list(outcome.term_values["std_weight"][first:])
    pairs = zip(outcome.term_names[first:], weights, strict=True)
    return {name: weight for name, weight in pairs if weight is not None}


def weight_title(standardized: bool) -> str:
    return "standardised weight" if standardized else "weight"


def weights_chart(
    weights: Mapping[str, float],
    standardized: bool,
    searched: Outcome | None,
    named: Collection[str] = (),
) -> Iterator[Chart]:
    """With `searched`, ticks mark that fit's weights, and so hold the axis still as λ moves.

    The `named` terms are drawn before larger ones.
    """
    if not weights:
        return
    names, values = list(weights), np.array(list(weights.values()))
    known = slopes(searched) if searched else weights
    before = np.array([known.get(name, 0.0) for name in names])
    sizes = np.maximum(np.abs(values), np.abs(before))
    is_named = np.array([name in named for name in names])
    shown = largest(sizes + is_named * (1 + 2 * sizes.max()), _MOST_TERMS)
    left_out = _left_out(len(shown), len(names))
    if left_out and is_named.any():
        left_out = f" {len(shown)} of {len(names):,} terms are drawn, the named columns' first."
    labels, places = [names[at] for at in shown], list(range(len(shown)))
    hovers = [hover_text(name) for name in labels]
    traces: list[Spec] = [
        {
            "type": "bar",
            "orientation": "h",
            "x": as_list(values[shown]),
            "y": places,
            "width": 0.62,
            "marker": {"color": [BLUE if value >= 0 else ORANGE for value in values[shown]]},
            "hovertext": hovers,
            "hovertemplate": f"{_HOVER}<extra></extra>",
        }
    ]
    top, zero = int(np.abs(values).argmax()), np.count_nonzero(values == 0)
    shows = "Every weight is 0."
    if values[top]:
        shows = f"{quoted(names[top])} weighs most, at {number(values[top], 3)}."
        shows += f" Weights at exactly 0: {zero:,}." if zero else ""
    if searched:
        hover = f"{_HOVER} at the searched λ"
        ticks = as_list(before[shown])
        traces.append(trace("markers", ticks, places, hover, hovertext=hovers, marker=_tick(GREY)))
        shows += " Ticks mark the weights at the searched λ."
    unit = "one standard deviation" if standardized else "one unit"
    yield Chart(
        "weights",
        "Weights",
        f"A bar is the model's response to {unit} more of a term, with the others held still.",
        shows + left_out,
        _by_term(traces, labels, standardized),
    )


def fold_weights_chart(outcome: Outcome) -> Iterator[Chart]:
    first = outcome.intercepts
    final = outcome.term_values["std_weight"][first:]
    if not outcome.fold_scores or not len(weighed := np.flatnonzero(~np.isnan(final))):
        return
    shown = weighed[largest(np.abs(final[weighed]), _MOST_TERMS)]
    names = [outcome.term_names[first + at] for at in shown]
    by_fold: Floats = outcome.term_values["fold_weights"][first + shown]
    drawn, hovers = by_fold[:, :_MOST_FOLDS], [hover_text(name) for name in names]
    folds = drawn.shape[1]
    dots = trace(
        "markers",
        as_list(drawn.ravel()),
        np.repeat(np.arange(len(names)), folds).tolist(),
        _HOVER,
        hovertext=[f"{name}, fold {fold + 1}" for name in hovers for fold in range(folds)],
        marker={"color": BLUE, "size": 8, "opacity": 0.55},
        name="a fold",
    )
    ticks = trace("markers", as_list(final[shown]), range(len(names)), _HOVER, hovertext=hovers)
    ticks |= {"marker": _tick(ORANGE), "name": "final model"}
    widest = int(np.ptp(by_fold, axis=1).argmax())
    flips = np.count_nonzero((by_fold.min(axis=1) < 0) & (by_fold.max(axis=1) > 0))
    shows = (
        f"{quoted(names[widest])} varies most, from {number(by_fold[widest].min(), 3)} to "
        f"{number(by_fold[widest].max(), 3)}. "
        + (f"The sign changes for {flips} of {len(names)}." if flips else "No sign changes.")
    )
    if folds < by_fold.shape[1]:
        shows += f" The first {folds} of {by_fold.shape[1]:,} folds are drawn."
    yield Chart(
        "fold_weights",
        "Weights in each fold",
        "Dots that huddle mean a weight does not depend on which rows were used.",
        shows + _left_out(len(shown), len(final)),
        _by_term([dots, ticks], names, outcome.settings.standardize, showlegend=True),
    )


def _tick(colour: str) -> Spec:
    return {"symbol": "line-ns", "size": 13, "line": {"color": colour, "width": 2}}


def _left_out(shown: int, total: int) -> str:
    return f" The {shown} largest of {total:,} terms are drawn." if shown < total else ""


def _by_term(traces: list[Spec], names: Sequence[str], standardized: bool, **layout: bool) -> Spec:
    x = axis(weight_title(standardized), zeroline=True, zerolinecolor=GREY, rangemode="tozero")
    return figure(traces, x, term_axis(names), height=max(300, 80 + 19 * len(names)), **layout)
