"""Limited-memory BFGS, for a Hessian too large to write out. It asks questions as Newton's does.

A part of the Hessian preconditions it. Under an L1 penalty each step keeps to one orthant, as in
Andrew and Gao's OWL-QN.
"""

from collections import deque
from collections.abc import Generator, Sequence

import numpy as np

from leastwise.arrays import Flags, Floats
from leastwise.linalg.gram import Gram
from leastwise.penalties import Penalty, PenaltyPath
from leastwise.solvers.newton import Answer, Question, Run, Tolerance
from leastwise.solvers.path import Path

_MOST_STEPS = 1000
_REMEMBERED = 15
# The preconditioner costs several passes, so it is renewed only after this many.
_STEPS_BETWEEN = 12
_MOST_SHORTENINGS = 25

# A step, and the change in the loss's gradient along it.
_Pair = tuple[Floats, Floats]


def quasi_newton_path(start: Floats, penalties: PenaltyPath, tolerance: Tolerance) -> Run:
    coef, answer, age = start, (yield Question(start, True)), 0
    hessian, pairs = answer.hessian, deque[_Pair](maxlen=_REMEMBERED)
    path = Path(
        np.empty((len(penalties), len(start))), np.zeros(len(penalties), dtype=bool), "L-BFGS"
    )
    for at, penalty in enumerate(penalties):
        stride = np.nan if at else 0.0
        for _ in range(_MOST_STEPS):
            assert hessian is not None
            downhill = penalty.steepest_descent(coef, answer.gradient)
            free = penalty.is_free(coef) | (downhill != 0) if penalty.has_corners else None
            step = _direction(downhill, pairs, hessian, penalty, free)
            step[~penalty.is_free(coef) & (step * downhill <= 0)] = 0
            objective = answer.loss + penalty.value(coef)
            gain = float(downhill @ step)
            stride = gain if np.isnan(stride) else stride
            # No exact last step follows here, so it must get nearer by itself.
            if tolerance.is_met(gain, objective, stride / 100):
                path.converged[at] = True
                break
            age = (age + 1) % _STEPS_BETWEEN
            highest = tolerance.allowing_for_round_off(objective)
            found = yield from _searched(coef, step, highest, penalty, not age)
            if found is None and not pairs:
                break
            if found is None:
                pairs.clear()
                continue
            pairs.append((found[0] - coef, found[1].gradient - answer.gradient))
            coef, answer = found
            hessian = answer.hessian or hessian
        path.coef[at] = coef
    return path


def _direction(
    downhill: Floats, pairs: Sequence[_Pair], hessian: Gram, penalty: Penalty, free: Flags | None
) -> Floats:
    """The two-loop recursion, on the `free` coefficients."""
    ridge, rest, used = penalty.l2s, downhill.copy(), []
    for step, change in reversed(pairs):
        change = change + ridge * step
        if free is not None:
            step, change = step * free, change * free
        if (curvature := step @ change) > 0:
            used.append((step, change, curvature, step @ rest / curvature))
            rest -= used[-1][-1] * change
    direction = hessian.solve(rest, ridge, free)
    for step, change, curvature, share in reversed(used):
        direction += (share - change @ direction / curvature) * step
    return direction


def _searched(
    start: Floats, step: Floats, highest: float, penalty: Penalty, needs_hessian: bool
) -> Generator[Question, Answer, tuple[Floats, Answer] | None]:
    """Shorten a step until the objective is no more than `highest`. None if no length will do."""
    for attempt in range(_MOST_SHORTENINGS):
        trial = start + step / 3**attempt
        trial[(trial * start < 0) & penalty.is_cornered] = 0
        answer = yield Question(trial, needs_hessian)
        if answer.loss + penalty.value(trial) <= highest:
            return trial, answer
    return None
