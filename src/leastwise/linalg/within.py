"""Least squares within fixed effects, from cross-products alone.

Each listed column, and the target, is fitted by the effects. What that leaves of them is a small
dense problem with the same slopes (Frisch, Waugh and Lovell).
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.linalg.factorization import Factorization
from leastwise.linalg.gram import Gram

# Of a column's variance. With less left, the effects have absorbed it.
_LEAST_WITHIN = 1e-11
_TOLERANCE = 1e-10


class Within(NamedTuple):
    factorization: Factorization  # of the listed columns, as they vary within the effects
    remainders: Floats  # for each of those, the slopes that give what the effects leave of it
    of_target: Floats  # the slopes of the effects alone
    variance: float  # that they leave of the target

    @staticmethod
    def of(
        gram: Gram, cross: Floats, variance: float, columns: Ints, is_effect: Flags, most: int
    ) -> Within:
        """`variance` is the target's, and at `most` so many columns can be kept."""
        remainders = np.zeros((len(columns) + 1, len(cross)))
        remainders[np.arange(len(columns)), columns] = 1
        rights = gram.times(remainders)
        rights[-1] = cross
        remainders -= gram.solve(rights, 0.0, is_effect, _TOLERANCE)
        # In this form an error of the solver counts only by its square.
        moved = gram.times(remainders)
        products, with_target = remainders @ moved.T, remainders @ cross
        within = products[:-1, :-1]
        varies = within.diagonal() > _LEAST_WITHIN * gram.diagonal[columns]
        within = (within + within.T) / 2 * (varies & varies[:, None])
        factorization = Factorization.of(
            columns, within, (with_target + products[-1])[:-1], len(columns), most
        )
        left = float(variance + 2 * with_target[-1] + products[-1, -1])
        return Within(factorization, remainders[:-1], -remainders[-1], max(left, 0.0))

    @property
    def whitener(self) -> Floats:
        """Rows of slopes that make the kept columns' remainders orthonormal."""
        return self.factorization.whitener @ self.remainders[self.factorization.pivots]

    def least_squares(self) -> Floats:
        """Every slope, the effects' too."""
        return self.of_target + self.factorization.whitened_cross @ self.whitener
