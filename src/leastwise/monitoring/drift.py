"""How far each column of new rows, and the prediction, lie from the training rows'."""

import operator
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import special

from leastwise.arrays import Floats, Ints
from leastwise.model.effects import Effects
from leastwise.model.histograms import Histogram
from leastwise.model.new_rows import Part
from leastwise.model.parameters import NO_RECORD, Parameters
from leastwise.tables import Table
from leastwise.terms.cells import column_numbers

PREDICTION = "(prediction)"
# A shift is flagged if it is this large, and chance would flag any in one table of a hundred.
_LEAST_SHIFT, _FALSE_ALARMS = 0.1, 0.01


class DriftSums(NamedTuple):
    counts: list[Ints]  # for each histogram
    effects: Floats  # outputs × sets
    weight: float
    strange: Ints

    def merged(self, other: DriftSums) -> DriftSums:
        counts = list(map(operator.add, self.counts, other.counts, strict=True))
        return DriftSums(
            counts,
            self.effects + other.effects,
            self.weight + other.weight,
            self.strange + other.strange,
        )


class Drift:
    """It is sent to the rows."""

    def __init__(self, known: Parameters, table: Table, effects: Effects | None) -> None:
        record, inputs = known.record or NO_RECORD, table.columns[: len(known.columns)]
        self._effects, self._predictions = effects, record.predictions
        self._is_of_classes, self._classes = known.loss.outputs > 1, known.target.classes or ()
        self._round_off = 1e-12 * float(np.abs(known.baseline).max())
        self._read = (
            [at for at, each in enumerate(inputs) if each.role != "unused"] if effects else []
        )
        kept = ((at, record.histograms.get(inputs[at].name)) for at in self._read)
        self._histograms = {at: each for at, each in kept if each}
        self._bins = {
            at: each.bins_of(inputs[at].levels)
            for at, each in self._histograms.items()
            if inputs[at].role == "category"
        }

    def sums(self, part: Part, weights: Floats) -> DriftSums:
        counts = [
            each.count_slots(self._bins[at], part.cells.codes(at))
            if at in self._bins
            else each.count_numbers(column_numbers(part.cells, at))
            for at, each in self._histograms.items()
        ]
        if self._predictions:
            values = part.outputs.argmax(axis=0) if self._is_of_classes else part.outputs[0]
            counts.append(self._predictions.count_numbers(np.asarray(values, dtype=np.float64)))
        effects = self._effects(part.design) @ weights if self._effects else np.empty((1, 0))
        return DriftSums(counts, effects, float(weights.sum()), part.strange)

    def pictures(self, sums: DriftSums, table: Table) -> dict[str, tuple[Histogram, Ints]]:
        """By name, the training rows' histogram and the new rows' counts."""
        named = [(table.columns[at].name, each) for at, each in self._histograms.items()]
        named += [(PREDICTION, self._predictions)] if self._predictions else []
        return {
            name: (each, counts) for (name, each), counts in zip(named, sums.counts, strict=True)
        }

    def entries(self, sums: DriftSums, table: Table) -> list[dict[str, Any]]:
        """Those that are flagged first, and then by how far they move the predictions."""
        pictures, means = self.pictures(sums, table), sums.effects / (sums.weight or 1)
        moves = np.zeros((len(means), len(table.columns)))
        for columns, own in zip(self._effects.sets if self._effects else (), means.T, strict=True):
            moves[:, list(columns)] += own[:, None] / len(columns)

        def entry(name: str, move: Floats, gaps: int = 0, new_levels: int = 0) -> dict[str, Any]:
            shift, chance = _shift(*pictures[name]) if name in pictures else (None, 1.0)
            move = move - move.mean() if self._is_of_classes else move
            most = int(np.abs(move).argmax())
            return {
                "column": name,
                **({"class": self._classes[most]} if self._is_of_classes else {}),
                "shift": shift,
                "flagged": chance * len(pictures) < _FALSE_ALARMS and (shift or 0) >= _LEAST_SHIFT,
                "move": float(move[most]) if abs(move[most]) > self._round_off else 0.0,
                "gaps": gaps,
                "new_levels": new_levels,
            }

        entries = [
            entry(
                own.name,
                moves[:, at],
                own.missing,
                int(sums.strange[at]) * (own.role == "category"),
            )
            for at, own in ((at, table.columns[at]) for at in self._read)
        ]
        entries.sort(key=lambda each: (not each["flagged"], -abs(each["move"])))
        return [*entries, entry(PREDICTION, means.sum(axis=1))]


def _shift(before: Histogram, now: Ints) -> tuple[float, float]:
    """The population stability index, and the chance of such a difference between two samples."""
    counts = np.array([before.counts, now], dtype=np.float64)
    counts = counts[:, counts.any(axis=0)]
    sizes = counts.sum(axis=1, keepdims=True)
    expected = sizes * counts.sum(axis=0) / sizes.sum()
    statistic = 2 * float(special.rel_entr(counts, expected).sum())
    # Half a row in each bin keeps an empty one finite.
    old, new = (counts + 0.5) / (sizes + 0.5 * counts.shape[1])
    chance = special.chdtrc(max(counts.shape[1] - 1, 1), max(statistic, 0))
    return float((new - old) @ np.log(new / old)), float(chance)
