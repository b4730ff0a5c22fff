"""A category: an indicator for each level. A gap is a level, and an unseen level is the average."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.tables import MISSING, Column
from leastwise.terms.term import ColumnStats, ColumnTerm, Entry, Expansion, Factor, Inputs, Places


class Level(Factor):
    """The argument is the level's code."""

    function = "level"
    reads_codes = True
    is_indicator = True
    bends = False

    def values(self, inputs: Inputs) -> Floats:
        shares, slot = inputs.stats[self.column].shares, self.argument + FIRST_LEVEL
        by_slot = np.where(shares > 0, 0.0, shares[slot])
        by_slot[slot] = 1
        return by_slot[inputs.codes(self.column).astype(np.intp) + FIRST_LEVEL]

    def name(self, inputs: Sequence[Column]) -> str:
        return level_names(inputs[self.column], [self.argument])[0]

    @staticmethod
    def arguments(column: Column, stats: ColumnStats) -> range:
        return range(MISSING, len(column.levels))

    def entry(self) -> Entry:
        return self.column

    def place(self, places: Places) -> int:
        first = int(places.first_level_at[self.column])
        return first if first < 0 else first + self.argument

    def renumbered(self, codes: Mapping[int, Ints]) -> Self:
        if self.column not in codes or self.argument == MISSING:
            return self
        return type(self)(self.column, int(codes[self.column][self.argument]))


class Category(ColumnTerm):
    @property
    def as_read(self) -> int:
        return self.column

    def factors(self, stats: ColumnStats) -> list[Factor]:
        return [Level(self.column, code) for code in present_codes(stats.shares).tolist()]

    def reference_factor(self, expansion: Expansion) -> Factor:
        return Level(self.column, expansion.reference(self.column))

    def size(self, inputs: Sequence[Column]) -> int:
        return max(len(inputs[self.column].levels) - 1, 0)


def present_codes(shares: Floats) -> Ints:
    """Of the levels that have rows, in the order in which they are reported: gaps come last."""
    codes = shares[FIRST_LEVEL:].nonzero()[0]
    return np.append(codes, MISSING) if shares[MISSING + FIRST_LEVEL] else codes


def level_names(column: Column, codes: Sequence[int]) -> list[str]:
    name, levels = column.name, column.levels
    return [f"{name}:missing" if code == MISSING else f"{name}={levels[code]}" for code in codes]
