"""Learning what derived terms need of each training set: fill values, levels and knots."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.basis import Basis
from leastwise.design.blocks import Split
from leastwise.design.dataset import Dataset
from leastwise.design.factors import Lesson
from leastwise.design.layout import FIRST_LEVEL
from leastwise.design.piece import Piece
from leastwise.design.recipe import Recipe
from leastwise.design.splines import Sketch


class _Tally(NamedTuple):
    """One column in one block. `sums` is a weight for each slot, or (weight, total, gaps)."""

    sums: Floats
    span: tuple[float, float] = (np.inf, -np.inf)
    sketch: Sketch | None = None

    def merged(self, other: "_Tally") -> "_Tally":
        sketch = self.sketch and other.sketch and self.sketch.merged(other.sketch)
        span = min(self.span[0], other.span[0]), max(self.span[1], other.span[1])
        return _Tally(self.sums + other.sums, span, sketch)


def learn_bases(dataset: Dataset, splits: Sequence[Split]) -> list[Basis]:
    """Each split's basis, from its training rows alone."""
    recipe = dataset.schema.recipe
    if not recipe.learns_from:
        return [recipe.basis({}, set())] * len(splits)
    block_count = dataset.plan.holdout + 1
    tallies = dataset.main.scan(
        "Learning terms",
        lambda piece: [_tally(piece, recipe, column, block_count) for column in recipe.learns_from],
        lambda left, right: [
            list(map(_Tally.merged, *pair)) for pair in zip(left, right, strict=True)
        ],
    )
    bases = []
    for split in splits:
        lessons, gappy = {}, set()
        for column, by_block in zip(recipe.learns_from, tallies, strict=True):
            sums, span, sketch = functools.reduce(
                _Tally.merged, (by_block[at] for at in split.train)
            )
            if recipe.inputs[column].role == "category":
                lessons[column] = Lesson(shares=tuple((sums / sums.sum()).tolist()))
                continue
            weight, total, gaps = sums.tolist()
            # A column with no training value has no mean; 1 lies in every function's domain.
            lessons[column] = Lesson(
                total / weight if weight else 1.0, sketch.knots() if sketch else (), span=span
            )
            if gaps:
                gappy.add(column)
        bases.append(recipe.basis(lessons, gappy))
    return bases


def acts_alike(first: Basis, second: Basis) -> bool:
    """Whether two bases make the same rows of this data, so that they can share moments."""
    if first is second:
        return True
    if first.entries != second.entries:
        return False
    for column, lesson in first.lessons.items():
        other = second.lessons[column]
        fills = first.inputs[column].missing and lesson.mean != other.mean
        if fills or lesson.shares != other.shares or lesson.knots != other.knots:
            return False
    return True


def _tally(piece: Piece, recipe: Recipe, column: int, block_count: int) -> list[_Tally]:
    weights, about = piece.weights_or_ones(), recipe.inputs[column]
    members = [np.flatnonzero(piece.blocks == block) for block in range(block_count)]
    if about.role == "category":
        slots, size = piece.cells.codes(column) + FIRST_LEVEL, len(about.levels) + FIRST_LEVEL
        return [_Tally(np.bincount(slots[at], weights[at], size) + 0.0) for at in members]
    values = np.asarray(piece.cells.numbers(np.array([column]))[:, 0], dtype=np.float64)
    tallies = []
    for at in members:
        seen = at[~np.isnan(values[at])]
        sums = np.array([weights[seen].sum(), weights[seen] @ values[seen], len(at) - len(seen)])
        sketch = Sketch.of(values[seen], weights[seen]) if column in recipe.splined else None
        span = float(values[seen].min(initial=np.inf)), float(values[seen].max(initial=-np.inf))
        tallies.append(_Tally(sums, span, sketch))
    return tallies
