"""The text in the cells of the score and term tables."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import largest
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import as_list
from leastwise.losses.scores import RankScore, Score
from leastwise.present import phrases
from leastwise.wording import number


class ScoreRow(NamedTuple):
    part: str
    label: str
    cells: dict[str, str]  # by the score's name, the searched one first
    spread: str  # of the searched score


def score_text(score: Score | RankScore, value: float | None) -> str:
    return f"{value:z.3f}" if score.is_share and value is not None else number(value)


def score_rows(outcome: Outcome) -> list[ScoreRow]:
    shown, fairest = outcome.settings.loss.shown, phrases.fairest_part(outcome)
    guess = outcome.settings.loss.guess_name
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


def term_cells(outcome: Outcome, most: int) -> dict[str, list[str]]:
    """Columns by heading, for every term or else the largest that are not 0."""
    names, values = outcome.term_names, outcome.term_values
    sizes = np.abs(values["std_weight"])
    if names[:1] == ["(intercept)"]:
        sizes[0] = np.inf
    shown = largest(sizes, most)
    if len(names) > most:
        shown = shown[sizes[shown] > 0]
    column = {name: as_list(each[shown]) for name, each in values.items()}
    cells = {
        "term": [names[at] for at in shown],
        "weight": [number(each) for each in column["weight"]],
        "standardised": [number(each) for each in column["std_weight"]],
    }
    if outcome.inference:
        cells["std error"] = [number(each) for each in column["se"]]
        cells["p"] = [phrases.p_value(each) for each in column["p"]]
        cells["95% interval"] = list(map(_span, column["low"], column["high"]))
    elif outcome.fold_scores:
        cells["across folds"] = [_span(min(each), max(each)) for each in column["fold_weights"]]
    if any(column["vif"]):
        cells["VIF"] = [
            f"{each:,.1f}" if each and each < 1e4 else number(each, 2) for each in column["vif"]
        ]
    return cells


def _span(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{number(low, 3)} to {number(high, 3)}"
