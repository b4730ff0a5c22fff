"""How well a logistic model ranks its rows, whether its chances hold, and what a threshold does."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Floats
from leastwise.explain.scores import Ranks
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.losses.links import LOGIT
from leastwise.present.charts.chart import (
    BLUE,
    GUIDE,
    ORANGE,
    Chart,
    axis,
    diagonal,
    figure,
    label,
    quoted,
    spaced,
    trace,
)
from leastwise.present.phrases import PART_ROWS

_ROC_POINTS = 500
_BINS = 10
_SHARE = {"range": [-0.02, 1.02], "tickformat": ".0%"}


def class_charts(outcome: Outcome) -> Iterator[Chart]:
    if not outcome.ranks or outcome.classes is None:
        return
    part = ranked_part(outcome)
    ranks, rows = outcome.ranks[part], PART_ROWS[part]
    if (auc := ranks.auc()) is not None:
        yield _roc(ranks, auc, rows)
    yield _calibration(ranks, label(str(outcome.classes[1])), rows)
    if auc is not None:
        yield _lift(ranks, quoted(str(outcome.classes[1])), rows)
        yield _along_threshold(ranks, outcome, part)


def ranked_part(outcome: Outcome) -> str:
    return next(part for part in PART_ROWS if part in outcome.ranks)


def precision_and_recall(ranks: Ranks, thresholds: Floats) -> tuple[Floats, Floats]:
    """Each is NaN where there is no row to take it of."""
    first_named = LOGIT.to_mean(ranks.values).searchsorted(thresholds)
    found, named = (
        np.append(each[::-1].cumsum()[::-1], 0)[first_named]
        for each in (ranks.positives, ranks.negatives + ranks.positives)
    )
    return found / np.where(named, named, np.nan), found / (ranks.positives.sum() or np.nan)


def _lift(ranks: Ranks, positive: str, rows: str) -> Chart:
    passed, found = (
        np.append(0, each[::-1].cumsum()) / each.sum()
        for each in (ranks.negatives + ranks.positives, ranks.positives)
    )
    shares = np.arange(2, 101) / 100
    lifts = np.interp(shares, passed, found) / shares
    hover = "top %{x:.0%} of rows<br>lift %{y:.2f}<br>holds %{customdata:.0%} of the positives"
    curve = trace("lines", as_list(shares), as_list(lifts), hover, line={"color": BLUE})
    curve["customdata"] = as_list(lifts * shares)
    return Chart(
        "lift",
        "Lift",
        "Rows are taken likeliest first. At a lift of 2, they are positive twice as often as rows "
        "taken at random.",
        f"On the {rows} rows, the likeliest tenth is {positive} "
        f"{np.interp(0.1, passed, found) / 0.1:.1f} times as often as the average row.",
        figure(
            [curve, trace("lines", [0, 1], [1, 1], line=GUIDE)],
            axis("share of rows taken", **_SHARE),
            axis("lift", rangemode="tozero"),
        ),
    )


def _along_threshold(ranks: Ranks, outcome: Outcome, part: str) -> Chart:
    threshold, scores = outcome.settings.loss.parameters["threshold"], outcome.scores[part] or {}
    chances = LOGIT.to_mean(ranks.values)
    # Even steps, and steps by rank, which matter where one class is rare.
    steps = np.concatenate(
        [np.linspace(0, 1, 101), chances[spaced(len(chances), 100)], [threshold]]
    )
    steps = np.unique(steps[steps <= chances[-1]])
    precision, recall = precision_and_recall(ranks, steps)
    lines = {"precision": (precision, BLUE), "recall": (recall, ORANGE)}
    traces = [
        trace(
            "lines",
            as_list(steps),
            as_list(values),
            f"threshold %{{x:.3f}}<br>{name} %{{y:.1%}}",
            name=name,
            line={"color": colour},
        )
        for name, (values, colour) in lines.items()
    ]
    shows = "no row is called positive"
    if scores["precision"] is not None:
        shows = f"precision is {scores['precision']:.1%} and recall {scores['recall']:.1%}"
    return Chart(
        "threshold",
        "Precision and recall",
        "Precision is the share of the rows called positive that are; recall, the share of the "
        "positive rows that are called so. The dashed line is the model's threshold.",
        f"On the {PART_ROWS[part]} rows, at the threshold of {threshold:g}, {shows}.",
        figure(
            [*traces, trace("lines", [threshold] * 2, [0, 1], line=GUIDE, showlegend=False)],
            axis("threshold", range=[0, min(1.05 * max(chances[-1], threshold), 1)]),
            axis("share", **_SHARE),
            showlegend=True,
        ),
    )


def _roc(ranks: Ranks, auc: float, rows: str) -> Chart:
    false, true = (
        np.append(0, each[::-1].cumsum()) / each.sum()
        for each in (ranks.negatives, ranks.positives)
    )
    # Even steps along the curve, however rare one class is.
    steps = np.searchsorted(false + true, np.linspace(0, 2, _ROC_POINTS))
    kept = np.unique(steps.clip(max=len(true) - 1))
    curve = trace(
        "lines",
        as_list(false[kept]),
        as_list(true[kept]),
        "threshold %{customdata:.3f}<br>true positives %{y:.1%}<br>false positives %{x:.1%}",
        customdata=as_list(np.append(1, LOGIT.to_mean(ranks.values[::-1]))[kept]),
        line={"color": BLUE},
    )
    return Chart(
        "roc",
        "ROC curve",
        "Each point is a threshold. The nearer the top left the better; the diagonal is guessing.",
        f"On the {rows} rows the area under the curve is {auc:.3f}: the chance that a positive "
        "row ranks above a negative one.",
        figure(
            [curve, diagonal(0, 1)],
            axis("false positive rate", **_SHARE),
            axis("true positive rate", **_SHARE),
        ),
    )


def _calibration(ranks: Ranks, positive: str, rows: str) -> Chart:
    weights = ranks.negatives + ranks.positives
    bins = (_BINS * (weights.cumsum() - weights / 2) / weights.sum()).astype(np.intp)
    totals = np.bincount(bins, weights)
    said, seen = (
        np.bincount(bins, each)[totals > 0] / totals[totals > 0]
        for each in (weights * LOGIT.to_mean(ranks.values), ranks.positives)
    )
    worst = np.abs(said - seen).argmax()
    hover = "predicted %{x:.1%}<br>observed %{y:.1%}"
    style = {"line": {"color": BLUE}, "marker": {"size": 8}}
    return Chart(
        "calibration",
        "Calibration",
        "Rows are grouped by predicted probability. On the diagonal, 30% means 3 times in 10.",
        f"On the {rows} rows the widest miss is a group given {said[worst]:.1%}, of which "
        f"{seen[worst]:.1%} were positive.",
        figure(
            [trace("lines+markers", as_list(said), as_list(seen), hover, **style), diagonal(0, 1)],
            axis(f"predicted chance of {positive}", **_SHARE),
            axis("observed share", **_SHARE),
        ),
    )
