"""Findings about the predictions: the spread of their errors, and their sign."""

import math
from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Floats
from leastwise.explain.findings import remedies
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding
from leastwise.wording import number

_UNEVEN = 1.5
_IMPOSSIBLE_SHARE, _IMPOSSIBLE_ROWS = 0.01, 3


def heteroscedastic(evidence: Evidence) -> Iterator[Finding]:
    points = evidence.points
    if evidence.has_link or evidence.is_exact or len(points.actual) < 20:
        return
    fitted = points.fitted[points.drawn]
    residuals = points.actual[points.drawn] - fitted
    third = len(fitted) // 3
    low, high = np.partition(fitted, [third, -third])[[third, -third]]
    sides = [fitted <= low, fitted >= high]
    if low >= high:
        sides = (
            [fitted <= low, fitted > low] if (fitted > low).any() else [fitted < low, fitted >= low]
        )
    if min(map(np.count_nonzero, sides)) < 6:
        return
    # Weights that already follow the spread leave nothing to fix.
    forms, found = [residuals], []
    if evidence.settings.weights_are == "precision":
        forms.append(residuals * np.sqrt(points.weight[points.drawn]))
    for scaled in forms:
        (small, small_error), (large, large_error) = (_spread(scaled[side]) for side in sides)
        found.append((large / small, math.hypot(small_error, large_error)))
    ratio, error = min(found, key=lambda each: abs(math.log(each[0])))
    if abs(math.log(ratio)) < max(math.log(_UNEVEN), 3.3 * error / evidence.distinct_share**0.5):
        return
    larger, smaller = ("high", "low") if ratio > 1 else ("low", "high")
    assumes = evidence.inference is not None and evidence.settings.errors == "classical"
    assumes &= not (evidence.inference and evidence.inference.covariance.tied)
    remedy = {"errors": None if evidence.loss.usual_errors != "classical" else "robust"}
    yield Finding(
        "heteroscedastic",
        (evidence.target,),
        f"Errors are {max(ratio, 1 / ratio):.1f} times as large for {larger} predictions as for "
        f"{smaller} ones, so one ± figure does not fit every row."
        + " These standard errors assume that it does."
        * assumes,
        "Use errors that do not",
        remedy if assumes else {},
        stake=0.25 if assumes else 0.03,
    )


def _spread(residuals: Floats) -> tuple[float, float]:
    """The mean distance from their mean, and the standard error of its logarithm."""
    count = len(residuals)
    sizes = np.abs(residuals - residuals.sum() / count)
    # So that one wild row cannot pass for a pattern.
    sizes = np.minimum(sizes, 5 * sizes.sum() / count)
    mean = float(sizes.sum()) / count + 1e-300
    variation = max(float(sizes @ sizes) / count / mean / mean - 1, math.pi / 2 - 1)
    return mean, (variation / count) ** 0.5


def impossible(evidence: Evidence) -> Iterator[Finding]:
    census, schema = evidence.dataset.main.census, evidence.dataset.schema
    is_plain = schema.is_as_read and schema.target.role != "date"
    is_amount = is_plain and not evidence.has_link
    if not is_amount or census.low < 0 < census.high or census.rows < 30:
        return
    sign, fitted = (1 if census.low >= 0 else -1), evidence.points.fitted[evidence.points.drawn]
    # A prediction that rounds to 0 is not worth a word.
    count = np.count_nonzero(sign * fitted < -0.01 * evidence.encoding.target_scale)
    if count >= max(_IMPOSSIBLE_SHARE * len(fitted), _IMPOSSIBLE_ROWS):
        side, worst = "negative" if sign > 0 else "positive", sign * (sign * fitted).min()
        share = np.count_nonzero(sign * fitted < 0) / len(fitted)
        yield Finding(
            "impossible",
            (evidence.target,),
            f'"{evidence.target}" is never {side}, yet {share:.0%} of the predictions are (as far '
            f"as {number(worst, 3)}). The model does not suit that end of its range.",
            "Learn curves, and a log link if it helps",
            remedies.flexible(evidence),
            stake=min(3 * share, 0.6),
        )


CHECKS = (heteroscedastic, impossible)
