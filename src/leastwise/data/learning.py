"""Learning what computed terms need of each training set: fill values, levels and knots."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, totals
from leastwise.data.blocks import Split
from leastwise.data.dataset import Dataset
from leastwise.data.expression_tally import ExpressionTally
from leastwise.data.merging import merge_blocks, merge_either, training_sets
from leastwise.data.piece import Piece
from leastwise.linalg.stack import FIRST_LEVEL, Stack
from leastwise.terms.basis import Basis
from leastwise.terms.computed import scaled_parts
from leastwise.terms.evaluation import CellReader, Lowering, evaluate
from leastwise.terms.spline import Sketch
from leastwise.terms.term import ColumnStats


class _LevelTally(NamedTuple):
    weights: Floats  # of each slot
    gaps: int = 0  # which are a level, and need no indicator

    def merged(self, other: _LevelTally) -> _LevelTally:
        return _LevelTally(self.weights + other.weights)

    def stats(self) -> ColumnStats:
        return ColumnStats(shares=self.weights / self.weights.sum())


class _NumberTally(NamedTuple):
    weight: float
    total: float
    gaps: int
    span: tuple[float, float]
    sketch: Sketch | None

    def merged(self, other: _NumberTally) -> _NumberTally:
        return _NumberTally(
            self.weight + other.weight,
            self.total + other.total,
            self.gaps + other.gaps,
            (min(self.span[0], other.span[0]), max(self.span[1], other.span[1])),
            merge_either(self.sketch, other.sketch),
        )

    def stats(self) -> ColumnStats:
        # A column with no training value has no mean; 1 lies in every function's domain.
        mean = self.total / self.weight if self.weight else 1.0
        return ColumnStats(mean, self.sketch.knots() if self.sketch else (), span=self.span)


class Bases:
    """The basis of each training set of a dataset, learned from that set's rows alone."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, partition = dataset, dataset.partition
        splits = [partition.training, *partition.folds]
        splits += [] if dataset.test else [partition.everything]
        self.own = dict(zip(splits, _learn(dataset, splits), strict=True))
        # Training sets whose bases make the same rows of this data can share moments.
        self.sharing: dict[Basis, list[Split]] = {}
        for split, basis in self.own.items():
            alike = next((known for known in self.sharing if self._act_alike(known, basis)), basis)
            self.sharing.setdefault(alike, []).append(split)

    @property
    def widest(self) -> Stack:
        return max((basis.stack for basis in self.sharing), key=lambda stack: stack.width)

    def _act_alike(self, first: Basis, second: Basis) -> bool:
        if first is second:
            return True
        if first.entries != second.entries or first.redundant != second.redundant:
            return False
        expressions = self.dataset.schema.recipe.expressions
        scaled = [part for each in expressions for part in scaled_parts(each.tree)]
        for column, stats in first.stats.items():
            other = second.stats[column]
            fills_differ = (
                self.dataset.schema.recipe.inputs[column].missing and stats.mean != other.mean
            )
            if fills_differ or stats.knots != other.knots or (stats.shares != other.shares).any():
                return False
            if any(stats.learned[part] != other.learned[part] for part in scaled):
                return False
        return True


def _learn(dataset: Dataset, splits: Sequence[Split]) -> list[Basis]:
    recipe = dataset.schema.recipe
    if not recipe.learns_from:
        return [recipe.basis({}, ())] * len(splits)
    block_count, knotted = dataset.partition.holdout + 1, recipe.knotted
    slot_counts = {
        column: len(recipe.inputs[column].levels) + FIRST_LEVEL
        for column in recipe.learns_from
        if recipe.inputs[column].role == "category"
    }
    columns = recipe.learns_from
    studied = [(each, part) for each in recipe.expressions for part in each.studied]
    lowered = [(Lowering(each.inputs, False, False)(part), each.read) for each, part in studied]

    def on_piece(piece: Piece) -> list[list[Any]]:
        members = [np.flatnonzero(piece.blocks == block) for block in range(block_count)]
        values = (evaluate(tree, CellReader(piece.cells, read)) for tree, read in lowered)
        by_part = [
            [ExpressionTally.of(np.broadcast_to(each, len(piece))[rows]) for rows in members]
            for each in values
        ]
        by_column: list[list[Any]] = [
            _tally_levels(piece, column, members, slot_counts[column])
            if column in slot_counts
            else _tally_numbers(piece, column, members, column in knotted)
            for column in columns
        ]
        return by_column + by_part

    def merge(left: list[list[Any]], right: list[list[Any]]) -> list[list[Any]]:
        return list(map(merge_blocks, left, right, strict=True))

    by_column = dataset.main.scan("Learning terms", on_piece, merge)
    by_split: Any = zip(*(training_sets(blocks, splits) for blocks in by_column), strict=True)
    bases = []
    for tallies in by_split:
        pairs = list(zip(columns, tallies, strict=False))
        of_parts = zip(studied, tallies[len(columns) :], strict=True)
        learned = {part: tally.learned() for (_, part), tally in of_parts}
        stats = {column: tally.stats()._replace(learned=learned) for column, tally in pairs}
        bases.append(recipe.basis(stats, [column for column, tally in pairs if tally.gaps]))
    return bases


def _tally_levels(
    piece: Piece, column: int, members: Sequence[Ints], slot_count: int
) -> list[_LevelTally]:
    weights, slots = (
        piece.weights_or_ones(),
        piece.cells.codes(column).astype(np.intp) + FIRST_LEVEL,
    )
    return [_LevelTally(totals(slots[rows], weights[rows], slot_count)) for rows in members]


def _tally_numbers(
    piece: Piece, column: int, members: Sequence[Ints], sketches: bool
) -> list[_NumberTally]:
    cells = np.ascontiguousarray(piece.cells.numbers(np.array([column]))[:, 0], dtype=np.float64)
    row_weights, tallies = piece.weights_or_ones(), []
    for rows in members:
        seen = rows[~np.isnan(cells[rows])]
        values, weights = cells[seen], row_weights[seen]
        tallies.append(
            _NumberTally(
                weight=float(weights.sum()),
                total=float(weights @ values),
                gaps=len(rows) - len(seen),
                span=(float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))),
                sketch=Sketch.of(values, weights) if sketches else None,
            )
        )
    return tallies
