"""Newton's method on streamed rows: one pass answers the open question of every fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, runs
from leastwise.data.merging import merge_blocks
from leastwise.data.piece import Piece
from leastwise.linalg.gram import HESSIAN_DAMPING
from leastwise.linalg.products import Products
from leastwise.losses import SmoothLoss
from leastwise.solvers.forms import gram_in
from leastwise.solvers.newton import Answer, Question
from leastwise.terms.encoding import Encoding
from leastwise.training.folds import Fold
from leastwise.training.panel import Group, Panel


class _Sums(NamedTuple):
    """Over each model's training rows, weighted."""

    loss: float
    gradient: Floats  # over the stack at the model's own centre
    hessian: Products | None

    def merged(self, other: _Sums) -> _Sums:
        [hessian] = merge_blocks([self.hessian], [other.hessian])
        return _Sums(self.loss + other.loss, self.gradient + other.gradient, hessian)


@dataclass(frozen=True)
class _Pass:
    """What is sent to the rows."""

    losses: list[SmoothLoss]
    panel: Panel
    trains_on: Floats  # models × blocks, 0 or 1
    centres: list[Floats]
    needs_hessian: list[bool]
    is_expected: bool  # whether the Hessian is the expected one, and not that at these targets

    def __call__(self, piece: Piece) -> list[_Sums]:
        by_model: dict[int, _Sums] = {}
        for group in self.panel.groups:
            by_model |= zip(group.models, self._on_group(piece, group), strict=True)
        return [by_model[model] for model in range(self.panel.count)]

    def _on_group(self, piece: Piece, group: Group) -> list[_Sums]:
        models, predictor = group
        loss = self.losses[models[0]]
        curvatures_of = loss.curvatures if self.is_expected else loss.second_derivatives
        design, trains_on = piece.design(predictor.basis), self.trains_on[models]
        stack, curved = design.stack, np.flatnonzero([self.needs_hessian[at] for at in models])
        losses, sums = np.zeros(len(models)), np.zeros((len(models), stack.width))
        curvatures = np.empty((len(curved), len(design)))
        for run in runs(
            len(design), stack.dense // 2 + 2 * len(models), max(1024, 4 * stack.slots)
        ):
            some, y, weights = design[run], piece.y[run], trains_on.take(piece.blocks[run], axis=1)
            if piece.weights is not None:
                weights *= piece.weights[run]
            linear = piece.offset(predictor(some), run)
            values, gradients = loss.derivatives(y, linear)
            losses += np.vecdot(values, weights)
            if len(curved):
                own = curvatures_of(y, linear[curved], gradients[curved])
                curvatures[:, run] = own * weights[curved]
            gradients *= weights
            sums += some.sums(predictor.centre, gradients, predictor.near_zero)
        hessians = {
            at: design.products(self.centres[models[at]], weights)
            for at, weights in zip(curved.tolist(), curvatures, strict=True)
        }
        for model, own_sums in zip(models, sums, strict=True):
            stack.move_sums(own_sums, predictor.centre - self.centres[model])
        return [
            _Sums(total, sums[at], hessians.get(at)) for at, total in enumerate(losses.tolist())
        ]


def _merged(left: list[_Sums], right: list[_Sums]) -> list[_Sums]:
    return list(map(_Sums.merged, left, right, strict=True))


def training_blocks(folds: Sequence[Fold]) -> Floats:
    """Folds × blocks: 1 where it trains on the block."""
    trains_on = np.zeros((len(folds), folds[0].dataset.partition.holdout + 1))
    for own, fold in zip(trains_on, folds, strict=True):
        own[list(fold.split.train)] = 1
    return trains_on


def answer_by_scan(
    losses: Sequence[SmoothLoss],
    folds: Sequence[Fold],
    encodings: Sequence[Encoding],
    questions: Mapping[int, Question],
    is_expected: bool = False,
) -> list[Answer]:
    """`questions` are by the fold's number. A fold's encoding may have fewer terms than its own."""
    dataset, form = folds[0].dataset, folds[0].form
    asked = [losses[number] for number in questions]
    predictors = [encodings[number].predictor(ask.coef[None]) for number, ask in questions.items()]
    one_pass = _Pass(
        asked,
        Panel(predictors, asked),
        training_blocks([folds[number] for number in questions]),
        [encodings[number].centre for number in questions],
        [question.needs_hessian for question in questions.values()],
        is_expected,
    )
    answers = []
    for number, sums in zip(
        questions, dataset.main.scan("Newton step", one_pass, _merged), strict=True
    ):
        encoding = encodings[number]
        weight = encoding.marginals.weight
        hessian = None
        if sums.hessian is not None:
            hessian = gram_in(form, sums.hessian, weight, encoding, HESSIAN_DAMPING)
        answers.append(
            Answer(sums.loss / weight, encoding.from_stack(sums.gradient) / weight, hessian)
        )
    return answers
