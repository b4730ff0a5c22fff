"""The logarithm or square root of a number. These also serve for the target."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.errors import InputError
from leastwise.tables import Column
from leastwise.terms.term import ColumnStats, ColumnTerm, Factor, Inputs


class Transform(Factor):
    domain: ClassVar[str]
    # Whether errors on its scale are factors on the original one.
    is_logarithm: ClassVar[bool] = True

    @staticmethod
    @abstractmethod
    def apply(values: Floats) -> Floats: ...

    @staticmethod
    @abstractmethod
    def undo(values: Floats) -> Floats: ...

    @staticmethod
    @abstractmethod
    def to_mean(median: Floats, correction: float) -> Floats:
        """From a prediction that was transformed back, and the smearing estimate."""

    @staticmethod
    def undo_slope(values: Floats) -> Floats:
        return np.exp(values)

    @classmethod
    def checked(cls, values: Floats, name: str, row_numbers: Ints) -> Floats:
        with np.errstate(all="ignore"):
            result = cls.apply(values)
        outside = np.flatnonzero(~np.isfinite(result))
        if len(outside):
            raise InputError(
                f'{cls.function}({name}) needs values {cls.domain}, but column "{name}" holds '
                f"{values[outside[0]]:g} in row {row_numbers[outside[0]] + 1:,}. "
                "Correct the row, or fit with another function or without such rows (--where)."
            )
        return result

    def values(self, inputs: Inputs) -> Floats:
        name = inputs.names[self.column]
        return self.checked(inputs.filled(self.column), name, inputs.cells.row_numbers)

    def name(self, inputs: Sequence[Column]) -> str:
        return f"{self.function}({inputs[self.column].name})"


class Log(Transform):
    function, domain = "log", "above 0"

    @staticmethod
    def apply(values: Floats) -> Floats:
        return np.log(values)

    @staticmethod
    def undo(values: Floats) -> Floats:
        return np.exp(values)

    @staticmethod
    def to_mean(median: Floats, correction: float) -> Floats:
        return median * correction


class Log1p(Transform):
    function, domain = "log1p", "above -1"

    @staticmethod
    def apply(values: Floats) -> Floats:
        return np.log1p(values)

    @staticmethod
    def undo(values: Floats) -> Floats:
        return np.expm1(values)

    @staticmethod
    def to_mean(median: Floats, correction: float) -> Floats:
        return (median + 1) * correction - 1


class Sqrt(Transform):
    function, domain = "sqrt", "of 0 or more"
    is_logarithm = False

    @staticmethod
    def apply(values: Floats) -> Floats:
        return np.sqrt(values)

    @staticmethod
    def undo(values: Floats) -> Floats:
        return np.maximum(values, 0) ** 2

    @staticmethod
    def undo_slope(values: Floats) -> Floats:
        return 2 * np.maximum(values, 0)

    @staticmethod
    def to_mean(median: Floats, correction: float) -> Floats:
        return median + correction


TRANSFORMS: dict[str, type[Transform]] = {kind.function: kind for kind in (Log, Log1p, Sqrt)}


@dataclass(frozen=True)
class Transformed(ColumnTerm):
    transform: type[Transform]

    def factors(self, stats: ColumnStats) -> list[Factor]:
        return [self.transform(self.column)]
