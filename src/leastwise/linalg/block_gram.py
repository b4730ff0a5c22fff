"""The Gram matrix of a design with large categories, in memory linear in their co-occurrences.

One category's block is diagonal, so a Schur complement removes the largest exactly, for any ridge.
What remains is the *front* (the dense part and the small categories), which is written out and
factored, and the *middle* (any other large categories), which is solved for by conjugate gradients.

Centring would fill the blocks. So they are kept uncentred, with the intercept as one more unknown,
and C is what is left when that is eliminated.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import (
    Flags,
    Floats,
    Ints,
    Numbers,
    dense,
    is_sparse,
    product,
    reciprocal,
    runs,
)
from leastwise.linalg.factorization import whiten
from leastwise.linalg.gram import Gram, Smoother
from leastwise.linalg.krylov import preconditioned_solve
from leastwise.linalg.products import Products
from leastwise.linalg.scaling import Scaling
from leastwise.linalg.stack import Stack

# Small categories join the front while its Schur complement takes fewer operations than this.
_FRONT_OPERATIONS = 5e8
_MOST_FRONT_SLOTS = 500
# Systems are solved together while their unknowns are no more than this many.
_CELLS_AT_ONCE = 2_000_000
_MOST_STEPS, _STEPS_BEFORE_FACTORING = 20_000, 150
_MOST_LINKS = 3e7
_FACTOR_DAMPING = 1e-11
# A block with fewer cells filled than this is quicker sparse.
_SPARSE_SHARE = 0.15
# The Schur complement is a difference, whose round-off must not leave it indefinite.
_DAMPING = 1e-13
# Of a column's variance. Cross-products cannot tell less from none.
_LEAST_REMAINDER = 1e-11


class Division(NamedTuple):
    """A stack's categories, by how they are solved for."""

    largest: slice
    small: list[slice]
    middle: list[slice]

    @staticmethod
    def of(stack: Stack) -> Division:
        *others, largest = sorted(stack.categories, key=_size)
        room = (_FRONT_OPERATIONS / _size(largest)) ** 0.5 - stack.dense
        taken = np.cumsum([_size(category) for category in others])
        count = int(np.count_nonzero(taken <= min(room, _MOST_FRONT_SLOTS)))
        return Division(largest, others[:count], others[count:])

    def front_size(self, stack: Stack) -> int:
        return stack.dense + sum(map(_size, self.small))


def _size(category: slice) -> int:
    return int(category.stop - category.start)


def _positions(categories: Sequence[slice]) -> Ints:
    ranges = [np.arange(each.start, each.stop) for each in categories]
    return np.concatenate([np.arange(0), *ranges])


@dataclass(frozen=True, eq=False)
class _Blocks:
    """The uncentred matrix, cut up for the Schur complement. Those of the middle may be None."""

    front: Ints
    middle: Ints
    front_front: Floats
    largest_front: Numbers
    middle_front: Any
    middle_middle: Any
    largest_middle: Any

    # SciPy takes longer to transpose a small matrix than to multiply by it.
    @cached_property
    def front_largest(self) -> Numbers:
        return self.largest_front.T

    @cached_property
    def front_middle(self) -> Any:
        return self.middle_front.T

    @cached_property
    def middle_largest(self) -> Any:
        return self.largest_middle.T


