"""Rows of the stack, and the few matrix products that hide how they are stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints, Numbers, dense, gather, is_sparse, product
from leastwise.design.layout import Layout

# Working through this many cells at a time keeps temporary arrays in a core's own cache.
CACHE_CELLS = 100_000
# Up to this many slots, BLAS on 0/1 columns beats a sparse product and saves importing SciPy.
_DENSE_SLOTS = 32


def runs(rows: int, width: int, least: int = 256) -> Iterator[slice]:
    """Cut `rows` into cache-sized runs."""
    step = max(least, CACHE_CELLS // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def is_column_major(numbers: Numbers) -> bool:
    return bool(abs(numbers.strides[0]) < abs(numbers.strides[1]))


@dataclass(frozen=True)
class Rows:
    """Numbers as they were read (NaN in gaps, not centred) and each category's slot."""

    layout: Layout
    numbers: Numbers
    slots: Ints  # rows × categories, counted from the first slot of the first category

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, picked: Ints | slice) -> "Rows":
        if isinstance(picked, slice):
            return Rows(self.layout, self.numbers[picked], self.slots[picked])
        return Rows(self.layout, gather(self.numbers, picked), self.slots.take(picked, axis=0))

    @staticmethod
    def joined(pieces: Sequence["Rows"]) -> "Rows":
        if len(pieces) == 1:
            return pieces[0]
        parts = [piece.numbers for piece in pieces]
        if is_sparse(parts[0]):
            from scipy import sparse

            numbers = sparse.vstack(parts, format="csr")
        else:
            numbers = np.concatenate(parts)
        return Rows(pieces[0].layout, numbers, np.concatenate([piece.slots for piece in pieces]))

    def indicators(self, values: Floats | None = None) -> Any:
        """Rows × slots, holding 1 (or the row's value) in each row's slots; sparse if wide."""
        rows, categories = self.slots.shape
        if self.layout.slots <= _DENSE_SLOTS:
            cells = np.zeros((rows, self.layout.slots))
            cells[np.arange(rows)[:, None], self.slots] = 1 if values is None else values[:, None]
            return cells
        from scipy import sparse

        data = np.ones(self.slots.size) if values is None else values.repeat(categories)
        starts = np.arange(0, self.slots.size + 1, categories, dtype=self.slots.dtype)
        return sparse.csr_array((data, self.slots.ravel(), starts), (rows, self.layout.slots))

    def dense_part(self, centre: Floats, target: Floats | None = None) -> Floats:
        """The stack without its level indicators."""
        layout = self.layout
        numbers = dense(self.numbers)
        part = np.empty((len(self), layout.dense), order="F" if is_column_major(numbers) else "C")
        centred = np.subtract(numbers, centre[:-1], out=part[:, : layout.numbers])
        part[:, layout.target] = 0 if target is None else target - centre[-1]
        part[:, layout.one] = 1
        if len(layout.gappy):
            gaps = np.isnan(centred)
            part[:, layout.gaps] = gaps[:, layout.gappy]
            # Masking the bits has no branch to mispredict, unlike an assignment through a mask.
            bits = centred.view(np.int64)
            bits &= gaps.view(np.int8) - 1
        return part

    def stack(self, centre: Floats, columns: Ints) -> Floats:
        """The chosen columns of the stack, as a dense matrix."""
        if len(columns) and columns.max() < self.layout.numbers and not len(self.layout.gappy):
            return dense(gather(self.numbers.T, columns)).T - centre[columns]
        part = self.dense_part(centre)
        if self.layout.slots:
            part = np.concatenate([part, dense(self.indicators())], axis=1)
        picked: Floats = gather(part.T, columns).T
        return picked

    def _is_usable_as_read(self, near_zero: bool) -> bool:
        if is_sparse(self.numbers):
            return True
        return (
            near_zero
            and not len(self.layout.gappy)
            and self.numbers.dtype == np.float64
            and 8 in self.numbers.strides
        )

    def times(self, centre: Floats, coefficients: Floats, near_zero: bool = False) -> Floats:
        """coefficients @ stack.T, which is models × rows.

        `near_zero` vouches that no centre is far from zero beside its column's spread, so that
        centring afterwards, which saves a copy, loses nothing.
        """
        layout = self.layout
        if self._is_usable_as_read(near_zero):
            slopes = coefficients[:, : layout.numbers]
            values: Floats = slopes @ self.numbers.T
            values += (coefficients[:, layout.one] - slopes @ centre[:-1])[:, None]
        else:
            values = np.empty((len(coefficients), len(self)))
            for run in runs(len(self), layout.dense):
                values[:, run] = coefficients[:, : layout.dense] @ self[run].dense_part(centre).T
        for slots in self.slots.T:
            values += coefficients[:, layout.dense :].take(slots, axis=1)
        return values

    def sums(self, centre: Floats, values: Floats, near_zero: bool = False) -> Floats:
        """values @ stack, the transpose of `times`."""
        layout = self.layout
        sums = np.zeros((len(values), layout.width))
        if self._is_usable_as_read(near_zero):
            sums[:, : layout.numbers] = product(values, self.numbers)
            sums[:, layout.one] = values.sum(axis=1)
            layout.move_sums(sums, -centre)
        else:
            for run in runs(len(self), layout.dense):
                sums[:, : layout.dense] += product(values[:, run], self[run].dense_part(centre))
        if layout.slots:
            sums[:, layout.dense :] = product(values, self.indicators())
        return sums
