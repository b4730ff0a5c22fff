"""A flexible model for each training set of a dataset.

Its shape is learned from rows in memory: all of them, or a sample of a long table. Then the whole
of a long table is scanned for the coefficients and the variances.
"""

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats, Ints
from leastwise.data.blocks import Split
from leastwise.data.dataset import Dataset
from leastwise.data.piece import Piece
from leastwise.data.schema import Schema
from leastwise.data.settings import Settings
from leastwise.errors import InputError
from leastwise.flexible.additive import MOST_DIRECTIONS, Additive
from leastwise.flexible.curves import Curves
from leastwise.flexible.effects import Effects, effects_of
from leastwise.flexible.held_out import HeldOut, held_out
from leastwise.flexible.learn import learn
from leastwise.flexible.rows import Rows
from leastwise.flexible.sums import Held, Scanned, Source
from leastwise.losses import Loss, SmoothLoss
from leastwise.losses.links import LearnedLog
from leastwise.progress import report_progress
from leastwise.scan import Threads, blas_threads
from leastwise.tables import Table

_SAMPLE_ROWS, _SAMPLE_CELLS = (5_000, 60_000), 3_000_000
_TOP_ROWS, _ROOM_TO_GROW = 10, 2


class Flexible(NamedTuple):
    """The model of one training set."""

    log: LearnedLog | None
    effects: Effects
    held: HeldOut | None  # of a fold
    loss: Loss  # with any parameter as it stands at the fitted values


class _Learned(NamedTuple):
    model: Additive
    rows: Rows
    scale: float  # by which the weights were multiplied


def check_flexible(table: Table, schema: Schema) -> None:
    recipe, without = schema.recipe, {"flexible": None, "pairs": None}
    if recipe.learns_from or not recipe.intercept:
        raise InputError(
            "With --flexible a formula can only list columns, since their shapes and pairs are "
            "learned. Take out its functions, products and - 1.",
            without,
        )
    if table.sparse:
        raise InputError("--flexible cannot draw curves on sparse input. Leave it out.", without)
    if len(recipe.inputs) > limits.FLEXIBLE_COLUMNS:
        raise InputError(
            f"--flexible takes at most {limits.FLEXIBLE_COLUMNS:,} columns, and there are "
            f"{len(recipe.inputs):,}. Choose some with --features, or leave it out.",
            without,
        )


