"""How one row gets from the baseline to its prediction."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.losses.links import IDENTITY
from leastwise.model import PredictingModel
from leastwise.model.effects import Effects
from leastwise.model.parameters import Parameters
from leastwise.present.charts.chart import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    axis,
    escaped,
    figure,
    hover_text,
    quoted,
    term_axis,
    trace,
)
from leastwise.tables import Batch
from leastwise.wording import number

_MOST_STEPS = 12


def waterfall_charts(model: PredictingModel, row: dict[str, list[Any]]) -> Iterator[Chart]:
    """For one row in memory, if it can be explained."""
    with contextlib.suppress(InputError):
        yield waterfall_chart(model, row, 0, {})


def waterfall_chart(model: PredictingModel, data: Any, row: int, reading: dict[str, Any]) -> Chart:
    known = model.parameters
    names, values, prediction = _explained_row(model, data, row, reading)
    multiplies = known.multiplies
    if multiplies and known.target.correction:
        values[0] += np.log(known.target.correction)
    order = 1 + np.argsort(-np.abs(values[1:]), kind="stable")[: np.count_nonzero(values[1:])]
    steps = {names[at]: values[at] for at in order[:_MOST_STEPS]}
    if len(rest := order[_MOST_STEPS:]):
        steps[f"({len(rest)} more)"] = values[rest].sum()
    totals = values[0] + np.cumsum([0, *steps.values()])
    shown = np.exp(totals) if multiplies else totals
    words = [
        f"× {number(np.exp(each), 3)}" if multiplies else f"{'+' * bool(each > 0)}{number(each, 3)}"
        for each in steps.values()
    ]
    places, labels = list(range(1, len(steps) + 1)), ["baseline", *steps, "total"]
    bars = {
        "type": "bar",
        "orientation": "h",
        "base": shown[:-1].tolist(),
        "x": np.diff(shown).tolist(),
        "y": places,
        "width": 0.62,
        "marker": {"color": [BLUE if each > 0 else ORANGE for each in steps.values()]},
        "text": words,
        "textposition": "outside",
        "cliponaxis": False,
        "hovertext": list(map(hover_text, steps)),
        "hovertemplate": "%{hovertext}<br>%{text}<extra></extra>",
    }
    joints = trace(
        "lines",
        [each for total in shown.tolist() for each in (total, total, None)],
        [each for place in range(len(shown)) for each in (place, place + 1, None)],
        line={"color": GREY, "width": 1},
    )
    ends = trace(
        "markers+text",
        shown[[0, -1]].tolist(),
        [0, len(steps) + 1],
        text=[number(each) for each in shown[[0, -1]]],
        textposition="middle right",
        cliponaxis=False,
        marker={"color": GREY, "size": 11},
    )
    margin = 0.2 * (np.ptp(shown) or 1)
    x = axis(
        escaped(_scale(known, prediction)),
        range=[shown.min() - margin, shown.max() + margin],
    )
    return Chart(
        "waterfall",
        f"Why it predicts {prediction}",
        "Each bar is what one column does to this row, measured from the training average.",
        f"{quoted(labels[1])} does most: {words[0]}."
        if steps
        else "No column moves this row from the baseline.",
        figure([joints, bars, ends], x, term_axis(labels), height=max(260, 90 + 26 * len(labels))),
    )


def _explained_row(
    model: PredictingModel, data: Any, row: int, reading: dict[str, Any]
) -> tuple[list[str], Floats, str]:
    """The baseline and the effects. Of several classes, the named one's less their average."""
    table, rows = model.open(data, reading)
    if not isinstance(row, int | np.integer) or not 0 <= row < table.rows:
        raise InputError(f"There is no row {row!r}: they are counted from 0 to {table.rows - 1:,}.")
    effects, known = Effects(model.parameters, rows.evaluator.linear), model.parameters

    def on_part(batch: Batch, index: int) -> list[tuple[list[str], Floats, Any]]:
        if not 0 <= (at := row - rows.first_rows[index]) < batch.size:
            return []
        part = rows.part(batch, index)
        columns = effects.columns(part.design, part.sizes.offsets)
        values = np.array([each[at] for each in columns.values()], dtype=np.float64)
        return [(list(columns), values, rows.answers_of(part, None)["prediction"][at])]

    [(names, values, prediction)] = table.scan("Explaining", on_part, list.__add__)
    if known.loss.outputs > 1:
        by_class = values.reshape(known.loss.outputs, -1)
        names, values = (
            ["baseline", *effects.names],
            by_class[by_class.sum(axis=1).argmax()] - by_class.mean(axis=0),
        )
    return (
        names,
        values,
        str(prediction) if model.classes or known.target.date_unit else number(prediction),
    )


def _scale(known: Parameters, prediction: str) -> str:
    target = known.target
    if known.loss.outputs > 1:
        return f'the score of "{prediction}", less that of the average class'
    if known.multiplies:
        return target.name
    if known.loss.link is not IDENTITY:
        return f'log-odds of "{target.classes[1]}"' if target.classes else "log-odds of a success"
    return "days since 1970" if target.date_unit else target.scale
