"""The step that Newton's method takes: the optimum of a quadratic model plus the penalty."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Ints, is_sparse
from leastwise.progress import report_progress
from leastwise.solvers import lasso
from leastwise.solvers.compiled import Kernel
from leastwise.solvers.krylov import shifted_solve
from leastwise.solvers.matrix import Matrix
from leastwise.solvers.penalty import Strengths

EXPLICIT_SPARSE_TERMS = 1000
_MOST_STEPS = 10_000
_DAMPING = 1e-12
_SWEEPS_PER_CALL = 50


@dataclass(frozen=True)
class Hessian:
    """A Hessian over (intercept, *terms), written out."""

    values: Floats

    def minimum(self, at: Floats, gradient: Floats, l1: float, l2: float, scale: float) -> Floats:
        """Where the model with this gradient at `at`, plus the penalty, is least."""
        if not l1:
            ridge = np.append(0.0, np.full(len(at) - 1, l2))
            return at - solve_definite(self.values + np.diag(ridge), gradient + ridge * at)
        # The intercept follows from the other weights, so it is eliminated.
        follows = self.values[0] / (self.values[0, 0] or np.inf)
        gram = self.values[1:, 1:] - np.outer(follows[1:], self.values[0, 1:])
        # That difference is only good to round-off, which must not leave it indefinite.
        floor = _DAMPING * np.abs(self.values.diagonal()[1:])
        np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0) + floor)
        cross = gram @ at[1:] - gradient[1:] + follows[1:] * gradient[0]
        strengths = Strengths(np.array([l1]), np.array([l2]))
        start = at[1:] if at[1:].any() else None
        slopes = lasso.minimise(gram, cross, strengths, start, scale)[0][0]
        shift = gradient[0] / (self.values[0, 0] or np.inf) + follows[1:] @ (slopes - at[1:])
        return np.append(at[0] - shift, slopes)

    def updated(self, step: Floats, gradient_change: Floats) -> "Hessian":
        """The BFGS update, which learns from a step what a new pass over the rows would tell."""
        expected = self.values @ step
        seen, modelled = gradient_change @ step, expected @ step
        if min(seen, modelled) < 1e-20:
            return self
        learned = np.outer(gradient_change, gradient_change / seen)
        return Hessian(self.values + learned - np.outer(expected, expected / modelled))


def solve_definite(system: Floats, right: Floats) -> Floats:
    """Solve a positive semi-definite system, giving 0 to unknowns that it does not involve."""
    diagonal = system.diagonal()
    scale = np.divide(1, np.sqrt(np.abs(diagonal)), np.zeros(len(system)), where=diagonal > 1e-300)
    scaled = system * scale * scale[:, None]
    np.fill_diagonal(scaled, 1 + 1e-14)
    solution: Floats = np.linalg.solve(scaled, right * scale) * scale
    return solution


@dataclass(frozen=True)
class SparseHessian:
    """designᵀ diag(weights) design for a sparse design too wide to write that out."""

    matrix: Matrix
    weights: Floats

    def minimum(self, at: Floats, gradient: Floats, l1: float, l2: float, scale: float) -> Floats:
        data, weights, one = self.matrix.data, self.weights, self.matrix.one
        total = weights.sum()
        means = one * (weights @ data) / total
        follows = one * (means - self.matrix.shift)
        reduced, slopes = gradient[1:] - follows * gradient[0], at[1:].copy()
        if l1:
            curvatures = np.maximum(weights @ data.power(2) - total * means**2, 0)
            columns = data.indptr, data.indices, data.data, means, curvatures
            sweep, moved = _sweeps.for_work(np.inf), np.zeros(len(weights))
            goal = 1e-3 * max(np.abs(reduced + l2 * slopes).max() - l1, 1e-7 * scale)
            for count in range(0, _MOST_STEPS, _SWEEPS_PER_CALL):
                report_progress("Solving", count, None, "steps")
                if sweep(*columns, weights, reduced, l1, l2, goal, slopes, moved):
                    break
        else:

            def multiply(direction: Floats) -> Floats:
                product: Floats = (weights * (data @ direction - means @ direction)) @ data
                return product

            right = reduced + l2 * slopes
            slopes -= shifted_solve(multiply, right, np.array([l2]), 1e-2, _MOST_STEPS)[0][0]
        return np.append(at[0] - gradient[0] / total - follows @ (slopes - at[1:]), slopes)

    def updated(self, step: Floats, gradient_change: Floats) -> "SparseHessian":
        return self


Curvature = Hessian | SparseHessian


def is_implicit(matrix: Matrix) -> bool:
    return is_sparse(matrix.data) and matrix.terms > EXPLICIT_SPARSE_TERMS


def curvature(matrix: Matrix, weights: Floats) -> Curvature:
    return SparseHessian(matrix, weights) if is_implicit(matrix) else Hessian(matrix.gram(weights))


def _sweep_columns(
    starts: Ints,
    rows: Ints,
    cells: Floats,
    means: Floats,
    curvatures: Floats,
    weights: Floats,
    gradient: Floats,
    l1: float,
    l2: float,
    goal: float,
    slopes: Floats,
    moved: Floats,
) -> bool:
    """Coordinate descent on sparse columns. `moved` is weights · (data @ the change so far)."""
    for sweep in range(_SWEEPS_PER_CALL):
        total, worst = moved.sum(), 0.0
        every = sweep % 5 == 0
        for term in range(len(slopes)):
            if curvatures[term] <= 0 or not (every or slopes[term] != 0):
                continue
            slope = gradient[term] - means[term] * total
            for at in range(starts[term], starts[term + 1]):
                slope += cells[at] * moved[rows[at]]
            aim = curvatures[term] * slopes[term] - slope
            change = (aim - min(max(aim, -l1), l1)) / (curvatures[term] + l2) - slopes[term]
            if change != 0:
                slopes[term] += change
                worst = max(worst, abs(change) * (curvatures[term] + l2))
                for at in range(starts[term], starts[term + 1]):
                    amount = change * cells[at] * weights[rows[at]]
                    moved[rows[at]] += amount
                    total += amount
        if every and worst <= goal:
            return True
    return False


_sweeps = Kernel(_sweep_columns)
