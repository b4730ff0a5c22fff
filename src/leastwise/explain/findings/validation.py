"""Findings about the scores, and about whether the solver finished."""

from collections.abc import Iterator

from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding
from leastwise.selection.held_out import score_name
from leastwise.solvers.losses import weighted_quantile


def not_converged(evidence: Evidence) -> Iterator[Finding]:
    short = evidence.shortfall
    if short:
        name = evidence.names[short.term - 1] if short.term else "(intercept)"
        yield Finding(
            "not_converged",
            evidence.column_names([evidence.sources[short.term - 1]] if short.term else []),
            f"After {short.epochs:,} epochs the objective is still {100 * short.excess:.3g}% above "
            f'the optimum, and the standardised weight of "{name}" is {short.reached:.3g} where '
            f"the optimum has {short.optimal:.3g}. Raise --epochs, or use --solver auto.",
        )
    elif not evidence.converged:
        yield Finding(
            "not_converged",
            (),
            "The solver reached its limit of steps before its test of optimality passed, in the "
            "final fit or in a fold. Use a stronger penalty, or drop near-duplicate columns.",
        )


def _gain(evidence: Evidence, part: str) -> float | None:
    """The share of a constant guess's loss that the model removes."""
    scores, baseline = evidence.card.scores[part], evidence.card.baseline[part]
    if scores is None or baseline is None:
        return None
    name = "mse" if evidence.loss.name == "mse" else score_name(evidence.loss)
    guess, points = baseline[name] or 0.0, evidence.points
    if name in ("mae", "pinball"):
        # The best constant under these losses is a quantile, which the mean would flatter.
        actual, weights = points.actual[points.drawn], points.weight[points.drawn]
        loss = evidence.loss if name == "pinball" else evidence.loss._replace(name="mae")
        constants = (
            weighted_quantile(actual, weights, loss.quantile),
            weights @ actual / weights.sum(),
        )
        best, mean = (weights @ loss.values(actual, 0 * actual + each) for each in constants)
        guess *= float(best / mean) if mean else 1
    return 1 - (scores[name] or 0) / guess if guess else None


def no_signal(evidence: Evidence) -> Iterator[Finding]:
    gain, rows = _gain(evidence, "cv"), evidence.rows
    if gain is None and evidence.loss.name == "mse" and rows > len(evidence.names) + 1:
        gain = 1 - evidence.unexplained * (rows - 1) / (rows - len(evidence.names) - 1)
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
    card, name = evidence.card, score_name(evidence.loss)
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
    if not evidence.final.fold.dataset.is_shuffled:
        return
    sequel = evidence.residuals.sequel
    scored = evidence.card.scores["cv"] or evidence.card.scores["holdout"]
    link = sequel.autocorrelation
    if scored and link > max(0.3, 4 / sequel.rows**0.5) and evidence.unexplained > 1e-20:
        yield Finding(
            "time_order",
            (),
            f"Each row's error resembles the one before it (correlation {link:.2f}). If the rows "
            "are in time order or come in groups, shuffled scores flatter the model: "
            "use --split time, or --group.",
        )


CHECKS = (not_converged, no_signal, overfit, time_order)
