"""The rows of one batch that a fit keeps, as a scan's function sees them."""

from dataclasses import dataclass, field

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.linalg.design import Design
from leastwise.terms.basis import Basis
from leastwise.terms.cells import BatchCells


@dataclass(frozen=True)
class Piece:
    cells: BatchCells
    y: Floats  # transformed; 0 or 1 for two classes
    weights: Floats | None
    blocks: Ints
    first_index: int  # among all the kept rows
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

    def take(self, picked: Ints) -> "Piece":
        weights = None if self.weights is None else self.weights[picked]
        cells = self.cells.take(picked)
        return Piece(cells, self.y[picked], weights, self.blocks[picked], self.first_index)

    def is_in(self, blocks: tuple[int, ...]) -> Flags:
        is_member = np.zeros(max(*blocks, int(self.blocks.max(initial=0))) + 1, dtype=bool)
        is_member[list(blocks)] = True
        return is_member.take(self.blocks)

    def of(self, blocks: tuple[int, ...]) -> "Piece":
        is_member = self.is_in(blocks)
        return self if is_member.all() else self.take(is_member.nonzero()[0])

    def weights_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights
