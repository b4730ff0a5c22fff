"""Choosing the exact solver for rows held in memory."""

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.solvers.curvature import is_implicit
from leastwise.solvers.huber import huber_path
from leastwise.solvers.logistic import logistic_path
from leastwise.solvers.losses import Loss
from leastwise.solvers.matrix import Matrix
from leastwise.solvers.path import Path
from leastwise.solvers.penalty import Strengths
from leastwise.solvers.quantile import quantile_path
from leastwise.solvers.squared import squared_path
from leastwise.solvers.wide import dual_path, screened_path

# The largest square matrix that is worth factoring at every step.
_FACTORED_SIZE = 6_000
_SPARSE_DUAL_ROWS = 1_000


def solve_rows(matrix: Matrix, loss: Loss, strengths: Strengths) -> Path:
    def solve(matrix: Matrix, strengths: Strengths, start: Floats | None) -> Path:
        if loss.has_kink:
            if matrix.terms > _FACTORED_SIZE:
                raise InputError(
                    f"--loss {loss.name} cannot weigh more than {_FACTORED_SIZE:,} terms at once "
                    "on this many rows. Use --loss huber, or --penalty l1 with a larger λ."
                )
            return quantile_path(matrix, loss.slopes, strengths, start)
        solver = {"mse": squared_path, "huber": huber_path, "logistic": logistic_path}[loss.name]
        return solver(matrix, strengths, start)

    rows = len(matrix.y)
    if strengths.selects and (matrix.terms > max(rows, 150) or is_implicit(matrix)):
        return screened_path(matrix, loss, strengths, solve)
    # Iterating on a sparse matrix soon beats factoring, but the interior-point method cannot.
    dual_rows = _FACTORED_SIZE if loss.has_kink else _SPARSE_DUAL_ROWS
    fits_dual = matrix.terms > rows and (rows <= dual_rows or not is_implicit(matrix))
    if fits_dual and not strengths.selects and strengths.l2.all():
        return dual_path(matrix, strengths, solve)
    return solve(matrix, strengths, None)
