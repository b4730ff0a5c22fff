"""The triangular factor that least squares, its errors and variance inflation share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats, Ints, product

# Cross-products cannot be trusted to tell a smaller share of unexplained variance from none.
_LEAST_PIVOT = 1e-9
_LAPACK_SIZE = 64


@dataclass(frozen=True, eq=False)
class Factorization:
    """Of some `columns` of the stack, in an order in which an earlier one has the prior claim.

    `whitener` is lower triangular, and makes the kept columns orthonormal. Each of the others is
    aliased: a combination of earlier ones.
    """

    columns: Ints
    gram: Floats  # of the columns, centred
    pivots: Ints  # the places of the kept ones among `columns`
    whitener: Floats
    whitened_cross: Floats  # the whitened columns' mean products with the target
    by_qr: bool = False

    @staticmethod
    def of(columns: Ints, gram: Floats, cross: Floats, tried: int, most: int) -> Factorization:
        """From cross-products. Only the first `tried` columns can be kept, and `most` in all."""
        pivots, whitener = whiten(gram[:tried, :tried], _LEAST_PIVOT * gram.diagonal()[:tried])
        pivots, whitener = pivots[:most], whitener[:most, :most]
        return Factorization(columns, gram, pivots, whitener, whitener @ cross[pivots])

    @cached_property
    def kept(self) -> Ints:
        return self.columns[self.pivots]

    @cached_property
    def aliased_places(self) -> Ints:
        is_aliased = self.gram.diagonal() > 0
        is_aliased[self.pivots] = False
        return is_aliased.nonzero()[0]

    @property
    def aliased(self) -> Ints:
        return self.columns[self.aliased_places]

    @cached_property
    def inflation(self) -> Floats:
        """Each kept column's variance inflation factor."""
        inverse_diagonal: Floats = np.einsum("ij,ij->j", self.whitener, self.whitener)
        return inverse_diagonal * self.gram.diagonal()[self.pivots]

    @cached_property
    def combinations(self) -> Floats:
        """Aliased × kept: the combination of earlier columns that each aliased one equals."""
        whitened = self.gram[np.ix_(self.aliased_places, self.pivots)] @ self.whitener.T
        return product(whitened * (self.pivots < self.aliased_places[:, None]), self.whitener)

    def least_squares(self, width: int) -> Floats:
        """The slopes, with 0 for every column that is not kept."""
        slopes = np.zeros(width)
        slopes[self.kept] = self.whitened_cross @ self.whitener
        return slopes

    def least_norm(self, coef: Floats) -> Floats:
        """The smallest slopes that fit as each row of `coef` does: a vanishing ridge's."""
        if not len(self.aliased_places):
            return coef
        combinations, spread = self.combinations, coef.copy()
        system = combinations @ combinations.T + np.eye(len(combinations))
        passed_on = np.linalg.solve(system, combinations @ coef[:, self.kept].T).T
        spread[:, self.aliased] = passed_on
        spread[:, self.kept] -= passed_on @ combinations
        return spread


def whiten(gram: Floats, floors: Floats) -> tuple[Ints, Floats]:
    """Invert the Cholesky factor, in order, passing over columns whose pivot is under its floor.

    Halving keeps the work in matrix products, and confines a failure to a small block.
    """
    size = len(gram)
    if size <= _LAPACK_SIZE:
        try:
            lower = np.linalg.cholesky(gram)
            pivots = lower.diagonal()
            if (pivots * pivots > floors).all():
                # Inverting the upper triangle needs no row swaps, so the zeros stay exact.
                return np.arange(size), np.linalg.inv(lower.T).T
        except np.linalg.LinAlgError:
            pass
        if not (gram.diagonal() > floors).any():
            return np.arange(0), np.empty((0, 0))
    half = size // 2
    first, top = whiten(gram[:half, :half], floors[:half])
    link = (gram[half:, :half] if len(first) == half else gram[half:, first]) @ top.T
    second, bottom = whiten(gram[half:, half:] - link @ link.T, floors[half:])
    whitener = np.zeros((len(first) + len(second),) * 2)
    whitener[: len(first), : len(first)] = top
    whitener[len(first) :, len(first) :] = bottom
    whitener[len(first) :, : len(first)] = -(bottom @ link[second]) @ top
    return np.concatenate([first, second + half]), whitener
