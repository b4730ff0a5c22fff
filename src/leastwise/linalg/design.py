"""The design matrix: rows of the stack, behind the few products that hide how they are stored."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy import sparse

from leastwise.arrays import Floats, Ints, Numbers, dense, gather, is_sparse, product, runs, totals
from leastwise.linalg.products import Products, SlotSums
from leastwise.linalg.stack import Stack

# Up to this many slots, BLAS on a run's 0/1 columns beats a sparse product and saves loading SciPy.
_FEW_SLOTS = 32
# Up to this many, tallying their pairs in a full table beats it too.
_TALLIED_SLOTS = 400
# With more models than this, a sparse product beats looking up each one's coefficients.
_MANY_MODELS = 16


def is_column_major(numbers: Numbers) -> bool:
    return bool(abs(numbers.strides[0]) < abs(numbers.strides[1]))


@dataclass(frozen=True)
class Design:
    """Numbers as they were read (NaN in gaps, not centred; dense or sparse) and each row's slots.

    A `centre` has an entry for each column of the dense part. `near_zero` vouches that none is far
    from zero beside its column's spread, so that centring afterwards, which saves a copy, loses
    nothing.
    """

    stack: Stack
    numbers: Numbers
    slots: Ints  # rows × categories, counted from the first slot of the first category

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, picked: Ints | slice) -> Design:
        if isinstance(picked, slice):
            return Design(self.stack, self.numbers[picked], self.slots[picked])
        return Design(self.stack, gather(self.numbers, picked), self.slots.take(picked, axis=0))

    @staticmethod
    def of_numbers(numbers: Numbers) -> Design:
        rows, columns = numbers.shape
        return Design(Stack(columns), numbers, np.empty((rows, 0), dtype=np.int32))

    @staticmethod
    def joined(designs: Sequence[Design]) -> Design:
        if len(designs) == 1:
            return designs[0]
        parts = [each.numbers for each in designs]
        if is_sparse(parts[0]):
            numbers = sparse.vstack(parts, format="csr")
        else:
            numbers = np.concatenate(parts)
        return Design(designs[0].stack, numbers, np.concatenate([each.slots for each in designs]))

    def times(self, centre: Floats, coef: Floats, near_zero: bool = False) -> Floats:
        """coef @ stackᵀ: from models × stack to models × rows."""
        stack = self.stack
        if self._is_usable_as_read(near_zero):
            values: Floats = coef[:, stack.numbers] @ self.numbers.T
            values += (coef[:, 0] - coef[:, : stack.dense] @ centre)[:, None]
        else:
            values = np.empty((len(coef), len(self)))
            for run in runs(len(self), stack.dense):
                values[:, run] = coef[:, : stack.dense] @ self[run].dense_part(centre).T
        if stack.slots and len(coef) > _MANY_MODELS and _FEW_SLOTS < stack.slots < len(self):
            values += (self.indicators() @ coef[:, stack.dense :].T).T
        elif stack.slots:
            for slots in self.slots.T:
                values += coef.take(np.add(slots, stack.dense, dtype=np.intp), axis=1)
        return values

    def sums(self, centre: Floats, values: Floats, near_zero: bool = False) -> Floats:
        """values @ stack: from models × rows to models × stack."""
        stack = self.stack
        sums = np.zeros((len(values), stack.width))
        if self._is_usable_as_read(near_zero):
            sums[:, 0] = values.sum(axis=1)
            sums[:, stack.numbers] = product(values, self.numbers)
            stack.move_sums(sums, -centre)
        else:
            for run in runs(len(self), stack.dense):
                sums[:, : stack.dense] += product(values[:, run], self[run].dense_part(centre))
        for category, slots in zip(stack.categories, self.slots.T, strict=True):
            own_slots = slots - np.intp(category.start - stack.dense)
            for model_sums, model_values in zip(sums, values, strict=True):
                count = category.stop - category.start
                model_sums[category] = np.bincount(own_slots, model_values, count)
        return sums

    def products(self, centre: Floats, weights: Floats) -> Products:
        """Σ weight · s sᵀ over the rows s of the stack."""
        if is_sparse(self.numbers):
            return self.run_products(0 * centre, weights).moved(-centre)
        slots = self.stack.slots
        cut = runs(
            len(self), self.stack.dense, max(1024, 2 * slots, 50 * min(slots, _TALLIED_SLOTS))
        )
        each_run = (self[run].run_products(centre, weights[run]) for run in cut)
        return functools.reduce(Products.merged, each_run)

    def run_products(
        self, centre: Floats, weights: Floats | None, target: Floats | None = None
    ) -> Products:
        """As `products`, in one piece, and with any centred `target` as one more dense column.

        Sparse numbers must have a centre of 0.
        """
        roots = None if weights is None else np.sqrt(weights)
        part = (
            self._sparse_part(target)
            if is_sparse(self.numbers)
            else self.dense_part(centre, target)
        )
        if roots is not None:
            part *= roots[:, None]
        batches = (self._slot_sums(part, roots),) if self.stack.slots else ()
        return Products(self.stack, product(part.T, part), batches)

    def dense_part(self, centre: Floats, beside: Floats | None = None) -> Floats:
        """The stack without its slots, and with `beside` as a last column."""
        stack, numbers = self.stack, dense(self.numbers)
        shape = len(self), stack.dense + (beside is not None)
        part = np.empty(shape, order="F" if is_column_major(numbers) else "C")
        part[:, 0] = 1
        centred = np.subtract(numbers, centre[stack.numbers], out=part[:, stack.numbers])
        if len(stack.gappy):
            gaps = np.isnan(centred)
            part[:, stack.gaps] = gaps[:, stack.gappy - 1]
            # Masking the bits has no branch to mispredict, unlike an assignment through a mask.
            bits = centred.view(np.int64)
            bits &= gaps.view(np.int8) - 1
        if beside is not None:
            part[:, -1] = beside
        return part

    def columns(self, centre: Floats, picked: Ints) -> Floats:
        """The chosen columns of the stack, as a dense matrix."""
        stack = self.stack
        if not len(picked):
            return np.empty((len(self), 0))
        last = picked.max()
        if last <= stack.number_count and picked.all() and not len(stack.gappy):
            return dense(gather(self.numbers.T, picked - 1)).T - centre[picked]
        is_dense = picked < stack.dense
        chosen: Floats = gather(self.dense_part(centre).T, picked[is_dense]).T
        if last < stack.dense:
            return chosen
        # One spare column takes the slots that were not asked for.
        values = np.zeros((len(self), len(picked) + 1))
        values[:, np.flatnonzero(is_dense)] = chosen
        places = np.full(stack.slots, len(picked))
        places[picked[~is_dense] - stack.dense] = np.flatnonzero(~is_dense)
        values[np.arange(len(self))[:, None], places[self.slots]] = 1
        return values[:, :-1]

    def indicators(self) -> Any:
        """Rows × slots, sparse."""
        return _indicators(self.slots, self.stack.slots, None)

    def _is_usable_as_read(self, near_zero: bool) -> bool:
        if is_sparse(self.numbers):
            return True
        return (
            near_zero
            and not len(self.stack.gappy)
            and self.numbers.dtype == np.float64
            and 8 in self.numbers.strides
        )

    def _sparse_part(self, target: Floats | None) -> Any:
        blocks = [sparse.csr_array(np.ones((len(self), 1))), sparse.csr_array(self.numbers)]
        blocks += [] if target is None else [sparse.csr_array(target[:, None])]
        return sparse.hstack(blocks, format="csr", dtype=np.float64)

    def _slot_sums(self, part: Floats, roots: Floats | None) -> SlotSums:
        """`part` is the dense part, already multiplied by the `roots` of the weights."""
        slots, count, touched = self.slots, self.stack.slots, None
        if count <= _FEW_SLOTS:
            indicators = np.zeros((len(self), count))
            indicators[np.arange(len(self))[:, None], slots] = (
                1 if roots is None else roots[:, None]
            )
        else:
            if count > 2 * slots.size:
                touched, renumbered = np.unique(slots, return_inverse=True)
                slots, count = renumbered.astype(np.int32), len(touched)
            indicators = _indicators(slots, count, roots)
        pairs: Any = None
        if (
            slots.shape[1] > 1
            and _FEW_SLOTS < self.stack.slots <= _TALLIED_SLOTS
            and touched is None
        ):
            pairs = _tallied_pairs(self, None if roots is None else roots * roots)
        elif slots.shape[1] > 1:
            pairs = indicators.T @ indicators
            # Turning it round sorts it, and sorted matrices add up several times as fast.
            pairs = pairs.tocsr() if is_sparse(pairs) else pairs
        return SlotSums(touched, product(indicators.T, part), pairs)


def _tallied_pairs(design: Design, weights: Floats | None) -> Floats:
    """Slots × slots, written out: each category's with itself and the later ones."""
    stack, slots = design.stack, np.ascontiguousarray(design.slots.T, dtype=np.intp)
    upper = np.empty((stack.slots, stack.slots))
    repeated = None if weights is None else np.tile(weights, len(slots))
    for at, (first, count) in enumerate(zip(stack.first_slots, stack.slot_counts, strict=True)):
        places = (slots[at:] + (slots[at] - first) * stack.slots).ravel()
        own = None if repeated is None else repeated[: len(places)]
        upper[first : first + count] = totals(places, own, count * stack.slots).reshape(count, -1)
    pairs: Floats = upper + upper.T
    np.fill_diagonal(pairs, upper.diagonal())
    return pairs


def _indicators(slots: Ints, count: int, values: Floats | None) -> Any:
    """Rows × slots, holding 1 (or the row's value) in each row's slots."""
    rows, categories = slots.shape
    cells = np.ones(slots.size) if values is None else values.repeat(categories)
    starts = np.arange(0, slots.size + 1, categories, dtype=slots.dtype)
    return sparse.csr_array((cells, slots.ravel(), starts), (rows, count))
