"""Each row's gradient and curvature: what every sandwich is a sum over."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, runs
from leastwise.data.piece import Piece
from leastwise.losses.loss import ErrorModel
from leastwise.terms.predictor import Predictor
from leastwise.training.fitted import Fitted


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
    def of(final: Fitted, errors: ErrorModel, directions: Floats) -> RowScores:
        at = final.coef if errors.taken_at is None else errors.taken_at
        return RowScores(final.encoding.predictor(np.vstack([at, directions])), errors.derivatives)

    @property
    def size(self) -> int:
        """How many directions there are."""
        return len(self.predictor.coef) - 1

    def runs(self, piece: Piece, least: int = 1024) -> Iterator[Run]:
        design, weights = piece.design(self.predictor.basis), piece.weights_or_ones()
        for rows in runs(len(design), len(self.predictor.coef), least):
            values = self.predictor(design[rows])
            gradients, curvatures = self.derivatives(piece.y[rows], piece.offset(values[0], rows))
            yield Run(rows, values[1:], gradients * weights[rows], curvatures * weights[rows])


class ClassScores(NamedTuple):
    """The same for several classes, where a row's gradient is a vector and its curvature a matrix.

    So a run's `whitened` holds the rows' whole scores, and its gradients only their weights.
    """

    predictor: Predictor  # of each class, and then of each whitened term
    derivatives: Callable[[Floats, Floats], tuple[Floats, Floats]]
    # Directions × the classes but the first × those terms. They whiten the mean Hessian.
    directions: Floats
    # For HC2 and HC3: the total weight, whether a row's own counts its copies, and the power.
    leverage: tuple[float, bool, float] | None

    @property
    def size(self) -> int:
        return len(self.directions)

    def runs(self, piece: Piece, least: int = 1024) -> Iterator[Run]:
        design, weights = piece.design(self.predictor.basis), piece.weights_or_ones()
        size, others, _ = self.directions.shape
        for rows in runs(len(design), size * others, 64):
            linear, terms = np.split(self.predictor(design[rows]), [1 + others])
            gradients, chances = (each[1:].T for each in self.derivatives(piece.y[rows], linear))
            moves = (self.directions @ terms).T  # rows × classes × directions
            if self.leverage:
                total, are_counts, power = self.leverage
                shares = (1.0 if are_counts else weights[rows, None, None]) / total
                curvatures = chances[:, :, None] * (np.eye(others) - chances[:, None]) * shares
                left = (1 + 1e-9) * np.eye(others) - curvatures @ moves @ moves.mT
                gradients = _divided(gradients, left, power)
            scores = np.einsum("rk,rkd->dr", gradients, moves)
            yield Run(rows, scores, weights[rows], np.zeros(len(moves)))


def _divided(vectors: Floats, matrices: Floats, power: float) -> Floats:
    """Each row's vector, by that power of its matrix, whose eigenvalues are real and positive."""
    if power == 1:
        return np.asarray(np.linalg.solve(matrices, vectors[..., None])[..., 0])
    values, bases = np.linalg.eig(matrices)
    parts = np.linalg.solve(bases, vectors[..., None]) / np.abs(values[..., None]) ** power
    return np.asarray((bases @ parts)[..., 0].real)


def weighted_scores(scores: RowScores | ClassScores, piece: Piece) -> Floats:
    """Directions × rows."""
    each_run = (run.whitened * run.gradients for run in scores.runs(piece))
    return np.hstack([np.empty((scores.size, 0)), *each_run])


def scan_fitted[T](final: Fitted, function: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
    return final.fold.dataset.scan_training("Errors", final.fold.split, function, merge)
