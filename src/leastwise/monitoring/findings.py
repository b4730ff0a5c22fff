"""What is wrong on new rows, in plain words. Each claim allows for chance in both sets of rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leastwise.arrays import Ints
from leastwise.errors import counted, joined
from leastwise.explain.scores import Scores
from leastwise.finding import Finding
from leastwise.losses import SmoothLoss
from leastwise.losses.links import IDENTITY, LOG
from leastwise.model.histograms import Histogram
from leastwise.model.intervals import ResidualIntervals
from leastwise.model.parameters import NO_RECORD, Parameters
from leastwise.monitoring.drift import PREDICTION
from leastwise.wording import number

_ERRORS = 3
_LEAST_ROWS = 20
_WORSE, _BIASED, _UNCOVERED = 1.1, 0.05, 0.05
_MOST_NAMED = 5


def worse(known: Parameters, scores: Scores | None, spread: float | None) -> Iterator[Finding]:
    record, searched = known.record or NO_RECORD, known.loss.searched
    parts = [part for part in ("cv", "holdout") if record.scores.get(part)]
    now = scores and scores[searched.name]
    if not parts or not isinstance(now, float):
        return
    before = (record.scores[parts[0]] or {}).get(searched.name)
    error = ((spread or 0) ** 2 + (record.spread.get(parts[0]) or 0) ** 2) ** 0.5
    if before and now > max(_WORSE * before, before + _ERRORS * error):
        yield Finding(
            "worse",
            (known.target.name,),
            f"The {searched.label} is {number(now, 3)} on these rows, against {number(before, 3)} "
            "on unseen rows when the model was fitted. Check the rows, or fit it again on "
            "recent ones.",
        )


def bias_words(known: Parameters, bias: Mapping[str, Any]) -> str:
    actual, predicted, difference = bias["actual"], bias["predicted"], bias["difference"]
    target, side = known.target, "high" if difference > 0 else "low"
    if target.classes:
        return (
            f'The chance of "{target.classes[1]}" averages {predicted:.1%}, and {actual:.1%} of '
            "the rows are so"
        )
    if target.date_unit:
        return (
            f"Predictions are {number(abs(difference), 3)} days "
            f"{'late' if difference > 0 else 'early'} on average"
        )
    if not known.loss.predicts_mean:
        return (
            f"Predictions, which are of a quantile, average {number(predicted)}, and the rows "
            f"{number(actual)}"
        )
    # A share of a mean that is near 0 would say nothing.
    is_sized = min(actual, predicted) > 0 and (actual > bias["mae"] or known.loss.link is LOG)
    if abs(difference) <= 5e-4 * (actual if is_sized else bias["mae"]):
        return f"Predictions average {number(predicted)}, about as the rows do"
    amount = f"{abs(difference) / actual:.1%}" if is_sized else number(abs(difference), 3)
    return (
        f"Predictions run {amount} {side}: they average {number(predicted)}, and the rows "
        f"{number(actual)}"
    )


def biased(known: Parameters, bias: Mapping[str, Any] | None, rows: int) -> Iterator[Finding]:
    # The other losses do not aim at the mean.
    if not bias or rows < _LEAST_ROWS or not isinstance(known.loss, SmoothLoss):
        return
    error = (
        bias["se"]
        * (1 + rows / known.record.rows if known.record and known.record.rows else 1) ** 0.5
    )
    if abs(bias["difference"]) > max(_ERRORS * error, _BIASED * bias["rmse"]):
        yield Finding(
            "biased",
            (known.target.name,),
            f"{bias_words(known, bias)}. That is more than chance explains.",
        )


def coverage(known: Parameters, found: Mapping[str, float] | None, rows: int) -> Iterator[Finding]:
    if not found or rows < _LEAST_ROWS or known.intervals is None:
        return
    level, intervals = found["level"], known.intervals
    before = intervals.residuals if isinstance(intervals, ResidualIntervals) else intervals.freedom
    error = (level * (1 - level) * (1 / rows + 1 / before)) ** 0.5
    if found["share"] < level - max(_UNCOVERED, _ERRORS * error):
        yield Finding(
            "coverage",
            (known.target.name,),
            f"The {level:.0%} intervals hold only {found['share']:.1%} of these rows, so they "
            "are too narrow here.",
        )


def linear_scale(known: Parameters) -> str:
    if known.loss.outputs > 1:
        return "a class's score"
    if known.log or known.loss.link is LOG:
        return f"the logarithm of {known.target.name}"
    return known.target.scale if known.loss.link is IDENTITY else "the log-odds"


def drifted(
    known: Parameters,
    entries: Sequence[Mapping[str, Any]],
    pictures: Mapping[str, tuple[Histogram, Ints]],
    rows: int,
) -> Iterator[Finding]:
    for entry in [each for each in entries if each["flagged"]][:_MOST_NAMED]:
        name, is_prediction = entry["column"], entry is entries[-1]
        before = pictures[name][0].counts
        claim = "The predictions are" if is_prediction else f'"{name}" is'
        claim += f" not distributed as in training (shift {number(entry['shift'], 2)})."
        if abs((gaps := entry["gaps"] / rows) - before[-1] / sum(before)) > 0.05:
            claim += (
                f" It is empty in {gaps:.0%} of the rows, against about "
                f"{before[-1] / sum(before):.0%} then."
            )
        if not is_prediction:
            scale = f'the score of "{entry["class"]}"' if "class" in entry else linear_scale(known)
            claim += f" On average it moves {scale} by {number(entry['move'], 3)}."
        yield Finding("drift", () if is_prediction else (name,), claim)
    if new := [each for each in entries if each["new_levels"] and each["column"] != PREDICTION]:
        counts = [f'"{each["column"]}" ({counted(each["new_levels"], "row")})' for each in new]
        yield Finding(
            "new_levels",
            tuple(each["column"] for each in new),
            f"Levels unseen in training were scored as the average level: {joined(counts)}.",
        )


def lacking(
    known: Parameters, pictures: Mapping[str, Any], lacks_weights: bool
) -> Iterator[Finding]:
    if known.record is None:
        yield Finding(
            "not_recorded",
            (),
            "This model's file is of format 1, which keeps no scores and no histograms. So there "
            "is nothing to set these scores beside, and no shift can be measured. Fit it again.",
        )
    elif len(pictures) < 2 and known.weights.any():
        yield Finding(
            "not_recorded",
            (),
            "A model of sparse input, or of over 1,000 columns, keeps no histograms of them.",
        )
    if lacks_weights:
        name = known.target.sources["weights"].name
        yield Finding(
            "not_recorded",
            (name,),
            f'The fit was weighted by "{name}", which these rows lack, so their scores cannot '
            "be compared with its own: they are "
            "unweighted.",
        )
