"""The multinomial loss on streamed rows: one pass answers the open question of every fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, product, runs
from leastwise.data.piece import Piece
from leastwise.linalg.class_gram import ClassBlocks, class_couplings, class_hessian
from leastwise.linalg.design import Design
from leastwise.linalg.gram import HESSIAN_DAMPING, DenseGram, Gram
from leastwise.linalg.scaling import Scaling
from leastwise.losses.multinomial import softmax
from leastwise.solvers.newton import Answer, Question
from leastwise.terms.encoding import Encoding
from leastwise.training.folds import Fold
from leastwise.training.newton_scan import training_blocks
from leastwise.training.panel import Group, Panel

# On the linear scale, which leaves a class no chance.
_ABSENT = -700.0
# Blocks only precondition, so they are taken on about this many rows for each term.
_ROWS_A_TERM, _LEAST_ROWS = 30, 10_000
_BLOCK_FLOOR = 1e-3


class Detail(Enum):
    """How much of the Hessian is taken."""

    WHOLE = auto()
    BLOCKS = auto()
    DIAGONAL = auto()


class Unknowns(NamedTuple):
    """Which of a fold's classes × stack a solver sees, in the order of `linalg.class_gram`."""

    encoding: Encoding
    shares: Floats  # of every class, in the training rows
    classes: Ints
    terms: Ints  # with the intercept's 0, if there is one
    shifts: Ints  # among the terms, those to which nothing keeps all classes from adding alike
    detail: Detail

    def packed(self, by_class: Floats) -> Floats:
        return np.concatenate([[0.0], by_class[self.classes[:, None], self.terms].ravel()])

    def unpacked(self, values: Floats) -> Floats:
        coef = np.zeros((len(self.shares), self.encoding.stack.width))
        coef[self.shares == 0, 0] = _ABSENT * self.encoding.intercept
        coef[self.classes[:, None], self.terms] = values[1:].reshape(len(self.classes), -1)
        return coef


class _Curving(NamedTuple):
    """What the rows need to know to take one model's Hessian."""

    scaling: Scaling
    terms: Ints
    detail: Detail
    stride: int

    def __call__(self, design: Design, chances: Floats, weights: Floats) -> Floats:
        if self.detail is Detail.DIAGONAL:
            return (chances * (1 - chances)) @ weights
        rows = weights.nonzero()[0][:: self.stride]
        scaling, picked, chances = self.scaling, self.terms, chances.take(rows, axis=1)
        terms = design[rows].columns(scaling.centre, picked) - scaling.offset[picked]
        terms = np.multiply(terms.T, scaling.inverse_scale[picked, None], order="C")
        if self.detail is Detail.WHOLE:
            return class_couplings(terms, chances, weights[rows])
        roots = np.sqrt(chances * (1 - chances) * weights[rows] * self.stride)
        return np.array([product(own, own.T) for own in (terms * root for root in roots)])


class _Sums(NamedTuple):
    loss: float
    gradient: Floats  # classes × the stack at the model's own centre
    curvature: Floats | float

    def merged(self, other: _Sums) -> _Sums:
        return _Sums(
            self.loss + other.loss, self.gradient + other.gradient, self.curvature + other.curvature
        )


