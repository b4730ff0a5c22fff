"""What a model does with each batch of a table that it has opened."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.linalg.design import Design
from leastwise.model.answers import Answers
from leastwise.model.effects import Effects
from leastwise.model.evaluation import Asked, Evaluator
from leastwise.model.intervals import ExactIntervals
from leastwise.model.parameters import Parameters
from leastwise.tables import Batch, Table
from leastwise.terms.cells import BatchCells
from leastwise.terms.sizes import Sizes


class Part(NamedTuple):
    cells: BatchCells
    design: Design
    sizes: Sizes
    outputs: Floats  # outputs × rows, without any offset
    strange: Ints  # see `Evaluator.outputs`


class NewRows(NamedTuple):
    """It is sent to the rows, and so does not hold the table."""

    evaluator: Evaluator
    sizes_of: Callable[[BatchCells], Sizes]
    positions: Ints  # of the inputs
    first_rows: list[int]  # of each part
    is_within_bounds: bool
    precision_at: int | None  # the column of weights that exact intervals use

    @staticmethod
    def of(
        known: Parameters,
        table: Table,
        evaluator: Evaluator,
        sizes_of: Callable[[BatchCells], Sizes],
    ) -> NewRows:
        weights = known.intervals.weights if isinstance(known.intervals, ExactIntervals) else None
        return NewRows(
            evaluator=evaluator,
            sizes_of=sizes_of,
            positions=np.arange(len(known.columns)),
            first_rows=table.first_rows,
            is_within_bounds=evaluator.is_within_bounds(table.ranges),
            precision_at=table.positions.get(weights.column) if weights else None,
        )

    def part(self, batch: Batch, index: int) -> Part:
        cells = BatchCells(batch, self.positions, self.first_rows[index])
        sizes, design = self.sizes_of(cells), self.evaluator.linear.basis.design(cells)
        return Part(
            cells, design, sizes, *self.evaluator.outputs(cells, design, self.is_within_bounds)
        )

    def answers_of(self, part: Part, asked: Asked | None) -> Answers:
        weights = None
        if asked and self.precision_at is not None:
            weights = part.cells.numbers_at(self.precision_at)
        return self.evaluator.answers(part.design, part.outputs, asked, weights, part.sizes)

    def answers(self, asked: Asked | None, batch: Batch, index: int) -> tuple[Answers, Ints]:
        part = self.part(batch, index)
        return self.answers_of(part, asked), part.strange

    def explanation(self, effects: Effects, batch: Batch, index: int) -> tuple[Answers, Ints]:
        part = self.part(batch, index)
        return effects.columns(part.design, part.sizes.offsets), part.strange

    def explained_answers(
        self, asked: Asked | None, effects: Effects, batch: Batch, index: int
    ) -> tuple[Answers, Ints]:
        part = self.part(batch, index)
        explanation = effects.columns(part.design, part.sizes.offsets, prefix="effect:")
        return self.answers_of(part, asked) | explanation, part.strange
