"""Linear functions of the stack: the one form in which coefficients meet rows."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.linalg.design import Design
from leastwise.linalg.stack import Stack
from leastwise.terms.basis import Basis


class Predictor(NamedTuple):
    """One or more models, each a row of `coef` over the stack at `centre`."""

    basis: Basis
    centre: Floats
    coef: Floats
    near_zero: bool = False  # see `Design`

    def __call__(self, design: Design) -> Floats:
        """Models × rows."""
        return design.times(self.centre, self.coef, self.near_zero)

    def at(self, centre: Floats) -> Floats:
        """The coefficients that give the same values on a stack with another centre."""
        return self.basis.stack.moved_coef(self.coef, centre - self.centre)


def average_unseen(stack: Stack, coef: Floats, shares: Floats) -> None:
    """Give each slot that had no training row its category's average coefficient, in place.

    `coef` is models × stack, and `shares` has an entry for each slot.
    """
    by_slot, unseen = coef[:, stack.dense :], (shares == 0).nonzero()[0]
    averages = np.add.reduceat(by_slot * shares, stack.first_slots, axis=1)
    by_slot[:, unseen] = averages[:, stack.first_slots.searchsorted(unseen, side="right") - 1]
