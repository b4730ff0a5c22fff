"""A curve, a category's effects or a pair, as a table that is read by interpolation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.tables import Column
from leastwise.terms.axes import Axis, crossed, part_of
from leastwise.terms.term import Factor, Inputs


@dataclass(frozen=True, eq=False)
class Table:
    axes: tuple[Axis, ...]
    values: Floats  # flattened, with the last axis running fastest

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(axis.column for axis in self.axes))

    @property
    def grid(self) -> Floats:
        return self.values.reshape([axis.size for axis in self.axes])

    def name(self, inputs: Sequence[Column]) -> str:
        return " × ".join(axis.name(inputs) for axis in self.axes)


@dataclass(frozen=True)
class Lookup(Factor):
    table: Table = field(kw_only=True)

    function = "table"

    @staticmethod
    def of(table: Table) -> Lookup:
        return Lookup(table.axes[0].column, table=table)

    @property
    def columns(self) -> tuple[int, ...]:
        return self.table.columns

    def values(self, inputs: Inputs) -> Floats:
        axes, table = self.table.axes, self.table.values
        cells = [
            inputs.codes(axis.column)
            if axis.has_levels
            else part_of(np.ascontiguousarray(inputs.numbers(axis.column), np.float64), axis.part)
            for axis in axes
        ]
        corners = [axis.corners(own) for axis, own in zip(axes, cells, strict=True)]
        return crossed(axes, corners).values(table)

    def name(self, inputs: Sequence[Column]) -> str:
        return self.table.name(inputs)

    def renumbered(self, codes: Mapping[int, Ints]) -> Self:
        def renumbered(axis: Axis) -> Axis:
            if not axis.has_levels or axis.column not in codes:
                return axis
            old = axis.knots.astype(np.intp)
            return replace(axis, knots=np.where(old < 0, old, codes[axis.column][old]) + 0.0)

        axes = tuple(map(renumbered, self.table.axes))
        return replace(self, table=Table(axes, self.table.values))
