"""Each column's share of what the model gains over guessing.

A column's part of the prediction is one number a row. On held-out rows, the target is regressed on
those parts, and the R² is divided among them by Johnson's relative weights, which come close to
Shapley values and need no order. A part is rescaled freely, so a column keeps its credit when a
stand-in has taken its weight; and a part that is only noise explains nothing on rows that it has
not seen.
"""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, largest, reciprocal, totals, weighted_quantile
from leastwise.data.piece import Piece
from leastwise.linalg.moments import Moments
from leastwise.losses import SmoothLoss
from leastwise.terms.basis import Basis
from leastwise.terms.predictor import Predictor
from leastwise.training.fitted import Fitted
from leastwise.training.trainer import Trainer

# The groups that a part of the prediction reads: one, or several for products.
_Part = tuple[int, ...]
_MOST_PRODUCT_PARTS = 150


def shares(
    trainer: Trainer, final: Fitted, folds: Sequence[Fitted], group_of: Ints, ignored: Sequence[int]
) -> Floats:
    """For each group, adding up to 1. A product's is divided equally among its columns."""
    count = int(group_of.max()) + 1
    if count == 1:
        return np.ones(1)
    parts = _parts(final, group_of, count)
    predictors = [_part_predictor(fold, final, group_of, parts) for fold in folds]
    if trainer.loss.is_quadratic and final.fold.has_moments and not ignored:
        products = _from_moments(folds, predictors)
    else:
        products = _from_rows(trainer, final, folds, predictors, ignored)
    # A part that the final model does without earns nothing, however well it might predict.
    part_of = _part_of(final.encoding.basis, group_of, parts)
    is_used = np.bincount(part_of[final.has_effect], minlength=len(parts) + 1)[1:] > 0
    return divided(products, list(parts), is_used, count)


def divided(products: Floats, parts: Sequence[_Part], is_used: Flags, count: int) -> Floats:
    """Among `count` groups, from the cross-products of the 1, the parts and the target."""
    covariance = products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:] / products[0, 0])
    mask, found = np.append(is_used, True), np.zeros(count)
    weights = _relative_weights(covariance * mask * mask[:, None])
    for groups, weight in zip(parts, weights.tolist(), strict=True):
        for group in groups:
            found[group] += weight / len(groups)
    return found / found.sum() if found.any() else np.full(count, 1 / count)


def _relative_weights(covariance: Floats) -> Floats:
    """Of all columns but the last, which is the target."""
    scale = reciprocal(np.sqrt(np.maximum(covariance.diagonal()[:-1], 0)))
    values, vectors = np.linalg.eigh(covariance[:-1, :-1] * scale * scale[:, None])
    roots = np.sqrt(values * (values > 1e-10 * max(values[-1], 0)))
    # The target on the orthonormal columns that lie nearest to the parts, and the parts on those.
    slopes = vectors @ (covariance[-1, :-1] * scale @ vectors * reciprocal(roots))
    weights: Floats = ((vectors * roots) @ vectors.T) ** 2 @ slopes**2
    return weights * (scale > 0)


def _groups_of_products(basis: Basis, group_of: Ints) -> dict[int, _Part]:
    return {
        position: tuple(sorted(set(group_of[columns].tolist()) - {-1}))
        for position, columns in basis.products.items()
    }


def _parts(final: Fitted, group_of: Ints, count: int) -> dict[_Part, int]:
    """Each part's number. Of very many products, only the weightiest have a part."""
    sizes: dict[_Part, float] = {}
    for position, groups in _groups_of_products(final.encoding.basis, group_of).items():
        if groups:
            sizes[groups] = sizes.get(groups, 0.0) + float(final.coef[position]) ** 2
    products = list(sizes)
    kept = largest(np.array(list(sizes.values())), _MOST_PRODUCT_PARTS)
    keys = [*((group,) for group in range(count)), *(products[at] for at in kept)]
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


def _part_of(basis: Basis, group_of: Ints, parts: dict[_Part, int]) -> Ints:
    """For each column of the stack, its part counted from 1, or 0."""
    part_of: Ints = np.append(group_of, -1)[basis.sources] + 1
    for position, groups in _groups_of_products(basis, group_of).items():
        part_of[position] = parts.get(groups, -1) + 1
    return part_of


