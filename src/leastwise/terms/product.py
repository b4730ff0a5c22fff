"""A product of terms of different columns."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leastwise.tables import Column
from leastwise.terms.term import ColumnTerm, Expanded, Expansion, Term


@dataclass(frozen=True)
class Product(Term):
    multiplied: tuple[ColumnTerm, ...]

    @property
    def parts(self) -> tuple[ColumnTerm, ...]:
        return self.multiplied

    def expand(self, expansion: Expansion) -> Iterator[Expanded]:
        choices, references = [], set()
        for part in self.parts:
            factors = part.factors(expansion.stats[part.column])
            # R's rule: a level is redundant only if the rest of the product is there to stand for
            # it.
            reference = part.reference_factor(expansion)
            if reference and expansion.has_term(set(self.parts) - {part}):
                references.add(reference)
                if not expansion.is_kept_anyway(part.column):
                    factors.remove(reference)
            choices.append(factors)
        for feature in itertools.product(*choices):
            yield Expanded(feature, not references.isdisjoint(feature))

    def size(self, inputs: Sequence[Column]) -> int:
        return math.prod(max(part.size(inputs), 1) for part in self.parts)
