"""Findings about counts: that they vary too much, or that a level has none."""

from collections.abc import Iterator

import numpy as np

from leastwise.errors import listed
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding
from leastwise.linalg.moments import Moments
from leastwise.losses.links import LOG
from leastwise.wording import number

# Errors are then a tenth too small.
_OVERDISPERSED = 1.25
_BEYOND_CHANCE = 3.0
# An average level of the same size would have this many rows' worth, and at least so many events.
_LEAST_ROWS = _LEAST_EVENTS = 5


def overdispersed(evidence: Evidence) -> Iterator[Finding]:
    loss, points, settings = evidence.loss, evidence.points, evidence.settings
    assumes = settings.errors == "classical" and settings.weights_are != "precision"
    if not loss.fixes_variance or (evidence.inference and not assumes):
        return
    own = points.drawn & points.trained
    counts, trials = (points.actual * points.trials)[own], points.trials[own]
    has_trials = "trials" in evidence.dataset.schema.duties
    if np.abs(counts - np.rint(counts)).max() > 1e-6 or (has_trials and trials.max() < 2):
        return  # rates and single trials have no variance of their own to compare with
    rows = evidence.rows * float(np.mean(points.weight[own] / trials))
    used = min(evidence.term_count + 1, evidence.rows / 2) * (not evidence.is_flexible)
    ratio = evidence.squared_error / (rows * (1 - used / evidence.rows))
    if evidence.inference and isinstance(exact := evidence.inference.overall["dispersion"], float):
        ratio = exact
    # The variance of a squared Pearson residual is 2, plus about 1 over the count's variance.
    variances = trials * np.square(loss.spreads(points.fitted[own]))
    error = (np.mean(2 + 1 / np.maximum(variances, 1e-3)) / evidence.rows) ** 0.5
    if ratio < max(_OVERDISPERSED, 1 + _BEYOND_CHANCE * error):
        return
    law = "binomial" if has_trials else "Poisson"
    whose = "these standard errors are" if evidence.inference else f"{law} standard errors would be"
    yield Finding(
        "overdispersed",
        (evidence.target,),
        f'About its predictions, "{evidence.target}" has {number(ratio, 2)} times the variance '
        f"that the {law} law allows. So {whose} too small, by "
        f"a factor of about {number(ratio**0.5, 2)}."
        + " --loss negbin models the extra variance."
        * (not has_trials),
        "Use errors that allow for it",
        {"errors": "robust"} if evidence.inference else {},
        stake=0.7 if evidence.inference else 0.1,
    )


def empty_levels(evidence: Evidence) -> Iterator[Finding]:
    """With no penalty, the missing standard errors tell of them."""
    moments, encoding = evidence.final.fold.train, evidence.encoding
    if evidence.loss.link is not LOG or evidence.inference or not encoding.stack.slots:
        return
    if not isinstance(moments, Moments):
        return
    weights, about_mean = moments.slot_sums.by_dense[:, [0, -1]].T
    expected = weights * moments.origin[-1]
    rows = weights * evidence.cases / moments.weight
    events = rows * (moments.origin[-1] if evidence.loss.models_counts else 1)
    is_empty = (expected + about_mean <= 1e-13 * expected) & (rows >= _LEAST_ROWS)
    slots = np.flatnonzero(is_empty & (events >= _LEAST_EVENTS))
    if len(slots):
        terms = encoding.stack.dense + slots[np.argsort(-weights[slots], kind="stable")]
        yield Finding(
            "separation",
            evidence.columns_behind(terms.tolist()),
            f'"{evidence.target}" is 0 in every row with {listed(encoding.names(terms), 4)}. The '
            f"rows cannot say how low {'that level' if len(terms) == 1 else 'those levels'} "
            "should go, so the shrinkage alone decides it.",
            stake=0.1,
        )


CHECKS = (overdispersed, empty_levels)