def _part_predictor(
    fold: Fitted, final: Fitted, group_of: Ints, parts: dict[_Part, int]
) -> Predictor:
    """The constant 1, and then each part, about its mean in the fold's training rows."""
    encoding, basis = fold.encoding, fold.encoding.basis
    part_of = _part_of(basis, group_of, parts)
    reference = final.coef
    if basis is not final.encoding.basis:
        reference = np.append(reference, 0)[final.encoding.basis.positions_of(basis)]
    # With one size and sign in every fold, a stand-in whose weight wavers about 0 does not cancel.
    agreement = totals(part_of, fold.coef * reference, len(parts) + 1)
    lengths = np.sqrt(totals(part_of, fold.coef * fold.coef, len(parts) + 1))
    unscaled = np.zeros((len(parts) + 1, len(part_of)))
    unscaled[part_of, np.arange(len(part_of))] = (
        fold.coef * (np.where(agreement < 0, -1, 1) * reciprocal(lengths))[part_of]
    )
    predictor = encoding.predictor(unscaled)
    predictor.coef[:, 0] = -predictor.coef[:, 1:] @ encoding.marginals.mean[1:]
    predictor.coef[0] = 0
    predictor.coef[0, 0] = 1
    return predictor


def _from_moments(folds: Sequence[Fitted], predictors: Sequence[Predictor]) -> Floats:
    total, origin = np.zeros((len(predictors[0].coef) + 1,) * 2), None
    for fold, predictor in zip(folds, predictors, strict=True):
        held = fold.fold.held
        assert isinstance(held, Moments)
        products = held.products_of(predictor.centre, predictor.coef)
        origin = held.origin[-1] if origin is None else origin
        products[-1] += (held.origin[-1] - origin) * products[0]
        products[:, -1] += (held.origin[-1] - origin) * products[:, 0]
        total += products
    return total


def _from_rows(
    trainer: Trainer,
    final: Fitted,
    folds: Sequence[Fitted],
    predictors: Sequence[Predictor],
    ignored: Sequence[int],
) -> Floats:
    constant = trainer.best_constant(folds[0].fold)
    linearised = (
        secant(trainer.loss, constant)
        if isinstance(trainer.loss, SmoothLoss)
        else _robust(trainer, final, constant)
    )
    asked = [
        (fold.fold.split.held or 0, parts, fold.predictor)
        for fold, parts in zip(folds, predictors, strict=True)
    ]

    def on_piece(piece: Piece) -> Floats:
        products = np.zeros((len(asked[0][1].coef) + 1,) * 2)
        is_scored = ~np.isin(piece.cells.row_numbers, ignored) if ignored else True
        for block, each_part, whole in asked:
            own = piece.take(np.flatnonzero((piece.blocks == block) & is_scored))
            design, weights = own.design(whole.basis), own.weights_or_ones()
            parts, (targets, curvatures) = each_part(design), linearised(own.y, whole(design)[0])
            products[-1, :-1] += parts @ (weights * targets)
            products[:-1, :-1] += (parts * (weights * curvatures)) @ parts.T
        products[:-1, -1] = products[-1, :-1]
        return products

    return final.fold.dataset.main.scan("Scoring", on_piece, operator.add)


# From the target and the prediction, each row's target times its weight, and that weight, in a
# least-squares problem that has the model's own optimum.
_Linearised = Callable[[Floats, Floats], tuple[Floats, Floats | float]]


def secant(loss: SmoothLoss, constant: float) -> _Linearised:
    """By the mean curvature from the constant to the prediction, so that a row far out on the
    right side counts little."""

    def linearised(y: Floats, linear: Floats) -> tuple[Floats, Floats | float]:
        at_constant, moves = loss.gradients(y, np.full(len(y), constant)), linear - constant
        if loss.is_quadratic:
            return -at_constant, 1.0
        moves[np.abs(moves) < 1e-6] = 1e-6
        return -at_constant, (loss.gradients(y, constant + moves) - at_constant) / moves

    return linearised


def _robust(trainer: Trainer, final: Fitted, constant: float) -> _Linearised:
    """The prediction plus a bounded residual: the gradient over the mean curvature."""
    held = trainer.rows.training_rows(final.fold)
    [linear] = final.predictor(held.design)
    loss = trainer.loss.tuned(held.y, linear, held.weights)
    typical = weighted_quantile(np.abs(held.y - linear), held.weights, 0.5)
    above, below = (loss.gradients(held.y, linear + step) for step in (typical, -typical))
    change = np.average(above - below, weights=held.weights)
    factor = 2 * typical / change if change > 0 else 0.0
    return lambda y, linear: (linear - constant - factor * loss.gradients(y, linear), 1.0)
