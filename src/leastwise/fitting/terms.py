"""The tables that have a row or a column for each term."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, largest
from leastwise.explain.findings import Evidence
from leastwise.explain.groups import correlations
from leastwise.fitting.outcome import Labelled
from leastwise.fitting.training import Training
from leastwise.inference.anova import Source, sources_of
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.terms.encoding import Encoding
from leastwise.training.fitted import Fitted

_SHOWN_TERMS = 30
_RATIOS = {"ratio": "weight", "ratio_low": "low", "ratio_high": "high"}
_INFERRED = ("se", "t", "p", "low", "high")


class Reported(NamedTuple):
    """The rows of the table of terms: any intercept and the terms, each for every class that has
    weights of its own."""

    encoding: Encoding
    positions: Ints  # in the stack
    outputs: Ints
    classes: Sequence[Any]  # empty if the model has one output

    @staticmethod
    def of(training: Training, classes: Sequence[Any] | None = None) -> Reported:
        encoding, settings = training.final.encoding, training.trainer.settings
        has_intercept = encoding.intercept and not encoding.absorbed
        positions = np.append(0, encoding.terms) if has_intercept else encoding.listed
        count = settings.loss.outputs
        outputs = np.arange(count > 1 and not settings.penalty.shrinks, count)
        labels = (classes or ()) if count > 1 else ()
        return Reported(
            encoding, positions.repeat(len(outputs)), np.tile(outputs, len(positions)), labels
        )

    @property
    def intercepts(self) -> int:
        return int(np.count_nonzero(self.positions == 0))

    def among(self, picked: Ints) -> Reported:
        return self._replace(positions=self.positions[picked], outputs=self.outputs[picked])

    @property
    def places(self) -> Ints:
        """Among the coefficients of all outputs, end to end."""
        return self.outputs * self.encoding.stack.width + self.positions

    def picked(self, values: Floats) -> Floats:
        """From values whose last axis has all outputs end to end, or one that serves for each."""
        return values[..., self.places % values.shape[-1]]

    def sources(self, final: Fitted) -> list[Source]:
        """With the rows of this table in place of positions in the stack."""
        each_has = len(np.unique(self.outputs)) or 1
        first_rows = np.zeros(self.encoding.stack.width, dtype=np.intp)
        first_rows[self.positions[::each_has]] = np.arange(0, len(self.positions), each_has)

        def rows(positions: Ints) -> Ints:
            return np.add.outer(first_rows[positions], np.arange(each_has)).ravel()

        return [
            each._replace(positions=rows(each.positions), within=rows(each.within))
            for each in sources_of(final)
        ]

    @property
    def names(self) -> list[str]:
        names = self.encoding.names(self.positions)
        if not self.classes:
            return names
        return [
            f"{self.classes[at]}: {name}"
            for at, name in zip(self.outputs.tolist(), names, strict=True)
        ]


def reference_levels(final: Fitted) -> dict[str, str]:
    """By column, the level that has no term, and from which the other levels are measured."""
    encoding, references = final.encoding, {}
    if not encoding.stack.slots:
        return {}
    is_left_out = encoding.marginals.mean > 0
    is_left_out[encoding.terms] = is_left_out[encoding.is_absorbed] = False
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
    """Folds × the final model's coefficients."""
    weights = [_as_final(training, fold.coef, fold.encoding) for fold in training.folds]
    return np.array(weights).reshape(len(weights), *training.final.coef.shape)


def final_weights(training: Training) -> Floats:
    """Standardised, over the stack."""
    final = training.final
    return (
        final.encoding.per_deviation(final.coef)
        if training.trainer.settings.standardize
        else training.own_units
    )


def term_values(training: Training, evidence: Evidence, reported: Reported) -> dict[str, Floats]:
    size, inference = training.own_units.size, evidence.inference
    unknown = np.full(size, np.nan)
    values = {
        # Adding 0 turns -0.0 into 0.0.
        "weight": training.own_units.ravel() + 0.0,
        "std_weight": final_weights(training).ravel() + 0.0,
        "fold_weights": evidence.fold_weights.reshape(-1, size) + 0.0,
        "vif": _inflation(evidence),
        **(inference.estimate.table() if inference else dict.fromkeys(_INFERRED, unknown)),
    }
    columns = {name: reported.picked(each).T for name, each in values.items()}
    if len(absorbed := evidence.absorbed_terms):
        for name in ("weight", "std_weight"):
            columns[name][np.isin(reported.positions, absorbed)] = np.nan
    if evidence.has_link:
        with np.errstate(over="ignore"):
            columns |= {name: np.exp(columns[of]) for name, of in _RATIOS.items()}
    return columns


def _inflation(evidence: Evidence) -> Floats:
    """NaN for a term that others determine exactly, as a category's other levels do."""
    final, encoding = evidence.final, evidence.encoding
    inflation, factorization = np.full(encoding.stack.width, np.nan), final.factorization
    if factorization is None or encoding.is_underdetermined or encoding.absorbed:
        return inflation
    if not final.fold.quadratic.gram.large_categories:
        inflation[factorization.kept] = factorization.inflation
    # With no penalty the aliased terms have no weight, and so inflate no other.
    if evidence.settings.penalty.shrinks:
        inflation[evidence.aliasing.is_dependent] = np.nan
    return inflation


def weights_along_path(training: Training, reported: Reported) -> Labelled | None:
    grid = training.search and training.search.grid
    if grid is None or grid.coefs is None or len(grid.values) < 2:
        return None
    pairs = zip(grid.coefs, training.folds, strict=True)
    total = np.sum([_as_final(training, coefs, fold.encoding) for coefs, fold in pairs], axis=0)
    slopes = reported.among(np.flatnonzero(reported.positions))
    means = slopes.picked(total.reshape(len(total), -1)) / len(training.folds)
    shown = largest(np.abs(means).mean(axis=0), _SHOWN_TERMS)
    return Labelled(slopes.among(shown).names, means[:, shown])


def correlation_map(training: Training) -> Labelled | None:
    final, encoding = training.final, training.final.encoding
    if not final.fold.has_moments:
        return None
    sizes = final.sizes[encoding.listed]
    shown = encoding.listed[largest(sizes, _SHOWN_TERMS)]
    return Labelled(encoding.names(shown), correlations(final.fold.quadratic.gram, shown, encoding))
