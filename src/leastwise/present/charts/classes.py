"""How well a logistic model ranks its rows, and whether its probabilities hold."""

from collections.abc import Iterator

import numpy as np

from leastwise.explain.scores import Ranks
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.losses.links import LOGIT
from leastwise.present.charts.chart import BLUE, Chart, axis, diagonal, figure, label, trace

_ROC_POINTS = 500
_BINS = 10
_ROWS = {"cv": "cross-validated", "holdout": "holdout", "train": "training"}
_SHARE = {"range": [-0.02, 1.02], "tickformat": ".0%"}


def class_charts(outcome: Outcome) -> Iterator[Chart]:
    if not outcome.ranks or outcome.classes is None:
        return
    part = next(part for part in _ROWS if part in outcome.ranks)
    ranks, rows = outcome.ranks[part], _ROWS[part]
    if (auc := ranks.auc()) is not None:
        yield _roc(ranks, auc, rows)
    yield _calibration(ranks, label(str(outcome.classes[1])), rows)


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
