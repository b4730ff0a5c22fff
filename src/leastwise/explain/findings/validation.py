"""Findings about the scores, and about whether the solver finished."""

import math
from collections.abc import Iterator

import numpy as np
lazy from scipy import special

from leastwise.arrays import reciprocal
from leastwise.explain.findings import remedies
from leastwise.explain.findings.evidence import Evidence, Shortfall
from leastwise.finding import Finding
from leastwise.losses.scores import MSE
from leastwise.wording import number

_OVERFIT, _WORSE_HOLDOUT = 1.4, 1.25
# Below these an effect is real: for all the terms together, and for the best of them.
_TOGETHER_P, _BEST_P = 0.05, 0.025


def not_converged(evidence: Evidence) -> Iterator[Finding]:
    if evidence.shortfall:
        yield _short_descent(evidence, evidence.shortfall)
    elif not evidence.converged:
        yield Finding(
            "not_converged",
            (),
            "The solver reached its limit of steps before its test of optimality passed, so the "
            "weights may be off. Use a stronger penalty, or drop near-duplicate columns.",
            stake=0.9,
        )
    elif not evidence.search_converged:
        yield Finding(
            "not_converged",
            (),
            "In a fold of the cross-validation the solver reached its limit of steps, so some of "
            "those scores may be off. The final model is optimal for its λ.",
            stake=0.2,
        )


def _short_descent(evidence: Evidence, short: Shortfall) -> Finding:
    [name] = evidence.encoding.names([short.position])
    kind = "standardised weight" if evidence.settings.standardize else "weight"
    cause, advice = "It needs more epochs.", "Or solve exactly"
    remedy = remedies.exact_solver(evidence)
    if short.overshoots:
        cause = (
            "The learning rate is too high to settle on this loss, so more epochs will not help."
        )
        advice, remedy = "Let the step shrink", {"learning_rate": None}
    return Finding(
        "not_converged",
        evidence.columns_behind([short.position] if short.position else []),
        f"After {short.epochs:,} epochs the objective is still {100 * short.excess:.3g}% above "
        f'the optimum, and the {kind} of "{name}" is {short.reached:.3g} where the optimum has '
        f"{short.optimal:.3g}. {cause}",
        advice,
        remedy,
        stake=0.9,
    )


def _gain(evidence: Evidence) -> float | None:
    """The share of a constant guess's loss that the model removes in cross-validation."""
    scores, baseline = evidence.card.scores["cv"], evidence.card.baseline["cv"]
    if scores is None or baseline is None:
        return None
    name = (MSE if evidence.loss.is_quadratic else evidence.loss.searched).name
    return 1 - (scores[name] or 0) / guess if (guess := baseline[name]) else None


def no_signal(evidence: Evidence) -> Iterator[Finding]:
    gain, rows, how = _gain(evidence), evidence.rows, "On unseen rows"
    if gain is None and evidence.loss.is_quadratic and rows > evidence.term_count + 1:
        gain = 1 - evidence.unexplained * (rows - 1) / (rows - evidence.term_count - 1)
        how = "Allowing for the number of terms,"
    # The best of many tries beats the baseline a little by luck alone.
    if gain is None or gain >= min(max(8 / (rows * evidence.distinct_share), 0.002), 0.15):
        return
    is_constant = evidence.is_exact and not evidence.final.has_effect.any()
    if is_constant or not _shows_an_effect(evidence):
        is_beside = evidence.dataset.schema.has_offset
        guess = f'one {"rate" if is_beside else "value"} for "{evidence.target}" every time'
        amount = f"only {gain:.1%} below" if gain >= 0.0005 else "no lower than"
        yield Finding(
            "no_signal",
            (),
            f"{how} the model's loss is {amount} that of guessing {guess}, so it is of little "
            "use for predicting. That does not prove that the columns have no effect.",
            stake=0.7,
        )


