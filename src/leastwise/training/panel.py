"""Several models on the same rows, with one matrix product for each distinct basis."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.piece import Piece
from leastwise.terms.predictor import Predictor


class Group(NamedTuple):
    models: list[int]
    predictor: Predictor  # with a row for each of them


class Panel:
    """The predictors' rows, laid end to end, are its models."""

    def __init__(self, predictors: Sequence[Predictor], kinds: Sequence[Hashable] = ()) -> None:
        """Predictors of different `kinds` are kept in different groups."""
        ends = np.cumsum([0, *(len(each.coef) for each in predictors)]).tolist()
        by_basis: dict[Hashable, list[int]] = {}
        for at, predictor in enumerate(predictors):
            by_basis.setdefault((id(predictor.basis), *kinds[at : at + 1]), []).append(at)
        self.count, self.groups = ends[-1], list[Group]()
        for members in by_basis.values():
            first = predictors[members[0]]
            coef = np.concatenate([predictors[at].at(first.centre) for at in members])
            near_zero = all(predictors[at].near_zero for at in members)
            models = [model for at in members for model in range(ends[at], ends[at + 1])]
            self.groups.append(Group(models, Predictor(first.basis, first.centre, coef, near_zero)))

    def __call__(self, piece: Piece, only_block: Mapping[int, int]) -> Floats:
        """Models × rows. A model in `only_block` may skip the other rows."""
        if len(self.groups) == 1:
            predictor = self.groups[0].predictor
            return predictor(piece.design(predictor.basis))
        values = np.zeros((self.count, len(piece)))
        for models, predictor in self.groups:
            if len(models) == 1 and models[0] in only_block:
                picked = np.flatnonzero(piece.blocks == only_block[models[0]])
                values[models[0], picked] = predictor(piece.take(picked).design(predictor.basis))[0]
            else:
                values[models] = predictor(piece.design(predictor.basis))
        return values
