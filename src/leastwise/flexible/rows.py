"""Rows as the flexible model meets them: whole columns, placed on each axis once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy from scipy import sparse

from leastwise.arrays import Floats, Ints
from leastwise.data.piece import Piece
from leastwise.terms.axes import Axis, Corners, crossed, part_of


@dataclass(frozen=True, eq=False)
class Rows:
    columns: Sequence[Floats | Ints]  # of each input: numbers, or a category's codes
    y: Floats
    weights: Floats
    offsets: Floats | None = None
    _corners: dict[tuple[Axis, ...], Corners] = field(default_factory=dict, init=False)
    _matrices: dict[tuple[Axis, ...], Any] = field(default_factory=dict, init=False)

    @staticmethod
    def of(piece: Piece, are_categories: Sequence[bool]) -> Rows:
        cells, numeric = piece.cells, np.flatnonzero(np.logical_not(are_categories))
        numbers = iter(np.array(cells.numbers(numeric).T, dtype=np.float64, order="C"))
        columns = [
            cells.codes(at) if is_one else next(numbers) for at, is_one in enumerate(are_categories)
        ]
        return Rows(columns, piece.y, piece.weights_or_ones(), piece.offsets)

    @staticmethod
    def joined(parts: Sequence[Rows]) -> Rows:
        columns = [
            np.concatenate(each) for each in zip(*(part.columns for part in parts), strict=True)
        ]
        y, weights = zip(*((part.y, part.weights) for part in parts), strict=True)
        offsets = [part.offsets for part in parts if part.offsets is not None]
        joined = np.concatenate(offsets) if offsets else None
        return Rows(columns, np.concatenate(y), np.concatenate(weights), joined)

    def reweighted(self, factor: float) -> Rows:
        return Rows(self.columns, self.y, self.weights * factor, self.offsets)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, picked: Ints | slice) -> Rows:
        columns = [each[picked] for each in self.columns]
        offsets = None if self.offsets is None else self.offsets[picked]
        return Rows(columns, self.y[picked], self.weights[picked], offsets)

    def values(self, column: int, part: str) -> Any:
        values: Any = self.columns[column]
        return values if part == "level" else part_of(values, part)

    def corners(self, axes: tuple[Axis, ...]) -> Corners:
        if axes not in self._corners:
            if len(axes) == 1:
                self._corners[axes] = axes[0].corners(self.values(axes[0].column, axes[0].part))
            else:
                self._corners[axes] = crossed(axes, [self.corners((axis,)) for axis in axes])
        return self._corners[axes]

    def masses(self, axes: tuple[Axis, ...], weights: Floats | None = None) -> Floats:
        """The weight in each cell of a table."""
        size = math.prod(axis.size for axis in axes)
        return self.corners(axes).sums(self.weights if weights is None else weights, size)

    def matrix(self, axes: tuple[Axis, ...]) -> Any:
        """Rows × cells, sparse."""
        if axes not in self._matrices:
            cells, shares = self.corners(axes)
            starts = np.arange(0, cells.size + 1, len(cells), dtype=np.int32)
            shape = len(self), math.prod(axis.size for axis in axes)
            self._matrices[axes] = sparse.csr_array(
                (shares.T.ravel(), cells.T.ravel(), starts), shape
            )
        return self._matrices[axes]

    def forget(self, axes: tuple[Axis, ...]) -> None:
        self._corners.pop(axes, None)
        self._matrices.pop(axes, None)
