"""The second scan: all that needs residuals, and the sample that findings and charts work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.design.merging import merge_either
from leastwise.design.piece import Piece
from leastwise.design.predictor import Panel
from leastwise.design.rows import Rows
from leastwise.explain.fitted import Fitted
from leastwise.explain.scores import Scorer, Tally
from leastwise.explain.smearing import Smear
from leastwise.solvers.logistic import log_odds
from leastwise.solvers.losses import Loss, probability

_SAMPLE_ROWS = (1_000, 20_000)
_SAMPLE_CELLS = 500_000
_EXTREME_ROWS = 200


@dataclass(frozen=True)
class Sample:
    """A seeded sample of the rows, in order, plus the most extreme ones."""

    rows: Rows
    row_numbers: Ints  # from 0, in the row's own table
    y: Floats
    weights: Floats
    blocks: Ints
    fitted: Floats  # by the final model; log-odds for the logistic loss
    unseen: Floats  # by a model that did not train on the row, if there is one
    drawn: Flags  # False for a row that is here only for being extreme

    @staticmethod
    def joined(parts: Sequence["Sample"]) -> "Sample":
        if len(parts) == 1:
            return parts[0]
        rows, *columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Sample(Rows.joined(rows), *map(np.concatenate, columns))


class Sequel(NamedTuple):
    """Sums over the final model's residuals on its own rows, in their order."""

    rows: int
    total: float
    squares: float
    neighbours: float  # of each residual times the next
    weighted_squares: float
    first: float
    last: float

    def merged(self, other: "Sequel") -> "Sequel":
        if not self.rows or not other.rows:
            return self if self.rows else other
        sums = [left + right for left, right in zip(self[1:5], other[1:5], strict=True)]
        sums[2] += self.last * other.first
        return Sequel._make([self.rows + other.rows, *sums, self.first, other.last])

    @property
    def autocorrelation(self) -> float:
        level = self.total**2 / self.rows
        return (self.neighbours - level) / (self.squares - level) if self.squares > level else 0.0


class Residuals(NamedTuple):
    tally: Tally
    sequel: Sequel
    sample: Sample
    smear: Smear | None  # for a transformed target


def scan_residuals(
    final: Fitted, trained: Fitted, folds: Sequence[Fitted], loss: Loss, seed: int
) -> Residuals:
    dataset, basis, split = final.fold.dataset, final.encoding.basis, final.fold.split
    plan, models = dataset.plan, [trained, *folds, *([final] if final is not trained else [])]
    final_at = models.index(final)
    unseen_by = np.zeros(plan.holdout + 1, dtype=np.intp)
    held_by = {model: split.held or 0 for model, split in enumerate(plan.folds, start=1)}
    unseen_by[list(held_by.values())] = list(held_by)
    means = [model.encoding.target_mean for model in models]
    baselines = np.array(list(map(log_odds, means)) if loss.name == "logistic" else means)[
        unseen_by
    ]
    size = int(np.clip(_SAMPLE_CELLS // basis.layout.dense, *_SAMPLE_ROWS))
    drawn = None
    predictors = [model.predictor for model in models]
    if dataset.rows > size:
        drawn = np.sort(np.random.default_rng(seed).choice(dataset.rows, size, replace=False))
        if not folds and final.hat:
            # With no fold to miss it, a far-out row shows only in random whitened directions.
            probes = np.random.default_rng(seed).normal(size=(2, len(final.hat[0].coefficients)))
            predictors.append(
                final.hat[0]._replace(coefficients=probes @ final.hat[0].coefficients)
            )
    panel, model_count = Panel(predictors), len(models)
    scorer = Scorer(loss, plan, trained.encoding.target_mean, dataset.rows)
    extremes = 1 + _EXTREME_ROWS // len(dataset.main.table.sizes)
    smears = dataset.schema.transform is not None

    def on_piece(piece: Piece) -> _Sums:
        values, count = panel(piece, held_by), len(piece)
        three = np.empty((3, count))
        three[0] = values[0]
        values.take(unseen_by.take(piece.blocks) * count + np.arange(count), out=three[1])
        baselines.take(piece.blocks, out=three[2])
        tally = scorer.tally(piece.y, three, piece.weights, piece.blocks)
        fitted, weights = values[final_at], piece.weights_or_ones()
        residuals = piece.y - (probability(fitted) if loss.name == "logistic" else fitted)
        own = slice(None) if split.held is None else piece.in_blocks(split.train)
        sequel = _sequel(residuals[own], weights[own])
        smear = Smear.of(residuals[own], weights[own]) if smears else None
        picked: Ints | slice = slice(None)
        is_drawn = np.ones(count, dtype=bool)
        if drawn is not None:
            start, stop = np.searchsorted(drawn, [piece.first_index, piece.first_index + count])
            chosen = np.zeros(count, dtype=np.int8)
            for sizes in (np.abs(piece.y - three[1]), *np.abs(values[model_count:])):
                chosen[_largest(sizes, extremes)] = 1
            chosen[drawn[start:stop] - piece.first_index] = 2
            picked = np.flatnonzero(chosen)
            is_drawn = chosen[picked] == 2
        columns = piece.cells.row_numbers, piece.y, weights, piece.blocks, fitted, three[1]
        sample = Sample(piece.rows(basis)[picked], *(each[picked] for each in columns), is_drawn)  # type: ignore[call-arg,arg-type]
        return _Sums(tally, sequel, [sample], smear)

    tally, sequel, samples, smear = dataset.scan("Scoring", on_piece, _Sums.merged)
    return Residuals(tally, sequel, Sample.joined(samples), smear)


class _Sums(NamedTuple):
    tally: Tally
    sequel: Sequel
    samples: list[Sample]
    smear: Smear | None

    def merged(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.tally.merged(other.tally),
            self.sequel.merged(other.sequel),
            self.samples + other.samples,
            merge_either(self.smear, other.smear),
        )


def _largest(sizes: Floats, count: int) -> Ints:
    """The largest of each of `count` stretches, which is far cheaper than the overall largest."""
    length = len(sizes) // count
    whole = sizes[: length * count].reshape(count, length)
    found = whole.argmax(axis=1) + length * np.arange(count) if length else np.arange(0)
    return np.append(found, np.arange(length * count, len(sizes)))


def _sequel(residuals: Floats, weights: Floats) -> Sequel:
    if not len(residuals):
        return Sequel(0, 0, 0, 0, 0, 0, 0)
    sums = (
        residuals.sum(),
        residuals @ residuals,
        residuals[1:] @ residuals[:-1],
        (weights * residuals) @ residuals,
        residuals[0],
        residuals[-1],
    )
    return Sequel._make([len(residuals), *map(float, sums)])
