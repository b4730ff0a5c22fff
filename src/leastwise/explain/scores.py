"""Scores of any model, from sums over its predictions that merge from batch to batch."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, totals
from leastwise.data.blocks import Partition
from leastwise.explain.confusion import Confusion
from leastwise.losses import Loss
from leastwise.losses.scores import AUC, Measure, Totals
from leastwise.selection.choice import standard_errors

Scores = dict[str, float | None]

# Each row has three predictions: by the model of the training rows, by the model that did not see
# the row (its fold's, or that same one for the holdout), and by the latter's best constant.
TRAINED, UNSEEN, BASELINE = range(3)
# Past this many rows, predictions are ranked on a fine grid, which keeps the memory bounded.
_EXACT_RANKS = 1_000_000


class Ranks(NamedTuple):
    """The weight of each class at each distinct prediction, in rising order."""

    values: Floats
    negatives: Floats
    positives: Floats

    @staticmethod
    def of(values: Floats, negatives: Floats, positives: Floats) -> Ranks:
        distinct, which = np.unique(values, return_inverse=True)
        return Ranks(distinct, totals(which, negatives), totals(which, positives))

    def merged(self, other: Ranks) -> Ranks:
        return Ranks.of(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))

    def caught(self, share: float) -> tuple[bool, float] | None:
        """Whether the rarer class is the positive one, and how much of it lies in the `share` of
        the rows that are rated likeliest to be it."""
        is_positive = bool(self.positives.sum() <= self.negatives.sum())
        rare, rows = self.negatives, self.negatives + self.positives
        if is_positive:
            rare, rows = self.positives[::-1], rows[::-1]
        if not rare.any():
            return None
        passed, found = (np.append(0, each.cumsum()) / each.sum() for each in (rows, rare))
        return is_positive, float(np.interp(share, passed, found))

    def auc(self) -> float | None:
        pairs = self.negatives.sum() * self.positives.sum()
        beaten = self.negatives.cumsum() - self.negatives / 2
        return float(self.positives @ beaten / pairs) if pairs else None


class Tally(NamedTuple):
    """Sums over each block, which is the last axis of all but the last two."""

    rows: Floats
    weight: Floats
    target: Floats  # of y - origin, and of its square
    measures: Floats  # measures × the three predictions
    searched_squares: Floats  # of the searched measure on unseen predictions
    ranks: list[Ranks]  # of the training, cross-validated and holdout rows, if the loss has an AUC
    confusion: Floats  # those three × actual × named classes, if the loss has any

    def merged(self, other: Tally) -> Tally:
        return Tally(
            self.rows + other.rows,
            self.weight + other.weight,
            self.target + other.target,
            self.measures + other.measures,
            self.searched_squares + other.searched_squares,
            list(map(Ranks.merged, self.ranks, other.ranks, strict=True)),
            self.confusion + other.confusion,
        )


class ScoreCard(NamedTuple):
    """Each is keyed by train, cv and holdout, of which the last two may be None."""

    scores: dict[str, Scores | None]
    baseline: dict[str, Scores | None]  # of the best constant of the training rows
    spread: dict[str, float | None]  # the standard error of the searched score
    folds: list[Scores]


@dataclass(frozen=True)
class Scorer:
    loss: Loss
    partition: Partition
    origin: float  # any value near the target's mean
    rows: int

    @property
    def _measures(self) -> list[Measure]:
        return list(dict.fromkeys(score.measure for score in self.loss.scores))

    def tally(self, y: Floats, linear: Floats, weights: Floats | None, blocks: Ints) -> Tally:
        """`linear` holds the three predictions of each row, each with all its outputs."""
        blocks, count = blocks.astype(np.intp), self.partition.holdout + 1

        def by_block(values: Floats) -> Floats:
            return totals(blocks, values if weights is None else values * weights, count)

        rows, shifted = totals(blocks, None, count), y - self.origin
        # With no folds, the model that did not see a row is only ever the training rows' own.
        own = [0, 1, 2] if self.partition.folds else [0, 0, 1]
        three = linear.reshape(3, self.loss.outputs, len(y))
        measured = self.loss.measured(
            y, linear if self.partition.folds else np.concatenate(three[::2])
        )
        sums = np.array([list(map(by_block, measured[measure])) for measure in self._measures])
        return Tally(
            rows=rows,
            weight=rows if weights is None else totals(blocks, weights, count),
            target=np.array([by_block(shifted), by_block(shifted * shifted)]),
            measures=sums[:, own],
            searched_squares=by_block(measured[self.loss.searched.measure][own[UNSEEN]] ** 2),
            ranks=self._ranks(y, linear, weights, blocks) if AUC in self.loss.shown else [],
            confusion=self._confusion(y, linear, weights, blocks),
        )

    def _parts(self, blocks: Ints) -> list[tuple[int, Flags]]:
        """For the training, cross-validated and holdout scores: the prediction, and the rows."""
        is_held = blocks == self.partition.holdout
        is_scored = ~is_held & (blocks >= self.partition.in_time)
        return [(TRAINED, ~is_held), (UNSEEN, is_scored), (UNSEEN, is_held)]

    def _confusion(self, y: Floats, linear: Floats, weights: Floats | None, blocks: Ints) -> Floats:
        if not self.loss.models_classes:
            return np.empty(0)
        count = max(self.loss.outputs, 2)
        cells = [
            y.astype(np.intp) * count + self.loss.named_classes(each)
            for each in np.split(linear, 3)[:BASELINE]
        ]
        sums = [
            totals(
                cells[prediction],
                np.where(rows, 1.0 if weights is None else weights, 0),
                count * count,
            )
            for prediction, rows in self._parts(blocks)
        ]
        return np.reshape(sums, (3, count, count))

    def _ranks(
        self, y: Floats, linear: Floats, weights: Floats | None, blocks: Ints
    ) -> list[Ranks]:
        # Rounding keeps round-off from breaking the ties between equal rows.
        grid = 2.0**36 if self.rows <= _EXACT_RANKS else 2.0**10
        rounded = np.round(np.clip(linear[:BASELINE], -1e3, 1e3) * grid) / grid
        negatives, positives = (1 - y, y) if weights is None else (weights * (1 - y), weights * y)
        return [
            Ranks.of(rounded[prediction, rows], negatives[rows], positives[rows])
            for prediction, rows in self._parts(blocks)
        ]

    def card(self, tally: Tally) -> ScoreCard:
        partition = self.partition
        folds = [split.held for split in partition.folds if split.held is not None]
        has_holdout = bool(tally.rows[partition.holdout])
        # One pool of blocks each: the training rows, all the folds, the holdout and then every
        # fold.
        pools = np.zeros((3 + len(folds), partition.holdout + 1))
        pools[0, : partition.runs] = pools[1, folds] = pools[2, partition.holdout] = 1
        pools[3 + np.arange(len(folds)), folds] = 1
        by_prediction = self._pooled(tally, pools)

        def parts(prediction: int) -> dict[str, Scores | None]:
            _, cv, holdout, *_ = by_prediction[prediction]
            return {"cv": cv if folds else None, "holdout": holdout if has_holdout else None}

        scores = {"train": by_prediction[TRAINED][0], **parts(UNSEEN)}
        for part, ranks in zip(scores.values(), tally.ranks, strict=False):
            if part is not None:
                part[AUC.name] = ranks.auc()
        for part, matrix in zip(scores.values(), tally.confusion, strict=False):
            if part is not None:
                part |= Confusion(matrix).scores(self.loss)
        fold_scores = by_prediction[UNSEEN][3:]
        spread = {
            "train": None,
            "cv": self._fold_error(fold_scores) if folds else None,
            "holdout": self._holdout_error(tally) if has_holdout else None,
        }
        return ScoreCard(scores, {"train": None, **parts(BASELINE)}, spread, fold_scores)

    def _pooled(self, tally: Tally, pools: Floats) -> list[list[Scores]]:
        """The three predictions × pools."""
        weight, (first, second) = pools @ tally.weight, tally.target @ pools.T
        weight[weight == 0] = np.nan
        variation = second - first**2 / weight
        variation[~(variation > 1e-14 * second)] = np.nan
        sums = dict(zip(self._measures, tally.measures @ pools.T, strict=True))
        scores = self.loss.scores
        table = np.array(
            [score.of(Totals(sums[score.measure], weight, variation)) for score in scores]
        )
        if len(pools) > 3:
            averaged = [score.averages_folds for score in scores]
            table[averaged, :, 1] = table[averaged, :, 3:].mean(axis=2)
        return [
            [
                {
                    score.name: None if math.isnan(value) else value
                    for score, value in zip(scores, pool, strict=True)
                }
                for pool in prediction
            ]
            for prediction in table.transpose(1, 2, 0).tolist()
        ]

    def _fold_error(self, fold_scores: list[Scores]) -> float:
        values = [scores[self.loss.searched.name] or 0.0 for scores in fold_scores]
        return float(standard_errors(np.array(values)))

    def _holdout_error(self, tally: Tally) -> float:
        searched, block = self.loss.searched, self.partition.holdout
        weight, own = tally.weight[block], self._measures.index(searched.measure)
        mean = float(tally.measures[own, UNSEEN, block] / weight)
        variance = max(tally.searched_squares[block] / weight - mean * mean, 0)
        return searched.error(mean, math.sqrt(variance / tally.rows[block]))
