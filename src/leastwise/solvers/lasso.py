"""The lasso and elastic net on a Gram matrix."""

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.progress import report_progress
from leastwise.solvers import lasso_kernel
from leastwise.solvers.path import Path
from leastwise.solvers.penalty import Strengths
from leastwise.solvers.quadratic import Quadratic

_TOLERANCE = 1e-13
# Of the many optima that tied terms allow, so small a ridge picks the one with the least norm.
_TIE_BREAK = 1e-8
# Compiled code cannot be interrupted, so it is called for about this much work at a time.
_OPERATIONS_PER_CALL = 4e9


def lasso_path(quadratic: Quadratic, strengths: Strengths, start: Floats | None = None) -> Path:
    gram, cross, scale = quadratic.gram, quadratic.cross, quadratic.target_scale
    slopes, converged = minimise(gram, cross, strengths, start, scale)
    return Path(quadratic.with_intercept(slopes), converged, "coordinate descent with exact finish")


def minimise(
    gram: Floats, cross: Floats, strengths: Strengths, start: Floats | None, scale: float
) -> tuple[Floats, Flags]:
    """Minimise wᵀ gram w / 2 - cross·w plus each penalty. `scale` is that of the target."""
    slopes, status = _follow(gram, cross, strengths, start, scale)
    tied = np.flatnonzero(status == lasso_kernel.TIED)
    if len(tied):
        # Without this, a fold's path and a fresh fit could stop at different optima.
        ridge = np.full(len(tied), _TIE_BREAK * min(1.0, float(gram.diagonal().mean())))
        broken = Strengths(strengths.l1[tied], ridge)
        slopes[tied], status[tied] = _follow(gram, cross, broken, slopes[tied[0]], scale)
    return slopes, status != lasso_kernel.UNFINISHED


def _follow(
    gram: Floats, cross: Floats, strengths: Strengths, start: Floats | None, scale: float
) -> tuple[Floats, Ints]:
    terms, l1, l2 = len(cross), strengths.l1, strengths.l2
    weights = np.zeros(terms) if start is None else start.copy()
    pull = cross.copy() if start is None else cross - gram @ start
    largest = float(np.abs(pull).max(initial=0))
    if start is None and largest > 2 * l1[0]:
        # Approaching by steps keeps terms from entering only to leave again.
        approach = largest * 0.5 ** np.arange(1, min(np.log2(largest / l1[0]), 20))
        l1, l2 = np.append(approach, l1), np.append(np.full(len(approach), l2[0]), l2)
    path, status = np.empty((len(l1), terms)), np.empty(len(l1), dtype=np.intp)
    upper, members = np.empty((terms, terms)), np.empty(terms, dtype=np.intp)
    work, size = np.empty((lasso_kernel.WORK_ROWS, terms)), 0
    solve = lasso_kernel.solve_path.for_work(len(l1) * (6 * terms**2 + 40 * terms))
    at_once = max(1, int(_OPERATIONS_PER_CALL / (20 * terms**2 + 1)))
    for first in range(0, len(l1), at_once):
        run = slice(first, first + at_once)
        if first:
            report_progress("Solving", first, len(l1), "values of λ")
        size = size if l2[first] == l2[first - 1] else 0
        arrays = upper, members, size, work, path[run], status[run]
        size = solve(gram, pull, weights, l1[run], l2[run], _TOLERANCE * scale, *arrays)
    return path[-len(strengths) :], status[-len(strengths) :]
