"""The text in the cells of the score and term tables."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Ints, largest
from leastwise.errors import counted
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.losses.links import LOG
from leastwise.losses.scores import RankScore, Score
from leastwise.model.parameters import Parameters
from leastwise.present import phrases
from leastwise.present.shown import Shown
from leastwise.wording import number

_WIDEST_CONFUSION = 6


class ScoreRow(NamedTuple):
    part: str
    label: str
    cells: dict[str, str]  # by the score's name, the searched one first
    spread: str  # of the searched score


def score_text(score: Score | RankScore, value: float | None) -> str:
    return f"{value:z.3f}" if score.is_share and value is not None else number(value)


def score_rows(outcome: Outcome) -> list[ScoreRow]:
    shown, fairest = outcome.settings.loss.shown, phrases.fairest_part(outcome)
    guess = "one rate" if outcome.has_offset else outcome.settings.loss.guess_name
    entries = [
        (part, label, outcome.scores[part], outcome.spread[part])
        for part, label in phrases.PART_LABELS.items()
    ]
    if outcome.flexible and (straight := outcome.flexible.straight):
        entries.append(("straight", f"straight lines ({fairest})", straight[fairest], None))
    entries.append(("baseline", f"guessing {guess} ({fairest})", outcome.baseline[fairest], None))
    return [
        ScoreRow(
            part,
            label,
            {score.name: score_text(score, scores.get(score.name)) for score in shown},
            f"± {number(spread, 2)}" if spread else "",
        )
        for part, label, scores, spread in entries
        if scores
    ]


def score_columns(
    known: Parameters, lines: Mapping[str, Mapping[str, float | None] | None]
) -> dict[str, list[str]]:
    """A model's scores by heading, with a row for each of the labelled `lines` that has any."""
    shown, target = {label: each for label, each in lines.items() if each}, known.target
    return {f"on the scale of {target.scale}" * bool(target.transform): list(shown)} | {
        score.label: [score_text(score, each.get(score.name)) for each in shown.values()]
        for score in known.loss.shown
    }


def anova_cells(outcome: Outcome) -> dict[str, list[str]]:
    anova = outcome.shown_anova
    if anova is None:
        return {}
    return {
        "source": [source.name for source in anova.sources],
        "df": [f"{test.df:,}" for test in anova.tests],
        anova.statistic: [number(test.statistic) for test in anova.tests],
        "p": ["" if math.isnan(test.p) else phrases.p_value(test.p) for test in anova.tests],
    }


