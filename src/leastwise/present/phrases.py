"""The sentences and number formats that the terminal, the report and the workbench share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from leastwise.errors import counted, joined, listed
from leastwise.fitting import Outcome
from leastwise.losses.links import LOG
from leastwise.losses.logistic import USUAL_THRESHOLD
from leastwise.wording import number

PART_LABELS = {"train": "train", "cv": "cross-validation", "holdout": "holdout"}
PART_ROWS = {"cv": "cross-validated", "holdout": "holdout", "train": "training"}
_DUTY_LABELS = {
    "weights": "Weights",
    "exposure": "Exposure",
    "offset": "Offset",
    "trials": "Trials",
    "group": "Groups",
    "fold_column": "Folds",
    "cluster": "Clusters",
    "time": "Time",
}
ERRORS = {
    "classical": "Classical",
    "robust": "Robust (HC3)",
    **{f"hc{kind}": f"Robust (HC{kind})" for kind in range(4)},
    "newey-west": "Newey-West",
    "cluster": "Clustered",
    "nid": "Robust (nid)",
    "sampling": "Survey",
}
_WEIGHTS = {"precision": "inverse variances", "counts": "counts", "sampling": "sampling weights"}
# With the rarer class at least this common, accuracy says enough.
_BALANCED = 0.3
_MOST_TESTS = 12


def p_value(value: float | None) -> str:
    return "" if value is None else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def linear_scale(outcome: Outcome) -> str:
    """What a weight changes."""
    if outcome.flexible and outcome.flexible.link == "log":
        return f"the logarithm of {outcome.scale}"
    loss, name = outcome.settings.loss, outcome.settings.loss.link.scale_name
    if loss.link is LOG:
        return f"the logarithm of {outcome.scale}"
    if loss.outputs > 1 and outcome.classes:
        if outcome.settings.penalty.shrinks:
            return "a class's score (whose differences are log-odds)"
        return f'the log-odds against "{outcome.classes[0]}"'
    return f"the {name}" if name else outcome.scale


def ratio_gloss(outcome: Outcome) -> str:
    what = "the prediction" if outcome.settings.loss.link is LOG else "the odds"
    interval = ", whose interval is shown" if outcome.inference else ""
    return f"; a unit multiplies {what} by the ratio{interval}"


def class_gloss(part: str) -> str:
    return (
        f"on the {PART_ROWS[part]} rows; precision is of the rows named so, and recall of the "
        "class's own"
    )


def fairest_part(outcome: Outcome) -> str:
    """Whose scores to quote."""
    if outcome.holds_out_cells:
        return "train"
    return next(part for part in ("holdout", "cv", "train") if outcome.scores[part])


def data_sentence(outcome: Outcome) -> str:
    rows, roles = outcome.rows, [column["role"] for column in outcome.columns]
    kinds = [
        f"{roles.count(role):,} {role if roles.count(role) == 1 else plural}"
        for role, plural in (("number", "numbers"), ("category", "categories"), ("date", "dates"))
        if role in roles
    ]
    given = {duty: getattr(outcome.given, duty) or () for duty in _DUTY_LABELS}
    duties = {duty: [each] if isinstance(each, str) else each for duty, each in given.items()}
    busy = {
        name.strip().casefold() for names in (*duties.values(), outcome.consulted) for name in names
    }
    unused = [
        column["name"]
        for column in outcome.columns
        if column["role"] == "unused" and column["name"].casefold() not in busy
    ]
    extras = [f"{_DUTY_LABELS[duty]}: {listed(names)}." for duty, names in duties.items() if names]
    if outcome.offset and not outcome.given.offset:
        extras.append(f"Offset: {outcome.offset}.")
    extras += [f"Only rows where {outcome.given.where}."] if outcome.given.where else []
    extras += [f"Not used: {listed(unused, 4)}."] if unused else []
    shares = [
        f"{rows['train']:,} train",
        f"{rows['holdout']:,} held out",
        f"{rows['dropped']:,} dropped",
    ]
    return (
        f"{counted(rows['read'], 'row')} ({', '.join(each for each in shares if each[0] != '0')}). "
        f"Features: {', '.join(kinds) or 'none'}." + "".join(f" {each}" for each in extras)
    )


def model_sentence(outcome: Outcome) -> str:
    settings, searched = outcome.settings, len(outcome.search_values.get("strength", ()))
    text = settings.loss.title
    if settings.loss.outputs > 1:
        text += f" for {settings.loss.outputs} classes"
    elif outcome.classes:
        text += f' for the chance of "{outcome.classes[1]}"'
    if outcome.flexible:
        pairs = len(outcome.flexible.pairs)
        paired = counted(pairs, "pair") if pairs else "no pair"
        text += f", flexible: a shape for each column, and {paired}"
        text += ". Their effects multiply (a log link)." if outcome.flexible.link == "log" else "."
        return (
            text + _known(outcome) + " The final model is refitted on all rows." * outcome.refitted
        )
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
    if outcome.absorbed:
        effects = [
            f"{name} ({counted(count, 'level')})" for name, count in outcome.absorbed.items()
        ]
        text += f" Fixed effects: {joined(effects, 8)}."
    text += f"{_known(outcome)} Solver: {outcome.solver}"
    if outcome.descent:
        text += f", {counted(outcome.descent.epochs, 'epoch')} at rate {outcome.descent.rate:.3g}"
    return text + (". The final model is refitted on all rows." if outcome.refitted else ".")


def _known(outcome: Outcome) -> str:
    """What the user has said of some columns."""
    given = outcome.given
    said = {
        "It never falls with": given.increasing,
        "It never rises with": given.decreasing,
        "The penalty spares": given.unpenalized,
    }
    return "".join(f" {words} {listed(names)}." for words, names in said.items() if names)


def verdict(outcome: Outcome) -> str:
    """How good a prediction is, against guessing."""
    part = fairest_part(outcome)
    has_one_class = part in outcome.ranks and outcome.ranks[part].auc() is None
    if outcome.classes and part == "holdout" and outcome.scores["cv"] and has_one_class:
        part = "cv"  # the holdout has one class
    scores, guess = outcome.scores[part] or {}, outcome.baseline[part] or {}
    where = "On the rows it was fitted to" if part == "train" else "On rows it has not seen"
    text = (
        _at_threshold(outcome, part)
        or _ranking(outcome, part)
        or outcome.settings.loss.verdict(outcome.scale, scores, guess)
    )
    if own := (outcome.target_scores or {}).get(part):
        text += (
            f". In the units of {outcome.target}, a prediction is off by {number(own['mae'], 3)} "
            f"on average (RMSE {number(own['rmse'], 3)})"
        )
    if outcome.holds_out_cells and (outcome.scores["cv"] or outcome.scores["holdout"]):
        text += ". The unseen scores hold out whole counts, so they are far too gloomy"
    return f"{where}, {text}."


def _at_threshold(outcome: Outcome, part: str) -> str:
    threshold = outcome.settings.loss.parameters.get("threshold", USUAL_THRESHOLD)
    if threshold == USUAL_THRESHOLD or not outcome.classes:
        return ""
    scores, name = outcome.scores[part] or {}, f'"{outcome.classes[1]}"'
    if (precision := scores["precision"]) is None:
        return f"no row's chance of {name} reaches the threshold of {threshold:g}"
    sizes = outcome.confusion[part].sizes
    return (
        f"a threshold of {threshold:g} finds {scores['recall'] or 0:.0%} of the {name} rows "
        f"(recall), and {precision:.0%} of the rows that it names are {name} (precision), against "
        f"{sizes[1] / sizes.sum():.0%} of all rows"
    )


def _ranking(outcome: Outcome, part: str) -> str:
    """Where one class is rare, always guessing the other is nearly as accurate as any model."""
    if (
        not outcome.classes
        or not (ranks := outcome.ranks.get(part))
        or not (found := ranks.caught(0.1))
    ):
        return ""
    is_positive, caught = found
    counts = ranks.negatives.sum(), ranks.positives.sum()
    if (rare := min(counts) / sum(counts)) >= _BALANCED:
        return ""
    name = f'"{outcome.classes[is_positive]}"'
    return (
        f"{rare:.1%} are {name}. The tenth that the model rates likeliest to be {name} holds "
        f"{caught:.0%} of them, where a tenth picked at random would hold 10% "
        f"(AUC {ranks.auc():.2f})"
    )


def importance_entries(outcome: Outcome, most: int) -> list[dict[str, Any]]:
    """Those to list. A model that gains nothing over guessing has no gain to share out."""
    ours, guessed = (
        (scores["cv"] or {}).get(outcome.score) or 0.0
        for scores in (outcome.scores, outcome.baseline)
    )
    if len(outcome.importance) < 2 or (ours >= guessed * (1 - 1e-6) and not outcome.overruled):
        return []
    entries = sorted(outcome.importance, key=lambda entry: "rest" in entry)
    return entries[:most] + [entry for entry in entries[most:] if "rest" in entry]


def importance_label(entry: Mapping[str, Any]) -> str:
    names = entry["columns"]
    if "rest" in entry:
        return f"the {counted(len(names), 'column')} with the least weight"
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


def reference_sentence(outcome: Outcome) -> str:
    levels = [f"{column}={level}" for column, level in outcome.references.items()]
    sentences = [f"Levels are measured from {joined(levels, 8)}."] if levels else []
    if outcome.held:
        rest = ", and the others' errors take that as given" if outcome.inference else ""
        sentences.append(
            f"{listed(outcome.held)} {'is' if len(outcome.held) == 1 else 'are'} held at 0, the "
            f"bound on the sign{rest}."
        )
    return " ".join(sentences)


def _test_words(statistic: float, df: int, p: float, residual_df: float | None) -> str:
    name = f"χ²({df})" if residual_df is None else f"F({df}, {number(residual_df, 9)})"
    return f"{name} = {number(statistic)}, p {p_value(p)}"


def category_sentence(outcome: Outcome) -> str:
    freedom = outcome.estimate.freedom if outcome.estimate else None
    tests = [
        f"{source.name} {_test_words(*test, freedom)}"
        for source, test in outcome.category_tests
        if not np.isnan(test.p)
    ]
    more = f"; and {len(tests) - _MOST_TESTS} more in --json" * (len(tests) > _MOST_TESTS)
    return (
        f"Each category as a whole (Wald): {'; '.join(tests[:_MOST_TESTS])}{more}." if tests else ""
    )


def hypothesis_sentence(outcome: Outcome) -> str:
    if not (found := outcome.hypothesis):
        return ""
    test = _test_words(found["statistic"], found["df"], found["p"], found["residual_df"])
    text = f"Test of {' and '.join(found['hypotheses'])}: {test}."
    if "estimate" in found:
        text += (
            f" Moved to the left, its terms come to {number(found['estimate'])} "
            f"(error {number(found['se'])}; 95% interval {number(found['low'], 3)} to "
            f"{number(found['high'], 3)})."
        )
    return text


def validation_sentence(outcome: Outcome) -> str:
    """The searched score on each part, in place of the table."""
    label = outcome.settings.loss.searched.label
    scores = [
        f"{number(own[outcome.score])} on the {PART_ROWS[part]} rows"
        for part in PART_LABELS
        if (own := outcome.scores[part])
    ]
    label += f" on the scale of {outcome.scale}" * (outcome.scale != outcome.target)
    return f"{verdict(outcome)} {label[0].upper()}{label[1:]}: {', '.join(scores)}."


def inference_sentence(outcome: Outcome) -> str:
    found = outcome.inference
    if outcome.flexible:
        return (
            "Each is centred, and a pair holds only what its two curves cannot. Columns that could "
            "stand in for each other share the credit, whichever the model uses."
        )
    if found is None:
        if outcome.settings.penalty.shrinks:
            return "A penalty leaves no valid p-values; for those, use --penalty none."
        return "There are no standard errors: the fit is short of the optimum, or of rows."
    errors, chances = outcome.term_values["se"], outcome.term_values["p"]
    if np.isnan(errors).all():
        return "There are no standard errors: see the findings."
    basis = f"{number(found['rows'], 9)} row{'s' * (found['rows'] != 1)}"
    if "clusters" in found:
        basis += f" in {counted(found['clusters'], 'cluster')}"
        basis += " (the fewer of the two kinds)" * isinstance(outcome.given.cluster, tuple)
    if "lags" in found:
        if found["periods"] < found["rows"]:
            basis += f" in {counted(found['periods'], 'period')} (Driscoll-Kraay)"
        basis += f", with {counted(found['lags'], 'lag')}"
    if "weights_are" in found:
        basis += f", with the weights taken as {_WEIGHTS[found['weights_are']]}"
    text = f"{ERRORS[found['errors']]} standard errors, from {basis}."
    if (np.isnan(chances) & ~np.isnan(errors)).any():
        text += " An error that is only round-off gets no p-value."
    from_zero = "" if outcome.intercepts or outcome.absorbed else " (measured from 0)"
    if outcome.leads_with_inference:
        freedom = f"{number(found['df'], 9)} degree{'s' * (found['df'] != 1)} of freedom"
        if "sigma" in found:
            text += f" Residual error {number(found['sigma'])} on {freedom}."
        else:
            text += f" The residuals have {freedom}."
    labels = {
        "r2": f"R²{from_zero}",
        "adjusted_r2": "adjusted R²",
        "within_r2": "within R²",
        "f": "F",
        **({} if "sigma" in found else {"deviance": "deviance"}),
        "dispersion": "Pearson dispersion",
        "aic": "AIC",
        "bic": "BIC",
    }
    figures = [
        f"{label} {number(found[name])}" + (f" (p {p_value(found['f_p'])})" if name == "f" else "")
        for name, label in labels.items()
        if found.get(name) is not None
    ]
    listing = ", ".join(figures)
    return f"{text} {listing[0].upper()}{listing[1:]}." if figures else text
