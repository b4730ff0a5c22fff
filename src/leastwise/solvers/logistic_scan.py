"""Logistic regression on streamed rows: each pass takes one Newton step in every fold."""

from collections.abc import Mapping, Sequence

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.blocks import Split
from leastwise.design.dataset import Dataset
from leastwise.design.encoding import Encoding
from leastwise.design.merging import merge_blocks
from leastwise.design.piece import Piece
from leastwise.design.predictor import Panel
from leastwise.design.rows import runs
from leastwise.moments import Moments, measure_rows
from leastwise.solvers.curvature import Hessian
from leastwise.solvers.logistic import Answer, Question, row_curvatures
from leastwise.solvers.losses import log_loss
from leastwise.solvers.quadratic import Quadratic

_Sums = tuple[Floats, list[Floats], list[Moments | None]]


def answer_by_scan(
    dataset: Dataset,
    training: Sequence[tuple[Split, Encoding]],
    questions: Mapping[int, Question],
) -> list[Answer]:
    encodings = [training[number][1] for number in questions]
    asked = list(questions.values())
    panel = Panel(
        [each.predictor(ask.weights[None]) for each, ask in zip(encodings, asked, strict=True)]
    )
    trains_on = np.zeros((len(asked), dataset.plan.holdout + 1))
    for model, number in enumerate(questions):
        trains_on[model, list(training[number][0].train)] = 1
    wants_curvature = [question.needs_curvature for question in asked]

    def on_piece(piece: Piece) -> _Sums:
        losses = np.zeros(len(trains_on))
        sums: list[Floats] = []
        moments: list[Moments | None] = [None] * len(trains_on)
        for models, joined in panel.groups:
            rows = piece.rows(joined.basis)
            total = np.zeros((len(models), rows.layout.width))
            curved = [at for at, model in enumerate(models) if wants_curvature[model]]
            curvatures = np.empty((len(curved), len(rows)))
            for run in runs(len(rows), rows.layout.dense // 2 + 2 * len(models), 1024):
                some, weights = rows[run], trains_on[models].take(piece.blocks[run], axis=1)
                if piece.weights is not None:
                    weights *= piece.weights[run]
                values, slopes = log_loss(piece.y[run], joined(some))
                losses[models] += np.vecdot(values, weights)
                if curved:
                    curvatures[:, run] = row_curvatures(slopes[curved]) * weights[curved]
                slopes *= weights
                total += some.sums(joined.centre, slopes, joined.near_zero)
            sums.append(total)
            for at, weights in zip(curved, curvatures, strict=True):
                moments[models[at]] = measure_rows(rows, piece.y, weights)
        return losses, sums, moments

    def merge(left: _Sums, right: _Sums) -> _Sums:
        sums = list(map(np.add, left[1], right[1]))
        return left[0] + right[0], sums, merge_blocks(left[2], right[2])

    losses, sums, moments = dataset.main.scan("Newton step", on_piece, merge)
    answers = {}
    for (models, joined), totals in zip(panel.groups, sums, strict=True):
        for model, total in zip(models, totals[:, None], strict=True):
            encoding, weighted = encodings[model], moments[model]
            encoding.basis.layout.move_sums(total, joined.centre - encoding.centre)
            gradient = encoding.term_sums(total)[0] / encoding.marginals.weight
            gradient[0] *= encoding.intercept
            hessian = Hessian(weighted_gram(weighted, encoding)) if weighted else None
            answers[model] = Answer(losses[model] / encoding.marginals.weight, gradient, hessian)
    return [answers[model] for model in range(len(asked))]


def weighted_gram(moments: Moments, encoding: Encoding) -> Floats:
    """The mean over training rows of h · (1, *z)(1, *z)ᵀ, from moments that were weighted by h."""
    share = moments.weight / encoding.marginals.weight
    return share * Quadratic.of(moments, encoding).augmented(encoding.intercept)
