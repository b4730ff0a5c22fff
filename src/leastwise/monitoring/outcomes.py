"""Sums over the new rows that have a target: for the scores, the bias and the coverage."""

import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, totals
from leastwise.explain.confusion import Confusion
from leastwise.explain.scores import Ranks, Scores
from leastwise.losses.links import IDENTITY
from leastwise.losses.scores import AUC, Totals
from leastwise.model.answers import Answers, as_numbers
from leastwise.model.new_rows import Part
from leastwise.model.parameters import Parameters
from leastwise.terms.sizes import refuse_cells

# Predictions are ranked on a grid, which keeps the memory bounded.
_GRID = 2.0**12


class OutcomeSums(NamedTuple):
    rows: int
    weights: Floats  # their total, and that of their squares
    target: Floats  # on the modelled scale: of its distance from an origin, and the square
    measures: Floats  # of each score, and last of the searched one's square
    own_units: Floats  # of actual, predicted, their squared difference and its size; and the weight
    covered: int
    confusion: Floats
    ranks: list[Ranks]

    def merged(self, other: OutcomeSums) -> OutcomeSums:
        sums = map(operator.add, self[:-1], other[:-1], strict=True)
        return OutcomeSums._make(
            [*sums, list(map(Ranks.merged, self.ranks, other.ranks, strict=True))]
        )

    @property
    def worth(self) -> float:
        """Kish's effective number of rows."""
        return float(self.weights[0] ** 2 / self.weights[1])


@dataclass(frozen=True)
class Outcomes:
    known: Parameters

    def sums(self, part: Part, answers: Answers, labels: Floats, repeats: Floats) -> OutcomeSums:
        loss, target, sizes = self.known.loss, self.known.target, part.sizes
        trials = np.ones(len(labels)) if sizes.trials is None else sizes.trials
        offsets = np.zeros(len(labels)) if sizes.offsets is None else sizes.offsets
        rows = np.flatnonzero(~np.isnan(labels) & (repeats * trials > 0) & (offsets > -np.inf))
        actual, repeats, row_numbers = labels[rows], repeats[rows], part.cells.row_numbers[rows]
        y, linear, weights = actual / trials[rows], part.outputs[:, rows], repeats * trials[rows]
        is_bad = (y < loss.support.least) | ((y > 1) | (y < 0)) & (sizes.trials is not None)
        why = (
            f"The model needs a target that is {loss.support.words or 'within its trials'}. "
            "Correct or remove the row."
        )
        refuse_cells(is_bad, actual, target.name, row_numbers, why)
        if target.transform:
            y = target.transform.checked(y, target.name, row_numbers)
        if loss.link is IDENTITY:
            y = y - offsets[rows]
        else:
            linear = linear + offsets[rows]
        measured = loss.measured(y, linear)
        measures = [measured[score.measure][0] for score in loss.scores]
        distances = y - self._origin
        predicted = as_numbers(
            answers.get("probability" if target.classes else "prediction", labels)
        )[rows]
        misses, count = predicted - actual, len(target.classes or ())
        ends = [as_numbers(answers[name])[rows] for name in ("low", "high") if name in answers]
        cells = y.astype(np.intp) * count + loss.named_classes(linear) if count else rows[:0]
        ranked = np.round(linear[0].clip(-40, 40) * _GRID)
        return OutcomeSums(
            rows=len(rows),
            weights=np.array([weights.sum(), weights @ weights]),
            target=np.array([distances, distances**2]) @ weights,
            measures=np.array([*measures, measured[loss.searched.measure][0] ** 2]) @ weights,
            own_units=np.array([actual, predicted, misses**2, np.abs(misses), 1 + 0 * actual])
            @ repeats,
            covered=int(np.count_nonzero((ends[0] <= actual) & (actual <= ends[1]))) if ends else 0,
            confusion=totals(cells, weights[: len(cells)], count * count).reshape(count, count),
            ranks=[Ranks.of(ranked, weights * (1 - y), weights * y)] if AUC in loss.shown else [],
        )

    @property
    def _origin(self) -> float:
        """Any value near the target's mean."""
        known = self.known
        return float((known.log or known.loss.link.to_mean)(known.baseline[:1])[0])

    def scores(self, sums: OutcomeSums) -> Scores:
        loss, weight, (first, second) = self.known.loss, sums.weights[0], sums.target
        variation = second - first**2 / weight
        variation = variation if variation > 1e-14 * second else np.nan
        found = {
            score.name: float(score.of(Totals(measure, weight, variation)))
            for score, measure in zip(loss.scores, sums.measures, strict=False)
        }
        scores: Scores = {name: each if np.isfinite(each) else None for name, each in found.items()}
        if sums.ranks:
            scores[AUC.name] = sums.ranks[0].auc()
        return scores | Confusion(sums.confusion).scores(loss) if sums.confusion.size else scores

    def spread(self, sums: OutcomeSums) -> float:
        """The standard error of the searched score."""
        loss, means = self.known.loss, sums.measures / sums.weights[0]
        mean = float(means[[each.measure for each in loss.scores].index(loss.searched.measure)])
        return loss.searched.error(mean, (max(means[-1] - mean**2, 0) / sums.worth) ** 0.5)

    def bias(self, sums: OutcomeSums) -> dict[str, Any] | None:
        """In the target's units; for two classes, in the chance of the positive one."""
        if self.known.loss.outputs > 1:
            return None
        actual, predicted, squares, size = (sums.own_units[:-1] / sums.own_units[-1]).tolist()
        variance = max(squares - (predicted - actual) ** 2, 0)
        found = {"actual": actual, "predicted": predicted, "difference": predicted - actual}
        return found | {"se": (variance / sums.worth) ** 0.5, "rmse": squares**0.5, "mae": size}
