"""Newton's method for a smooth loss, with a Hessian that is reused while it serves.

The solver never sees a row. It yields questions and is sent answers, so that one pass over
streamed rows can answer every fold at once.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.linalg.gram import Gram
from leastwise.losses import SmoothLoss
from leastwise.penalties import Penalty, PenaltyPath
from leastwise.solvers.minimum import newton_point
from leastwise.solvers.path import Path
from leastwise.solvers.problem import Problem

# Stop when a step would gain less than this. The step is still taken, and gains several digits.
# A long table's passes are dear, and its scores move little with the last digits.
_TOLERANCE, _LONG_TOLERANCE, _SHORT_ROWS = 1e-12, 1e-9, 2000
# There the step leaves a fit about a thousandth of the way to that of the next λ.
_SHARE_OF_STRIDE = 1e-4
# A lone fit is the one that is reported, so it goes on to this share of its objective.
_REPORTED_TOLERANCE = 2e-15
_MOST_PASSES = 200
# Each divides the step by twice as much as the one before, to 2⁻⁶⁶ in all.
_MOST_SHORTENINGS = 12
# The optimum of a model cannot be worse than its starting point by more than this.
_ROUND_OFF = 1e-10
# A new Hessian is asked for when a step gains more than this share of what the last one did;
# or than the second share, if the Hessian has only just been measured.
_SLOW_GAIN = 1 / 20, 1 / 6
_GRADIENT_SCALE = 0.1


class Question(NamedTuple):
    coef: Floats
    needs_hessian: bool


class Answer(NamedTuple):
    """The mean loss at a question's coefficients, its gradient and, if asked for, its Hessian."""

    loss: float
    gradient: Floats
    hessian: Gram | None = None


class _Point(NamedTuple):
    coef: Floats
    loss: float
    gradient: Floats
    hessian: Gram
    is_fresh: bool  # whether the Hessian was measured here

    def moved_to(self, coef: Floats, answer: Answer) -> _Point:
        if answer.hessian is not None:
            return _Point(coef, answer.loss, answer.gradient, answer.hessian, True)
        learned = self.hessian.updated(coef - self.coef, answer.gradient - self.gradient)
        return _Point(coef, answer.loss, answer.gradient, learned, False)


Run = Generator[Question, Answer, Path]


class Tolerance(NamedTuple):
    gain: float | None  # at which to stop; None for a fit that is reported, and needs every digit
    unit: float  # of the loss, by which every tolerance is multiplied
    share: float = 0.0  # of the gain from one λ to the next, at which to stop too

    @staticmethod
    def of(rows: int, is_only_scored: bool, unit: float) -> Tolerance:
        gain = min(_TOLERANCE * max(rows / _SHORT_ROWS, 1) ** 2, _LONG_TOLERANCE)
        if not is_only_scored:
            return Tolerance(None, unit)
        return Tolerance(gain, unit, _SHARE_OF_STRIDE * (gain / _LONG_TOLERANCE) ** 2)

    def is_met(self, gain: float, objective: float, stride: float) -> bool:
        """`stride` is what the first step from the last λ promised, or 0."""
        reported = _REPORTED_TOLERANCE * max(objective / self.unit, 1e-3)
        least = max(self.unit * (self.gain or reported), self.share * stride)
        return -_ROUND_OFF * self.unit < gain < least

    def allowing_for_round_off(self, objective: float) -> float:
        return objective + 1e-14 * max(self.unit, objective)


def newton_path(
    start: Floats, penalties: PenaltyPath, tolerance: Tolerance, hessian: Gram | None = None
) -> Run:
    """Any `hessian` must be about that at `start`."""
    answer = yield Question(start, hessian is None)
    hessian = hessian or answer.hessian
    assert hessian is not None
    point = _Point(start, answer.loss, answer.gradient, hessian, answer.hessian is not None)
    coef, converged = np.empty((len(penalties), len(start))), np.zeros(len(penalties), dtype=bool)
    misses: list[Floats] = []
    for at, penalty in enumerate(penalties):
        found = yield from _minimise(
            point, penalty, tolerance if at else tolerance._replace(share=0), _next_miss(misses)
        )
        point, coef[at], converged[at] = found.last, found.coef, found.converged
        is_smooth = at and found.converged and not penalty.has_corners
        misses = [*misses[-1:], found.coef - found.first_step] if is_smooth else []
    return Path(coef, converged, "Newton's method")


