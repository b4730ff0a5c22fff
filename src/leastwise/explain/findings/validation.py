"""Findings about the scores, and about whether the solver finished."""

from collections.abc import Iterator

import numpy as np

from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding
from leastwise.losses import SmoothLoss
from leastwise.losses.scores import MSE


def not_converged(evidence: Evidence) -> Iterator[Finding]:
    short = evidence.shortfall
    if short:
        [name] = evidence.encoding.names([short.position])
        kind = "standardised weight" if evidence.settings.standardize else "weight"
        yield Finding(
            "not_converged",
            evidence.columns_behind([short.position] if short.position else []),
            f"After {short.epochs:,} epochs the objective is still {100 * short.excess:.3g}% above "
            f'the optimum, and the {kind} of "{name}" is {short.reached:.3g} where '
            f"the optimum has {short.optimal:.3g}. Raise --epochs, or use --solver auto.",
        )
    elif not evidence.converged:
        yield Finding(
            "not_converged",
            (),
            "The solver reached its limit of steps before its test of optimality passed, so the "
            "weights may be off. Use a stronger penalty, or drop near-duplicate columns.",
        )
    elif not evidence.search_converged:
        yield Finding(
            "not_converged",
            (),
            "In a fold of the cross-validation the solver reached its limit of steps, so some of "
            "those scores may be off. The final model is optimal for its λ.",
        )


def _gain(evidence: Evidence, part: str) -> float | None:
    """The share of a constant guess's loss that the model removes."""
    scores, baseline = evidence.card.scores[part], evidence.card.baseline[part]
    if scores is None or baseline is None:
        return None
    loss, points = evidence.loss, evidence.points
    score = MSE if loss.is_quadratic else loss.searched
    guess = baseline[score.name] or 0.0
    if not isinstance(loss, SmoothLoss):
        # The best constant under these losses is a quantile, which the mean would flatter.
        actual, weights = points.actual[points.drawn], points.weight[points.drawn]
        constants = np.array([[loss.null_fit(actual, weights)], [weights @ actual / weights.sum()]])
        best, mean = score.measure(actual, constants) @ weights
        guess *= float(best / mean) if mean else 1
    return 1 - (scores[score.name] or 0) / guess if guess else None


def no_signal(evidence: Evidence) -> Iterator[Finding]:
    gain, rows = _gain(evidence, "cv"), evidence.rows
    if gain is None and evidence.loss.is_quadratic and rows > evidence.term_count + 1:
        gain = 1 - evidence.unexplained * (rows - 1) / (rows - evidence.term_count - 1)
    # The best of many tries beats the baseline a little by luck alone.
    if gain is not None and gain < min(max(8 / (rows * evidence.distinct_share), 0.002), 0.15):
        how = f"only {gain:.1%} below" if gain >= 0.0005 else "no lower than"
        yield Finding(
            "no_signal",
            (),
            f"On unseen rows the model's loss is {how} that of guessing one value for "
            f'"{evidence.target}" every time. These columns show no straight-line effect: '
            "try --splines, other columns or more rows.",
        )


def overfit(evidence: Evidence) -> Iterator[Finding]:
    card, name = evidence.card, evidence.loss.searched.name
    part = "cv" if card.scores["cv"] else "holdout"
    train, unseen, baseline = (
        (scores or {}).get(name)
        for scores in (card.scores["train"], card.scores[part], card.baseline[part])
    )
    if train is None or not unseen or not baseline:
        return
    if unseen > 1.4 * train and unseen - train > 0.15 * baseline:
        yield Finding(
            "overfit",
            (),
            f"The error on unseen rows ({unseen:.4g}) is far above that on the training rows "
            f"({train:.4g}), so trust only the first. A stronger penalty (--select 1se), fewer "
            "columns or more rows would narrow the gap.",
        )


def time_order(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.dataset.is_shuffled:
        return
    sums = evidence.residuals.sums
    scored = evidence.card.scores["cv"] or evidence.card.scores["holdout"]
    link = sums.autocorrelation
    if scored and link > max(0.3, 4 / sums.rows**0.5) and evidence.unexplained > 1e-20:
        yield Finding(
            "time_order",
            (),
            f"Each row's error resembles the one before it (correlation {link:.2f}). If the rows "
            "are in time order or come in groups, shuffled scores flatter the model: "
            "use --split time, or --group.",
        )


CHECKS = (not_converged, no_signal, overfit, time_order)