def shape_cells(outcome: Outcome, most: int) -> dict[str, list[str]]:
    """A flexible model by column, those that matter most first, and then its largest pairs."""
    assert outcome.flexible is not None
    shares = {
        entry["columns"][0]: entry["share"]
        for entry in phrases.importance_entries(outcome, len(outcome.importance))
    }
    curves = sorted(outcome.flexible.curves, key=lambda each: -shares.get(each.rulers[0].column, 0))
    pairs = outcome.flexible.pairs[: most // 3]
    shown, cells = [*curves[: most - len(pairs)], *pairs], dict[str, list[str]]()
    cells["term"] = [shape.name for shape in shown]
    if shares:
        # A date's parts have one share between them.
        left = dict(shares)
        own = (
            left.pop(each.rulers[0].column, None) if len(each.rulers) == 1 else None
            for each in shown
        )
        cells["share"] = ["" if share is None else f"{share:.0%}" for share in own]
    cells["size"] = [number(shape.spread, 3) for shape in shown]
    cells["shape"] = [shape.words if len(shape.rulers) == 1 else "a pair" for shape in shown]
    return cells


def term_cells(outcome: Outcome, shown: Shown) -> dict[str, list[str]]:
    """Columns by heading. A folded category has one line, with the p-value of its own test."""
    cells = _term_cells(outcome, shown.rows)
    chances = (
        {source.name: test.p for source, test in outcome.category_tests} if shown.folded else {}
    )
    for source in reversed(shown.folded):
        line = {"term": f"{source.name} ({counted(len(source.positions), 'term')})"}
        if not math.isnan(chance := chances.get(source.name, math.nan)):
            line["p"] = phrases.p_value(chance)
        at = int(shown.rows.searchsorted(source.positions[0]))
        for heading, column in cells.items():
            column.insert(at, line.get(heading, ""))
    return cells


def _term_cells(outcome: Outcome, rows: Ints) -> dict[str, list[str]]:
    column = {name: as_list(each[rows]) for name, each in outcome.term_values.items()}
    cells = {"term": [outcome.term_names[at] for at in rows]}
    weights = [number(each) or "absorbed" for each in column["weight"]]
    if outcome.leads_with_inference:
        cells["estimate"] = weights
    else:
        cells |= {"weight": weights, "standardised": list(map(number, column["std_weight"]))}
    if outcome.estimate:
        cells["std error"] = [number(each) for each in column["se"]]
        if outcome.leads_with_inference:
            name = "z" if outcome.estimate.freedom is None else "t"
            cells[name] = [number(each, 3) for each in column["t"]]
        cells["p"] = [phrases.p_value(each) for each in column["p"]]
    has_ratios = outcome.settings.loss.link is LOG or ("ratio" in column and outcome.inference)
    if has_ratios:
        cells["ratio"] = [_ratio(each) for each in column["ratio"]]
    if outcome.inference and has_ratios:
        cells["95% interval"] = list(
            map(_ratio_span, column["ratio_low"], column["ratio_high"], strict=True)
        )
    elif outcome.inference:
        cells["95% interval"] = list(map(_span, column["low"], column["high"], strict=True))
    elif outcome.fold_scores:
        cells["across folds"] = [_span(min(each), max(each)) for each in column["fold_weights"]]
    if any(column["vif"]) and not outcome.leads_with_inference:
        cells["VIF"] = [
            f"{each:,.1f}" if each and each < 1e4 else number(each, 2) for each in column["vif"]
        ]
    return cells


def class_cells(outcome: Outcome, most: int) -> dict[str, list[str]]:
    """For a model of several classes: the commonest ones' scores, and what each is taken for."""
    confusion, labels = (
        outcome.confusion[class_part(outcome)],
        [str(each) for each in outcome.classes or ()],
    )
    shown, rows = largest(confusion.sizes, most), confusion.by_class(labels)
    cells = {
        "class": [labels[at] for at in shown],
        "rows": [number(confusion.sizes[at]) for at in shown],
    }
    for name in ("precision", "recall"):
        cells[name] = ["" if rows[at][name] is None else f"{rows[at][name]:.3f}" for at in shown]
    if len(labels) <= _WIDEST_CONFUSION:
        for label, counts in zip(labels, confusion.matrix.T, strict=True):
            cells[f"as {label}"] = [number(counts[at]) for at in shown]
        return cells
    mistakes = confusion.matrix * (1 - np.eye(len(labels)))
    cells["most often taken for"] = [
        f"{labels[each.argmax()]} ({number(each.max())})" if each.any() else ""
        for each in mistakes[shown]
    ]
    return cells


def class_part(outcome: Outcome) -> str:
    """Whose rows say most of single classes: the folds have more of them than the holdout."""
    if outcome.holds_out_cells:
        return "train"
    return next(part for part in ("cv", "holdout", "train") if part in outcome.confusion)


def _factor(ratio: float) -> str:
    """With enough digits to show how far it is from 1."""
    if not 0 < abs(ratio - 1) < 0.1:
        return number(ratio, 3)
    return f"{ratio:.{min(2 - int(math.log10(abs(ratio - 1))), 9)}f}"


def _ratio(ratio: float | None) -> str:
    return "" if ratio is None else f"× {_factor(ratio)}"


def _ratio_span(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"{_factor(low)} to {_factor(high)}"


def _span(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{number(low, 3)} to {number(high, 3)}"