def _next_miss(misses: Sequence[Floats]) -> Floats | None:
    """Along a ridge's smooth path, first steps miss by amounts that change at a steady rate."""
    if len(misses) < 2 or not misses[0].any():
        return misses[-1] if misses else None
    before, last = misses
    return last * min(max(float(last @ before) / float(before @ before), 0.2), 2.0)


class _Minimum(NamedTuple):
    coef: Floats
    converged: bool
    last: _Point  # that was measured
    first_step: Floats  # where it led


def _minimise(
    point: _Point, penalty: Penalty, tolerance: Tolerance, miss: Floats | None
) -> Generator[Question, Answer, _Minimum]:
    """`miss` is added to the first step."""
    last_gain, first_step, stride = np.inf, point.coef, 0.0
    for count in range(_MOST_PASSES):
        objective = point.loss + (cost := penalty.value(point.coef))
        # Where classes separate the Hessian is nearly 0, and its step may overflow.
        with np.errstate(all="ignore"):
            trial = newton_point(
                point.hessian,
                point.coef,
                point.gradient,
                penalty,
                _GRADIENT_SCALE * tolerance.unit**0.5,
            )
            gain = float(point.gradient @ (point.coef - trial))
            gain += cost - penalty.value(trial)
        first_step, stride = (first_step, stride) if count else (trial, gain)
        if tolerance.is_met(gain, objective, stride):
            # Along a flat direction a step that gains nothing can be long, and is unchecked.
            is_short = np.abs(trial - point.coef).max() <= 1 + np.abs(point.coef).max()
            return _Minimum(trial if is_short else point.coef, True, point, first_step)
        found = None
        if 0 < gain < np.inf:
            if (
                miss is not None
                and not count
                and miss @ miss < np.sum((trial - point.coef) ** 2) / 4
            ):
                trial = trial + miss
            question = Question(trial, gain > _SLOW_GAIN[point.is_fresh] * last_gain)
            highest = tolerance.allowing_for_round_off(objective)
            found = yield from _backtrack(point.coef, question, highest, gain, penalty)
        if found is None and point.is_fresh and (count or miss is None):
            break
        if found is None:
            # A Hessian that was carried over, or learned from steps, may be to blame.
            found = point.coef, (yield Question(point.coef, True))
        point, last_gain = point.moved_to(*found), abs(gain)
    return _Minimum(point.coef, False, point, first_step)


def _backtrack(
    start: Floats, question: Question, objective: float, gain: float, penalty: Penalty
) -> Generator[Question, Answer, tuple[Floats, Answer] | None]:
    """Shorten a step until it does not raise the objective. None if no length will do."""
    step = question.coef - start
    if gain > 10 * objective:
        # No step can gain more than the whole objective, so its model does not reach that far.
        step *= 10 * objective / gain
        question = Question(start + step, True)
    for attempt in range(_MOST_SHORTENINGS):
        answer = yield question
        if answer.loss + penalty.value(question.coef) <= objective:
            return question.coef, answer
        step /= 2 ** (attempt + 1)
        question = Question(start + step, True)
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


def newton_on_rows(
    problem: Problem, loss: SmoothLoss, penalties: PenaltyPath, start: Floats | None
) -> Path:
    """The same solver, on rows held in memory."""
    y, weights = problem.y, problem.weights

    def answer(questions: Mapping[int, Question]) -> list[Answer]:
        [question] = questions.values()
        linear = problem.linear(question.coef)
        values, gradients = loss.derivatives(y, linear)
        hessian = None
        if question.needs_hessian:
            hessian = problem.gram(weights * loss.second_derivatives(y, linear, gradients))
        return [Answer(float(weights @ values), problem.gradient(gradients), hessian)]

    tolerance = Tolerance.of(len(y), len(penalties) > 1, loss.unit(problem))
    run = newton_path(problem.null_coef(loss) if start is None else start, penalties, tolerance)
    return run_together([run], answer)[0]
