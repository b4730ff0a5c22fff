"""A number or a date as it is. A gap takes the training mean, and has an indicator of its own."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats
from leastwise.tables import Column
from leastwise.terms.term import ColumnStats, ColumnTerm, Entry, Factor, Inputs, Places


class Value(Factor):
    function = "value"
    bends = False

    def values(self, inputs: Inputs) -> Floats:
        return inputs.filled(self.column)

    def name(self, inputs: Sequence[Column]) -> str:
        return inputs[self.column].name

    def entry(self) -> Entry:
        return self.column

    def place(self, places: Places) -> int:
        return int(places.number_at[self.column])


class Gap(Factor):
    function = "missing"
    is_indicator = True
    bends = False

    def values(self, inputs: Inputs) -> Floats:
        return np.isnan(inputs.numbers(self.column)).astype(np.float64)

    def name(self, inputs: Sequence[Column]) -> str:
        return f"{inputs[self.column].name}:missing"

    def place(self, places: Places) -> int:
        return int(places.gap_at[self.column])


class Number(ColumnTerm):
    @property
    def as_read(self) -> int:
        return self.column

    def factors(self, stats: ColumnStats) -> list[Factor]:
        return [Value(self.column)]