def _shows_an_effect(evidence: Evidence) -> bool:
    """Weak prediction is not absence of effect: a trial can be clear and explain 1%."""
    encoding, factorization = evidence.encoding, evidence.final.factorization
    if evidence.inference:
        by_output = evidence.inference.estimate.table()["p"].reshape(-1, encoding.stack.width)
        chances = by_output[:, encoding.terms].ravel()
        if (chances * len(chances) < 2 * _BEST_P).any():
            return True
        if isinstance(together := evidence.inference.overall["f_p"], float):
            return together < _TOGETHER_P
    if (
        factorization is None
        or not (encoding.intercept and encoding.target_scale)
        or evidence.loss.outputs > 1
    ):
        return False
    # For two classes too, these tests of a straight line are the score tests.
    weights, (gram, cross, _, _) = evidence.points.weight, evidence.final.fold.quadratic
    rows = (
        evidence.rows * evidence.distinct_share * float(weights.mean() ** 2 / np.mean(weights**2))
    )
    if evidence.holds_out_cells:
        rows = evidence.cases
    variance, terms = encoding.marginals.target_variance, len(factorization.kept)
    explained = float(factorization.whitened_cross @ factorization.whitened_cross) / variance
    if (
        0 < terms < rows - 2
        and special.betaincc(terms / 2, (rows - terms - 1) / 2, explained) < _TOGETHER_P
    ):
        return True
    # A rare level's mean is too far from normal for so small a chance.
    is_common = gram.diagonal * (encoding.is_live & ~encoding.basis.is_indicator) > 0
    is_common |= encoding.is_live & (encoding.marginals.mean * rows >= 30)
    best = float((cross * cross * reciprocal(gram.diagonal))[is_common].max(initial=0)) / variance
    alone = special.betaincc(0.5, max(rows - 2, 1) / 2, min(best, 1))
    return bool(alone * max(np.count_nonzero(is_common), 1) < _BEST_P)


def overfit(evidence: Evidence) -> Iterator[Finding]:
    card, searched = evidence.card, evidence.loss.searched
    part = "cv" if card.scores["cv"] else "holdout"
    train, unseen, baseline = (
        (scores or {}).get(searched.name)
        for scores in (card.scores["train"], card.scores[part], card.baseline[part])
    )
    if train is None or not unseen or not baseline or evidence.holds_out_cells:
        return
    if unseen > _OVERFIT * train and unseen - train > 0.15 * baseline:
        yield Finding(
            "overfit",
            (),
            f"The {searched.label} on unseen rows ({unseen:.4g}) is far above that on the training "
            f"rows ({train:.4g}), so trust only the first.",
            "To narrow the gap, add a penalty",
            remedies.with_ridge(evidence),
            stake=min((unseen - train) / baseline, 0.7),
        )


def holdout_differs(evidence: Evidence) -> Iterator[Finding]:
    card, searched = evidence.card, evidence.loss.searched
    if (holdout := card.scores["holdout"]) is None or evidence.holds_out_cells:
        return
    name = "test table" if evidence.dataset.test else "holdout"
    if "auc" in holdout and holdout["auc"] is None and evidence.has_classes:
        claim = f"The {name} has rows of one class only, so its scores say little."
    elif card.scores["cv"] and _is_far_worse(evidence):
        theirs, ours = (number(each[searched.name], 3) for each in (holdout, card.scores["cv"]))
        claim = (
            f"The {searched.label} on the {name} ({theirs}) is far above that in cross-validation "
            f"({ours}), so its rows differ from the training rows."
        )
    else:
        return
    shuffles = evidence.given.split == "ordered" and not evidence.dataset.test
    yield Finding(
        "holdout_differs",
        (),
        claim,
        "If the order of the rows means nothing, shuffle them",
        {"split": "shuffled"} if shuffles else {},
        stake=0.6,
    )


def _is_far_worse(evidence: Evidence) -> bool:
    card, name = evidence.card, evidence.loss.searched.name
    holdout, folds = ((card.scores[part] or {})[name] or 0.0 for part in ("holdout", "cv"))
    error = math.hypot(card.spread["holdout"] or 0, card.spread["cv"] or 0)
    is_material = holdout > _WORSE_HOLDOUT * folds and evidence.unexplained > 1e-20
    return is_material and holdout - folds > 3 * error


CHECKS = (not_converged, no_signal, overfit, holdout_differs)
