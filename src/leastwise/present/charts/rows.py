"""Charts with a dot for each sampled row."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, largest
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.losses.links import IDENTITY
from leastwise.present.charts.chart import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    Spec,
    axis,
    diagonal,
    figure,
    label,
    spaced,
    trace,
)
from leastwise.wording import number

# Each dot is an element of the page, and more of them add ink but no information.
_MOST_DOTS = 1500
_EXTREME_DOTS = 50
_QUANTILES = 300
_TREND_BINS, _LEAST_IN_BIN = 12, 20
_NAMED_ROWS = 3
_ROUND_OFF = 1e-7


def sample_note(outcome: Outcome, shown: int, kind: str = "") -> str:
    total = outcome.rows["train"] + outcome.rows["holdout"]
    return f" Drawn from {shown:,} of {total:,} rows{kind}." if shown < total else ""


def picked_rows(outcome: Outcome, usable: Flags, *sizes: Floats) -> tuple[Ints, str]:
    """A sample of the usable points with those that are largest in each size, and a note."""
    every, drawn = np.flatnonzero(usable), np.flatnonzero(usable & outcome.points.drawn)
    if len(drawn) > _MOST_DOTS:
        drawn = np.random.default_rng(0).choice(drawn, _MOST_DOTS, replace=False)
    extremes = [every[largest(np.abs(size[every]), _EXTREME_DOTS)] for size in sizes]
    picked = np.unique(np.concatenate([drawn, *extremes]))
    sampled = len(picked) < len(every) or not outcome.points.drawn.all()
    return picked, sample_note(outcome, len(picked), ", extreme ones included" * sampled)


def dots(outcome: Outcome, picked: Ints, x: Floats, y: Floats, names: str, **style: Any) -> Spec:
    across, up = names.split()
    hover = f"row %{{customdata:,}}<br>{across} %{{x:.5~g}}<br>{up} %{{y:.5~g}}"
    few = len(outcome.points.row) < 300
    marker = {"color": BLUE, "size": 7 if few else 5, "opacity": 0.8 if few else 0.45}
    style["marker"] = marker | style.get("marker", {})
    rows = outcome.points.row[picked].tolist()
    return trace("markers", as_list(x[picked]), as_list(y[picked]), hover, customdata=rows, **style)


def local_means(fitted: Floats, residuals: Floats, rising: Ints) -> list[Spec]:
    """A line through them, if there are rows enough."""
    bins = min(_TREND_BINS, len(rising) // _LEAST_IN_BIN)
    if bins <= 2:
        return []
    x, y = (
        [float(each[rows].mean()) for rows in np.array_split(rising, bins)]
        for each in (fitted, residuals)
    )
    line = {"color": ORANGE, "width": 2.5}
    return [trace("lines", x, y, "mean residual %{y:.3~g}", line=line, name="local mean")]


def _residual_axis(title: str = "actual − fitted") -> Spec:
    return axis(title, zeroline=True, zerolinecolor=GREY)


def predicted_chart(outcome: Outcome) -> Iterator[Chart]:
    points = outcome.points
    unseen = bool(np.isfinite(points.unseen).any())
    predicted = points.unseen if unseen else points.fitted
    usable, errors = np.isfinite(predicted), points.actual - predicted
    picked, note = picked_rows(outcome, usable, errors)
    sides: tuple[tuple[bool, str, Spec], ...] = (
        (False, "cross-validation" if unseen else "train", {}),
        (True, "holdout", {"color": ORANGE, "symbol": "diamond"}),
    )
    traces = [
        dots(outcome, rows, points.actual, predicted, "actual predicted", name=name, marker=marker)
        for held, name, marker in sides
        if len(rows := picked[points.holdout[picked] == held])
    ]
    actual = points.actual[picked]
    fair = usable & points.drawn
    half, most = np.quantile(np.abs(errors[fair if fair.any() else usable]), [0.5, 0.9])
    scale = label(outcome.scale)
    yield Chart(
        "predicted",
        "Predicted against actual",
        "A perfect model puts every row on the diagonal."
        + " Each row is predicted by a model that did not see it." * unseen,
        f"Half the rows are within {number(half, 3)} of their actual value, and nine in ten "
        f"within {number(most, 3)}.{note}",
        figure(
            [*traces, diagonal(float(actual.min()), float(actual.max()))],
            axis(f"actual {scale}"),
            axis(f"predicted {scale}"),
            showlegend=True,
        ),
    )


def residuals_chart(outcome: Outcome) -> Iterator[Chart]:
    points = outcome.points
    residuals = points.actual - points.fitted
    picked, note = picked_rows(outcome, np.isfinite(residuals), residuals)
    traces = [dots(outcome, picked, points.fitted, residuals, "fitted residual", showlegend=False)]
    rising = np.flatnonzero(points.drawn)[points.fitted[points.drawn].argsort(kind="stable")]
    x, reach = axis(f"fitted {label(outcome.scale)}"), float(np.ptp(residuals[picked]))
    if np.ptp(points.fitted) <= _ROUND_OFF * reach:
        # Left to itself, the axis would spread the round-off over the whole chart.
        fitted = float(points.fitted[0])
        x["range"] = [fitted - reach / 2, fitted + reach / 2]
        shows = f"The model predicts {number(fitted)} for every row."
    else:
        traces += local_means(points.fitted, residuals, rising)
        low, high = (
            number(np.abs(residuals[rows]).mean(), 3) for rows in np.array_split(rising, 2)
        )
        shows = (
            f"Errors average {low} in the lower half of the fitted values and {high} in the upper."
        )
    yield Chart(
        "residuals",
        "Residuals against fitted values",
        "A level band is good. A bend is a shape that the model misses; a funnel, uneven errors.",
        shows + note,
        figure(traces, x, _residual_axis(), showlegend=True),
    )


def quantile_chart(outcome: Outcome) -> Iterator[Chart]:
    points = outcome.points
    # Rows that were added for being extreme would fatten the tails.
    residuals = np.sort((points.actual - points.fitted)[points.drawn])
    count = len(residuals)
    scores = (residuals - residuals.mean()) / (residuals.std() or 1)
    tail = np.arange(min(count, _EXTREME_DOTS))
    kept = np.unique(np.concatenate([tail, spaced(count, _QUANTILES), count - 1 - tail]))
    normal = [NormalDist().inv_cdf((rank + 0.5) / count) for rank in kept.tolist()]
    hover = "normal %{x:.2f}<br>residual %{y:.2f}"
    marks = trace(
        "markers", normal, as_list(scores[kept]), hover, marker={"color": BLUE, "size": 5}
    )
    yield Chart(
        "quantiles",
        "Normal quantile plot",
        "Normally distributed residuals follow the diagonal. Ends that peel away are long tails.",
        f"{np.mean(np.abs(scores) > 3):.1%} of the residuals lie beyond 3 standard deviations; "
        f"a normal distribution has 0.3% there.{sample_note(outcome, count)}",
        figure(
            [marks, diagonal(normal[0], normal[-1])],
            axis("normal quantile"),
            axis("standardised residual"),
        ),
    )


def influence_chart(outcome: Outcome) -> Iterator[Chart]:
    points = outcome.points
    usable, residuals = np.isfinite(points.leverage), points.residual
    if not usable.any():
        return
    is_plain = outcome.classes or outcome.settings.loss.link is IDENTITY
    has_distance = np.isfinite(points.cooks_distance).any()
    pull = np.nan_to_num(points.cooks_distance if has_distance else points.leverage, nan=-1)
    picked, note = picked_rows(outcome, usable, pull, points.leverage, residuals)
    named = picked[np.argsort(-pull[picked], kind="stable")[:_NAMED_ROWS]]
    measure = "Cook's distance" if has_distance else "leverage"
    place = points.leverage, residuals, "leverage residual"
    ring = {
        "color": ORANGE,
        "size": 11,
        "symbol": "circle-open",
        "opacity": 1,
        "line": {"width": 2},
    }
    rings = dots(outcome, named, *place, marker=ring, name=f"largest {measure}", cliponaxis=False)
    rings |= {"mode": "markers+text", "textposition": "top left"}
    rings["text"] = [f"row {points.row[named[0]]:,} "]
    yield Chart(
        "influence",
        "Influence",
        "Rows to the right have unusual features. One that is also far from 0 pulls the model.",
        f"Row {points.row[named[0]]:,} has the largest {measure} here, "
        f"{number(pull[named[0]], 3)}.{note}",
        figure(
            [dots(outcome, picked, *place, showlegend=False), rings],
            axis("leverage", rangemode="tozero", exponentformat="power"),
            _residual_axis() if is_plain else _residual_axis("Pearson residual"),
            showlegend=True,
        ),
    )
