"""The stack: the raw columns that moments are taken of and that predictors act on.

It holds every candidate term, before any training set has chosen among them or scaled them:

    numbers - centre | target - centre | 1 | one gap indicator a gappy number | level indicators

A gap is stored as 0, which is to say at the centre. Moving the centre is then a linear map, so
one set of moments serves every training set's own means and fill values.
"""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.tables import UNSEEN

# A category's slots are UNSEEN, MISSING and then its levels.
FIRST_LEVEL = -UNSEEN


class Layout:
    """Where each kind of column lies in the stack."""

    def __init__(self, numbers: int, gappy: Ints, level_counts: Sequence[int]) -> None:
        self.numbers = numbers
        self.target = numbers
        self.one = numbers + 1
        self.gappy = gappy
        self.dense = numbers + 2 + len(gappy)
        self.gaps = slice(numbers + 2, self.dense)
        self.slot_counts = np.array([count + FIRST_LEVEL for count in level_counts], dtype=np.intp)
        self.first_slots = self.slot_counts.cumsum() - self.slot_counts
        self.slots = sum(level_counts) + FIRST_LEVEL * len(level_counts)
        self.width = self.dense + self.slots

    def move_sums(self, sums: Floats, shift: Floats) -> None:
        """Rewrite sums of stack columns (the last axis), in place, for a centre less `shift`."""
        sums[..., : self.one] += sums[..., self.one, None] * shift
        if len(self.gappy):
            self.keep_gaps_still(sums, shift)

    def keep_gaps_still(self, sums: Floats, shift: Floats) -> None:
        """Take back the shift from the gaps, which stay at 0 wherever the centre is."""
        sums[..., self.gappy] -= sums[..., self.gaps] * shift[self.gappy]

    def moved_coefficients(self, coefficients: Floats, shift: Floats) -> Floats:
        """The coefficients that give the same values on a stack with a centre higher by `shift`."""
        moved = coefficients.copy()
        moved[:, self.one] += coefficients[:, : self.one] @ shift
        if len(self.gappy):
            moved[:, self.gaps] -= coefficients[:, self.gappy] * shift[self.gappy]
        return moved
