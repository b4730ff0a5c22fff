"""The lasso and elastic net on a Gram matrix, in loops for Numba.

Coordinate descent finds which slopes are non-zero. A Newton step on those then lands on their
exact optimum, however correlated they are. Its Cholesky factor is updated as slopes come and go,
so a whole lasso path costs about one factorisation.

`correlation` is cross - gram @ slopes. The factor is `upper`, over the terms `members[:size]`.
"""

import math

from leastwise.arrays import Floats, Ints
from leastwise.compiled import Kernel

SOLVED, TIED, UNFINISHED = 0, 1, 2
# Five vectors of scratch space, and the columns that are added to the factor together.
WORK_ROWS = 5 + 8
_LEAST_PIVOT = 1e-13
_MOST_ROUNDS = 5000


def _subtract(target: Floats, amount: float, source: Floats) -> None:
    for at in range(len(target)):
        target[at] -= amount * source[at]


def _dot(left: Floats, right: Floats) -> float:
    # Four sums keep the processor busy without letting the compiler reorder them.
    a = b = c = d = 0.0
    whole = len(left) // 4
    for at in range(whole):
        a += left[4 * at] * right[4 * at]
        b += left[4 * at + 1] * right[4 * at + 1]
        c += left[4 * at + 2] * right[4 * at + 2]
        d += left[4 * at + 3] * right[4 * at + 3]
    for at in range(4 * whole, len(left)):
        a += left[at] * right[at]
    return (a + b) + (c + d)


def _forward(upper: Floats, size: int, rights: Floats) -> None:
    """Solve for several right-hand sides at once, so that the factor is read only once."""
    for row in range(size):
        for side in range(len(rights)):
            rights[side, row] /= upper[row, row]
            _subtract(rights[side, row + 1 : size], rights[side, row], upper[row, row + 1 : size])


def _backward(upper: Floats, size: int, values: Floats) -> None:
    for row in range(size - 1, -1, -1):
        known = _dot(upper[row, row + 1 : size], values[row + 1 : size])
        values[row] = (values[row] - known) / upper[row, row]


def _append(
    gram: Floats, ridge: float, upper: Floats, members: Ints, size: int, columns: Floats
) -> None:
    """Extend the factor by the next members, one for each row of scratch space in `columns`."""
    for new in range(len(columns)):
        for at in range(size + new):
            columns[new, at] = gram[members[size + new], members[at]]
    _forward(upper, size, columns)
    for new in range(len(columns)):
        column, end, term = columns[new], size + new, members[size + new]
        for at in range(size, end):
            column[at] = (column[at] - _dot(column[:at], columns[at - size, :at])) / upper[at, at]
        for at in range(end):
            upper[at, end] = column[at]
        pivot = gram[term, term] + ridge - _dot(column[:end], column[:end])
        # A dependent term gets a tiny pivot: the step then slides until some slope reaches zero.
        upper[end, end] = math.sqrt(max(pivot, _LEAST_PIVOT * gram[term, term]))


def _remove(upper: Floats, members: Ints, size: int, gone: int) -> None:
    for row in range(size):
        cells = upper[row, max(gone, row - 1) : size]
        for at in range(len(cells) - 1):
            cells[at] = cells[at + 1]
    for row in range(gone, size - 1):
        members[row] = members[row + 1]
        top, below = upper[row, row : size - 1], upper[row + 1, row : size - 1]
        length = math.sqrt(top[0] * top[0] + below[0] * below[0])
        cosine, sine = top[0] / length, below[0] / length
        for at in range(len(top)):
            above = top[at]
            top[at] = cosine * above + sine * below[at]
            below[at] = cosine * below[at] - sine * above


def _sweep(
    gram: Floats,
    correlation: Floats,
    slopes: Floats,
    l1: float,
    l2: float,
    slack: Floats,
    every: bool,
) -> None:
    """Coordinate descent over every term, or only over those waiting to enter."""
    for term in range(len(slopes)):
        old = slopes[term]
        if every if old != 0 else abs(correlation[term]) > l1 + slack[term]:
            aim = correlation[term] + gram[term, term] * old
            slopes[term] = (aim - min(max(aim, -l1), l1)) / (gram[term, term] + l2)
            _subtract(correlation, slopes[term] - old, gram[term])


