"""Weighted cross-products of a design, Σ weight · s sᵀ, kept in blocks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import sparse

from leastwise.arrays import Floats, Ints, dense
from leastwise.linalg.stack import Stack


class SlotSums(NamedTuple):
    """The cross-products that involve slots, over some rows."""

    slots: Ints | None  # the rising slots that these rows touch; None for every slot
    by_dense: Floats  # those slots × the dense part; the first column is each slot's weight
    pairs: (
        Any  # those slots × the same, sparse if many; None for one category, where it is diagonal
    )
    shift: Floats | None = None  # a move of the centre that `by_dense` has yet to make

    @property
    def cells(self) -> int:
        return self.by_dense.size + (0 if self.pairs is None else int(self.pairs.size))


def _sum_by_halves(matrices: list[Any]) -> Any:
    """Each sum of sparse matrices copies both, so a running total would be copied every time."""
    if len(matrices) == 1:
        return matrices[0]
    middle = len(matrices) // 2
    return _sum_by_halves(matrices[:middle]) + _sum_by_halves(matrices[middle:])


@dataclass(frozen=True, eq=False)
class Products:
    """The dense part may have the target as one more column.

    A batch touches few of a million slots, so the slots' sums wait in `batches` until they are
    about as large as their total. Adding them up then costs no more than making them did.
    """

    stack: Stack
    dense: Floats  # the dense part × itself
    batches: tuple[SlotSums, ...] = ()

    @property
    def weight(self) -> float:
        return float(self.dense[0, 0])

    def merged(self, other: Products) -> Products:
        """Both must be about the same centre."""
        total = Products(self.stack, self.dense + other.dense, self.batches + other.batches)
        if not total.batches:
            return total
        sizes = [batch.cells for batch in total.batches]
        if sum(sizes) < 2 * max(*sizes, self.stack.slots * len(self.dense)):
            return total
        return Products(self.stack, total.dense, (total.slot_sums(),))

    def moved(self, shift: Floats) -> Products:
        """About a centre that is lower by `shift`."""
        stack = self.stack
        # Moving rows and then columns along the column of ones is one update of rank two.
        sides = np.array([shift, self.dense[0] + self.weight / 2 * shift])
        moved = sides.T @ sides[::-1].copy()
        moved += self.dense
        if len(stack.gappy):
            stack.keep_gaps_still(moved, shift)
            stack.keep_gaps_still(moved.T, shift)
        batches = tuple(
            batch._replace(shift=shift if batch.shift is None else batch.shift + shift)
            for batch in self.batches
        )
        return Products(stack, moved, batches)

    @cached_property
    def slot_weights(self) -> Floats:
        weights = np.zeros(self.stack.slots)
        for batch in self.batches:
            weights[slice(None) if batch.slots is None else batch.slots] += batch.by_dense[:, 0]
        return weights

    def against_last(self) -> Floats:
        """The products of the whole stack with the dense part's last column: the target."""
        sums = np.concatenate([self.dense[-1, :-1], np.zeros(self.stack.slots)])
        on_slots = sums[self.stack.dense :]
        for slots, by_dense, _, shift in self.batches:
            moved = by_dense[:, -1] + (0 if shift is None else shift[-1] * by_dense[:, 0])
            on_slots[slice(None) if slots is None else slots] += moved
        return sums

    def slot_sums(self) -> SlotSums:
        """Over every slot. `by_dense` is a new array."""
        total = np.zeros((self.stack.slots, len(self.dense)))
        for batch in self.batches:
            sums = batch.by_dense
            if batch.shift is not None:
                sums = sums.copy()
                self.stack.move_sums(sums, batch.shift)
            total[slice(None) if batch.slots is None else batch.slots] += sums
        return SlotSums(None, total, self._pairs())

    def _pairs(self) -> Any:
        if len(self.stack.categories) < 2:
            return None
        if all(batch.slots is None for batch in self.batches):
            return _sum_by_halves([batch.pairs for batch in self.batches])
        cells, rows, columns = [], [], []
        for batch in self.batches:
            listed = sparse.coo_array(batch.pairs)
            cells.append(listed.data)
            rows.append(listed.row if batch.slots is None else batch.slots[listed.row])
            columns.append(listed.col if batch.slots is None else batch.slots[listed.col])
        places = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.concatenate(cells), places), (self.stack.slots,) * 2)

    def written_out(self) -> Floats:
        """Stack × stack, as a new array."""
        size, width = self.stack.dense, self.stack.width
        if size == width:
            return self.dense[:size, :size].copy()
        sums, full = self.slot_sums(), np.empty((width, width))
        full[:size, :size] = self.dense[:size, :size]
        full[size:, :size] = sums.by_dense[:, :size]
        full[:size, size:] = sums.by_dense[:, :size].T
        full[size:, size:] = (
            np.diag(sums.by_dense[:, 0]) if sums.pairs is None else dense(sums.pairs)
        )
        return full
