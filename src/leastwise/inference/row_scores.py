"""Each row's gradient and curvature: what every sandwich is a sum over."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from leastwise.arrays import Floats, runs
from leastwise.data.piece import Piece
from leastwise.losses.loss import ErrorModel
from leastwise.terms.predictor import Predictor
from leastwise.training.fitted import Fitted

T = TypeVar("T")


class Run(NamedTuple):
    """Some rows of a piece. The gradients and curvatures are already weighted."""

    rows: slice
    whitened: Floats  # directions × rows
    gradients: Floats
    curvatures: Floats


class RowScores(NamedTuple):
    """What is sent to the rows."""

    predictor: Predictor  # of what the derivatives take, and then of each direction
    derivatives: Callable[[Floats, Floats], tuple[Floats, Floats]]

    @staticmethod
    def of(final: Fitted, errors: ErrorModel, directions: Floats) -> "RowScores":
        at = final.coef if errors.taken_at is None else errors.taken_at
        return RowScores(final.encoding.predictor(np.vstack([at, directions])), errors.derivatives)

    def runs(self, piece: Piece, least: int = 1024) -> Iterator[Run]:
        design, weights = piece.design(self.predictor.basis), piece.weights_or_ones()
        for rows in runs(len(design), len(self.predictor.coef), least):
            values = self.predictor(design[rows])
            gradients, curvatures = self.derivatives(piece.y[rows], values[0])
            yield Run(rows, values[1:], gradients * weights[rows], curvatures * weights[rows])


def scan_fitted(final: Fitted, function: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
    return final.fold.dataset.scan_training("Errors", final.fold.split, function, merge)
