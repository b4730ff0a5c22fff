"""What every kind of term provides.

A *term* is what the user asks for, such as `spline(age)` or `age:sex`. Given what it learns from
training rows, it expands to *features*: columns of the design, each with one coefficient. A feature
is a product of *factors*, and a factor is a function of one input column or, for a
table or an expression, of several.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.tables import Column
from leastwise.terms.cells import Cells


class Learned(NamedTuple):
    """What a training set shows of an expression, in the rows where it has a value."""

    mean: float
    spread: float  # as R's scale() takes it: unweighted, over one row fewer
    values: tuple[float, ...] | None  # the distinct ones, if they are few


class ColumnStats(NamedTuple):
    """What a training set shows of one input column."""

    mean: float = 0.0
    knots: tuple[float, ...] = ()
    shares: Floats = np.empty(0)  # of each slot
    span: tuple[float, float] = (np.inf, -np.inf)
    learned: Mapping[Any, Learned] = {}  # by the tree of each expression that has been studied


Stats = Mapping[int, ColumnStats]


class Inputs:
    """The cells of one batch, with the training set's statistics. Each column is read once."""

    def __init__(
        self, cells: Cells, names: Sequence[str], stats: Stats, numbers: Mapping[int, Floats]
    ) -> None:
        self.cells, self.names, self.stats = cells, names, stats
        self._numbers = dict(numbers)
        self.steps_from: Inputs | None = None  # see `Basis.design`
        self.codes = functools.cache(cells.codes)
        self._shared: dict[tuple[Any, int], Floats] = {}

    def shared(self, make: Callable[[Inputs, int], Floats], column: int) -> Floats:
        """Work that a term's factors have in common. They are consecutive, so little is kept."""
        if (make, column) not in self._shared:
            self._shared = dict([*self._shared.items()][-1:])
            self._shared[make, column] = make(self, column)
        return self._shared[make, column]

    def numbers(self, column: int) -> Floats:
        if column not in self._numbers:
            self._numbers[column] = self.cells.numbers(np.array([column]))[:, 0]
        return self._numbers[column]

    def filled(self, column: int) -> Floats:
        values = self.numbers(column).astype(np.float64)
        values[np.isnan(values)] = self.stats[column].mean
        return values


class Places(Protocol):
    """Where the stack holds each input column as it was read; -1 if it does not."""

    @property
    def number_at(self) -> Ints: ...

    @property
    def gap_at(self) -> Ints: ...

    @property
    def first_level_at(self) -> Ints: ...


@dataclass(frozen=True, slots=True)
class Factor(ABC):
    """The model file holds it as [column, function, argument]."""

    column: int
    argument: int = 0

    function: ClassVar[str]
    reads_codes: ClassVar[bool] = False  # or else numbers
    is_indicator: ClassVar[bool] = False
    bends: ClassVar[bool] = True

    @property
    def columns(self) -> tuple[int, ...]:
        """All that it reads, of which `column` is the first."""
        return (self.column,)

    @abstractmethod
    def values(self, inputs: Inputs) -> Floats: ...

    @abstractmethod
    def name(self, inputs: Sequence[Column]) -> str: ...

    @staticmethod
    def arguments(column: Column, stats: ColumnStats) -> range:
        """Those that it may have."""
        return range(1)

    def entry(self) -> Entry:
        """What a basis needs, for this factor alone to be a feature."""
        return (self,)

    def place(self, places: Places) -> int:
        """Its position in the stack if that holds it as it was read, or else -1."""
        return -1

    def renumbered(self, codes: Mapping[int, Ints]) -> Self:
        """The same factor, after some categories' levels have been given new `codes`."""
        return self


Feature = tuple[Factor, ...]
# A feature that is computed, or an input column that the stack holds as it was read: a number with
# its gap indicator, or a category with all its levels.
Entry = int | Feature


class Expansion(Protocol):
    """What a term may ask while it expands."""

    @property
    def stats(self) -> Stats: ...

    @property
    def has_intercept(self) -> bool: ...

    def has_term(self, factors: Collection[ColumnTerm]) -> bool: ...

    def reference(self, column: int) -> int: ...

    def is_kept_anyway(self, column: int) -> bool:
        """Whether the category's reference level has features too."""


class Expanded(NamedTuple):
    entry: Entry
    is_redundant: bool = False  # by construction a sum of other features, with signs


class Term(ABC):
    @property
    @abstractmethod
    def parts(self) -> tuple[ColumnTerm, ...]:
        """The terms of one column that it multiplies."""

    @abstractmethod
    def expand(self, expansion: Expansion) -> Iterator[Expanded]: ...

    @abstractmethod
    def size(self, inputs: Sequence[Column]) -> int:
        """About how many features it has, judged from the columns' roles alone."""

    def title(self, inputs: Sequence[Column]) -> str:
        """What a table of tests calls it."""
        return ":".join(part.title(inputs) for part in self.parts)

    @property
    def as_read(self) -> int | None:
        """Its column, if the stack holds all its features as read, so that it learns nothing."""
        return None


@dataclass(frozen=True)
class ColumnTerm(Term):
    """A term of one column, or an expression that starts with it."""

    column: int

    needs_knots: ClassVar[bool] = False

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,)

    @abstractmethod
    def factors(self, stats: ColumnStats) -> list[Factor]: ...

    def title(self, inputs: Sequence[Column]) -> str:
        if self.as_read is not None:
            return inputs[self.column].name
        return self.factors(ColumnStats())[0].name(inputs)

    def reference_factor(self, expansion: Expansion) -> Factor | None:
        """The factor that is 1 less the sum of the others, if there is one."""
        return None

    @property
    def parts(self) -> tuple[ColumnTerm, ...]:
        return (self,)

    def expand(self, expansion: Expansion) -> Iterator[Expanded]:
        if self.as_read is not None:
            return iter([Expanded(self.column)])
        return (Expanded(factor.entry()) for factor in self.factors(expansion.stats[self.column]))

    def size(self, inputs: Sequence[Column]) -> int:
        return 1


def columns_of(entry: Entry) -> tuple[int, ...]:
    return (
        (entry,) if isinstance(entry, int) else tuple(at for each in entry for at in each.columns)
    )


def feature_name(feature: Feature, inputs: Sequence[Column]) -> str:
    return ":".join(factor.name(inputs) for factor in feature)
