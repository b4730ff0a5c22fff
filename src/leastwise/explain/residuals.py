"""The second scan: all that needs residuals, and the sample that findings and charts work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.data.blocks import Split
from leastwise.data.merging import merge_either
from leastwise.data.piece import Piece
from leastwise.explain.scores import BASELINE, TRAINED, UNSEEN, ScoreCard, Scorer, Tally
from leastwise.explain.smearing import Smear
from leastwise.explain.split_model import SplitModel
from leastwise.linalg.design import Design
from leastwise.losses import Loss
from leastwise.losses.links import LOG, LearnedLog
from leastwise.terms.basis import Basis
from leastwise.terms.predictor import Predictor
from leastwise.training.fitted import Fitted
from leastwise.training.panel import Panel
from leastwise.training.trainer import Trainer

_SAMPLE_ROWS = (1_000, 20_000)
_SAMPLE_CELLS = 500_000
_EXTREME_ROWS = 200


@dataclass(frozen=True)
class Sample:
    """A seeded sample of the rows, in order, plus the most extreme ones."""

    design: Design
    row_numbers: Ints  # from 0, in the row's own table
    y: Floats
    weights: Floats
    blocks: Ints
    fitted: Floats  # the final model's linear predictor
    unseen: Floats  # that of a model that did not train on the row, if there is one
    drawn: Flags  # False for a row that is here only for being extreme
    offsets: Floats  # 0 where the model has none
    trials: Floats  # 1 where it has none
    other_inputs: Floats  # rows × the columns that the design lacks: numbers, or codes

    @staticmethod
    def joined(parts: Sequence[Sample]) -> Sample:
        if len(parts) == 1:
            return parts[0]
        designs, *columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Sample(Design.joined(designs), *map(np.concatenate, columns))


class ResidualSums(NamedTuple):
    """Over the final model's residuals on its own rows, in their order: see `Loss.residuals`."""

    rows: int = 0
    total: float = 0.0
    squares: float = 0.0
    lagged: float = 0.0  # of each residual times the next
    weighted_squares: float = 0.0
    first: float = 0.0
    last: float = 0.0

    @staticmethod
    def of(residuals: Floats, weights: Floats | None) -> ResidualSums:
        if not len(residuals):
            return ResidualSums()
        squares = float(residuals @ residuals)
        return ResidualSums(
            rows=len(residuals),
            total=float(residuals.sum()),
            squares=squares,
            lagged=float(residuals[1:] @ residuals[:-1]),
            weighted_squares=squares
            if weights is None
            else float((weights * residuals) @ residuals),
            first=float(residuals[0]),
            last=float(residuals[-1]),
        )

    def merged(self, other: ResidualSums) -> ResidualSums:
        if not self.rows or not other.rows:
            return self if self.rows else other
        return ResidualSums(
            rows=self.rows + other.rows,
            total=self.total + other.total,
            squares=self.squares + other.squares,
            lagged=self.lagged + other.lagged + self.last * other.first,
            weighted_squares=self.weighted_squares + other.weighted_squares,
            first=self.first,
            last=other.last,
        )

    @property
    def autocorrelation(self) -> float:
        level = self.total**2 / self.rows
        return (self.lagged - level) / (self.squares - level) if self.squares > level else 0.0


class Residuals(NamedTuple):
    card: ScoreCard
    tally: Tally
    sums: ResidualSums
    sample: Sample
    smear: Smear | None  # for a transformed target


class _Gathered(NamedTuple):
    tally: Tally
    sums: ResidualSums
    samples: list[Sample]
    smear: Smear | None

    def merged(self, other: _Gathered) -> _Gathered:
        return _Gathered(
            self.tally.merged(other.tally),
            self.sums.merged(other.sums),
            self.samples + other.samples,
            merge_either(self.smear, other.smear),
        )


