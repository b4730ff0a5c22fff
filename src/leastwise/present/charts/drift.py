"""Each column's distribution in new rows, beside that in training."""

from collections.abc import Iterator

import numpy as np

from leastwise.model.histograms import Histogram
from leastwise.monitoring import Checkup
from leastwise.monitoring.drift import PREDICTION
from leastwise.monitoring.findings import linear_scale
from leastwise.present.charts.chart import BLUE, GREY, Chart, axis, figure, hover_text, term_axis
from leastwise.tables import date_text
from leastwise.wording import number

_MOST_CHARTS = 11


def drift_charts(checkup: Checkup) -> Iterator[Chart]:
    known, (*columns, prediction) = checkup.known, checkup.drift
    dates = {column.name for column in known.columns if column.role == "date"}
    for entry in (prediction, *columns[:_MOST_CHARTS]):
        if (name := entry["column"]) not in checkup.pictures:
            continue
        before, now = checkup.pictures[name]
        labels, title = _bin_labels(before, name in dates), name
        if name == PREDICTION:
            title = f"The prediction, as {linear_scale(known)}"
            if known.loss.outputs > 1:
                title, labels = (
                    "The class that is named",
                    _class_labels(before, known.target.classes or ()),
                )
        shown = np.flatnonzero(np.add(before.counts, now))
        labels = [labels[at] for at in shown]
        bars = [
            {
                "type": "bar",
                "orientation": "h",
                "x": (np.take(counts, shown) / np.sum(counts)).tolist(),
                "y": list(range(len(shown))),
                "name": rows,
                "marker": {"color": colour},
                "hovertext": list(map(hover_text, labels)),
                "hovertemplate": "%{hovertext}<br>%{x:.1%}<extra></extra>",
            }
            for rows, counts, colour in (
                ("training", before.counts, GREY),
                ("these rows", now, BLUE),
            )
        ]
        yield Chart(
            f"drift:{name}",
            title,
            "Each bin's share of the rows. Pairs of bars that match mean no drift.",
            f"The shift is {number(entry['shift'], 2)}, which is "
            f"{'' if entry['flagged'] else 'not '}flagged.",
            figure(
                bars,
                axis("share of rows", tickformat=".0%"),
                term_axis(labels),
                showlegend=True,
                height=max(300, 80 + 22 * len(shown)),
            ),
        )


def _bin_labels(histogram: Histogram, are_dates: bool) -> list[str]:
    if not histogram.edges:
        return [*histogram.levels, "(other)", "(missing)"]
    edges = [date_text(each)[:10] if are_dates else number(each, 3) for each in histogram.edges]
    return [*(f"up to {each}" for each in edges), f"over {edges[-1]}", "(missing)"]


def _class_labels(histogram: Histogram, classes: tuple[object, ...]) -> list[str]:
    bins = np.searchsorted(histogram.edges, np.arange(len(classes)))
    return [
        ", ".join(str(classes[at]) for at in np.flatnonzero(bins == own))
        for own in range(len(histogram.counts))
    ]
