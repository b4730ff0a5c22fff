"""A training set held in memory, for the solvers that moments cannot serve."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints, Numbers, gather, is_sparse, product
from leastwise.design.dataset import HeldRows
from leastwise.design.encoding import Encoding
from leastwise.design.layout import Layout
from leastwise.design.rows import runs

_DENSE_SLOTS = 100


def stays_sparse(layout: Layout, sparse_input: bool) -> bool:
    return sparse_input or layout.slots > max(_DENSE_SLOTS, 2 * layout.numbers)


@dataclass(frozen=True, eq=False)
class Matrix:
    """The design (one, data - shift). Only sparse data has a shift, since it must stay sparse.

    `one` is 0 for a model with no intercept, whose first weight then has no effect.
    """

    data: Numbers
    shift: Floats
    one: float
    y: Floats
    weights: Floats  # they sum to 1

    @staticmethod
    def of(held: HeldRows, encoding: Encoding) -> "Matrix":
        rows, layout, terms = held.rows, held.rows.layout, encoding.terms
        scale, shift = encoding.inverse_scale, np.zeros(len(terms))
        data: Any
        if stays_sparse(layout, is_sparse(rows.numbers)):
            from scipy import sparse

            if is_sparse(rows.numbers):
                parts = [rows.numbers, sparse.csr_array((len(rows), 2))]
                shift = encoding.origins * scale
            else:
                parts = [sparse.csr_array(rows.dense_part(encoding.centre))]
                shift = encoding.offset * scale
            parts += [sparse.csr_array(rows.indicators())] if layout.slots else []
            data = sparse.hstack(parts, format="csc")[:, terms] @ sparse.diags_array(scale)
            data = data.tocsc()
        elif encoding.is_all_numbers:
            data = np.subtract(rows.numbers, encoding.origins, dtype=np.float64)
            data *= scale
        else:
            data = np.empty((len(rows), len(terms)))
            for run in runs(len(rows), layout.width):
                data[run] = encoding.apply(rows[run])
        weights = held.weights / held.weights.sum()
        return Matrix(data, shift, float(encoding.intercept), held.y, weights)

    @property
    def terms(self) -> int:
        return len(self.shift)

    @property
    def target_scale(self) -> float:
        return float(self.weights @ (self.y - self.weights @ self.y) ** 2) ** 0.5 or 1.0

    def times(self, weights: Floats) -> Floats:
        """Fitted values, for one model or for a row of weights each."""
        slopes = weights[..., 1:]
        fitted: Floats = slopes @ self.data.T
        fitted += (weights[..., 0] * self.one - slopes @ self.shift)[..., None]
        return fitted

    def sums(self, values: Floats) -> Floats:
        """values @ design, the transpose of `times`."""
        total = values.sum(axis=-1, keepdims=True)
        return np.concatenate(
            [total * self.one, product(values, self.data) - total * self.shift], axis=-1
        )

    def gram(self, weights: Floats) -> Floats:
        """designᵀ diag(weights) design."""
        full = np.zeros((self.terms + 1,) * 2)
        roots, inner, sums = np.sqrt(weights), full[1:, 1:], np.zeros(self.terms)
        if is_sparse(self.data):
            scaled = self.data * roots[:, None]
            total = weights @ self.data
            sums = total - weights.sum() * self.shift
            inner += (scaled.T @ scaled).toarray()
            inner -= np.outer(self.shift, total) + np.outer(sums, self.shift)
        else:
            for run in runs(len(weights), self.terms, 1024):
                scaled = self.data[run] * roots[run, None]
                inner += product(scaled.T, scaled)
                sums += product(roots[run], scaled)
        full[0] = full[:, 0] = self.one * np.append(weights.sum(), sums)
        return full

    def row_products(self) -> Floats:
        """Rows × rows: the terms' inner products."""
        products = self.data @ self.data.T
        if not is_sparse(self.data):
            return np.asarray(products)
        along = self.data @ self.shift
        shifted: Floats = products.toarray() - along - along[:, None] + self.shift @ self.shift
        return shifted

    def with_terms(self, picked: Ints) -> "Matrix":
        return replace(self, data=gather(self.data.T, picked).T, shift=self.shift[picked])
