"""Standardising as a wrapper: coefficients and sums are rewritten, and the design is not."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy from scipy import sparse

from leastwise.arrays import Flags, Floats, Ints, Numbers, gather, is_sparse
from leastwise.linalg.design import Design
from leastwise.linalg.stack import Stack

# With up to this many slots, a solver that holds its rows is quicker on plain 0/1 columns.
_FEW_SLOTS = 100


@dataclass(frozen=True, eq=False)
class Scaling:
    """A column s of the stack at `centre` becomes z = (s - offset) · inverse_scale.

    A column that is no term, or does not vary, has an inverse scale of 0, so that no solver can
    give it a coefficient that matters. So has the 1, in a model with no intercept.
    """

    stack: Stack
    centre: Floats
    offset: Floats
    inverse_scale: Floats

    @property
    def intercept(self) -> bool:
        return bool(self.inverse_scale[0])

    @cached_property
    def origins(self) -> Floats:
        """Where each z is 0, in its column's own units."""
        origins = self.offset.copy()
        origins[: self.stack.dense] += self.centre
        return origins

    def keeping(self, kept: Flags | Ints) -> Self:
        """With only these columns, and the intercept if there is one."""
        inverse_scale = np.zeros(self.stack.width)
        inverse_scale[0] = self.inverse_scale[0]
        inverse_scale[kept] = self.inverse_scale[kept]
        return replace(self, inverse_scale=inverse_scale)

    def to_stack(self, coef: Floats) -> Floats:
        """The coefficients on the stack (the last axis) that act as `coef` does on z."""
        unscaled = coef * self.inverse_scale
        unscaled[..., 0] -= unscaled @ self.offset
        return unscaled

    def to_own_units(self, coef: Floats) -> Floats:
        """The coefficients on the columns as they were read."""
        unscaled = coef * self.inverse_scale
        unscaled[..., 0] -= unscaled @ self.origins
        return unscaled

    def from_stack(self, sums: Floats) -> Floats:
        """Sums of z, from sums of the stack (the last axis)."""
        return (sums - sums[..., :1] * self.offset) * self.inverse_scale


@dataclass(frozen=True, eq=False)
class ScaledDesign:
    """A design held in memory, as a solver sees it: rows × z."""

    design: Design
    scaling: Scaling

    @staticmethod
    def of(design: Design, scaling: Scaling, keeps_slots: bool) -> ScaledDesign:
        """Made ready for many products: the gaps are filled and the numbers centred, once.

        Unless it `keeps_slots`, it is one matrix of numbers, which is sparse if that pays.
        """
        stack, scale = design.stack, scaling.inverse_scale
        if keeps_slots:
            flat = Stack(stack.dense - 1, slot_counts=stack.slot_counts)
            filled = Design(flat, design.dense_part(scaling.centre)[:, 1:], design.slots)
            return ScaledDesign(filled, Scaling(flat, 0 * scaling.centre, scaling.offset, scale))
        if is_sparse(design.numbers) or stack.slots > max(_FEW_SLOTS, 2 * stack.dense):
            numbers, shift = _sparse_columns(design, scaling)
            return ScaledDesign.of_numbers(numbers, shift, scaling.intercept)
        if stack.width == 1 + stack.number_count:
            numbers = np.subtract(design.numbers, scaling.origins[1:], dtype=np.float64)
        else:
            numbers = design.columns(scaling.centre, np.arange(1, stack.width)) - scaling.offset[1:]
        numbers *= scale[1:]
        return ScaledDesign.of_numbers(numbers, np.zeros(stack.width), scaling.intercept)

    @staticmethod
    def of_numbers(numbers: Numbers, shift: Floats, intercept: bool) -> ScaledDesign:
        """z = (1, numbers) - shift. Only sparse numbers need a shift, to stay sparse."""
        design, inverse_scale = Design.of_numbers(numbers), np.ones(len(shift))
        inverse_scale[0] = intercept
        return ScaledDesign(design, Scaling(design.stack, 0 * shift, shift, inverse_scale))

    def __len__(self) -> int:
        return len(self.design)

    @property
    def width(self) -> int:
        return self.design.stack.width

    @property
    def is_dense_matrix(self) -> bool:
        return not is_sparse(self.design.numbers) and not self.design.stack.slots

    def times(self, coef: Floats) -> Floats:
        """The linear predictor, for one model or for a row of coefficients each."""
        unscaled = self.scaling.to_stack(coef)
        if self.design.stack.slots:
            values = self.design.times(self.scaling.centre, np.atleast_2d(unscaled), True)
            return values.reshape(*coef.shape[:-1], -1)
        linear: Floats = unscaled[..., 1:] @ self.design.numbers.T
        linear += unscaled[..., :1]
        return linear

    def sums(self, values: Floats) -> Floats:
        """values @ z, the transpose of `times`."""
        sums = self.design.sums(self.scaling.centre, np.atleast_2d(values), True)
        return self.scaling.from_stack(sums).reshape(*values.shape[:-1], -1)

    def with_columns(self, picked: Ints) -> ScaledDesign:
        """Of one matrix of numbers. `picked` starts with the intercept's 0."""
        numbers = gather(self.design.numbers.T, picked[1:] - 1).T
        return self.of_numbers(numbers, self.scaling.offset[picked], self.scaling.intercept)

    def row_products(self) -> Floats:
        """Rows × rows: the inner products of one matrix's z, leaving out the intercept."""
        numbers, shift = self.design.numbers, self.scaling.offset[1:]
        products = numbers @ numbers.T
        if not is_sparse(numbers):
            return np.asarray(products)
        along = numbers @ shift
        shifted: Floats = products.toarray() - along - along[:, None] + shift @ shift
        return shifted


def _sparse_columns(design: Design, scaling: Scaling) -> tuple[Any, Floats]:
    """The scaled columns after the intercept, not centred, and the shift that centres them."""
    if is_sparse(design.numbers):
        numbers, origins = design.numbers, scaling.origins
    else:
        filled = sparse.csr_array(design.dense_part(scaling.centre)[:, 1:])
        numbers, origins = (
            sparse.hstack([filled, design.indicators()], format="csr"),
            scaling.offset,
        )
    scaled = sparse.csc_array(numbers, dtype=np.float64, copy=True)
    scaled.data *= scaling.inverse_scale[1:].repeat(np.diff(scaled.indptr))
    return scaled, origins * scaling.inverse_scale
