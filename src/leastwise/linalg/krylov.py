"""Conjugate gradients, for many systems at once."""

from collections.abc import Callable

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, reciprocal
from leastwise.progress import report_progress


def shifted_solve(
    multiply: Callable[[Floats], Floats], right: Floats, shifts: Floats, tolerance: float, most: int
) -> tuple[Floats, Flags]:
    """Solve (A + shift · I) x = right, for falling `shifts`.

    Returns shifts × unknowns, and which reached the tolerance. Every shift's residual is a multiple
    of the smallest shift's, so one run serves them all.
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


def preconditioned_solve(
    multiply: Callable[[Floats, Ints], Floats],
    precondition: Callable[[Floats, Ints], Floats],
    rights: Floats,
    tolerance: float,
    most: int,
) -> tuple[Floats, bool]:
    """Solve Aᵢ xᵢ = rightᵢ for each row i of `rights`, and say whether all reached the tolerance.

    Both functions take one row for each system that is still unsolved, and those systems' numbers.
    """
    solutions, systems = np.zeros(rights.shape), np.arange(len(rights))
    residuals, directions = rights.copy(), precondition(rights, systems)
    sizes = np.vecdot(residuals, directions)
    goals = tolerance**2 * sizes
    for count in range(most):
        is_open = sizes > goals[systems]
        if not is_open.all():
            systems, sizes = systems[is_open], sizes[is_open]
            residuals, directions = residuals[is_open], directions[is_open]
        if not len(systems):
            break
        report_progress("Solving", count, None, "steps")
        products = multiply(directions, systems)
        steps = sizes * reciprocal(np.vecdot(directions, products))
        solutions[systems] += steps[:, None] * directions
        residuals -= steps[:, None] * products
        eased = precondition(residuals, systems)
        # A direction with no curvature is round-off, and ends its system.
        new_sizes = np.vecdot(residuals, eased) * (steps > 0)
        directions = eased + (new_sizes / sizes)[:, None] * directions
        sizes = new_sizes
    return solutions, not (sizes > goals[systems]).any()
