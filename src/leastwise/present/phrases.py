"""The sentences and number formats that the terminal, the report and the workbench share."""

import math
from typing import Any

from leastwise.errors import counted, listed
from leastwise.fitting import Outcome

SCORE_LABELS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "pinball": "pinball",
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "auc": "AUC",
}
PART_LABELS = {"train": "train", "cv": "cross-validation", "holdout": "holdout"}
_PENALTIES = {"l2": "ridge", "l1": "lasso", "elastic": "elastic net"}
_DUTY_LABELS = {
    "weights": "Weights",
    "group": "Groups",
    "fold_column": "Folds",
    "cluster": "Clusters",
    "time": "Time",
}
_LOSSES = {
    "mse": "Least squares",
    "mae": "Median (least absolute error) regression",
    "quantile": "Quantile regression",
    "huber": "Huber regression",
    "logistic": "Logistic regression",
}


def number(value: Any, digits: int = 4) -> str:
    """A figure for people: a few significant digits, with thousands marks."""
    if value is None or not math.isfinite(value):
        return ""
    if 10**digits <= abs(value) + 0.5 < 1e12:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}" if value == round(value) else f"{value:#,.{digits}g}".rstrip(".")


def p_value(value: float | None) -> str:
    return "" if value is None else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def shown_scores(outcome: Outcome) -> list[str]:
    """The names of the scores worth a column, the searched one first."""
    others = ("accuracy", "auc") if outcome.classes else ("rmse", "mae", "r2")
    return list(dict.fromkeys([outcome.score, *others]))


def fairest_part(outcome: Outcome) -> str:
    """Whose scores to quote."""
    return next(part for part in ("holdout", "cv", "train") if outcome.scores[part])


def data_sentence(outcome: Outcome) -> str:
    rows, roles = outcome.rows, [column["role"] for column in outcome.columns]
    kinds = [
        f"{roles.count(role):,} {role if roles.count(role) == 1 else plural}"
        for role, plural in (("number", "numbers"), ("category", "categories"), ("date", "dates"))
        if role in roles
    ]
    duties = {duty: getattr(outcome.options, duty) for duty in _DUTY_LABELS}
    busy = {name.strip().casefold() for name in duties.values() if name}
    unused = [
        column["name"]
        for column in outcome.columns
        if column["role"] == "unused" and column["name"].casefold() not in busy
    ]
    extras = [f"{_DUTY_LABELS[duty]}: {listed([name])}." for duty, name in duties.items() if name]
    extras += [f"Not used: {listed(unused, 4)}."] if unused else []
    shares = [
        f"{rows['train']:,} train",
        f"{rows['holdout']:,} held out",
        f"{rows['dropped']:,} dropped",
    ]
    return (
        f"{counted(rows['read'], 'row')} ({', '.join(each for each in shares if each[0] != '0')}). "
        f"Features: {', '.join(kinds)}." + "".join(f" {each}" for each in extras)
    )


def model_sentence(outcome: Outcome) -> str:
    options, searched = outcome.options, len(outcome.search_values.get("strength", ()))
    text = _LOSSES[options.loss or "mse"]
    if options.quantile:
        text += f" at {options.quantile:g}"
    if outcome.classes:
        text += f' for the chance of "{outcome.classes[1]}"'
    if options.penalty == "none":
        text += ", no penalty."
    else:
        text += f", {_PENALTIES[options.penalty or 'l2']} penalty, λ = {outcome.strength:.3g}"
        rule = "the best"
        if outcome.overruled:
            rule = "one"
        elif options.select == "1se":
            rule = "the strongest within one standard error of the best"
        folds = len(outcome.fold_scores)
        text += (
            f" ({rule} of {searched} values in {folds}-fold cross-validation)."
            if searched > 1
            else "."
        )
    text += f" Solver: {outcome.solver}"
    if outcome.descent:
        text += f", {counted(outcome.descent.epochs, 'epoch')} at rate {outcome.descent.rate:.3g}"
    return text + (". The final model is refitted on all rows." if outcome.refitted else ".")


def verdict(outcome: Outcome) -> str:
    """How far off a prediction typically is, against guessing."""
    part = fairest_part(outcome)
    scores, guess = outcome.scores[part] or {}, outcome.baseline[part] or {}
    where = "On the rows it was fitted to" if part == "train" else "On rows it has not seen"
    if outcome.classes:
        text = f"{where}, the model picks the right class {scores['accuracy']:.1%} of the time"
        return text + (
            f"; always guessing the commoner class gets {guess['accuracy']:.1%}." if guess else "."
        )
    text = (
        f"{where}, a prediction of {outcome.scale} is typically off by {number(scores['mae'], 3)}"
    )
    return text + (
        f"; always guessing the mean is off by {number(guess['mae'], 3)}." if guess else "."
    )


def inference_sentence(outcome: Outcome) -> str:
    found = outcome.inference
    if found is None:
        if outcome.options.penalty != "none":
            return "A penalty leaves no valid p-values; for those, use --penalty none."
        return "There are no standard errors: the fit is short of the optimum, or of rows."
    kind = {"classical": "Classical", "robust": "Robust (HC3)", "cluster": "Clustered"}[
        found["errors"]
    ]
    labels = {"r2": "R²", "adjusted_r2": "adjusted R²", "f": "F", "aic": "AIC", "bic": "BIC"}
    figures = [
        f"{label} {number(found[name])}" + (f" (p {p_value(found['f_p'])})" if name == "f" else "")
        for name, label in labels.items()
        if found[name] is not None
    ]
    return (
        f"{kind} standard errors, from {counted(found['rows'], 'row')}. "
        + ", ".join(figures)
        + "." * bool(figures)
    )
