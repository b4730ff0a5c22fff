"""The lasso and elastic net: minimise slopesᵀ C slopes / 2 - cross · slopes + each penalty."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.linalg.gram import DenseGram, Gram
from leastwise.linalg.row_gram import RowGram
from leastwise.penalties import PenaltyPath
from leastwise.progress import report_progress
from leastwise.solvers import choose, lasso_kernel
from leastwise.solvers.active_set import active_set_slopes, slack
from leastwise.solvers.homotopy import homotopy_slopes
from leastwise.solvers.path import Path
from leastwise.solvers.quadratic import Quadratic
from leastwise.solvers.sparse_lasso import sparse_lasso_slopes

# Of a subgradient at the optimum, beside the target's spread.
_TOLERANCE, _HOMOTOPY_TOLERANCE, _BLOCK_TOLERANCE = 1e-13, 1e-11, 1e-9
# Of the many optima that tied terms allow, so small a ridge picks the one with the least norm.
# Without it, the answer would depend on the order of the columns and on the route that was taken.
_TIE_BREAK = 1e-8
# Compiled code cannot be interrupted, so it is called for about this much work at a time.
_OPERATIONS_PER_CALL = 4e9


def lasso_slopes(
    gram: Gram, cross: Floats, penalties: PenaltyPath, start: Floats | None, scale: float
) -> Path:
    """`scale` is the target's spread, and `start` has 0 in the intercept's place."""
    if isinstance(gram, RowGram) and penalties.rules is None:
        return sparse_lasso_slopes(gram, cross, penalties, start, scale)
    if not isinstance(gram, DenseGram):
        return _by_active_set(gram, cross, penalties, start, _BLOCK_TOLERANCE * scale)
    if penalties.rules is not None:
        return _by_active_set(gram, cross, penalties, start, _TOLERANCE * scale)
    cost = choose.active_set_cost(len(cross), len(penalties))
    if not lasso_kernel.solve_path.is_worth(cost):
        path = _by_active_set(gram, cross, penalties, start, _TOLERANCE * scale)
        # Tied terms leave one at a time, so they have cost far more than that.
        lasso_kernel.solve_path.is_worth(5 * cost * gram.is_singular)
        if path.converged.all():
            return path
    return _by_kernel(gram, cross, penalties, start, _TOLERANCE * scale)


def suits_homotopy(width: int, count: int, penalties: PenaltyPath) -> bool:
    """Whether that many problems with written-out Gram matrices are best solved together."""
    is_lasso = penalties.selects and not penalties.l2[0] and penalties.rules is None
    return is_lasso and not lasso_kernel.solve_path.is_worth(choose.homotopy_cost(width, count))


def homotopy_paths(quadratics: Sequence[Quadratic], penalties: PenaltyPath) -> list[Path]:
    width = max(len(each.cross) for each in quadratics)
    grams, crosses = np.zeros((len(quadratics), width, width)), np.zeros((len(quadratics), width))
    for at, quadratic in enumerate(quadratics):
        size = len(quadratic.cross)
        grams[at, :size, :size], crosses[at, :size] = quadratic.gram.explicit[1], quadratic.cross
    l1 = penalties.l1[:, None]
    slopes = homotopy_slopes(grams, crosses, penalties.l1)
    gradients = slopes @ grams - crosses[:, None]
    errors = np.where(slopes, np.abs(gradients + l1 * np.sign(slopes)), np.abs(gradients) - l1)
    is_tied = ((slopes == 0) & (errors > -1e-9 * l1)).any(axis=2) & slopes.any(axis=2)
    if (tied := is_tied.any(axis=1).nonzero()[0]).size:
        ridges = np.array([_tie_break(quadratics[at].gram) for at in tied])
        ridged = grams[tied] + ridges[:, None, None] * np.eye(width)
        broken = homotopy_slopes(ridged, crosses[tied], penalties.l1)
        slopes[tied] = np.where(is_tied[tied, :, None], broken, slopes[tied])
    paths = []
    for own, own_errors, (gram, cross, _, scale) in zip(slopes, errors, quadratics, strict=True):
        own, own_errors = own[:, : len(cross)], own_errors[:, : len(cross)]
        path = Path.exact(own, "homotopy")
        if (own_errors > slack(gram, own, l1, _HOMOTOPY_TOLERANCE * scale)).any():
            path = lasso_slopes(gram, cross, penalties, None, scale)
        paths.append(path)
    return [quadratic.completed(path) for quadratic, path in zip(quadratics, paths, strict=True)]


def _tie_break(gram: Gram) -> float:
    variances = gram.diagonal
    return _TIE_BREAK * min(1.0, float(variances.sum()) / (int(np.count_nonzero(variances)) or 1))


def _approach(penalties: PenaltyPath, cross: Floats, start: Floats | None) -> PenaltyPath:
    """With steps down to the first penalty, which keep terms from entering only to leave again."""
    if start is not None or not penalties.selects:
        return penalties
    first, entry = penalties.first, float(np.abs(cross).max())
    if entry <= 2 * first.l1:
        return penalties
    steps = entry * 0.5 ** np.arange(1, min(np.log2(entry / first.l1), 20))
    ridges = np.append(np.full(len(steps), first.l2), penalties.l2)
    return PenaltyPath(np.append(steps, penalties.l1), ridges, penalties.rules)


def _by_active_set(
    gram: Gram, cross: Floats, penalties: PenaltyPath, start: Floats | None, tolerance: float
) -> Path:
    route = _approach(penalties, cross, start)
    slopes = np.zeros(len(cross)) if start is None else start
    may_tie = isinstance(gram, DenseGram) and not penalties.l2[0] and gram.is_singular
    path = Path(
        np.empty((len(penalties), len(cross))), np.empty(len(penalties), bool), "active sets"
    )
    for at, penalty in enumerate(route, len(penalties) - len(route)):
        if len(route) > 1:
            report_progress("Solving", max(at, 0), len(penalties), "values of λ")
        ridged = penalty._replace(l2=_tie_break(gram)) if may_tie else penalty
        slopes, converged = active_set_slopes(gram, cross, ridged, slopes, tolerance)
        if at >= 0:
            path.coef[at], path.converged[at] = slopes, converged
    return path


def _by_kernel(
    gram: DenseGram, cross: Floats, penalties: PenaltyPath, start: Floats | None, tolerance: float
) -> Path:
    slopes, status = _follow(gram.values, cross, penalties, start, tolerance)
    tied = np.flatnonzero(status == lasso_kernel.TIED)
    if len(tied):
        ridged = PenaltyPath(penalties.l1[tied], np.full(len(tied), _tie_break(gram)))
        slopes[tied], status[tied] = _follow(gram.values, cross, ridged, slopes[tied[0]], tolerance)
    return Path(slopes, status != lasso_kernel.UNFINISHED, "coordinate descent with exact finish")


def _follow(
    gram: Floats, cross: Floats, penalties: PenaltyPath, start: Floats | None, tolerance: float
) -> tuple[Floats, Ints]:
    """The slopes and the kernel's status at each penalty."""
    route, width = _approach(penalties, cross, start), len(cross)
    slopes = np.zeros(width) if start is None else start.copy()
    correlations = cross.copy() if start is None else cross - gram @ start
    path, status = np.empty((len(route), width)), np.empty(len(route), dtype=np.intp)
    upper, members = np.empty((width, width)), np.empty(width, dtype=np.intp)
    work, size = np.empty((lasso_kernel.WORK_ROWS, width)), 0
    solve = lasso_kernel.solve_path.for_work(len(route) * (6 * width**2 + 40 * width))
    at_once = max(1, int(_OPERATIONS_PER_CALL / (20 * width**2)))
    for first in range(0, len(route), at_once):
        run = slice(first, first + at_once)
        if first:
            report_progress("Solving", first, len(route), "values of λ")
        size = size if route.l2[first] == route.l2[first - 1] else 0
        state = upper, members, size, work, path[run], status[run]
        size = solve(gram, correlations, slopes, route.l1[run], route.l2[run], tolerance, *state)
    return path[-len(penalties) :], status[-len(penalties) :]
