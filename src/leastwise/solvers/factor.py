"""The triangular factor that least squares, its errors and variance inflation share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats, Ints, product
from leastwise.solvers.quadratic import Quadratic

# Cross-products cannot be trusted to tell a smaller share of unexplained variance from none.
_LEAST_PIVOT = 1e-9
_LAPACK_SIZE = 64


@dataclass(frozen=True, eq=False)
class Factor:
    """`whitener` is lower triangular, and makes the `kept` terms orthonormal.

    A term that is not kept is constant, or is a combination of earlier terms.
    """

    quadratic: Quadratic
    kept: Ints
    whitener: Floats
    whitened_cross: Floats
    by_qr: bool = False

    @staticmethod
    def of(quadratic: Quadratic, most: int) -> "Factor":
        """From cross-products, keeping at most as many terms as the rows can determine."""
        kept, whitener = whiten(quadratic.gram, _LEAST_PIVOT * quadratic.gram.diagonal())
        kept, whitener = kept[:most], whitener[:most, :most]
        return Factor(quadratic, kept, whitener, whitener @ quadratic.cross[kept])

    @cached_property
    def aliased(self) -> Ints:
        left_out = self.quadratic.gram.diagonal() > 0
        left_out[self.kept] = False
        return np.flatnonzero(left_out)

    @cached_property
    def inflation(self) -> Floats:
        """Each kept term's variance inflation factor."""
        inverse_diagonal: Floats = np.einsum("ij,ij->j", self.whitener, self.whitener)
        return inverse_diagonal * self.quadratic.gram.diagonal()[self.kept]

    @cached_property
    def recipes(self) -> Floats:
        """Aliased × kept: the combination of earlier terms that each aliased term equals."""
        whitened = self.quadratic.gram[np.ix_(self.aliased, self.kept)] @ self.whitener.T
        return product(whitened * (self.kept < self.aliased[:, None]), self.whitener)

    def least_squares(self) -> Floats:
        slopes = np.zeros((1, len(self.quadratic.cross)))
        slopes[0, self.kept] = self.whitened_cross @ self.whitener
        return self.quadratic.with_intercept(slopes)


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
