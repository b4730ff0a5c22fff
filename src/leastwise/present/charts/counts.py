"""The fit of counts and amounts, whose single rows are too noisy to set against the diagonal."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import totals
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.present.charts.chart import (
    BLUE,
    GREY,
    Chart,
    axis,
    diagonal,
    figure,
    label,
    trace,
)
from leastwise.present.charts.rows import dots, local_means, picked_rows, sample_note
from leastwise.wording import number

_GROUPS, _LEAST_IN_GROUP = 10, 3


def tenths_chart(outcome: Outcome) -> Iterator[Chart]:
    """With an exposure, rows are ranked and compared by their rates."""
    points = outcome.points
    is_unseen = bool(np.isfinite(points.unseen[points.drawn]).any())
    predicted = points.unseen if is_unseen else points.fitted
    rows = np.flatnonzero(points.drawn & np.isfinite(predicted))
    rows = rows[(predicted / points.exposure)[rows].argsort(kind="stable")]
    weights, count = points.weight[rows], min(_GROUPS, max(len(rows) // _LEAST_IN_GROUP, 1))
    groups = np.arange(len(rows)) * count // len(rows)
    said, seen = (
        totals(groups, weights * each[rows]) / totals(groups, weights * points.exposure[rows])
        for each in (predicted, points.actual)
    )
    exposure = outcome.given.exposure
    scale = label(outcome.scale) + (f" per {label(exposure)}" if exposure else "")
    hover, style = "predicted %{x:.4~g}<br>actual %{y:.4~g}", {"color": BLUE, "size": 8}
    line = trace(
        "lines+markers", as_list(said), as_list(seen), hover, marker=style, line={"color": BLUE}
    )
    yield Chart(
        "predicted",
        "Actual against predicted",
        f"Rows are put in {count} groups by their prediction. A sound model keeps the groups on "
        "the diagonal, and a useful one spreads them along it."
        + " Each row is predicted by a model that did not see it."
        * is_unseen,
        f"The lowest group is predicted at {number(said[0], 3)} and has {number(seen[0], 3)}; the "
        f"highest at {number(said[-1], 3)}, and has {number(seen[-1], 3)}."
        + sample_note(outcome, len(rows)),
        figure(
            [line, diagonal(float(said[0]), float(said[-1]))],
            axis(f"predicted {scale}"),
            axis(f"actual {scale}"),
        ),
    )


def pearson_chart(outcome: Outcome) -> Iterator[Chart]:
    points = outcome.points
    picked, note = picked_rows(outcome, np.isfinite(points.residual), points.residual)
    traces = [
        dots(outcome, picked, points.fitted, points.residual, "fitted residual", showlegend=False)
    ]
    rising = np.flatnonzero(points.drawn)[points.fitted[points.drawn].argsort(kind="stable")]
    low, high = (
        number(np.mean(points.residual[rows] ** 2) ** 0.5, 3) for rows in np.array_split(rising, 2)
    )
    is_wide = points.fitted[rising[-1]] > 30 * points.fitted[rising[len(rising) // 20]] > 1e-6
    yield Chart(
        "residuals",
        "Pearson residuals against fitted values",
        "Each miss is over the spread that the loss expects of it, so a level band is good. Small "
        "counts make stripes.",
        f"Their root mean square is {low} in the lower half of the fitted values and {high} in the "
        f"upper.{note}",
        figure(
            [*traces, *local_means(points.fitted, points.residual, rising)],
            axis(f"fitted {label(outcome.scale)}", type="log" if is_wide else "linear"),
            axis("Pearson residual", zeroline=True, zerolinecolor=GREY),
            showlegend=True,
        ),
    )
