"""Logistic regression by Newton's method, with a Hessian that is reused while it serves.

The solver never sees a row. It yields questions and is sent answers, so that one pass over
streamed rows can answer every fold at once.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.solvers.curvature import Curvature, curvature
from leastwise.solvers.losses import log_loss
from leastwise.solvers.matrix import Matrix
from leastwise.solvers.path import Path
from leastwise.solvers.penalty import Strengths, penalty_value

# Stop when a step would gain less than this. The step is still taken, and gains several digits.
_TOLERANCE = 1e-13
# A lone fit is the one that is reported, so it goes on to this share of its objective.
_REPORTED_TOLERANCE = 2e-15
_MOST_PASSES = 200
# Each divides the step by twice as much as the one before, to 2⁻⁶⁶ in all.
_MOST_SHORTENINGS = 12
# The optimum of a model cannot be worse than its starting point by more than this.
_ROUND_OFF = 1e-10


class Question(NamedTuple):
    weights: Floats
    needs_curvature: bool


class Answer(NamedTuple):
    """The mean loss at a question's weights, its gradient and, if asked for, its Hessian."""

    loss: float
    gradient: Floats
    curvature: Curvature | None = None


Run = Generator[Question, Answer, Path]


def log_odds(share: float) -> float:
    share = min(max(share, 1e-12), 1 - 1e-12)
    return float(np.log(share / (1 - share)))


def newton_path(start: Floats, strengths: Strengths, hessian: Curvature | None = None) -> Run:
    point = start
    loss, gradient, fresh = yield Question(point, hessian is None)
    hessian = hessian or fresh
    assert hessian is not None
    weights = np.empty((len(strengths), len(start)))
    converged = np.zeros(len(strengths), dtype=bool)
    for position, (l1, l2) in enumerate(strengths.pairs()):
        last_gain, is_fresh = np.inf, position == 0
        for _ in range(_MOST_PASSES):
            penalty = penalty_value(point, l1, l2)
            # Where classes separate the Hessian is nearly 0, and its step may overflow.
            with np.errstate(all="ignore"):
                trial = hessian.minimum(point, gradient, l1, l2, 0.1)
                gain = float(gradient @ (point - trial)) + penalty - penalty_value(trial, l1, l2)
            reported = _REPORTED_TOLERANCE * max(loss + penalty, 1e-3)
            if -_ROUND_OFF < gain < (reported if len(strengths) == 1 else _TOLERANCE):
                converged[position] = True
                # Along a flat direction a step that gains nothing can be long, and is unchecked.
                is_short = np.abs(trial - point).max() <= 1 + np.abs(point).max()
                weights[position] = trial if is_short else point
                break
            found = None
            if 0 < gain < np.inf:
                asked = Question(trial, gain > last_gain / 20)
                found = yield from _backtrack(point, asked, loss + penalty, gain, l1, l2)
            if found is None and is_fresh:
                break
            if found is None:
                # A Hessian that was carried over, or learned from steps, may be to blame.
                found = point, (yield Question(point, True))
            trial, answer = found
            hessian = answer.curvature or hessian.updated(trial - point, answer.gradient - gradient)
            point, loss, gradient, last_gain = trial, answer.loss, answer.gradient, abs(gain)
            is_fresh = answer.curvature is not None
        if not converged[position]:
            weights[position] = point
    return Path(weights, converged, "Newton's method")


def _backtrack(
    start: Floats, asked: Question, objective: float, gain: float, l1: float, l2: float
) -> Generator[Question, Answer, tuple[Floats, Answer] | None]:
    """Shorten a step until it does not raise the objective. None if no length will do."""
    step = asked.weights - start
    if gain > 10 * objective:
        # No step can gain more than the whole objective, so its model does not reach that far.
        step *= 10 * objective / gain
        asked = Question(start + step, True)
    for attempt in range(_MOST_SHORTENINGS):
        answer = yield asked
        if answer.loss + penalty_value(asked.weights, l1, l2) <= objective + 1e-14:
            return asked.weights, answer
        step /= 2 ** (attempt + 1)
        asked = Question(start + step, True)
    return None


def run_together(
    runs: Sequence[Run], answer: Callable[[Mapping[int, Question]], Sequence[Answer]]
) -> list[Path]:
    """Drive several runs, putting all their open questions to `answer` at once."""
    questions = {number: next(run) for number, run in enumerate(runs)}
    paths = {}
    while questions:
        for number, reply in zip(list(questions), answer(questions), strict=True):
            try:
                questions[number] = runs[number].send(reply)
            except StopIteration as finished:
                paths[number] = finished.value
                del questions[number]
    return [paths[number] for number in range(len(runs))]


def row_curvatures(slopes: Floats) -> Floats:
    """p(1 - p), from the loss's derivative."""
    wrong: Floats = np.abs(slopes)
    # However sure the model is, the rows must have some weight to take moments with.
    return np.maximum(wrong * (1 - wrong), 1e-100)


def logistic_path(matrix: Matrix, strengths: Strengths, start: Floats | None) -> Path:
    """The same solver, on rows held in memory."""

    def answer(questions: Mapping[int, Question]) -> list[Answer]:
        [question] = questions.values()
        losses, slopes = log_loss(matrix.y, matrix.times(question.weights))
        reply = Answer(float(matrix.weights @ losses), matrix.sums(matrix.weights * slopes))
        if question.needs_curvature:
            weights = matrix.weights * row_curvatures(slopes)
            reply = reply._replace(curvature=curvature(matrix, weights))
        return [reply]

    if start is None:
        start = np.zeros(matrix.terms + 1)
        start[0] = matrix.one * log_odds(float(matrix.weights @ matrix.y))
    return run_together([newton_path(start, strengths)], answer)[0]
