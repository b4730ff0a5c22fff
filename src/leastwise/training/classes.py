"""Paths of the multinomial loss. Their coefficients are λ × classes × stack.

Under a penalty every class has coefficients, so that none is special. With no penalty the first
class has none, and the others are measured from it.
"""

import functools
from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats
from leastwise.penalties import PenaltyPath, TermRules
from leastwise.solvers.newton import Question, Tolerance, newton_path, run_together
from leastwise.solvers.path import Path
from leastwise.solvers.quasi_newton import quasi_newton_path
from leastwise.terms.encoding import Encoding
from leastwise.training.class_scan import Detail, Unknowns, answer_classes
from leastwise.training.folds import Fold
from leastwise.training.null_fit import unseen_share

# Past these unknowns, or these rows × unknowns², the whole Hessian costs more than it saves.
_MOST_WHOLE, _MOST_WHOLE_WORK = 500, 2e10
_WIDEST_BLOCK = 300


def class_paths(
    folds: Sequence[Fold],
    encodings: Sequence[Encoding],
    shares: Sequence[Floats],
    penalties: Sequence[PenaltyPath],
    starts: Sequence[Floats | None],
    is_rough: bool,
) -> list[Path]:
    unknowns, runs = list(map(_unknowns, encodings, shares, penalties, strict=True)), []
    for own, path, start in zip(unknowns, penalties, starts, strict=True):
        first = own.packed(_null_coef(own) if start is None else start)
        factors = own.packed(np.tile(_factors(own.encoding, path), (len(own.shares), 1)))
        path = path.with_rules(TermRules(factors, 0 * factors))
        tolerance = Tolerance.of(own.encoding.rows, len(path) > 1 or is_rough, 1.0)
        solver = newton_path if own.detail is Detail.WHOLE else quasi_newton_path
        runs.append(solver(first, path, tolerance))
    paths = run_together(runs, functools.partial(answer_classes, folds, unknowns))
    return list(map(_finished, paths, unknowns, penalties, strict=True))


def null_class_gradient(fold: Fold, shares: Floats, penalties: PenaltyPath) -> Floats:
    """Classes × stack, at the best fit that has no slopes."""
    own = _unknowns(fold.encoding, shares, penalties)
    [answer] = answer_classes([fold], [own], {0: Question(own.packed(_null_coef(own)), False)})
    return own.unpacked(answer.gradient)


def _factors(encoding: Encoding, penalties: PenaltyPath) -> Floats:
    rules = penalties.rules
    return np.sign(np.arange(encoding.stack.width), dtype=float) if rules is None else rules.factors


def _unknowns(encoding: Encoding, shares: Floats, penalties: PenaltyPath) -> Unknowns:
    classes = np.flatnonzero(shares) if encoding.intercept else np.arange(len(shares))
    terms = np.flatnonzero(encoding.inverse_scale)
    if penalties.first.is_nothing:
        return Unknowns(encoding, shares, classes[1:], terms, terms[:0], Detail.WHOLE)
    size, detail = len(classes) * len(terms), Detail.WHOLE
    if size > _MOST_WHOLE or encoding.rows * size**2 > _MOST_WHOLE_WORK:
        detail = Detail.BLOCKS if len(terms) <= _WIDEST_BLOCK else Detail.DIAGONAL
    shifts = np.flatnonzero(_factors(encoding, penalties)[terms] == 0)
    return Unknowns(encoding, shares, classes, terms, shifts, detail)


def _null_coef(unknowns: Unknowns) -> Floats:
    shares = unknowns.shares
    coef = np.zeros((len(shares), unknowns.encoding.stack.width))
    present = shares[shares > 0]
    coef[shares > 0, 0] = np.log(present / present[0]) * unknowns.encoding.intercept
    return coef


def _finished(path: Path, unknowns: Unknowns, penalties: PenaltyPath) -> Path:
    encoding, shares, classes, terms, shifts, _ = unknowns
    coef = np.array([unknowns.unpacked(each) for each in path.coef])
    # A ridge's optimum has no common shift either, but a tiny one rules it out only roughly.
    is_ridge = penalties.l2[0] and not penalties.selects
    centred = np.ix_(np.arange(len(coef)), classes, terms if is_ridge else terms[shifts])
    if len(classes):
        coef[centred] -= coef[centred].mean(axis=1, keepdims=True)
    if encoding.intercept:
        if len(shifts):
            # The intercepts that add up to 0 are those that are reported, on the columns as read.
            coef[:, classes, 0] -= encoding.to_own_units(coef)[:, classes, :1].mean(axis=1)
        rarely = coef[:, :, 0].max(axis=1, keepdims=True) + np.log(unseen_share(encoding.rows))
        coef[:, shares == 0, 0] = rarely
    return path._replace(coef=coef)