def _newton(
    gram: Floats,
    correlation: Floats,
    slopes: Floats,
    l1: float,
    l2: float,
    upper: Floats,
    members: Ints,
    size: int,
    work: Floats,
) -> int:
    """Minimise over the non-zero slopes, dropping any that reach zero. Returns the new size."""
    before, wanted, step = work[0], work[1], work[2]
    for term in range(len(slopes)):
        before[term] = step[term] = slopes[term]
    for at in range(size - 1, -1, -1):
        step[members[at]] = 0.0
        if slopes[members[at]] == 0:
            _remove(upper, members, size, at)
            size -= 1
    wanted_size = size
    for term in range(len(slopes)):
        if step[term] != 0:
            members[wanted_size] = term
            wanted_size += 1
    while size < wanted_size:
        count = min(wanted_size - size, WORK_ROWS - 5)
        _append(gram, l2, upper, members, size, work[5 : 5 + count])
        size += count
    for term in range(len(slopes)):
        wanted[term] = correlation[term] - l2 * slopes[term] - math.copysign(l1, slopes[term])
    while size:
        for at in range(size):
            step[at] = wanted[members[at]]
        _forward(upper, size, work[2:3])
        _backward(upper, size, step)
        share, blocking = 1.0, -1
        for at in range(size):
            slope = slopes[members[at]]
            if slope * (slope + share * step[at]) <= 0 and step[at] != 0:
                share, blocking = -slope / step[at], at
        for at in range(size):
            slopes[members[at]] += share * step[at]
            wanted[members[at]] *= 1 - share
        if blocking < 0:
            break
        slopes[members[blocking]] = 0.0
        _remove(upper, members, size, blocking)
        size -= 1
    for term in range(len(slopes)):
        if slopes[term] != before[term]:
            _subtract(correlation, slopes[term] - before[term], gram[term])
    return size


def _solve_path(
    gram: Floats,
    correlation: Floats,
    slopes: Floats,
    l1s: Floats,
    l2s: Floats,
    tolerance: float,
    upper: Floats,
    members: Ints,
    size: int,
    work: Floats,
    path: Floats,
    status: Ints,
) -> int:
    """Fill `path` and `status`, moving `slopes` and `correlation` along. Returns `size`."""
    slack, spread = work[3], work[4]
    for term in range(len(slopes)):
        spread[term] = math.sqrt(gram[term, term])
    for point in range(len(l1s)):
        l1, l2 = l1s[point], l2s[point]
        if point and l2 != l2s[point - 1]:
            size = 0
        status[point], swept, stepped = UNFINISHED, 0.0, False
        for _ in range(_MOST_ROUNDS):
            gross = 0.0
            for term in range(len(slopes)):
                gross += abs(slopes[term]) * spread[term]
            if not gross < math.inf:
                break
            active, settled, waiting, tied = 0, True, False, False
            for term in range(len(slopes)):
                slack[term] = (tolerance + 1e-14 * gross) * spread[term]
                slack[term] += 1e-15 * (l1 + l2 * abs(slopes[term]))
                if slopes[term] != 0:
                    active += 1
                    left = correlation[term] - l2 * slopes[term] - math.copysign(l1, slopes[term])
                    settled &= abs(left) <= slack[term]
                elif spread[term] > 0:
                    waiting |= abs(correlation[term]) > l1 + slack[term]
                    tied |= abs(correlation[term]) > l1 - 10 * slack[term]
            if settled and not waiting:
                for at in range(size):
                    tied |= upper[at, at] < 1e-5 * spread[members[at]]
                status[point] = TIED if tied and active and l2 == 0 else SOLVED
                break
            # Sweep for as long as that has cost less than completing the factor would.
            if l2 > 0 and swept < (active**3 - min(size, active) ** 3) / 6:
                _sweep(gram, correlation, slopes, l1, l2, slack, True)
                swept += active * len(slopes)
                continue
            if stepped or settled:
                _sweep(gram, correlation, slopes, l1, l2, slack, False)
            size = _newton(gram, correlation, slopes, l1, l2, upper, members, size, work)
            stepped = True
        for term in range(len(slopes)):
            path[point, term] = slopes[term]
    return size


solve_path = Kernel(
    _solve_path, _subtract, _dot, _forward, _backward, _append, _remove, _sweep, _newton
)
