"""The raw powers of a number."""

from collections.abc import Sequence
from dataclasses import dataclass

from leastwise.arrays import Floats
from leastwise.tables import Column
from leastwise.terms.number import Value
from leastwise.terms.term import ColumnStats, ColumnTerm, Factor, Inputs


class Power(Factor):
    function = "power"

    def values(self, inputs: Inputs) -> Floats:
        return inputs.filled(self.column) ** self.argument

    def name(self, inputs: Sequence[Column]) -> str:
        return f"{inputs[self.column].name}^{self.argument}"

    @staticmethod
    def arguments(column: Column, stats: ColumnStats) -> range:
        return range(2, 100)


@dataclass(frozen=True)
class OnePower(ColumnTerm):
    degree: int

    def factors(self, stats: ColumnStats) -> list[Factor]:
        return [Power(self.column, self.degree)]


@dataclass(frozen=True)
class Polynomial(ColumnTerm):
    degree: int

    def factors(self, stats: ColumnStats) -> list[Factor]:
        return [Value(self.column), *(Power(self.column, at) for at in range(2, self.degree + 1))]

    def title(self, inputs: Sequence[Column]) -> str:
        return f"poly({inputs[self.column].name}, {self.degree})"

    def size(self, inputs: Sequence[Column]) -> int:
        return self.degree
