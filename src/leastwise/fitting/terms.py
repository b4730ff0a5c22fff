"""The tables that have a row or a column for each term."""

import numpy as np

from leastwise.arrays import Floats, largest
from leastwise.design.encoding import Encoding
from leastwise.explain.groups import correlations
from leastwise.explain.inference import Inference
from leastwise.fitting.outcome import Labelled
from leastwise.fitting.training import Training

_SHOWN_TERMS = 30


def aligned(weights: Floats, own: Encoding, final: Encoding) -> Floats:
    """A fold's weights (the last axis) under the final model's terms; 0 for a term it lacks."""
    if own.basis is final.basis and (
        own.terms is final.terms or np.array_equal(own.terms, final.terms)
    ):
        return weights
    positions = {name: at for at, name in enumerate(own.names, start=1)}
    picked = np.array([0, *(positions.get(name, -1) for name in final.names)])
    return np.where(picked < 0, 0.0, weights[..., picked])


def fold_weights(training: Training, standardized: bool) -> Floats:
    """Folds × (1 + terms)."""
    final = training.final.encoding
    rows = [
        aligned(
            fold.weights if standardized else fold.encoding.own_units(fold.weights),
            fold.encoding,
            final,
        )
        for fold in training.folds
    ]
    return np.array(rows).reshape(len(rows), 1 + len(final.terms))


def term_values(
    training: Training, by_fold: Floats, inference: Inference | None, standardized: bool
) -> dict[str, Floats]:
    final, factor = training.final, training.final.factor
    unknown = np.full(len(final.weights), np.nan)
    inflation = unknown.copy()
    if factor is not None and len(final.encoding.terms) < final.encoding.marginals.rows:
        inflation[1 + factor.kept] = factor.inflation
    values = {
        # Adding 0 turns -0.0 into 0.0.
        "weight": training.own_units + 0.0,
        "std_weight": (final.weights if standardized else training.own_units) + 0.0,
        "fold_weights": by_fold.T + 0.0,
        "vif": inflation,
    }
    values |= (
        inference.terms if inference else dict.fromkeys(("se", "t", "p", "low", "high"), unknown)
    )
    return {name: column[not final.encoding.intercept :] for name, column in values.items()}


def weights_along_path(training: Training) -> Labelled | None:
    search, final = training.search, training.final.encoding
    if search is None or len(search.values) < 2:
        return None
    total = np.zeros((len(search.values), len(final.terms)))
    for weights, fold in zip(search.weights, training.folds, strict=True):
        total += aligned(weights, fold.encoding, final)[:, 1:]
    shown = largest(np.abs(total).mean(axis=0), _SHOWN_TERMS)
    return Labelled([final.names[at] for at in shown], total[:, shown] / len(search.weights))


def correlation_map(training: Training) -> Labelled | None:
    final = training.final
    if final.fold.moments is None:
        return None
    quadratic = final.fold.quadratic
    shown = largest(np.abs(final.weights[1:]) * np.sqrt(quadratic.gram.diagonal()), _SHOWN_TERMS)
    values = correlations(quadratic.gram[np.ix_(shown, shown)], quadratic.mean[shown])
    return Labelled([final.encoding.names[at] for at in shown], values)
