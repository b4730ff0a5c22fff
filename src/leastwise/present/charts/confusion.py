"""Which classes a model of several takes for each other."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import largest, reciprocal
from leastwise.explain.confusion import Confusion
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.present.cells import class_part
from leastwise.present.charts.chart import (
    BLUE,
    DIVERGING,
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
from leastwise.present.phrases import PART_ROWS
from leastwise.wording import number

_MOST_CLASSES, _MOST_WRITTEN = 25, 12


def confusion_charts(outcome: Outcome) -> Iterator[Chart]:
    if outcome.term_classes is None or outcome.classes is None:
        return
    part, names = class_part(outcome), [str(each) for each in outcome.classes]
    yield _matrix(outcome.confusion[part], names, PART_ROWS[part])
    yield _by_class(outcome.confusion[part], names, PART_ROWS[part])


def _drawn(count: int) -> str:
    return f" The {_MOST_CLASSES} commonest of {count} classes are drawn." * (count > _MOST_CLASSES)


def _matrix(confusion: Confusion, names: list[str], rows: str) -> Chart:
    mistakes = confusion.matrix * (1 - np.eye(len(names)))
    actual, named = divmod(int(mistakes.argmax()), len(names))
    shows = f"On the {rows} rows no class is taken for another."
    if mistakes.any():
        shows = (
            f"On the {rows} rows the commonest mistake is {quoted(names[actual])} taken for "
            f"{quoted(names[named])}: {number(mistakes.max())} of its "
            f"{number(confusion.sizes[actual])}."
        )
    shown = largest(confusion.sizes, _MOST_CLASSES)
    counts, labels = confusion.matrix[np.ix_(shown, shown)], [names[at] for at in shown]
    hovers = [hover_text(name) for name in labels]
    cells: Spec = {
        "type": "heatmap",
        "z": (counts * reciprocal(confusion.sizes[shown, None])).round(4).tolist(),
        "zmin": -1,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": DIVERGING,
        "showscale": False,
        "text": [[number(count) if count else "" for count in row] for row in counts],
        "hovertext": [[f"{one}<br>taken for {other}" for other in hovers] for one in hovers],
        "hovertemplate": "%{hovertext}<br>%{z:.1%} of its rows<extra></extra>",
    }
    if len(shown) <= _MOST_WRITTEN:
        cells["texttemplate"] = "%{text}"
    x = axis("named") | term_axis(labels) | {"range": [-0.5, len(shown) - 0.5]}
    return Chart(
        "confusion",
        "Confusion matrix",
        "Each line is an actual class, shaded by the share of it that is named as each.",
        shows + _drawn(len(names)),
        figure(
            [cells], x, axis("actual") | term_axis(labels), height=max(300, 120 + 18 * len(shown))
        ),
    )


def _by_class(confusion: Confusion, names: list[str], rows: str) -> Chart:
    shown, worst = largest(confusion.sizes, _MOST_CLASSES), int(np.nanargmin(confusion.recalls))
    labels = [names[at] for at in shown]
    sides = {
        "precision": (confusion.precisions, {"color": BLUE, "size": 10}),
        "recall": (confusion.recalls, {"color": ORANGE, "size": 8, "symbol": "diamond"}),
    }
    traces = [
        trace(
            "markers",
            as_list(values[shown]),
            range(len(shown)),
            f"%{{hovertext}}<br>{name} %{{x:.1%}}",
            hovertext=[hover_text(each) for each in labels],
            marker=marker,
            name=name,
        )
        for name, (values, marker) in sides.items()
    ]
    return Chart(
        "classes",
        "Each class's scores",
        "Precision is the share of the rows named so that are; recall, the share of the class that "
        "is named.",
        f"On the {rows} rows the lowest recall is {confusion.recalls[worst]:.1%}, of "
        f"{quoted(names[worst])}.{_drawn(len(names))}",
        figure(
            traces,
            axis("share", range=[-0.03, 1.03], tickformat=".0%"),
            term_axis(labels) | {"showgrid": True},
            height=max(300, 80 + 19 * len(shown)),
            showlegend=True,
        ),
    )
