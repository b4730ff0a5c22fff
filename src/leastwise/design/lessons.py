"""Learning what derived terms need of each training set: fill values, levels and knots."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, totals
from leastwise.design.basis import Basis
from leastwise.design.blocks import Split
from leastwise.design.dataset import Dataset
from leastwise.design.factors import Lesson
from leastwise.design.layout import FIRST_LEVEL
from leastwise.design.merging import training_sets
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

    def on_piece(piece: Piece) -> list[list[_Tally]]:
        members = [np.flatnonzero(piece.blocks == block) for block in range(block_count)]
        return [_tally(piece, recipe, column, members) for column in recipe.learns_from]

    tallies = dataset.main.scan(
        "Learning terms",
        on_piece,
        lambda left, right: [
            list(map(_Tally.merged, *pair)) for pair in zip(left, right, strict=True)
        ],
    )
    by_split = [training_sets(by_block, splits) for by_block in tallies]
    bases = []
    for merged in zip(*by_split, strict=True):
        lessons, gappy = {}, set()
        for column, tally in zip(recipe.learns_from, merged, strict=True):
            assert tally is not None
            sums, span, sketch = tally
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


def _tally(piece: Piece, recipe: Recipe, column: int, members: Sequence[Ints]) -> list[_Tally]:
    weights, about = piece.weights_or_ones(), recipe.inputs[column]
    if about.role == "category":
        slots, size = piece.cells.codes(column) + FIRST_LEVEL, len(about.levels) + FIRST_LEVEL
        return [_Tally(totals(slots[at], weights[at], size)) for at in members]
    values = np.ascontiguousarray(piece.cells.numbers(np.array([column]))[:, 0], dtype=np.float64)
    tallies = []
    for at in members:
        seen = at[~np.isnan(values[at])]
        sums = np.array([weights[seen].sum(), weights[seen] @ values[seen], len(at) - len(seen)])
        sketch = Sketch.of(values[seen], weights[seen]) if column in recipe.splined else None
        span = float(values[seen].min(initial=np.inf)), float(values[seen].max(initial=-np.inf))
        tallies.append(_Tally(sums, span, sketch))
    return tallies
