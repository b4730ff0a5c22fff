"""Coefficients and prior variances from cross-products, by marginal likelihood.

The variances follow MacKay's update (Fellner and Schall's). Only the directions that the data can
see are solved for together; the others count as if they were independent.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, totals
from leastwise.flexible.smooths import SHARED, Smooth
from leastwise.linalg.factorization import whiten
from leastwise.linalg.gram import solve_definite

# Added to a component's degrees of freedom, so that one with no more support than chance dies.
_SCEPTICISM = 0.2
_SHARED_COUNT = 2


class Prior:
    """The priors of some smooths, with their directions laid end to end."""

    def __init__(self, smooths: Sequence[Smooth], shared: Floats) -> None:
        self._smooths, self._shared = smooths, shared
        self._starts = np.cumsum([_SHARED_COUNT, *(len(each.variances) for each in smooths)])
        sizes = [len(each.coef) for each in smooths]
        self.ends = np.cumsum([0, *sizes]).tolist()
        self._spectra = np.concatenate([np.empty((3, 0)), *(each.spectra for each in smooths)], 1)
        parts = [np.empty((3, 0), np.intp), *(each.components for each in smooths)]
        self._components = np.concatenate(parts, 1)
        self._components[:SHARED] += self._starts[:-1].repeat(sizes)
        self.components = np.concatenate([shared, *(each.variances for each in smooths)])

    @property
    def variances(self) -> Floats:
        """Of each direction."""
        variances: Floats = np.einsum(
            "ij,ij->j", self.components.take(self._components), self._spectra
        )
        return variances

    def update(self, gains: Floats, costs: Floats) -> None:
        """For each direction, the two halves of the marginal likelihood's slope in its variance."""
        which, count = self._components.ravel(), len(self.components)
        gain, cost = (
            totals(which, (self._spectra * each).ravel(), count) for each in (gains, costs)
        )
        known = self.components
        self.components = known * (known * gain) / (known * cost + _SCEPTICISM)

    def store(self) -> None:
        self._shared[:] = self.components[:_SHARED_COUNT]
        for smooth, start, stop in zip(self._smooths, self._starts, self._starts[1:], strict=False):
            smooth.variances = self.components[start:stop]


def independent_slopes(
    variances: Floats | float, scores: Floats, information: Floats, dispersion: float
) -> tuple[Floats, Floats]:
    """The arguments of `Prior.update`, for directions that nothing else is correlated with."""
    spread = dispersion + variances * information
    return (scores / spread) ** 2, information / spread


class Posterior(NamedTuple):
    """Of some directions. Their covariance is rootᵀ root."""

    coef: Floats
    root: Floats
    freedom: Floats  # that each one uses

    @staticmethod
    def of(gram: Floats, right: Floats, variances: Floats, dispersion: float) -> Posterior:
        if not len(right):
            return Posterior(right, gram, right)
        deviations = np.sqrt(variances)
        system = gram * (deviations / dispersion)
        system *= deviations[:, None]
        diagonal = system.diagonal()
        # Round-off in a nearly perfect fit's products must not leave it indefinite.
        system.flat[:: len(system) + 1] = 1 + diagonal * (1 + 1e-11)
        # SciPy's triangular inverse would hold the interpreter lock, which other folds need.
        kept, root = whiten(system, np.full(len(right), 0.5))
        if len(kept) < len(right):
            inner, root = root, np.zeros_like(system)
            root[np.ix_(kept, kept)] = inner
        freedom = 1 - np.einsum("ij,ij->j", root, root)
        root *= deviations
        return Posterior(root @ right @ root / dispersion, root, np.maximum(freedom, 0))

    def evidence(self, picked: Ints, variances: Floats) -> Floats:
        """The log of how much likelier the data are with each of these directions than without,
        once those before it are gone."""
        deviations = np.sqrt(variances[picked])
        own = self.root[:, picked] / deviations
        lower = np.linalg.cholesky(own.T @ own + 1e-13 * np.eye(len(picked)))
        whitened = np.linalg.solve(lower, self.coef[picked] / deviations)
        evidence: Floats = whitened * whitened / 2 + np.log(lower.diagonal())
        return evidence

    def without(self, picked: Ints) -> Floats:
        """The change of the coefficients that takes these to 0, with the rest refitted."""
        own = self.root[:, picked]
        block = own.T @ own
        change: Floats = (
            -(own @ solve_definite(block, block.diagonal(), self.coef[picked])) @ self.root
        )
        return change
