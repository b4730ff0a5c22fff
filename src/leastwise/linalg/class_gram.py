"""The Hessian of a model with a linear predictor for each class: Σ (diag(p) - p pᵀ) ⊗ z zᵀ.

Its coefficients lie class after class, behind one that is always 0 where a `Gram` expects the
intercept. The classes' own intercepts are among the others.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, product, reciprocal
from leastwise.linalg.gram import Gram

_NEAR = 4


def class_couplings(terms: Floats, chances: Floats, weights: Floats) -> Floats:
    """Σ weight · (p ⊗ z)(p ⊗ z)ᵀ, from terms × rows and classes × rows."""
    spread = ((chances * np.sqrt(weights))[:, None] * terms).reshape(-1, len(weights))
    return product(spread, spread.T)


def class_hessian(couplings: Floats, classes: int) -> Floats:
    """Classes × terms × classes × terms.

    A class's own block is minus the sum of the others in its row, which cancels no digits.
    """
    size, own = len(couplings) // classes, np.arange(classes)
    hessian = -couplings.reshape(classes, size, classes, size)
    hessian[own, :, own] = 0
    hessian[own, :, own] = -hessian.sum(axis=2)
    return hessian


@dataclass(frozen=True, eq=False)
class ClassBlocks(Gram):
    """Only each class's own block, or only the diagonal, as blocks of one term."""

    total: float
    mean: Floats
    blocks: Floats
    classes: int
    _inverted: list[Any] = field(default_factory=list)  # the last ridge, free terms and inverses

    @staticmethod
    def of(blocks: Floats, classes: int) -> ClassBlocks:
        return ClassBlocks(0.0, np.zeros(1 + blocks.shape[0] * blocks.shape[1]), blocks, classes)

    @property
    def diagonal(self) -> Floats:
        return np.append(0.0, self.blocks.diagonal(0, 1, 2))

    @property
    def explicit(self) -> tuple[Ints, Floats]:
        return np.arange(0), np.empty((0, 0))

    def times(self, slopes: Floats) -> Floats:
        return _block_product(self.blocks, slopes)

    def take(self, picked: Ints) -> Floats:
        return np.array(
            [self.times(1.0 * (np.arange(len(self.mean)) == at))[picked] for at in picked]
        )

    def solve(
        self, right: Floats, ridge: Any, free: Flags | None = None, tolerance: float = 1e-10
    ) -> Floats:
        """With every coefficient free, the classes' add up to 0: a common shift changes no chance,
        which the blocks alone cannot know."""
        known = self._inverted
        # The blocks only precondition, so the inverses for a ridge near this one will do.
        is_near = known and np.all((ridge <= _NEAR * known[0]) & (known[0] <= _NEAR * ridge))
        asked: Any = free
        if not (is_near and np.array_equal(known[1], asked)):
            known[:] = ridge, free, self._inverses(ridge, free)
        solution = _block_product(known[2], right)
        if free is None:
            by_class = solution[1:].reshape(self.classes, -1)
            by_class -= by_class.mean(axis=0)
        return solution

    def _inverses(self, ridge: Any, free: Flags | None) -> Floats:
        count, size, _ = self.blocks.shape
        diagonals = (self.diagonal + ridge)[1:].reshape(count, size)
        kept = diagonals > 0 if free is None else (diagonals > 0) & free[1:].reshape(count, size)
        if size == 1:
            return reciprocal(diagonals * kept)[..., None]
        pairs = kept[:, :, None] & kept[:, None]
        systems = self.blocks * pairs
        systems.reshape(count, -1)[:, :: size + 1] = np.where(kept, diagonals, 1)
        inverses: Floats = np.linalg.inv(systems) * pairs
        return inverses


def _block_product(blocks: Floats, values: Floats) -> Floats:
    by_block = values[1:].reshape(len(blocks), 1, -1)
    return np.append(0.0, np.vecdot(blocks, by_block))
