"""What the user asked the terms to be, and the basis that a training set makes of that."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats, Ints
from leastwise.errors import InputError
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.tables import Column
from leastwise.terms.basis import Basis
from leastwise.terms.category import Category, present_codes
from leastwise.terms.computed import Expression
from leastwise.terms.number import Gap
from leastwise.terms.term import ColumnTerm, Entry, Stats, Term


@dataclass(frozen=True, eq=False)
class Recipe:
    inputs: Sequence[Column]
    terms: Sequence[Term]
    intercept: bool = True
    references: Mapping[int, int] = field(default_factory=dict)  # a chosen level's code, by column
    # A penalty shrinks toward whatever has no feature, so under one every level needs its own.
    every_level: bool = False
    absorbed: Sequence[int] = ()  # the categories that are fixed effects
    spared: Collection[int] = ()  # the columns that the penalty leaves alone

    @cached_property
    def _as_read(self) -> list[int | None]:
        return [term.as_read for term in self.terms]

    @cached_property
    def _computed(self) -> list[Term]:
        pairs = zip(self.terms, self._as_read, strict=True)
        return [term for term, column in pairs if column is None]

    @cached_property
    def learns_from(self) -> list[int]:
        """The columns whose statistics a basis needs."""
        return sorted({at for term in self._computed for part in term.parts for at in part.columns})

    @cached_property
    def expressions(self) -> list[Expression]:
        parts = dict.fromkeys(part for term in self._computed for part in term.parts)
        return [part for part in parts if isinstance(part, Expression)]

    @cached_property
    def tests_gaps(self) -> set[int]:
        """The columns inside a missing(), whose gaps the user has chosen to model."""
        nodes = (node for each in self.expressions for node in each.tree.walk())
        names = {name for node in nodes if node.kind == "missing" for name in node.columns}
        return {at for at, each in enumerate(self.inputs) if each.name in names} if names else set()

    @cached_property
    def knotted(self) -> set[int]:
        return {part.column for term in self._computed for part in term.parts if part.needs_knots}

    @cached_property
    def part_sets(self) -> set[frozenset[ColumnTerm]]:
        return {frozenset(term.parts) for term in self.terms}

    def keeps_reference(self, column: int) -> bool:
        """Whether the category's reference level has features too."""
        return self.every_level and column not in self.references and column not in self.spared

    def reference(self, column: int, shares: Floats) -> int:
        """The code of the chosen reference level, or else of the first that is present."""
        chosen = self.references.get(column)
        if chosen is not None and shares[chosen + FIRST_LEVEL] > 0:
            return chosen
        return int(present_codes(shares)[0])

    def basis(self, stats: Stats, gappy: Collection[int]) -> Basis:
        """The basis of a training set, whose columns `gappy` have gaps."""
        if not self._computed:
            return Basis(self.inputs, [column for column in self._as_read if column is not None])
        expansion = _Expansion(self, stats)
        is_redundant: dict[Entry, bool] = {}
        for term in self.terms:
            for expanded in term.expand(expansion):
                is_redundant.setdefault(*expanded)
        for column in sorted(set(gappy) - self.tests_gaps):
            if column not in is_redundant and self.inputs[column].role != "category":
                is_redundant[(Gap(column),)] = False
        redundant = {entry for entry, flag in is_redundant.items() if flag}
        return Basis(self.inputs, list(is_redundant), stats, redundant)

    def absorbing(self, factors: Sequence[Column]) -> Recipe:
        """With these categories as fixed effects. They come first, and so have the prior claim."""
        if not factors:
            return self
        inputs = [*self.inputs, *(each for each in factors if each not in self.inputs)]
        absorbed = [inputs.index(each) for each in factors]
        terms = dict.fromkeys([*map(Category, absorbed), *self.terms])
        return replace(self, inputs=inputs, terms=list(terms), absorbed=absorbed)

    def positions(self, basis: Basis) -> list[Ints]:
        """Where each term's features lie in the stack of a basis that this recipe made."""
        expansion, stack = _Expansion(self, basis.stats), basis.stack
        slots = dict(zip(basis.categories, stack.categories, strict=True))

        def of_entry(entry: Entry) -> list[int]:
            if not isinstance(entry, int):
                return [basis.computed_at[entry]]
            if entry in slots:
                return list(range(slots[entry].start, slots[entry].stop))
            return [int(at) for at in (basis.number_at[entry], basis.gap_at[entry]) if at > 0]

        return [
            np.array(
                [at for each in term.expand(expansion) for at in of_entry(each.entry)], np.intp
            )
            if term.as_read not in self.absorbed
            else np.arange(0)
            for term in self.terms
        ]

    def feature_count(self) -> int:
        """About how many features there will be, judged from the columns' roles alone."""
        return sum(term.size(self.inputs) for term in self.terms)

    def check_size(self) -> None:
        numbers = sum(not column.levels for column in self.inputs)
        check_term_count(max(numbers, sum(term.size(self.inputs) for term in self._computed)))


@dataclass(frozen=True)
class _Expansion:
    recipe: Recipe
    stats: Stats

    @property
    def has_intercept(self) -> bool:
        return self.recipe.intercept

    def has_term(self, factors: Collection[ColumnTerm]) -> bool:
        return frozenset(factors) in self.recipe.part_sets

    def reference(self, column: int) -> int:
        return self.recipe.reference(column, self.stats[column].shares)

    def is_kept_anyway(self, column: int) -> bool:
        return self.recipe.keeps_reference(column)


def check_term_count(count: int) -> None:
    if count > limits.TERMS:
        raise InputError(
            f"The model would have about {count:,} terms; the limit is {limits.TERMS:,}, not "
            "counting the levels of a category on its own. Use fewer columns or interactions."
        )
