"""What matters most: each column's share of the gain, and how much the score worsens without it.

Each fold's other coefficients make up for the column by one Newton step, with the loss's own
curvature. For least squares and ridge that is exactly a refit at the same λ; a lasso keeps its
other terms and their signs. Under any other loss a long step is not to be trusted, so a column that
seems to matter much is refitted.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, largest, totals
from leastwise.explain.shares import shares
from leastwise.linalg.block_gram import BlockGram
from leastwise.linalg.gram import Gram
from leastwise.selection.choice import standard_errors
from leastwise.selection.scoring import held_out_scores
from leastwise.terms.basis import Basis
from leastwise.training.fitted import Fitted
from leastwise.training.folds import Fold
from leastwise.training.trainer import Trainer

_MOST_GROUPS = 50
# With no cross-products at hand, only the weightiest terms make up for the one that goes.
_MOST_TERMS_ON_ROWS, _MOST_MOVED_ON_ROWS = 1500, 300
# So small a ridge lets an aliased term stand in for the one that goes.
_STAND_IN = 1e-11
# A step is long if it raises the score by this share; by less, where a refit costs little.
_LONG_STEP, _CHEAP_LONG_STEP, _CHEAP_CELLS = 0.25, 0.03, 1_000_000
_MOST_REFITS = 8


def importance(
    trainer: Trainer,
    final: Fitted,
    folds: Sequence[Fitted],
    strength: float,
    scores: Floats,
    gain: float,
    correlated: list[list[int]],
    ignored: Sequence[int],
) -> list[dict[str, Any]]:
    """One entry for each column, or set of correlated columns, the most important first.

    `scores` are the folds' own, without the `ignored` rows. No rise is more than the `gain` over
    guessing, since a user who lacked the column could still guess.
    """
    is_free = np.atleast_2d(final.is_free).any(axis=0)
    if not final.fold.has_moments and np.count_nonzero(is_free) > _MOST_TERMS_ON_ROWS:
        return []
    group_of, rest = _groups(final, correlated)
    count, sets = int(group_of.max()) + 1, [fitted.fold for fitted in folds]
    if not count:
        return []
    hessians, score = trainer.hessians(sets, [each.coef for each in folds]), trainer.loss.searched

    def without_each(at: int) -> Floats:
        hessian = hessians(at)
        by_output = [_without(each, hessian, group_of, count) for each in folds[at].by_output()]
        return np.stack(by_output, axis=1).reshape(count, *folds[at].coef.shape)

    coefs = trainer.each(sets, without_each)
    rises = held_out_scores(sets, coefs, score, ignored) - scores[:, None]
    if refitted := _worth_refitting(trainer, final, rises.sum(axis=0) / (scores.sum() or np.inf)):
        fewer = [_fold_without(fold, group_of == group) for group in refitted for fold in sets]
        paths = replace(trainer, is_rough=True).paths(fewer, np.array([strength]))
        refits = held_out_scores(fewer, [path.coef for path in paths], score, ignored)
        rises[:, refitted] = refits.reshape(len(refitted), len(sets)).T - scores[:, None]
    rises[np.abs(rises) < 1e-9 * scores[:, None]] = 0  # round-off
    means, errors = (rises.sum(axis=0) / len(folds)).tolist(), standard_errors(rises).tolist()
    members: list[list[str]] = [[] for _ in range(count)]
    for column in np.flatnonzero(group_of >= 0).tolist():
        members[group_of[column]].append(final.encoding.inputs[column].name)
    share = shares(trainer, final, folds, group_of, ignored).tolist()
    return [
        {
            "columns": members[group],
            "share": share[group],
            "rise": min(means[group], max(gain, 0.0)),
            "se": errors[group],
            **({"rest": True} if group == rest else {}),
        }
        for group in sorted(range(count), key=lambda group: (-share[group], -means[group]))
    ]


def _groups(final: Fitted, correlated: list[list[int]]) -> tuple[Ints, int | None]:
    """Each input column's group, or -1 if it has no term; and the group, if there is one, that
    gathers all the columns that are not among the weightiest."""
    encoding, basis = final.encoding, final.encoding.basis
    leader = np.arange(len(encoding.inputs))
    for group in correlated:
        leader[group] = group[0]
    squares = final.sizes**2
    alone = encoding.terms[basis.sources[encoding.terms] >= 0]
    positions = np.append(alone, [at for at, each in basis.products.items() for _ in each])
    columns = np.append(
        basis.sources[alone], [at for each in basis.products.values() for at in each]
    )
    term_leaders = leader[columns.astype(np.intp)]
    leaders = np.flatnonzero(np.bincount(term_leaders))
    group_of, rest = np.full(len(leader), -1), None
    if len(leaders) > _MOST_GROUPS:
        group_of[leaders] = rest = _MOST_GROUPS
        sizes = totals(term_leaders, squares[positions.astype(np.intp)])
        leaders = leaders[largest(sizes[leaders], _MOST_GROUPS)]
    group_of[leaders] = np.arange(len(leaders))
    return group_of[leader], rest


def _membership(basis: Basis, group_of: Ints, count: int) -> Flags:
    """Groups × stack. A product goes with any of its columns."""
    is_member: Flags = np.append(group_of, -1)[basis.sources] == np.arange(count)[:, None]
    for position, columns in basis.products.items():
        groups = group_of[columns]
        is_member[groups[groups >= 0], position] = True
    return is_member


def _worth_refitting(trainer: Trainer, final: Fitted, rises: Floats) -> list[int]:
    """`rises` are shares of the score."""
    if trainer.loss.is_quadratic and final.penalty.rules is None:
        return []
    cells = final.encoding.rows * final.coef.size
    is_cheap = trainer.plan.streams and cells <= _CHEAP_CELLS
    most = largest(rises, _MOST_REFITS)
    groups: list[int] = most[rises[most] > (_CHEAP_LONG_STEP if is_cheap else _LONG_STEP)].tolist()
    return groups


def _fold_without(fold: Fold, is_gone: Flags) -> Fold:
    [is_member] = _membership(fold.encoding.basis, np.where(is_gone, 0, -1), 1)
    return fold.keeping(~is_member)


def _without(fitted: Fitted, gram: Gram, group_of: Ints, count: int) -> Floats:
    """Groups × stack: the fold's coefficients with each group held at 0."""
    is_free, ridge = fitted.is_free, np.broadcast_to(fitted.penalty.l2s, len(fitted.coef))
    is_member = _membership(fitted.encoding.basis, group_of, count) & is_free
    coefs = np.tile(fitted.coef, (count, 1))
    if not is_member.any():
        return coefs
    if isinstance(gram, BlockGram):
        gone, ridges = fitted.coef * is_member, ridge + _STAND_IN * gram.diagonal
        moves = gram.solve(gram.times(gone), ridges, is_free & ~is_member, 1e-6)
        return fitted.penalty.within_bounds(coefs - gone + moves)
    free = is_free.nonzero()[0]
    if not fitted.fold.has_moments:
        sizes = np.where(is_member[:_MOST_GROUPS].any(axis=0), np.inf, np.abs(fitted.coef))[free]
        free = free[largest(sizes, max(_MOST_MOVED_ON_ROWS, int(np.isinf(sizes).sum())))]
    system = gram.take(free)
    system.flat[:: len(free) + 1] = system.diagonal() * (1 + _STAND_IN) + ridge[free]
    coefs[:, free] -= _changes(system, fitted.coef[free], is_member[:, free])
    coefs[is_member] = 0
    return fitted.penalty.within_bounds(coefs)


def _changes(system: Floats, slopes: Floats, is_member: Flags) -> Floats:
    """For each group, the change that equals `slopes` on it and is least in `system`'s norm."""
    changes, is_member = slopes * is_member, is_member.copy()
    is_most = is_member.sum(axis=1) > len(slopes) / 2
    for group in is_most.nonzero()[0].tolist():
        # It is cheaper to solve for the few terms that stay than to invert for the many that go.
        rest = np.flatnonzero(~is_member[group])
        rows = system.take(rest, 0)
        changes[group, rest] = -np.linalg.solve(rows.take(rest, 1), rows @ changes[group])
        is_member[group] = False
    asked = np.flatnonzero(is_member.any(axis=0))
    inverse = np.linalg.solve(system, (np.arange(len(slopes))[:, None] == asked) + 0.0).T
    square, is_member = inverse[:, asked], is_member[:, asked]
    multipliers = is_member * (slopes[asked] / square.diagonal())
    for group in np.flatnonzero(is_member.sum(axis=1) > 1).tolist():
        own = is_member[group].nonzero()[0]
        multipliers[group, own] = np.linalg.solve(
            square.take(own, 0).take(own, 1), slopes[asked[own]]
        )
    return np.where(is_most[:, None], changes, multipliers @ inverse)
