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

from leastwise.arrays import (
    Flags,
    Floats,
    Ints,
    hashes,
    largest,
    reciprocal,
    runs,
    totals,
    weighted_quantile,
)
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
# Rows × parts × classes, past which a share of the rows is enough.
_MOST_CLASS_CELLS = 30_000_000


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
    elif trainer.loss.outputs > 1:
        products = _from_classes(trainer, folds, predictors, ignored)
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
            sizes[groups] = sizes.get(groups, 0.0) + float(np.sum(final.coef[..., position] ** 2))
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
    """The constant 1, and then each part, about its mean in the fold's training rows.

    For several classes, each of those has a row for every class.
    """
    encoding, basis = fold.encoding, fold.encoding.basis
    part_of = _part_of(basis, group_of, parts)
    coef, reference = np.atleast_2d(fold.coef, final.coef)
    if basis is not final.encoding.basis:
        positions = final.encoding.basis.positions_of(basis)
        reference = reference[:, positions] * (positions >= 0)
    # With one size and sign in every fold, a stand-in whose weight wavers about 0 does not cancel.
    agreement = totals(part_of, np.vecdot(coef.T, reference.T), len(parts) + 1)
    lengths = np.sqrt(totals(part_of, np.vecdot(coef.T, coef.T), len(parts) + 1))
    unscaled = np.zeros((len(parts) + 1, *coef.shape))
    unscaled[part_of, :, np.arange(len(part_of))] = (
        coef * (np.where(agreement < 0, -1, 1) * reciprocal(lengths))[part_of]
    ).T
    predictor = encoding.predictor(unscaled)
    predictor.coef[:, 0] = -predictor.coef[:, 1:] @ encoding.marginals.mean[1:]
    predictor.coef[: len(coef)] = 0
    predictor.coef[: len(coef), 0] = 1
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
    loss, [constant] = trainer.loss, trainer.best_constant(folds[0].fold)
    linearised = secant(loss) if isinstance(loss, SmoothLoss) else _robust(trainer, final)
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
            parts, guesses = each_part(design), own.offset(np.full(len(own), constant))
            targets, curvatures = linearised(own.y, own.linear(whole)[0], guesses)
            products[-1, :-1] += parts @ (weights * targets)
            products[:-1, :-1] += (parts * (weights * curvatures)) @ parts.T
        products[:-1, -1] = products[-1, :-1]
        return products

    return final.fold.dataset.main.scan("Scoring", on_piece, operator.add)


def _from_classes(
    trainer: Trainer,
    folds: Sequence[Fitted],
    predictors: Sequence[Predictor],
    ignored: Sequence[int],
) -> Floats:
    """A part is then a vector in each row, and is measured by the curvature at the best guess."""
    chances, classes = np.exp(trainer.best_constant(folds[0].fold)), trainer.loss.outputs
    count = len(predictors[0].coef) // classes
    asked = [(fold.fold.split.held, each) for fold, each in zip(folds, predictors, strict=True)]
    stride = np.uint64(1 + folds[0].encoding.rows * count * classes // _MOST_CLASS_CELLS)

    def on_piece(piece: Piece) -> Floats:
        products, numbers = np.zeros((count + 1, count + 1)), piece.cells.row_numbers
        is_scored = ~np.isin(numbers, ignored) & (hashes(numbers.astype(np.int64)) % stride == 0)
        for block, each_part in asked:
            own = piece.take(np.flatnonzero((piece.blocks == block) & is_scored))
            design, roots = own.design(each_part.basis), np.sqrt(own.weights_or_ones())
            for run in runs(len(own), count * classes):
                parts = each_part(design[run]).reshape(count, classes, -1)
                parts -= (chances @ parts)[:, None]
                is_own = own.y[run] == np.arange(classes)[:, None]
                values = np.vstack([parts, [is_own / chances[:, None] - 1]])
                values = (values * np.sqrt(chances)[:, None] * roots[run]).reshape(count + 1, -1)
                products += values @ values.T
        return products

    products: Floats = folds[0].fold.dataset.main.scan("Scoring", on_piece, operator.add)
    products[0, 0] = 1  # the constant moves no chance, and the parts are already about their means
    return products


# From the target, the prediction and the best guess: each row's target times its weight, and that
# weight, in a least-squares problem that has the model's own optimum.
_Linearised = Callable[[Floats, Floats, Floats], tuple[Floats, Floats | float]]


def secant(loss: SmoothLoss) -> _Linearised:
    """By the mean curvature from the constant to the prediction, so that a row far out on the
    right side counts little."""

    def linearised(y: Floats, linear: Floats, constant: Floats) -> tuple[Floats, Floats | float]:
        at_constant, moves = loss.gradients(y, constant), linear - constant
        if loss.is_quadratic:
            return -at_constant, 1.0
        moves[np.abs(moves) < 1e-6] = 1e-6
        return -at_constant, (loss.gradients(y, constant + moves) - at_constant) / moves

    return linearised


def _robust(trainer: Trainer, final: Fitted) -> _Linearised:
    """The prediction plus a bounded residual: the gradient over the mean curvature."""
    held = trainer.rows.training_rows(final.fold)
    [linear] = final.predictor(held.design)
    loss = trainer.loss.tuned(held.y, linear, held.weights)
    typical = weighted_quantile(np.abs(held.y - linear), held.weights, 0.5)
    above, below = (loss.gradients(held.y, linear + step) for step in (typical, -typical))
    change = np.average(above - below, weights=held.weights)
    factor = 2 * typical / change if change > 0 else 0.0
    return lambda y, linear, constant: (linear - constant - factor * loss.gradients(y, linear), 1.0)
