"""Scores of any model, from sums over its predictions that merge from batch to batch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, totals
from leastwise.design.blocks import Plan
from leastwise.solvers.losses import Loss, log_loss

Scores = dict[str, float | None]

# Each row has three predictions: by the model of the training rows, by the model that did not see
# the row (its fold's, or that same one for the holdout), and by the latter's mean target alone.
TRAINED, UNSEEN, BASELINE = range(3)
# Past this many rows, log-odds are ranked on a fine grid, which keeps the memory bounded.
_EXACT_RANKS = 1_000_000


class Ranks(NamedTuple):
    """The weight of each class at each distinct prediction, in rising order."""

    values: Floats
    negatives: Floats
    positives: Floats

    @staticmethod
    def of(values: Floats, negatives: Floats, positives: Floats) -> "Ranks":
        distinct, which = np.unique(values, return_inverse=True)
        return Ranks(distinct, totals(which, negatives), totals(which, positives))

    def merged(self, other: "Ranks") -> "Ranks":
        return Ranks.of(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))

    def auc(self) -> float | None:
        pairs = self.negatives.sum() * self.positives.sum()
        beaten = self.negatives.cumsum() - self.negatives / 2
        return float(self.positives @ beaten / pairs) if pairs else None


@dataclass(frozen=True)
class Scorer:
    loss: Loss
    plan: Plan
    origin: float  # any value near the target's mean
    rows: int

    def tally(self, y: Floats, fitted: Floats, weights: Floats | None, blocks: Ints) -> "Tally":
        """`fitted` holds the three predictions of each row."""
        blocks, count = blocks.astype(np.intp), self.plan.holdout + 1

        def by_block(values: Floats) -> Floats:
            values = values if weights is None else values * weights
            return np.array([totals(blocks, each, count) for each in values])

        sums = {"rows": totals(blocks, None, count)[None]}
        sums["weight"] = sums["rows"] if weights is None else totals(blocks, weights, count)[None]
        ranks = []
        if self.loss.name == "logistic":
            searched = log_loss(y, fitted)[0]
            sums["log_loss"], sums["accuracy"] = (
                by_block(searched),
                by_block(((fitted > 0) == y) + 0.0),
            )
            ranks = self._ranks(y, fitted, np.ones(len(y)) if weights is None else weights, blocks)
        else:
            residuals, shifted = y - fitted, y - self.origin
            squares, sizes = residuals * residuals, np.abs(residuals, out=residuals)
            sums["mse"], sums["mae"] = by_block(squares), by_block(sizes)
            sums["target"] = by_block(np.array([shifted, shifted * shifted]))
            searched = squares if self.loss.name == "mse" else sizes
            if self.loss.name == "quantile":
                searched = self.loss.values(y, fitted)
                sums["pinball"] = by_block(searched)
        sums["searched²"] = by_block(searched[UNSEEN, None] ** 2)
        return Tally(sums, ranks)

    def _ranks(self, y: Floats, fitted: Floats, weights: Floats, blocks: Ints) -> list[Ranks]:
        # Rounding keeps round-off from breaking the ties between equal rows.
        grid = 2.0**36 if self.rows <= _EXACT_RANKS else 2.0**10
        rounded = np.round(np.clip(fitted[:2], -1e3, 1e3) * grid) / grid
        held = blocks == self.plan.holdout
        scored = ~held & (blocks >= self.plan.in_time)
        return [
            Ranks.of(rounded[kind, rows], (weights * (1 - y))[rows], (weights * y)[rows])
            for kind, rows in ((TRAINED, ~held), (UNSEEN, scored), (UNSEEN, held))
        ]


class Tally(NamedTuple):
    sums: dict[str, Floats]  # predictions × blocks
    ranks: list[Ranks]  # train, cv and holdout

    def merged(self, other: "Tally") -> "Tally":
        sums = {name: values + other.sums[name] for name, values in self.sums.items()}
        return Tally(sums, list(map(Ranks.merged, self.ranks, other.ranks)))


class ScoreCard(NamedTuple):
    """Each is keyed by train, cv and holdout, of which the last two may be None."""

    scores: dict[str, Scores | None]
    baseline: dict[str, Scores | None]  # of always predicting the training mean
    spread: dict[str, float | None]  # the standard error of the searched score
    folds: list[Scores]


def score_card(tally: Tally, plan: Plan, searched: str) -> ScoreCard:
    sums = {name: values.tolist() for name, values in tally.sums.items()}
    scored = [split.held or 0 for split in plan.folds]
    held = [plan.holdout] if sums["rows"][0][plan.holdout] else []

    def card(kind: int) -> tuple[dict[str, Scores | None], list[Scores]]:
        folds = [_pooled(sums, kind, [block]) for block in scored]
        cv = _pooled(sums, kind, scored) if scored else None
        for name in {"rmse", "mse", "mae", "pinball", "log_loss", "accuracy"} & set(cv or ()):
            (cv or {})[name] = sum(fold[name] or 0 for fold in folds) / len(folds)
        train = _pooled(sums, TRAINED, list(range(plan.runs))) if kind == UNSEEN else None
        return {
            "train": train,
            "cv": cv,
            "holdout": _pooled(sums, kind, held) if held else None,
        }, folds

    scores, folds = card(UNSEEN)
    baseline, _ = card(BASELINE)
    for each, ranks in zip(scores.values(), tally.ranks, strict=False):
        if each is not None:
            each["auc"] = ranks.auc()
    spread: dict[str, float | None] = {"train": None, "cv": None, "holdout": None}
    if cv := scores["cv"]:
        squares = sum(((fold[searched] or 0) - (cv[searched] or 0)) ** 2 for fold in folds)
        spread["cv"] = (squares / (len(folds) * (len(folds) - 1))) ** 0.5
    if holdout := scores["holdout"]:
        mean = holdout["mse" if searched == "rmse" else searched] or 0
        variance = sums["searched²"][0][-1] / sums["weight"][0][-1] - mean * mean
        error = (max(variance, 0) / sums["rows"][0][-1]) ** 0.5
        spread["holdout"] = error / (2 * mean**0.5) if searched == "rmse" and mean else error
    return ScoreCard(scores, baseline, spread, folds)


def _pooled(sums: dict[str, Any], kind: int, blocks: list[int]) -> Scores:
    def total(name: str, row: int = kind) -> float:
        return float(sum(map(sums[name][row].__getitem__, blocks)))

    weight = total("weight", 0)
    if "log_loss" in sums:
        return {name: total(name) / weight for name in ("log_loss", "accuracy")}
    squared, absolute, gross = total("mse"), total("mae"), total("target", 1)
    variation = gross - total("target", 0) ** 2 / weight
    scores = {
        "r2": 1 - squared / variation if variation > 1e-14 * gross else None,
        "rmse": (squared / weight) ** 0.5,
        "mse": squared / weight,
        "mae": absolute / weight,
        "sse": squared,
        "sae": absolute,
    }
    return scores | ({"pinball": total("pinball") / weight} if "pinball" in sums else {})
