"""What the user asked the terms to be, and the basis that a training set makes of that."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from leastwise import limits
from leastwise.design.basis import Basis
from leastwise.design.factors import Factor, Lesson, Term
from leastwise.design.layout import FIRST_LEVEL
from leastwise.errors import InputError
from leastwise.tables import MISSING, Column

# As typed: a factor's function may also be "poly" or "spline", which stand for several terms.
Phrase = tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class Recipe:
    """`phrases` are input columns, taken whole, or products of functions of them."""

    inputs: Sequence[Column]
    phrases: Sequence[int | Phrase]
    intercept: bool = True
    references: Mapping[int, int] = field(default_factory=dict)  # a level's code, by column

    @cached_property
    def learns_from(self) -> list[int]:
        """The columns whose lessons a basis needs."""
        phrases = (phrase for phrase in self.phrases if not isinstance(phrase, int))
        return sorted({factor.column for phrase in phrases for factor in phrase})

    @cached_property
    def splined(self) -> set[int]:
        phrases = (phrase for phrase in self.phrases if not isinstance(phrase, int))
        return {each.column for phrase in phrases for each in phrase if each.function == "spline"}

    def reference(self, column: int, shares: Sequence[float]) -> int:
        """The code of the level that gets no term: the chosen one, or else the first present."""
        chosen = self.references.get(column)
        if chosen is not None and shares[chosen + FIRST_LEVEL] > 0:
            return chosen
        return next(_present_levels(shares))

    def basis(self, lessons: Mapping[int, Lesson], gappy: set[int]) -> Basis:
        """The basis of a training set, whose columns `gappy` have gaps."""
        if not self.learns_from:
            return Basis(self.inputs, self.phrases)
        entries: dict[int | Term, None] = {}
        for phrase in self.phrases:
            if isinstance(phrase, int):
                entries[phrase] = None
                continue
            choices = [self._factors(factor, phrase, lessons[factor.column]) for factor in phrase]
            check_term_count(len(entries) + math.prod(map(len, choices)))
            for term in itertools.product(*choices):
                entries[term[0].column if term == (Factor(term[0].column),) else term] = None
        for column in sorted(gappy):
            if column not in entries:
                entries[(Factor(column, "missing"),)] = None
        return Basis(self.inputs, list(entries), lessons)

    def _factors(self, factor: Factor, phrase: Phrase, lesson: Lesson) -> list[Factor]:
        column = factor.column
        if self.inputs[column].role == "category":
            codes = list(_present_levels(lesson.shares))
            # R's rule: a level goes only if the rest of the product is there to stand for it.
            if frozenset(phrase) - {factor} in self._factor_sets:
                codes.remove(self.reference(column, lesson.shares))
            return [Factor(column, "level", code) for code in codes]
        if factor.function == "poly":
            powers = range(2, factor.argument + 1)
            return [Factor(column), *(Factor(column, "power", power) for power in powers)]
        if factor.function == "spline":
            inner_knots = range(1, len(lesson.knots) - 1)
            return [Factor(column), *(Factor(column, "spline", knot) for knot in inner_knots)]
        return [factor]

    @cached_property
    def _factor_sets(self) -> set[frozenset[Factor]]:
        return {
            frozenset([Factor(phrase)] if isinstance(phrase, int) else phrase)
            for phrase in self.phrases
        }

    def term_count(self) -> int:
        """About how many terms there will be, judged from the columns' roles alone."""

        def size(factor: Factor) -> int:
            column = self.inputs[factor.column]
            if column.role == "category":
                return max(len(column.levels) - 1, 0)
            return {"poly": factor.argument, "spline": 4}.get(factor.function, 1)

        whole = [self.inputs[phrase] for phrase in self.phrases if isinstance(phrase, int)]
        levels = sum(len(column.levels) - 2 for column in whole if column.levels)
        products = (phrase for phrase in self.phrases if not isinstance(phrase, int))
        return len(whole) + levels + sum(math.prod(map(size, phrase)) for phrase in products)


def _present_levels(shares: Sequence[float]) -> Iterator[int]:
    codes = itertools.chain(range(len(shares) - FIRST_LEVEL), [MISSING])
    return (code for code in codes if shares[code + FIRST_LEVEL] > 0)


def check_term_count(count: int) -> None:
    if count > limits.TERMS:
        raise InputError(
            f"The model would have about {count:,} terms; the limit is {limits.TERMS:,}. "
            "Use fewer columns or interactions, or merge rare levels."
        )
