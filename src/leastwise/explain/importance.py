"""What matters most: how much the cross-validated score worsens without each column.

Each fold's other weights make up for the column as best they can. For least squares and ridge that
is exactly a refit at the same λ. A lasso keeps its other terms and their signs; the other losses
move the weights as squared loss would.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints, largest, totals
from leastwise.explain.fitted import Fitted
from leastwise.selection.choice import standard_errors
from leastwise.selection.held_out import held_out_scores
from leastwise.selection.trainer import Trainer

_MOST_GROUPS = 50
_MOST_WIDE_TERMS = 1500


def importance(
    trainer: Trainer,
    final: Fitted,
    folds: Sequence[Fitted],
    scores: Floats,
    correlated: list[list[int]],
    ignored: Sequence[int],
) -> list[dict[str, Any]]:
    """One entry for each column, or set of correlated columns, the most important first.

    `scores` are the folds' own, without the `ignored` rows.
    """
    if not folds or (trainer.summaries.wide and len(final.free) > _MOST_WIDE_TERMS):
        return []
    basis = final.encoding.basis
    leader = np.arange(len(basis.inputs))
    for group in correlated:
        leader[group] = group[0]
    term_leaders = leader[basis.sources[final.encoding.terms]]
    spread = np.sqrt(final.encoding.marginals.variance[final.encoding.terms])
    sizes = totals(term_leaders, (final.weights[1:] * final.encoding.inverse_scale * spread) ** 2)
    leaders = np.flatnonzero(np.bincount(term_leaders))
    if len(leaders) > _MOST_GROUPS:
        leaders = leaders[largest(sizes[leaders], _MOST_GROUPS)]
    if not len(leaders):
        return []
    group_of = np.full(len(leader), -1)
    group_of[leaders] = np.arange(len(leaders))
    group_of = group_of[leader]
    by_fold = {id(fitted.fold): fitted for fitted in folds}
    sets = [fitted.fold for fitted in folds]
    weights = trainer.each(
        sets, lambda fold: _without(trainer, by_fold[id(fold)], group_of, len(leaders))
    )
    rises = held_out_scores(sets, weights, trainer.loss, ignored) - scores[:, None]
    means, errors = (rises.sum(axis=0) / len(folds)).tolist(), standard_errors(rises).tolist()
    members: list[list[str]] = [[] for _ in leaders]
    for column in np.flatnonzero(group_of >= 0).tolist():
        members[group_of[column]].append(basis.inputs[column].name)
    entries = zip(members, means, errors, strict=True)
    ranked = sorted(entries, key=lambda entry: -entry[1])
    return [{"columns": columns, "rise": rise, "se": error} for columns, rise, error in ranked]


def _without(trainer: Trainer, fitted: Fitted, group_of: Ints, count: int) -> Floats:
    """The fold's weights with each group held at 0."""
    free, basis = fitted.free, fitted.encoding.basis
    weights = np.empty((count, len(fitted.weights)))
    weights[:] = fitted.weights
    stack = fitted.encoding.terms[free]
    member = group_of[basis.sources[stack]] == np.arange(count)[:, None]
    for at in np.flatnonzero((stack >= len(basis.plain)) & (stack < basis.layout.numbers)).tolist():
        # A product goes with any of its columns.
        groups = group_of[[factor.column for factor in basis.term(stack[at])]]
        member[groups[groups >= 0], at] = True
    if not member.any():
        return weights
    gram = _free_gram(trainer, fitted, free)
    # The tiny ridge lets an aliased term stand in for the one that goes.
    ridge = fitted.l2 if trainer.loss.name in ("mse", "huber") else 0.0
    gram.flat[:: len(free) + 1] = gram.diagonal() * (1 + 1e-11) + ridge
    for group in np.flatnonzero(member.sum(axis=1) > len(free) / 2).tolist():
        # It is cheaper to solve for the few terms that stay than to invert for the many that go.
        rest, gone = np.flatnonzero(~member[group]), fitted.weights[1 + free] * member[group]
        rows = gram.take(rest, 0)
        weights[group, 1 + free] -= gone
        weights[group, 1 + free[rest]] += np.linalg.solve(rows.take(rest, 1), rows @ gone)
        member[group] = False
    asked = np.flatnonzero(member.any(axis=0))
    units = (np.arange(len(free))[:, None] == asked) + 0.0
    inverse = np.linalg.solve(gram, units).T
    member, slopes = member[:, asked], fitted.weights[1 + free[asked]]
    square = inverse[:, asked]
    multipliers = member * (slopes / square.diagonal())
    for group in np.flatnonzero(member.sum(axis=1) > 1).tolist():
        own = np.flatnonzero(member[group])
        multipliers[group, own] = np.linalg.solve(square.take(own, 0).take(own, 1), slopes[own])
    weights[:, 1 + free] -= multipliers @ inverse
    return weights


def _free_gram(trainer: Trainer, fitted: Fitted, free: Ints) -> Floats:
    if fitted.fold.moments is not None:
        return fitted.fold.quadratic.gram.take(free, 0).take(free, 1)
    matrix = trainer.matrix(fitted.fold, fitted.encoding.with_terms(free))
    return matrix.gram(matrix.weights)[1:, 1:].copy()
