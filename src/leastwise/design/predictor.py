"""Linear functions of the stack: the form in which fitted weights meet rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.basis import Basis
from leastwise.design.piece import Piece
from leastwise.design.rows import Rows


class Predictor(NamedTuple):
    """One or more models, each a row of `coefficients` over the stack at `centre`."""

    basis: Basis
    centre: Floats
    coefficients: Floats
    near_zero: bool = False  # see `Rows.times`

    def __call__(self, rows: Rows) -> Floats:
        return rows.times(self.centre, self.coefficients, self.near_zero)

    def at(self, centre: Floats) -> Floats:
        """The coefficients that give the same values on a stack with another centre."""
        return self.basis.layout.moved_coefficients(self.coefficients, centre - self.centre)


class Panel:
    """Several predictors, evaluated with one matrix product for each distinct basis."""

    def __init__(self, predictors: Sequence[Predictor]) -> None:
        self.ends = np.cumsum([0, *(len(each.coefficients) for each in predictors)]).tolist()
        by_basis: dict[int, list[int]] = {}
        for position, predictor in enumerate(predictors):
            by_basis.setdefault(id(predictor.basis), []).append(position)
        self.groups: list[tuple[list[int], Predictor]] = []
        for members in by_basis.values():
            first = predictors[members[0]]
            coefficients = np.concatenate([predictors[at].at(first.centre) for at in members])
            near_zero = all(predictors[at].near_zero for at in members)
            models = [row for at in members for row in range(self.ends[at], self.ends[at + 1])]
            self.groups.append(
                (models, Predictor(first.basis, first.centre, coefficients, near_zero))
            )

    def __call__(self, piece: Piece, only_block: Mapping[int, int]) -> Floats:
        """Models × rows, in the order given. A model in `only_block` may skip the other rows."""
        if len(self.groups) == 1:
            joined = self.groups[0][1]
            return joined(piece.rows(joined.basis))
        values = np.zeros((self.ends[-1], len(piece)))
        for models, joined in self.groups:
            if len(models) == 1 and models[0] in only_block:
                picked = np.flatnonzero(piece.blocks == only_block[models[0]])
                values[models[0], picked] = joined(piece.take(picked).rows(joined.basis))[0]
            else:
                values[models] = joined(piece.rows(joined.basis))
        return values