@dataclass(frozen=True)
class _Pass:
    """What is sent to the rows. The panel has the models (the trained one first), then probes."""

    panel: Panel
    model_count: int
    logs: dict[int, LearnedLog]
    final_at: int
    held_by: dict[int, int]  # the block that each fold's model is scored on
    unseen_by: Ints  # the model that did not see each block
    baselines: Floats  # outputs × blocks
    scorer: Scorer
    basis: Basis
    split: Split  # the final model's
    drawn: Ints | None  # the kept rows that are sampled; None for all
    extremes: int  # how many more each piece adds
    smears: bool
    own_loss: Loss  # the final model's

    def __call__(self, piece: Piece) -> _Gathered:
        loss, count = self.scorer.loss, len(piece)
        values, outputs = self.panel(piece, self.held_by), loss.outputs
        models, probes = np.split(values, [self.model_count * outputs])
        piece.offset(models)
        for model, log in self.logs.items():
            models[model] = log(models[model])
        three = np.empty((3, outputs, count))
        three[TRAINED] = models[:outputs]
        unseen_at = self.unseen_by.take(piece.blocks) * (outputs * count) + np.arange(count)
        for output, unseen in enumerate(three[UNSEEN]):
            models[output:].take(unseen_at, out=unseen)
        piece.offset(self.baselines.take(piece.blocks, axis=1, out=three[BASELINE]))
        fitted = loss.one_a_row(piece.y, models[self.final_at * outputs :][:outputs])
        unseen, weights = loss.one_a_row(piece.y, three[UNSEEN]), piece.weights_or_ones()
        own = slice(None) if self.split.held is None else piece.is_in(self.split.train)
        residuals = self.own_loss.residuals(piece.y, fitted)[own]
        picked, is_drawn = self._sampled(piece, unseen, probes)
        ones = np.ones(len(is_drawn))
        sample = Sample(
            design=piece.design(self.basis)[picked],
            row_numbers=piece.cells.row_numbers[picked],
            y=piece.y[picked],
            weights=weights[picked],
            blocks=piece.blocks[picked],
            fitted=fitted[picked],
            unseen=unseen[picked],
            drawn=is_drawn,
            offsets=0 * ones if piece.offsets is None else piece.offsets[picked],
            trials=ones if piece.trials is None else piece.trials[picked],
            other_inputs=self._other_inputs(piece, picked, len(ones)),
        )
        return _Gathered(
            self.scorer.tally(
                piece.y, three.reshape(3 * outputs, count), piece.weights, piece.blocks
            ),
            ResidualSums.of(residuals, None if piece.weights is None else weights[own]),
            [sample],
            Smear.of(residuals, weights[own]) if self.smears else None,
        )

    def _other_inputs(self, piece: Piece, picked: Ints | slice, count: int) -> Floats:
        cells = piece.cells if isinstance(picked, slice) else piece.cells.take(picked)
        columns = [
            cells.codes(at) if is_category else cells.numbers(np.array([at]))[:, 0]
            for at, is_category in self.basis.only_computed_from.items()
        ]
        return np.array(columns, dtype=np.float64).reshape(len(columns), count).T

    def _sampled(self, piece: Piece, unseen: Floats, probes: Floats) -> tuple[Ints | slice, Flags]:
        if self.drawn is None:
            return slice(None), np.ones(len(piece), dtype=bool)
        start, stop = self.drawn.searchsorted([piece.first_index, piece.first_index + len(piece)])
        drawn = self.drawn[start:stop] - piece.first_index
        loss = self.scorer.loss
        misses = piece.y - unseen if loss.models_classes else loss.residuals(piece.y, unseen)
        if loss.link is LOG:
            misses = loss.values(piece.y, unseen)
        extremes = [_largest(np.abs(each), self.extremes) for each in (misses, *probes)]
        extremes += [] if piece.offsets is None else [_largest(piece.offsets, 1)]
        picked = np.unique(np.concatenate([drawn, *extremes]))
        is_drawn = np.zeros(len(picked), dtype=bool)
        is_drawn[picked.searchsorted(drawn)] = True
        return picked, is_drawn


def scan_residuals(
    trainer: Trainer, final: Fitted, by_split: Mapping[Split, SplitModel]
) -> Residuals:
    """`final` is the straight model, on whose terms the sample is taken."""
    loss, seed = trainer.loss, trainer.settings.splitting.seed
    dataset, basis = final.fold.dataset, final.encoding.basis
    partition = dataset.partition
    unseen = [partition.training, *partition.folds]
    splits = list(dict.fromkeys([*unseen, final.fold.split]))
    models = [by_split[split] for split in splits]
    held_by = {model: split.held or 0 for model, split in enumerate(partition.folds, start=1)}
    unseen_by = np.zeros(partition.holdout + 1, dtype=np.intp)
    unseen_by[list(held_by.values())] = list(held_by)
    constants = np.array([trainer.best_constant(trainer.fold(split)) for split in unseen])
    least, most = _SAMPLE_ROWS
    size, drawn = min(max(_SAMPLE_CELLS // basis.stack.dense, least), most), None
    predictors = [model.predictor for model in models]
    if dataset.rows > size:
        drawn = np.sort(np.random.default_rng(seed).choice(dataset.rows, size, replace=False))
        predictors += [] if partition.folds else _probes(final, seed)
    scorer = Scorer(
        loss,
        partition,
        trainer.fold(partition.training).encoding.marginals.target_mean,
        dataset.rows,
    )
    one_pass = _Pass(
        panel=Panel(predictors),
        model_count=len(models),
        logs={at: model.log for at, model in enumerate(models) if model.log},
        final_at=splits.index(final.fold.split),
        held_by=held_by if loss.outputs == 1 else {},
        unseen_by=unseen_by,
        baselines=constants[unseen_by].T.copy(),
        scorer=scorer,
        basis=basis,
        split=final.fold.split,
        drawn=drawn,
        extremes=1 + _EXTREME_ROWS // len(dataset.main.table.sizes),
        smears=dataset.schema.transform is not None,
        own_loss=trainer.loss_of(final.fold),
    )
    tally, sums, samples, smear = dataset.scan("Scoring", one_pass, _Gathered.merged)
    return Residuals(scorer.card(tally), tally, sums, Sample.joined(samples), smear)


def _probes(final: Fitted, seed: int) -> list[Predictor]:
    """With no fold to miss it, a far-out row shows only in random whitened directions."""
    if final.hat is None:
        return []
    whitened = final.hat.whitened
    directions = np.random.default_rng(seed).normal(size=(2, len(whitened.coef)))
    return [whitened._replace(coef=directions @ whitened.coef)]


def _largest(sizes: Floats, count: int) -> Ints:
    """The largest of each of `count` stretches, which is far cheaper than the overall largest."""
    length = len(sizes) // count
    whole = sizes[: length * count].reshape(count, length)
    found = whole.argmax(axis=1) + length * np.arange(count) if length else np.arange(0)
    return np.append(found, np.arange(length * count, len(sizes)))
