"""Two ways to make a problem with very many terms small enough for any other solver."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, is_sparse
from leastwise.linalg.scaling import ScaledDesign
from leastwise.losses import Loss
from leastwise.penalties import PenaltyPath
from leastwise.progress import report_progress
from leastwise.solvers import choose
from leastwise.solvers.forms import Form
from leastwise.solvers.path import Path
from leastwise.solvers.problem import Problem

Solve = Callable[[Problem, Loss, PenaltyPath, Floats | None], Path]

_LEAST_CANDIDATES = 100
# The L1 strengths that are solved together lie within this ratio of each other.
_LOOK_AHEAD = 0.7


def dual_path(problem: Problem, loss: Loss, penalties: PenaltyPath, solve: Solve) -> Path:
    """A ridge keeps the slopes in the span of the rows, so solve in a basis of that span."""
    design = problem.design
    values, vectors = np.linalg.eigh(design.row_products())
    is_spanned = values > 1e-13 * values[-1]
    roots, vectors = np.sqrt(values[is_spanned]), vectors[:, is_spanned]
    small = ScaledDesign.of_numbers(
        vectors * roots, np.zeros(1 + len(roots)), design.scaling.intercept
    )
    path = solve(replace(problem, design=small, form=Form.DENSE), loss, penalties, None)
    coef = design.sums(path.coef[:, 1:] / roots @ vectors.T)
    coef[:, 0] = path.coef[:, 0]
    return Path(coef, path.converged, path.solver)


def screened_path(
    problem: Problem, loss: Loss, penalties: PenaltyPath, start: Floats | None, solve: Solve
) -> Path:
    """Solve on the terms most likely to matter, then check that no other term wants to enter."""
    design, count = problem.design, len(penalties)
    coef, converged = np.zeros((count, design.width)), np.zeros(count, dtype=bool)
    is_required = np.zeros(design.width, dtype=bool) if start is None else start != 0
    linear = problem.linear((problem.null_coef(loss) if start is None else start)[None])
    rules = penalties.rules
    is_spared = False if rules is None else rules.factors == 0
    urgency = np.abs(problem.gradient(loss.gradients_at(problem.y, linear, problem.weights))[0])
    done = 0
    while done < count:
        report_progress("Solving", done, count, "values of λ")
        columns = _working_set(urgency, is_required | is_spared)
        ahead = penalties[
            done : int(np.count_nonzero(penalties.l1 >= _LOOK_AHEAD * penalties.l1[done]))
        ]
        small = _with_columns(problem, loss, columns)
        ahead = ahead.with_rules(rules and rules.on(columns))
        path = solve(small, loss, ahead, None if start is None else start[columns])
        # Each term's gradient over the L1 strength: above 1, it wants to enter.
        downhill = -design.sums(_row_gradients(small, loss, path))
        pressure = np.abs(penalties.first.within_bounds(downhill)) / ahead.l1[:, None]
        urgency = pressure[-1].copy()
        pressure[:, columns] = 0
        is_violated = pressure > 1 + 1e-9
        passed = int(np.append(is_violated.any(axis=1), True).argmax())
        coef[done : done + passed, columns] = path.coef[:passed]
        converged[done : done + passed] = path.converged[:passed]
        last_good = max(passed - 1, 0)
        start = np.zeros(design.width)
        start[columns] = path.coef[last_good]
        if passed:
            is_required[:] = False
        is_required[columns] |= path.coef[last_good:].any(axis=0)
        if passed < len(ahead):
            # The worst offenders only: most of the rest calm down once these have entered.
            worst = pressure[passed].argsort()[-len(columns) :]
            is_required[worst[is_violated[passed, worst]]] = True
        done += passed
    return Path(coef, converged, path.solver)


def _working_set(urgency: Floats, is_required: Flags) -> Ints:
    """The intercept, the required terms and the most urgent others."""
    size = min(int(1.5 * is_required.sum()) + _LEAST_CANDIDATES, len(urgency))
    ranks = np.where(is_required, np.inf, urgency)
    ranks[0] = np.inf
    return np.sort(np.argpartition(-ranks, size - 1)[:size])


def _with_columns(problem: Problem, loss: Loss, columns: Ints) -> Problem:
    design = problem.design.with_columns(columns)
    numbers = design.design.numbers
    form = choose.working_set_form(numbers.nnz if is_sparse(numbers) else None, len(columns), loss)
    return replace(problem, design=design, form=form)


def _row_gradients(problem: Problem, loss: Loss, path: Path) -> Floats:
    """Penalties × rows, weighted."""
    if path.gradients is not None:
        return path.gradients
    linear = problem.linear(path.coef)
    return problem.weights * loss.gradients_at(problem.y, linear, problem.weights)
