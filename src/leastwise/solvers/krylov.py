"""Conjugate gradients for (A + shift·I) x = b, for many shifts at the price of one."""

from collections.abc import Callable

import numpy as np

from leastwise.arrays import Flags, Floats
from leastwise.progress import report_progress


def shifted_solve(
    multiply: Callable[[Floats], Floats], right: Floats, shifts: Floats, tolerance: float, most: int
) -> tuple[Floats, Flags]:
    """Shifts × unknowns, and which reached the tolerance. `shifts` must be in falling order.

    Every shift's residual is a multiple of the smallest shift's, so one run serves them all.
    """
    extra = shifts - shifts[-1]
    solutions = np.zeros((len(shifts), len(right)))
    directions = np.tile(right, (len(shifts), 1))
    residual, size = right.copy(), float(right @ right)
    goal = tolerance**2 * size
    multiple, last_multiple = np.ones(len(shifts)), np.ones(len(shifts))
    last_step, last_turn, done = 1.0, 0.0, 0
    for count in range(most):
        # Larger shifts finish first, and then cost nothing more.
        while done < len(shifts) and multiple[done] ** 2 * size <= goal:
            done += 1
        if done == len(shifts):
            break
        report_progress("Solving", count, None, "steps")
        product = multiply(directions[-1]) + shifts[-1] * directions[-1]
        step = size / float(directions[-1] @ product)
        now, before = multiple[done:], last_multiple[done:]
        ratio = (before * last_step) / (
            step * last_turn * (before - now) + before * last_step * (1 + extra[done:] * step)
        )
        solutions[done:] += (step * ratio)[:, None] * directions[done:]
        residual -= step * product
        turn = float(residual @ residual) / size
        last_multiple[done:], multiple[done:] = now, now * ratio
        directions[done:] *= (turn * ratio**2)[:, None]
        directions[done:] += multiple[done:, None] * residual
        size, last_step, last_turn = size * turn, step, turn
    return solutions, multiple**2 * size <= goal
