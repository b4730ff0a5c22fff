"""All that a step needs to know of the rows, whether they are in memory or scanned."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from leastwise.arrays import Floats, runs
from leastwise.data.blocks import Split
from leastwise.data.dataset import Dataset
from leastwise.data.piece import Piece
from leastwise.flexible.products import Block, cross_products
from leastwise.flexible.rows import Rows
from leastwise.losses import SmoothLoss
from leastwise.terms.lookup import Table

# Rows times corners, which bounds the memory of a scan.
_CORNERS_AT_ONCE = 5_000_000


class Tables(NamedTuple):
    """A model as rows meet it."""

    intercept: float
    tables: Sequence[Table]

    def __call__(self, rows: Rows) -> Floats:
        linear = np.full(len(rows), self.intercept)
        if rows.offsets is not None:
            linear += rows.offsets
        for table in self.tables:
            if table.values.any():
                linear += rows.corners(table.axes).values(table.values)
        return linear


class Sums(NamedTuple):
    """Weighted, at one model. Scores are minus the gradients."""

    weight: float
    loss: float
    pearson: float  # the squared residuals over their variances
    score: float
    curvature: float
    # Over the cells of the tables that were asked about, end to end.
    cell_scores: Floats
    cell_curvatures: Floats
    cell_weights: Floats
    products: Floats  # of the blocks that were asked about, weighted by curvature

    def merged(self, other: Sums) -> Sums:
        return Sums(*map(operator.add, self, other, strict=True))


class Question(NamedTuple):
    loss: SmoothLoss
    model: Tables
    tables: Sequence[Table] = ()
    blocks: Sequence[Block] | None = None
    needs_weights: bool = False  # or else `cell_weights` may be the curvatures

    def answered(self, rows: Rows, linear: Floats | None = None) -> Sums:
        linear = self.model(rows) if linear is None else linear
        values, gradients = self.loss.derivatives(rows.y, linear)
        curvatures = self.loss.curvatures(rows.y, linear, gradients)
        scores, weights = -gradients * rows.weights, curvatures * rows.weights

        def by_cell(values: Floats) -> Floats:
            return np.concatenate([[], *(rows.masses(each.axes, values) for each in self.tables)])

        cell_curvatures = by_cell(weights)
        has_other_weights = self.needs_weights and not self.loss.is_quadratic
        return Sums(
            weight=float(rows.weights.sum()),
            loss=float(values @ rows.weights),
            pearson=float(-scores @ (gradients / curvatures)),
            score=float(scores.sum()),
            curvature=float(weights.sum()),
            cell_scores=by_cell(scores),
            cell_curvatures=cell_curvatures,
            cell_weights=by_cell(rows.weights) if has_other_weights else cell_curvatures,
            products=np.empty(0)
            if self.blocks is None
            else cross_products(rows, self.blocks, weights),
        )


class Source(Protocol):
    """The training rows."""

    @property
    def weight(self) -> float: ...

    def __call__(self, question: Question) -> Sums: ...


@dataclass(frozen=True)
class Held:
    rows: Rows

    @property
    def weight(self) -> float:
        return float(self.rows.weights.sum())

    def __call__(self, question: Question) -> Sums:
        return question.answered(self.rows)


@dataclass(frozen=True)
class Scanned:
    dataset: Dataset
    split: Split
    weight: float  # after scaling
    scale: float  # of the weights

    def __call__(self, question: Question) -> Sums:
        are_categories = [each.role == "category" for each in self.dataset.schema.recipe.inputs]
        corners = sum(2 ** len(table.axes) for table in question.model.tables)
        scale = self.scale

        def on_piece(piece: Piece) -> Sums:
            rows = Rows.of(piece, are_categories).reweighted(scale)
            cut = runs(max(len(rows), 1), 1 << 30, _CORNERS_AT_ONCE // max(corners, 1))
            return functools.reduce(Sums.merged, (question.answered(rows[run]) for run in cut))

        return self.dataset.scan_training("Fitting curves", self.split, on_piece, Sums.merged)