@dataclass(frozen=True)
class _Pass:
    """What is sent to the rows."""

    classes: int
    panel: Panel
    trains_on: Floats  # models × blocks, 0 or 1
    centres: list[Floats]
    curvings: list[_Curving | None]

    def __call__(self, piece: Piece) -> list[_Sums]:
        by_model: dict[int, _Sums] = {}
        for group in self.panel.groups:
            by_model |= self._on_group(piece, group)
        return [by_model[model] for model in range(len(self.centres))]

    def _on_group(self, piece: Piece, group: Group) -> dict[int, _Sums]:
        predictor, classes = group.predictor, self.classes
        models = [at // classes for at in group.models[::classes]]
        design, trains_on = piece.design(predictor.basis), self.trains_on[models]
        stack, losses = design.stack, np.zeros(len(models))
        sums = np.zeros((len(models) * classes, stack.width))
        curvatures: list[Floats | float] = [0.0] * len(models)
        for run in runs(len(design), len(sums) + stack.dense // 2, max(1024, stack.slots)):
            some, weights = design[run], trains_on.take(piece.blocks[run], axis=1)
            if piece.weights is not None:
                weights *= piece.weights[run]
            # Where each row's own class lies among one model's classes × rows.
            own = piece.y[run].astype(np.intp) * len(some) + np.arange(len(some))
            linear = np.ascontiguousarray(predictor(some)).reshape(len(models), -1)
            chances, divisors = softmax(linear.reshape(len(models), classes, -1))
            losses += np.vecdot(divisors - linear.take(own, axis=1), weights)
            for at, model in enumerate(models):
                if curving := self.curvings[model]:
                    curvatures[at] += curving(some, chances[at], weights[at])
                chances[at].reshape(-1)[own] -= 1
            chances *= weights[:, None]
            sums += some.sums(predictor.centre, chances.reshape(len(sums), -1), predictor.near_zero)
        by_model = sums.reshape(len(models), classes, -1)
        for model, own_sums in zip(models, by_model, strict=True):
            stack.move_sums(own_sums, predictor.centre - self.centres[model])
        return dict(
            zip(models, map(_Sums, losses.tolist(), by_model, curvatures, strict=True), strict=True)
        )


def _merged(left: list[_Sums], right: list[_Sums]) -> list[_Sums]:
    return list(map(_Sums.merged, left, right, strict=True))


def answer_classes(
    folds: Sequence[Fold], unknowns: Sequence[Unknowns], questions: Mapping[int, Question]
) -> list[Answer]:
    """`questions` are by the fold's number."""
    asked = [(unknowns[number], question) for number, question in questions.items()]
    one_pass = _Pass(
        len(unknowns[0].shares),
        Panel([own.encoding.predictor(own.unpacked(question.coef)) for own, question in asked]),
        training_blocks([folds[number] for number in questions]),
        [own.encoding.centre for own, _ in asked],
        [_curving(own) if question.needs_hessian else None for own, question in asked],
    )
    answers = []
    found = folds[0].dataset.main.scan("Newton step", one_pass, _merged)
    for (own, question), sums in zip(asked, found, strict=True):
        weight = own.encoding.marginals.weight
        gradient = own.packed(own.encoding.from_stack(sums.gradient)) / weight
        curvature = np.asarray(sums.curvature) / weight
        hessian = _hessian(own, curvature) if question.needs_hessian else None
        answers.append(Answer(sums.loss / weight, gradient, hessian))
    return answers


def _curving(unknowns: Unknowns) -> _Curving:
    encoding, terms, detail = unknowns.encoding, unknowns.terms, unknowns.detail
    scaling = Scaling(encoding.stack, encoding.centre, encoding.offset, encoding.inverse_scale)
    stride = 1 + encoding.rows // max(_ROWS_A_TERM * len(terms), _LEAST_ROWS)
    return _Curving(scaling, terms, detail, stride if detail is Detail.BLOCKS else 1)


def _hessian(unknowns: Unknowns, curvature: Floats) -> Gram:
    encoding, _, classes, terms, shifts, detail = unknowns
    if detail is not Detail.WHOLE:
        squares = encoding.marginals.variance + (encoding.marginals.mean - encoding.offset) ** 2
        squares = (squares * encoding.inverse_scale**2)[terms]
        if detail is Detail.DIAGONAL:
            return ClassBlocks.of(
                np.outer(curvature[classes], squares).reshape(-1, 1, 1), len(classes)
            )
        blocks = curvature[classes]
        # A level that the rows taken do not show must not seem flat.
        sizes = blocks.trace(0, 1, 2) / squares.sum()
        blocks += _BLOCK_FLOOR * sizes[:, None, None] * np.diag(squares)
        return ClassBlocks.of(blocks, len(classes))
    hessian = class_hessian(curvature, len(unknowns.shares))[classes][:, :, classes]
    for at in shifts.tolist():
        # The loss is flat along such a shift, so any curvature there leaves the step at 0.
        hessian[:, at, :, at] += hessian[:, at, :, at].trace() / len(classes) ** 2
    size = len(classes) * len(terms)
    values = np.zeros((1 + size, 1 + size))
    values[1:, 1:] = hessian.reshape(size, size)
    values.flat[:: size + 2] *= 1 + HESSIAN_DAMPING
    return DenseGram(0.0, np.zeros(1 + size), values)
