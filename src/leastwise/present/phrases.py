"""The sentences and number formats that the terminal, the report and the workbench share."""

from leastwise.errors import counted, listed
from leastwise.fitting import Outcome
from leastwise.wording import number

PART_LABELS = {"train": "train", "cv": "cross-validation", "holdout": "holdout"}
_DUTY_LABELS = {
    "weights": "Weights",
    "group": "Groups",
    "fold_column": "Folds",
    "cluster": "Clusters",
    "time": "Time",
}


def p_value(value: float | None) -> str:
    return "" if value is None else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def linear_scale(outcome: Outcome) -> str:
    """What a weight changes."""
    name = outcome.settings.loss.link.scale_name
    return f"the {name}" if name else outcome.scale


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
    duties = {duty: getattr(outcome.given, duty) for duty in _DUTY_LABELS}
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
    settings, searched = outcome.settings, len(outcome.search_values.get("strength", ()))
    text = settings.loss.title
    if outcome.classes:
        text += f' for the chance of "{outcome.classes[1]}"'
    if not settings.penalty.shrinks:
        text += ", no penalty."
    else:
        text += f", {settings.penalty.title} penalty, λ = {outcome.strength:.3g}"
        rule = "the best"
        if outcome.overruled:
            rule = "one"
        elif settings.select == "1se":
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
    return f"{where}, {outcome.settings.loss.verdict(outcome.scale, scores, guess)}."


def inference_sentence(outcome: Outcome) -> str:
    found = outcome.inference
    if found is None:
        if outcome.settings.penalty.shrinks:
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