def train_flexible(
    dataset: Dataset,
    settings: Settings,
    losses: Mapping[Split, Loss],
    weights: Mapping[Split, float],
    final: Split,
) -> dict[Split, Flexible]:
    """For each split, whose training rows have that loss and that total weight."""
    schema = dataset.schema
    signs = schema.constraints.signs if schema.constraints else {}
    assert settings.most_pairs is not None
    most_pairs, inputs = settings.most_pairs, schema.recipe.inputs
    sample, blocks = _sample(dataset, settings.splitting.seed)
    is_whole = len(sample) == dataset.main.census.rows
    may_take_logs = (
        settings.loss.is_quadratic and not schema.transform and schema.target.role == "number"
    )
    is_positive = bool(sample.y[np.isin(blocks, final.train)].min() >= 0)
    others = [split for split in weights if split != final]
    models: dict[Split, Flexible] = {}

    def takes_logs(split: Split) -> bool | None:
        if not may_take_logs:
            return False
        if split != final or not is_positive or not others:
            return None
        # The model that is kept must be of the kind that was scored.
        return 2 * sum(bool(each.log) for each in models.values()) > len(models)

    def learned(split: Split) -> _Learned:
        rows = sample[np.flatnonzero(np.isin(blocks, split.train))]
        scale = _weight_scale(rows.weights, settings.weights_are)
        rows, loss = rows.reweighted(scale), losses[split]
        assert isinstance(loss, SmoothLoss)
        model = learn(Curves(rows, inputs, signs), loss, most_pairs, takes_logs(split))
        return _Learned(model, rows, scale)

    def finished(split: Split, found: _Learned) -> Flexible:
        model, rows, scale = found
        source: Source = (
            Held(rows) if is_whole else Scanned(dataset, split, weights[split] * scale, scale)
        )
        if is_whole:
            model.step(source, 2, counts=True)
        else:
            # Beside a scan, solving costs little.
            if model.large or not model.loss.is_quadratic:
                model.step(source, 2, MOST_DIRECTIONS)
            model.step(source, 4, MOST_DIRECTIONS, counts=True)
        is_fold = split in dataset.partition.folds
        effects = effects_of(model, rows, with_errors=split == final)
        held = sample[np.flatnonzero(blocks == split.held)] if is_fold else None
        loss, log = losses[split], None
        if model.loss is not loss:
            log = LearnedLog(_ceiling(source, rows, dataset))
        elif split == final and loss.shape_parameters:
            loss = loss.tuned(rows.y, effects.tables(rows), rows.weights)
        return Flexible(log, effects, held_out(model, effects, held) if held else None, loss)

    def results(splits: list[Split]) -> Iterator[Flexible]:
        threads = Threads(settings.threads)
        if is_whole:
            yield from threads.stream(lambda split, _: finished(split, learned(split)), splits)
            return
        # A scan has threads of its own, and each sample's places take memory until it is done.
        for start in range(0, len(splits), threads.count):
            some = splits[start : start + threads.count]
            yield from map(
                finished, some, list(threads.stream(lambda at, _: learned(at), some)), strict=True
            )

    stages = [others, [final]] if may_take_logs and is_positive else [[final, *others]]
    report_progress("Learning curves", 0, len(weights), "models")
    for splits in filter(None, stages):
        # A model that is alone leaves the other cores to BLAS.
        with blas_threads(1) if len(splits) > 1 else contextlib.nullcontext():
            for split, model in zip(splits, results(splits), strict=True):
                models[split] = model
                report_progress("Learning curves", len(models), len(weights), "models")
    return models


def _ceiling(source: Source, rows: Rows, dataset: Dataset) -> float:
    """Factors that are each sound can multiply to far more than any row has shown."""
    largest = float(rows.y.max())
    if isinstance(source, Scanned):
        largest = dataset.scan_training(
            "Fitting curves", source.split, lambda piece: float(piece.y.max(initial=0)), max
        )
    follows_time = dataset.partition.in_time or any(
        each.role == "date" for each in dataset.schema.recipe.inputs
    )
    # New rows pass the largest by about as much as that passes the next few.
    room = 2 * float(rows.y.max() - np.sort(rows.y)[-min(_TOP_ROWS, len(rows))])
    return max(largest + room, largest * _ROOM_TO_GROW * follows_time)


def _weight_scale(weights: Floats, meaning: str | None) -> float:
    """What makes the weights add up to as many rows as they are worth."""
    if meaning == "counts":
        return 1.0
    relative = weights / weights.max()
    worth = relative.sum() ** 2 / (relative @ relative) if meaning == "sampling" else len(weights)
    return float(worth / weights.sum())


def _sample(dataset: Dataset, seed: int) -> tuple[Rows, Ints]:
    """Seeded and in order, with each row's block."""
    are_categories = [column.role == "category" for column in dataset.schema.recipe.inputs]
    rows, drawn = dataset.main.census.rows, None
    if rows > (size := int(np.clip(_SAMPLE_CELLS // len(are_categories), *_SAMPLE_ROWS))):
        drawn = np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))

    def on_piece(piece: Piece) -> list[tuple[Rows, Ints]]:
        if drawn is not None:
            first, last = drawn.searchsorted([piece.first_index, piece.first_index + len(piece)])
            piece = piece.take(drawn[first:last] - piece.first_index)
        return [(Rows.of(piece, are_categories), piece.blocks)]

    parts, blocks = zip(*dataset.main.scan("Gathering rows", on_piece, list.__add__), strict=True)
    return Rows.joined(parts), np.concatenate(blocks)
