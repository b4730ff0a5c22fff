"""Solving exactly on rows held in memory."""

from dataclasses import replace

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.losses import KinkedLoss, Loss, ScaledLoss, SmoothLoss
from leastwise.penalties import PenaltyPath
from leastwise.solvers.choose import WIDEST_DENSE, Reduction
from leastwise.solvers.forms import Form
from leastwise.solvers.huber import huber_path
from leastwise.solvers.minimum import quadratic_path
from leastwise.solvers.newton import newton_on_rows
from leastwise.solvers.path import Path
from leastwise.solvers.problem import Problem
from leastwise.solvers.quadratic import Quadratic
from leastwise.solvers.quantile import quantile_path
from leastwise.solvers.wide import dual_path, screened_path


def solve_rows(
    problem: Problem, loss: Loss, penalties: PenaltyPath, start: Floats | None, reduction: Reduction
) -> Path:
    if reduction is Reduction.WORKING_SETS:
        path = screened_path(problem, loss, penalties, start, _solve)
    elif reduction is Reduction.DUAL:
        path = dual_path(problem, loss, penalties, _solve)
    else:
        return _solve(problem, loss, penalties, start)
    return path._replace(solver=f"{path.solver}, {reduction.value}")


def _solve(problem: Problem, loss: Loss, penalties: PenaltyPath, start: Floats | None) -> Path:
    match loss:
        case SmoothLoss(is_quadratic=True):
            return quadratic_path(_quadratic(problem), penalties, start)
        case SmoothLoss():
            return newton_on_rows(problem, loss, penalties, start)
        case ScaledLoss():
            return huber_path(problem, loss, penalties, start)
        case KinkedLoss():
            return quantile_path(_factorable(problem, loss), loss, penalties, start)
    raise TypeError(f"no solver takes the form of {loss}")


def _quadratic(problem: Problem) -> Quadratic:
    level = problem.target_mean * problem.design.scaling.intercept
    gram = problem.gram(problem.weights, damping=0.0)
    cross = gram.reduced(problem.gradient(problem.y - level))
    return Quadratic(gram, cross, level, problem.target_scale)


def _factorable(problem: Problem, loss: KinkedLoss) -> Problem:
    if problem.form is Form.BLOCKS:
        return problem
    if problem.design.width > WIDEST_DENSE:
        raise InputError(
            f"--loss {loss.name} cannot weigh more than {WIDEST_DENSE:,} terms at once on this "
            "many "
            "rows. Use --loss huber, or --penalty l1 with a larger λ."
        )
    return replace(problem, form=Form.DENSE)
