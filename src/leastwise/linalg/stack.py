"""The stack: every candidate column of the design, before a training set has chosen or scaled any.

    1 | numbers - centre | an indicator for each number with gaps | the slots of each category
    └───────────────────── the dense part ──────────────────────┘

Coefficients, means and scales are all indexed by position in the stack, so the intercept is at 0.
A gap is stored as 0, which is to say at the centre. Moving the centre is then a linear map, and
one set of moments serves every training set's own means and fill values.
"""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.tables import UNSEEN

# A category's slots are UNSEEN, MISSING and then its levels.
FIRST_LEVEL = -UNSEEN
_NO_GAPS = np.empty(0, dtype=np.intp)


class Stack:
    """Where each kind of column lies. `gappy` are the positions of the numbers that have gaps."""

    def __init__(
        self, numbers: int, gappy: Ints = _NO_GAPS, slot_counts: Sequence[int] = ()
    ) -> None:
        self.number_count = numbers
        self.numbers = slice(1, 1 + numbers)
        self.gappy = gappy
        self.dense = 1 + numbers + len(gappy)
        self.gaps = slice(1 + numbers, self.dense)
        self.slot_counts = slot_counts
        self.slots = sum(slot_counts)
        self.width = self.dense + self.slots
        self.categories: list[slice] = []
        start = self.dense
        for count in slot_counts:
            self.categories.append(slice(start, start + count))
            start += count
        # Counted from the first slot, and not from the start of the stack.
        self.first_slots = np.array([each.start - self.dense for each in self.categories], np.intp)

    def move_sums(self, sums: Floats, shift: Floats) -> None:
        """Rewrite sums of columns (the last axis), in place, for a centre lower by `shift`."""
        sums[..., : len(shift)] += sums[..., :1] * shift
        if len(self.gappy):
            self.keep_gaps_still(sums, shift)

    def keep_gaps_still(self, sums: Floats, shift: Floats) -> None:
        """Take back the shift from the gaps, which stay at 0 wherever the centre is."""
        sums[..., self.gappy] -= sums[..., self.gaps] * shift[self.gappy]

    def moved_coef(self, coef: Floats, shift: Floats) -> Floats:
        """The coefficients that give the same values on a stack with a centre higher by `shift`."""
        moved = coef.copy()
        moved[:, 0] += coef[:, : self.dense] @ shift
        if len(self.gappy):
            moved[:, self.gaps] -= coef[:, self.gappy] * shift[self.gappy]
        return moved
