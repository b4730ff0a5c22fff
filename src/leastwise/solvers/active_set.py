"""The lasso, the elastic net and sign constraints on any Gram matrix that can solve, in NumPy.

Minimise slopesᵀ C slopes / 2 - cross · slopes + penalty. Coordinate descent lets terms enter, a
whole category at a time. A Newton step on the non-zero slopes then lands on their optimum, however
correlated they are, unless one of them would cross zero on the way.
"""

import numpy as np

from leastwise.arrays import Flags, Floats, reciprocal
from leastwise.linalg.gram import DenseGram, Gram
from leastwise.penalties.penalty import Penalty, soft_threshold

_MOST_STEPS = 300
# Along a flat direction, this makes a Newton step long but finite.
_DAMPING = 1e-10
_STEP_TOLERANCE = 1e-2


def slack(gram: Gram, slopes: Floats, l1: Floats | float, tolerance: float) -> Floats:
    """How far from 0 each slope's subgradient may be, allowing for round-off."""
    spread = np.sqrt(gram.diagonal)
    gross = np.abs(slopes) @ spread
    allowed: Floats = (tolerance + 1e-14 * gross)[..., None] * spread + 1e-15 * l1
    return allowed


def active_set_slopes(
    gram: Gram, cross: Floats, penalty: Penalty, start: Floats, tolerance: float
) -> tuple[Floats, bool]:
    """The slopes, and whether they are optimal to `tolerance`, in the target's units."""
    slopes = penalty.within_bounds(start).copy()
    gradient = gram.times(slopes) - cross
    is_firm = isinstance(gram, DenseGram) and not gram.is_singular
    ridge = penalty.l2s if is_firm else np.maximum(penalty.l2s, _DAMPING * gram.diagonal)
    allowed, may_enter = slack(gram, slopes, penalty.l1s, tolerance), True
    for count in range(_MOST_STEPS):
        downhill = penalty.steepest_descent(slopes, gradient)
        if count % 4 == 3:
            allowed = slack(gram, slopes, penalty.l1s, tolerance)
        is_off = np.abs(downhill) > allowed
        if not is_off.any():
            return slopes, True
        is_waiting = is_off & ~penalty.is_free(slopes)
        if is_waiting.any() and (may_enter or not (is_off & ~is_waiting).any()):
            gradient = _sweep(gram, cross, penalty, slopes, gradient, is_waiting)
            downhill = penalty.steepest_descent(slopes, gradient)
        step = gram.solve(downhill, ridge, penalty.is_free(slopes), _STEP_TOLERANCE)
        slopes, may_enter = _advance(gram, penalty, slopes, gradient, step, float(downhill @ step))
        gradient = gram.times(slopes) - cross
    return slopes, False


def _sweep(
    gram: Gram, cross: Floats, penalty: Penalty, slopes: Floats, gradient: Floats, waiting: Flags
) -> Floats:
    """Lower the objective a coordinate or a category at a time, in place. Returns the gradient."""
    columns, matrix = gram.explicit
    if not len(columns):
        return _enter_together(gram, penalty, slopes, gradient, waiting)
    l1s, l2s = (np.broadcast_to(each, len(slopes)) for each in (penalty.l1s, penalty.l2s))
    signs = np.zeros(len(slopes)) if penalty.rules is None else penalty.rules.signs
    places = waiting[columns].nonzero()[0]
    if len(places):
        own = gradient[columns]
        for place in places[np.argsort(-np.abs(own[places]))].tolist():
            column = columns[place]
            excess = abs(own[place]) - l1s[column]
            if excess > 0 and own[place] * signs[column] <= 0:
                slope = -np.copysign(excess / (matrix[place, place] + l2s[column]), own[place])
                slopes[column] = slope
                own += slope * matrix[place]
        gradient = gram.times(slopes) - cross
    for slots, curvatures in gram.large_categories:
        # The uncentred diagonal bounds the block's curvature, so that all its levels may move at
        # once.
        aims = soft_threshold(curvatures * slopes[slots] - gradient[slots], l1s[slots])
        slopes[slots] = penalty.within_bounds(aims, slots) * reciprocal(curvatures + l2s[slots])
        gradient = gram.times(slopes) - cross
    return gradient


def _enter_together(
    gram: Gram, penalty: Penalty, slopes: Floats, gradient: Floats, waiting: Flags
) -> Floats:
    """As `_sweep`, with no column written out: downhill along all the waiting terms at once."""
    downhill = penalty.steepest_descent(slopes, gradient) * waiting
    step = downhill * reciprocal(gram.diagonal + penalty.l2s)
    moved = gram.times(step)
    length = float(downhill @ step) / max(float(step @ (moved + penalty.l2s * step)), 1e-300)
    slopes += length * step
    return gradient + length * moved


def _advance(
    gram: Gram, penalty: Penalty, slopes: Floats, gradient: Floats, step: Floats, fall: float
) -> tuple[Floats, bool]:
    """The better of two ways to take a step, along which the objective first falls at `fall`.

    The second value is False if a slope that reached zero cut the step short.
    """
    whole = slopes + step
    crosses = (whole * slopes < 0) & penalty.is_cornered
    if not crosses.any():
        return whole, True
    # Along the line, the objective is a parabola that gains a kink wherever a slope crosses zero.
    curvature = max(float(step @ gram.times(step) + penalty.l2s * step @ step), 1e-300)
    crossers = crosses.nonzero()[0]
    times = -slopes[crossers] / step[crossers]
    order = times.argsort()
    crossers, times = crossers[order], np.append(times[order], 1.0)
    kinks = 2 * penalty.l1s * np.abs(step)
    if penalty.rules is not None:
        kinks[penalty.rules.signs != 0] = np.inf
    falls = fall - np.append(0, kinks[crossers].cumsum())
    stretch = int(np.append(falls[:-1] <= curvature * times[:-1], True).argmax())
    start = times[stretch - 1] if stretch else 0.0
    length = min(max(float(falls[stretch]) / curvature, start), times[stretch])
    along = penalty.within_bounds(slopes + length * step)
    along[crossers[times[:-1] == length]] = 0
    if len(crossers) == 1:
        return along, False

    def rise(point: Floats) -> float:
        change = point - slopes
        return float(change @ (gradient + gram.times(change) / 2)) + penalty.value(point)

    whole[crosses] = 0
    return (whole, True) if rise(whole) < rise(along) else (along, False)