@dataclass(frozen=True, eq=False)
class BlockGram(Gram):
    total: float
    mean: Floats
    stack: Stack
    dense_dense: Floats
    slots_dense: Floats
    slots_slots: Any  # sparse; None for one category
    squares: Floats  # the uncentred diagonal
    own_mean: Floats  # the weighted mean of the uncentred columns; 0 with no intercept

    @staticmethod
    def of(products: Products, weight: float, scaling: Scaling) -> BlockGram:
        """From products about the scaling's centre, which are divided by `weight`."""
        from scipy import sparse

        stack, size, scale = products.stack, products.stack.dense, scaling.inverse_scale
        sums = products.slot_sums()
        dense_dense, slots_dense = products.dense[:size, :size].copy(), sums.by_dense[:, :size]
        stack_mean = np.concatenate([dense_dense[0], slots_dense[:, 0]]) / products.weight
        if not scaling.intercept:
            # No intercept takes up the offsets, which only the numbers then have.
            for block in (dense_dense, dense_dense.T, slots_dense):
                block -= block[:, :1] * scaling.offset[:size]
        factors = scale / weight**0.5
        on_dense, on_slots = factors[:size], factors[size:]
        dense_dense *= on_dense * on_dense[:, None]
        slots_dense = slots_dense * on_dense
        slots_dense *= on_slots[:, None]
        pairs = None
        if sums.pairs is not None:
            pairs = sparse.csr_array(sums.pairs, copy=True)
            pairs.data *= on_slots.repeat(np.diff(pairs.indptr)) * on_slots[pairs.indices]
        return BlockGram(
            total=products.weight / weight * scaling.intercept,
            mean=(stack_mean - scaling.offset) * scale * scaling.intercept,
            stack=stack,
            dense_dense=dense_dense,
            slots_dense=slots_dense,
            slots_slots=pairs,
            squares=np.concatenate([dense_dense.diagonal(), products.slot_weights * on_slots**2]),
            own_mean=stack_mean * scale * scaling.intercept,
        )

    @cached_property
    def diagonal(self) -> Floats:
        centred = np.maximum(self.squares - self.total * self.own_mean**2, 0)
        centred[0] = 0
        return centred

    @cached_property
    def _division(self) -> Division:
        return Division.of(self.stack)

    @property
    def large_categories(self) -> Sequence[tuple[slice, Floats]]:
        large = [self._division.largest, *self._division.middle]
        return [(slots, self.squares[slots]) for slots in large]

    @cached_property
    def explicit(self) -> tuple[Ints, Floats]:
        return self._blocks.front, self.take(self._blocks.front)

    def times(self, slopes: Floats) -> Floats:
        size = self.stack.dense
        # The intercept that these slopes bring about does the centring.
        on_dense, on_slots = slopes[..., :size].copy(), slopes[..., size:]
        on_dense[..., 0] -= slopes @ self.own_mean
        products = np.empty(slopes.shape)
        products[..., :size] = on_dense @ self.dense_dense + on_slots @ self.slots_dense
        products[..., size:] = on_dense @ self.slots_dense.T
        if self.slots_slots is None:
            products[..., size:] += on_slots * self.squares[size:]
        else:
            products[..., size:] += (self.slots_slots @ on_slots.T).T
        products[..., 0] = 0
        return products

    def take(self, picked: Ints) -> Floats:
        means = self.own_mean[picked]
        values = self._uncentred(picked) - (self.total * means)[:, None] * means
        values[picked == 0] = values[:, picked == 0] = 0
        np.fill_diagonal(values, self.diagonal[picked])
        return values

    def _uncentred(self, picked: Ints) -> Floats:
        size = self.stack.dense
        at_dense, at_slots = np.flatnonzero(picked < size), np.flatnonzero(picked >= size)
        columns, slots = picked[at_dense], picked[at_slots] - size
        values, between = np.empty((len(picked),) * 2), self.slots_dense[np.ix_(slots, columns)]
        values[np.ix_(at_dense, at_dense)] = self.dense_dense[np.ix_(columns, columns)]
        values[np.ix_(at_slots, at_dense)] = between
        values[np.ix_(at_dense, at_slots)] = between.T
        values[np.ix_(at_slots, at_slots)] = (
            np.diag(self.squares[size + slots])
            if self.slots_slots is None
            else dense(self.slots_slots[slots][:, slots])
        )
        return values

    def constant_within(self, category: slice) -> Ints:
        """The other columns that vary, but only from one level of this category to another.

        The levels are orthogonal, so they explain Σ (product with a level)² / its square.
        """
        size = self.stack.dense
        own, inverses = (
            slice(category.start - size, category.stop - size),
            reciprocal(self.squares[category]),
        )
        explained = np.zeros(self.stack.width)
        explained[:size] = np.einsum("l,lj,lj->j", inverses, *[self.slots_dense[own]] * 2)
        if self.slots_slots is not None:
            explained[size:] = inverses @ self.slots_slots[own].power(2)
        is_constant = self.squares - explained < _LEAST_REMAINDER * self.diagonal
        is_constant[category] = False
        return np.flatnonzero(is_constant & (self.diagonal > 0))

    @cached_property
    def _blocks(self) -> _Blocks:
        size, (largest, small, middle) = self.stack.dense, self._division
        own = slice(largest.start - size, largest.stop - size)
        if self.slots_slots is None:
            front, none = np.arange(size), np.arange(0)
            return _Blocks(front, none, self.dense_dense, self.slots_dense, None, None, None)
        small_slots, middle_slots = _positions(small) - size, _positions(middle) - size
        front = np.append(np.arange(size), size + small_slots)
        of_largest, of_middle = self.slots_slots[own], self.slots_slots[middle_slots]

        def with_front(slots: slice | Ints, pairs: Any) -> Numbers:
            from scipy import sparse

            numbers, small = self.slots_dense[slots], pairs[:, small_slots]
            if numbers.size + small.nnz < _SPARSE_SHARE * len(numbers) * len(front):
                return sparse.hstack([sparse.csr_array(numbers), small], format="csr")
            return np.concatenate([numbers, dense(small)], axis=1)

        return _Blocks(
            front=front,
            middle=size + middle_slots,
            front_front=self._uncentred(front),
            largest_front=with_front(own, of_largest),
            middle_front=with_front(middle_slots, of_middle),
            middle_middle=of_middle[:, middle_slots],
            largest_middle=of_largest[:, middle_slots],
        )

    def solve(
        self, right: Floats, ridge: Any, free: Flags | None = None, tolerance: float = 1e-10
    ) -> Floats:
        """Any of the arguments may have a row for each of several systems."""
        free = self.squares > 0 if free is None else free & (self.squares > 0)
        rights, ridges, frees = np.broadcast_arrays(right, ridge, free)
        if rights.ndim == 1:
            return np.asarray(self._solved(rights[None], ridges[None], frees[None], tolerance)[0])
        solutions, step = np.empty(rights.shape), max(1, _CELLS_AT_ONCE // self.stack.width)
        for start in range(0, len(rights), step):
            run = slice(start, start + step)
            solutions[run] = self._solved(rights[run], ridges[run], frees[run], tolerance)
        return solutions

    def _solved(self, rights: Floats, ridges: Floats, frees: Flags, tolerance: float) -> Floats:
        """Each argument is systems × stack."""
        blocks, largest = self._blocks, self._division.largest
        front, rest = blocks.front, np.append(blocks.front, blocks.middle)
        inverse_pivots = reciprocal(
            (self.squares[largest] + ridges[:, largest]) * frees[:, largest]
        )
        rest_ridges, rest_frees, rest_rights = ridges[:, rest], frees[:, rest], rights[:, rest]
        rest_ridges[:, 0], rest_frees[:, 0], rest_rights[:, 0] = 0, self.total > 0, 0
        rest_ridges = rest_ridges + _DAMPING * self.squares[rest]
        reduced = (rest_rights - self._onto_rest(inverse_pivots * rights[:, largest])) * rest_frees
        systems = self._front_systems(inverse_pivots, rest_ridges, rest_frees)
        if len(blocks.middle):
            on_rest = self._iterate(
                reduced, systems, inverse_pivots, rest_ridges, rest_frees, tolerance
            )
        else:
            on_rest = np.asarray(np.linalg.solve(systems, reduced[..., None])[..., 0])
        solutions = np.empty(rights.shape)
        solutions[:, rest] = on_rest
        solutions[:, largest] = inverse_pivots * (rights[:, largest] - self._onto_largest(on_rest))
        solutions[:, front[0]] = 0
        return solutions

    def _onto_largest(self, on_rest: Floats) -> Floats:
        blocks = self._blocks
        products: Floats = (blocks.largest_front @ on_rest[:, : len(blocks.front)].T).T
        if len(blocks.middle):
            products += (blocks.largest_middle @ on_rest[:, len(blocks.front) :].T).T
        return products

    def _onto_rest(self, on_largest: Floats) -> Floats:
        products: Floats = (self._blocks.front_largest @ on_largest.T).T
        if not len(self._blocks.middle):
            return products
        return np.concatenate([products, (self._blocks.middle_largest @ on_largest.T).T], axis=1)

    def _front_systems(self, inverse_pivots: Floats, ridges: Floats, frees: Flags) -> Floats:
        """Systems × front × front: its Schur complement, and the identity where it is not free."""
        size = len(self._blocks.front)
        systems, last = np.empty((len(ridges), size, size)), None
        for system, pivots in zip(systems, inverse_pivots, strict=True):
            if last is None or not np.array_equal(pivots, last):
                complement, last = self._front_complement(pivots), pivots
            system[:] = complement
        free = frees[:, :size]
        systems *= free[:, :, None] & free[:, None, :]
        systems.reshape(len(systems), -1)[:, :: size + 1] += np.where(free, ridges[:, :size], 1)
        return systems

    def _front_complement(self, inverse_pivots: Floats) -> Floats:
        """F - Lᵀ diag(inverse_pivots) L, where L couples the largest category to the front F."""
        coupling, complement = self._blocks.largest_front, self._blocks.front_front.copy()
        if is_sparse(coupling):
            rooted = coupling.copy()
            rooted.data *= np.sqrt(inverse_pivots).repeat(np.diff(rooted.indptr))
            return complement - dense(rooted.T @ rooted)
        for run in runs(len(inverse_pivots), len(complement), 2048):
            rooted = coupling[run] * np.sqrt(inverse_pivots[run, None])
            complement -= product(rooted.T, rooted)
        return complement

    def _iterate(
        self,
        rights: Floats,
        front_systems: Floats,
        inverse_pivots: Floats,
        ridges: Floats,
        frees: Flags,
        tolerance: float,
    ) -> Floats:
        """Solve the Schur complement, preconditioned by its front and the middle's diagonal."""
        blocks, size = self._blocks, len(self._blocks.front)
        front_inverses = np.linalg.inv(front_systems)
        diagonal = self.squares[blocks.middle] - inverse_pivots @ self._squared_coupling
        middle_inverses = reciprocal((np.maximum(diagonal, 0) + ridges[:, size:]) * frees[:, size:])

        def multiply(directions: Floats, systems: Ints) -> Floats:
            on_front, on_middle = directions[:, :size], directions[:, size:]
            products = ridges[systems] * directions
            products[:, :size] += on_front @ blocks.front_front
            products[:, :size] += (blocks.front_middle @ on_middle.T).T
            products[:, size:] += (blocks.middle_front @ on_front.T).T
            products[:, size:] += (blocks.middle_middle @ on_middle.T).T
            products -= self._onto_rest(inverse_pivots[systems] * self._onto_largest(directions))
            products *= frees[systems]
            return products

        def precondition(residuals: Floats, systems: Ints) -> Floats:
            on_front = (front_inverses[systems] @ residuals[:, :size, None])[..., 0]
            return np.concatenate(
                [on_front, middle_inverses[systems] * residuals[:, size:]], axis=1
            )

        # Where few rows link the levels, the diagonal says little; but then a factor is sparse.
        is_one_system = all((each == each[0]).all() for each in (inverse_pivots, ridges, frees))
        is_factorable = is_one_system and self._links < _MOST_LINKS
        most = _STEPS_BEFORE_FACTORING if is_factorable else _MOST_STEPS
        solutions, converged = preconditioned_solve(multiply, precondition, rights, tolerance, most)
        if converged or not is_factorable:
            return solutions
        by_factor = self._sparse_inverse(inverse_pivots[0], front_systems[0], ridges[0], frees[0])
        return preconditioned_solve(multiply, by_factor, rights, tolerance, _MOST_STEPS)[0]

    @cached_property
    def _links(self) -> float:
        """At most how many cells the middle has, once the largest category is eliminated."""
        counts = np.diff(self._blocks.largest_middle.indptr).astype(np.float64)
        return float(counts @ counts)

    def _sparse_inverse(
        self, inverse_pivots: Floats, front_system: Floats, ridges: Floats, frees: Flags
    ) -> Callable[[Floats, Ints], Floats]:
        """Of the whole Schur complement, a little damped."""
        from scipy import sparse
        from scipy.sparse.linalg import splu

        blocks, size = self._blocks, len(self._blocks.front)
        scaled = blocks.middle_largest @ sparse.diags_array(inverse_pivots)
        middle = blocks.middle_middle - scaled @ blocks.largest_middle
        beside = sparse.csr_array(blocks.middle_front - scaled @ blocks.largest_front)
        kept = sparse.diags_array(frees.astype(np.float64))
        whole = sparse.block_array([[sparse.csr_array(front_system), beside.T], [beside, middle]])
        squares = self.squares[np.append(blocks.front, blocks.middle)]
        diagonal = _FACTOR_DAMPING * squares + np.append(np.zeros(size), ridges[size:])
        system = kept @ whole @ kept + sparse.diags_array(np.where(frees, diagonal, 1))
        factor = splu(system.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        return lambda residuals, _: np.asarray(factor.solve(residuals.T).T)

    @cached_property
    def _squared_coupling(self) -> Any:
        return self._blocks.largest_middle.power(2)

    def smoother(self, ridge: Any, free: Flags) -> Smoother | None:
        blocks, largest, width = self._blocks, self._division.largest, self.stack.width
        if len(blocks.middle) or len(blocks.front) * width > 10 * _CELLS_AT_ONCE:
            return None
        ridge = np.broadcast_to(ridge, width)
        inverse_pivots = reciprocal((self.squares + ridge)[largest] * free[largest])
        ridges, frees = ridge[blocks.front], free[blocks.front]
        ridges[0], frees[0] = 0, self.total > 0
        [system] = self._front_systems(inverse_pivots[None], ridges[None], frees[None])
        picked = np.flatnonzero(frees)
        floors = 1e-12 * self.squares[blocks.front[picked]]
        kept, inner = whiten(system[np.ix_(picked, picked)], floors)
        kept = picked[kept]
        whitener = np.zeros((len(kept), width))
        whitener[:, blocks.front[kept]] = inner
        whitener[:, largest] = -(blocks.largest_front[:, kept] @ inner.T).T * inverse_pivots
        shrinkage = np.einsum("ij,ij->j", whitener, whitener)[1:] @ ridge[1:]
        shrinkage += inverse_pivots @ ridge[largest]
        whitener[:, 0] += whitener @ (self.own_mean - self.mean)  # so that it acts on z
        by_slot = np.zeros(width)
        by_slot[largest] = inverse_pivots
        parameters = len(kept) + np.count_nonzero(inverse_pivots) - float(shrinkage)
        return Smoother(whitener, by_slot, parameters)
