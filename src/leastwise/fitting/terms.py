"""The tables that have a row or a column for each term."""

import numpy as np

from leastwise.arrays import Floats, Ints, largest
from leastwise.explain.findings import Evidence
from leastwise.explain.groups import correlations
from leastwise.fitting.outcome import Labelled
from leastwise.fitting.training import Training
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.terms.encoding import Encoding
from leastwise.training.fitted import Fitted

_SHOWN_TERMS = 30
_INFERRED = ("se", "t", "p", "low", "high")


def reported_positions(encoding: Encoding) -> Ints:
    """The intercept, if there is one, and the terms."""
    return np.concatenate([[0], encoding.terms]) if encoding.intercept else encoding.terms


def reference_levels(final: Fitted) -> dict[str, str]:
    """By column, the level that has no term, and from which the other levels are measured."""
    encoding, references = final.encoding, {}
    if not encoding.stack.slots:
        return {}
    is_left_out = encoding.marginals.mean > 0
    is_left_out[encoding.terms] = False
    for column, slots in zip(encoding.basis.categories, encoding.stack.categories, strict=True):
        codes, known = np.flatnonzero(is_left_out[slots]) - FIRST_LEVEL, encoding.inputs[column]
        if len(codes) and codes[0] >= 0 and encoding.is_live[slots].any():
            references[known.name] = known.levels[codes[0]]
    return references


def std_weights(coef: Floats, encoding: Encoding, standardize: bool) -> Floats:
    """Per standard deviation, or per unit if nothing was standardised."""
    return encoding.per_deviation(coef) if standardize else encoding.to_own_units(coef)


def _as_final(training: Training, coef: Floats, own: Encoding) -> Floats:
    """A fold's standardised weights, on the final model's stack; 0 for a term that it lacks."""
    weights, final = std_weights(coef, own, training.trainer.settings.standardize), training.final
    if own.basis is final.encoding.basis:
        return weights
    positions = own.basis.positions_of(final.encoding.basis)
    return np.where(positions < 0, 0.0, weights[..., positions])


def fold_weights(training: Training) -> Floats:
    """Folds × the final model's stack."""
    weights = [_as_final(training, fold.coef, fold.encoding) for fold in training.folds]
    return np.array(weights).reshape(len(weights), training.final.encoding.stack.width)


def final_weights(training: Training) -> Floats:
    """Standardised, over the stack."""
    final = training.final
    return (
        final.encoding.per_deviation(final.coef)
        if training.trainer.settings.standardize
        else training.own_units
    )


def term_values(training: Training, evidence: Evidence) -> dict[str, Floats]:
    """For the reported positions."""
    unknown, inference = np.full(len(training.own_units), np.nan), evidence.inference
    values = {
        # Adding 0 turns -0.0 into 0.0.
        "weight": training.own_units + 0.0,
        "std_weight": final_weights(training) + 0.0,
        "fold_weights": evidence.fold_weights.T + 0.0,
        "vif": _inflation(evidence),
        **(inference.estimate.table() if inference else dict.fromkeys(_INFERRED, unknown)),
    }
    positions = reported_positions(training.final.encoding)
    return {name: column[positions] for name, column in values.items()}


def _inflation(evidence: Evidence) -> Floats:
    """NaN for a term that others determine exactly, as a category's other levels do."""
    final, encoding = evidence.final, evidence.encoding
    inflation, factorization = np.full(encoding.stack.width, np.nan), final.factorization
    if factorization is None or encoding.is_underdetermined:
        return inflation
    if not final.fold.quadratic.gram.large_categories:
        inflation[factorization.kept] = factorization.inflation
    # With no penalty the aliased terms have no weight, and so inflate no other.
    if evidence.settings.penalty.shrinks:
        inflation[evidence.aliasing.is_dependent] = np.nan
    return inflation


def weights_along_path(training: Training) -> Labelled | None:
    grid, final = training.search and training.search.grid, training.final.encoding
    if grid is None or grid.coefs is None or len(grid.values) < 2:
        return None
    pairs = zip(grid.coefs, training.folds, strict=True)
    total = np.sum([_as_final(training, coefs, fold.encoding) for coefs, fold in pairs], axis=0)
    shown = final.terms[largest(np.abs(total).mean(axis=0)[final.terms], _SHOWN_TERMS)]
    return Labelled(final.names(shown), total[:, shown] / len(training.folds))


def correlation_map(training: Training) -> Labelled | None:
    final, encoding = training.final, training.final.encoding
    if not final.fold.has_moments:
        return None
    sizes = np.abs(encoding.per_deviation(final.coef))[encoding.terms]
    shown = encoding.terms[largest(sizes, _SHOWN_TERMS)]
    return Labelled(encoding.names(shown), correlations(final.fold.quadratic.gram, shown, encoding))
