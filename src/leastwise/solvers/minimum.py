"""The minimum of a quadratic plus a penalty: least squares, and every Newton step."""

from leastwise.arrays import Floats
from leastwise.linalg.gram import DenseGram, Gram
from leastwise.linalg.row_gram import RowGram
from leastwise.penalties import Penalty, PenaltyPath
from leastwise.solvers.lasso import lasso_slopes
from leastwise.solvers.path import Path
from leastwise.solvers.quadratic import Quadratic
from leastwise.solvers.ridge import ridge_slopes
from leastwise.solvers.spared import around_spared
from leastwise.solvers.sparse_lasso import improved_slopes

# The next Newton step will make up for what an iterative solver leaves.
_STEP_TOLERANCE = 1e-2


def _slopes_of(coef: Floats) -> Floats:
    slopes = coef.copy()
    slopes[0] = 0
    return slopes


def quadratic_path(quadratic: Quadratic, penalties: PenaltyPath, start: Floats | None) -> Path:
    gram, cross, _, scale = quadratic
    slopes = None if start is None else _slopes_of(start)
    return quadratic.completed(_best_slopes(gram, cross, penalties, slopes, scale))


def _best_slopes(
    gram: Gram, cross: Floats, penalties: PenaltyPath, start: Floats | None, scale: float
) -> Path:
    rules = penalties.rules
    if rules is None and not penalties.selects:
        return ridge_slopes(gram, cross, penalties.l2)
    if rules is None or rules.signs.any() or not isinstance(gram, DenseGram):
        return lasso_slopes(gram, cross, penalties, start, scale)

    def of_the_rest(rest: DenseGram, its_cross: Floats) -> Path:
        its_start = None if start is None else start * (rest.diagonal > 0)
        return _best_slopes(rest, its_cross, penalties.with_rules(None), its_start, scale)

    return around_spared(gram, cross, rules.factors, of_the_rest)


def newton_point(
    hessian: Gram, at: Floats, gradient: Floats, penalty: Penalty, scale: float
) -> Floats:
    """Where the quadratic with this gradient and Hessian at `at`, plus the penalty, is least.

    `scale` is a typical size of a row's gradient.
    """
    slopes, reduced = _slopes_of(at), hessian.reduced(gradient)
    if not penalty.has_corners:
        downhill = -reduced - penalty.l2s * slopes
        step = hessian.solve(downhill, penalty.l2s, tolerance=_STEP_TOLERANCE)
    elif isinstance(hessian, RowGram) and penalty.rules is None:
        step = improved_slopes(hessian, slopes, reduced, penalty, scale) - slopes
    else:
        cross, start = hessian.times(slopes) - reduced, slopes if slopes.any() else None
        step = _best_slopes(hessian, cross, penalty.alone(), start, scale).coef[0] - slopes
    return at + hessian.with_intercept(step, gradient)
