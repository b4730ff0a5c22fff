"""The rows of one batch that a fit keeps, as a scan's function sees them."""

from dataclasses import dataclass, field

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.linalg.design import Design
from leastwise.terms.basis import Basis
from leastwise.terms.cells import BatchCells
from leastwise.terms.predictor import Predictor


@dataclass(frozen=True)
class Piece:
    cells: BatchCells
    y: Floats  # transformed; a class's number; or the share of successes
    weights: Floats | None  # times any trials
    blocks: Ints
    first_index: int  # among all the kept rows
    offsets: Floats | None = None  # of the linear predictor
    trials: Floats | None = None
    subtracted: Floats | None = None  # an offset that was taken from the target instead
    _designs: dict[Basis, Design] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    def design(self, basis: Basis) -> Design:
        design = self._designs.get(basis)
        if design is None:
            # Only the last is kept, since each fold's own basis makes a copy of the numbers.
            self._designs.clear()
            design = self._designs[basis] = basis.design(self.cells)
        return design

    def take(self, picked: Ints) -> Piece:
        weights, offsets, trials, subtracted = (
            None if each is None else each[picked]
            for each in (self.weights, self.offsets, self.trials, self.subtracted)
        )
        cells, y, blocks = self.cells.take(picked), self.y[picked], self.blocks[picked]
        return Piece(cells, y, weights, blocks, self.first_index, offsets, trials, subtracted)

    def offset(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Turn models' values on these rows into linear predictors, in place."""
        if self.offsets is not None:
            values += self.offsets[rows]
        return values

    def linear(self, predictor: Predictor) -> Floats:
        """Models × rows."""
        return self.offset(predictor(self.design(predictor.basis)))

    def repeats(self) -> Floats:
        """The weights that the user gave."""
        weights = self.weights_or_ones()
        return weights if self.trials is None else weights / self.trials

    def is_in(self, blocks: tuple[int, ...]) -> Flags:
        is_member = np.zeros(max(*blocks, int(self.blocks.max(initial=0))) + 1, dtype=bool)
        is_member[list(blocks)] = True
        return is_member.take(self.blocks)

    def of(self, blocks: tuple[int, ...]) -> Piece:
        is_member = self.is_in(blocks)
        return self if is_member.all() else self.take(is_member.nonzero()[0])

    def weights_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights
