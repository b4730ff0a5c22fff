"""The candidate features of a model, and how a batch of input columns becomes rows of the stack."""

import functools
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, Numbers, is_sparse
from leastwise.errors import InputError
from leastwise.linalg.design import Design
from leastwise.linalg.stack import FIRST_LEVEL, Stack
from leastwise.tables import MISSING, Column
from leastwise.terms.category import Level, level_names
from leastwise.terms.cells import Cells
from leastwise.terms.number import Gap, Value
from leastwise.terms.term import Entry, Feature, Inputs, Stats, columns_of, feature_name


class Basis:
    """`entries` lists the candidates in the order in which they are reported.

    The stack's numbers are the `plain` input columns and then the `computed` features. A basis is
    sent to every worker, so it holds no level's name.
    """

    def __init__(
        self,
        inputs: Sequence[Column],
        entries: Sequence[Entry],
        stats: Stats | None = None,
        redundant: Collection[Entry] = (),
    ) -> None:
        self.input_names = [column.name for column in inputs]
        self.entries, self.stats, self.redundant = entries, stats or {}, redundant
        as_read = [entry for entry in entries if isinstance(entry, int)]
        self.computed = [entry for entry in entries if not isinstance(entry, int)]
        self.categories = [column for column in as_read if inputs[column].role == "category"]
        plain = [column for column in as_read if inputs[column].role != "category"]
        self.plain = np.array(plain, dtype=np.intp)
        read = {at for feature in self.computed for at in columns_of(feature)}
        # The columns that the stack does not hold as they were read: whether each is a category.
        self.only_computed_from = {
            at: inputs[at].role == "category" for at in sorted(read.difference(as_read))
        }
        self.first_computed = 1 + len(plain)
        gappy = [1 + at for at, column in enumerate(plain) if inputs[column].missing]
        self.stack = Stack(
            len(plain) + len(self.computed),
            np.array(gappy, dtype=np.intp),
            [len(inputs[column].levels) + FIRST_LEVEL for column in self.categories],
        )

    def _by_input(self, columns: Ints | list[int], positions: Ints | list[int]) -> Ints:
        places = np.full(len(self.input_names), -1)
        places[columns] = positions
        return places

    @cached_property
    def number_at(self) -> Ints:
        return self._by_input(self.plain, np.arange(1, self.first_computed))

    @cached_property
    def gap_at(self) -> Ints:
        stack = self.stack
        return self._by_input(self.plain[stack.gappy - 1], np.arange(stack.gaps.start, stack.dense))

    @cached_property
    def first_level_at(self) -> Ints:
        firsts = [slots.start + FIRST_LEVEL for slots in self.stack.categories]
        return self._by_input(self.categories, firsts)

    @cached_property
    def computed_at(self) -> dict[Feature, int]:
        return {feature: at for at, feature in enumerate(self.computed, self.first_computed)}

    @cached_property
    def order(self) -> Ints:
        """The positions of the features, in the order of `entries`. A category's gaps come last."""
        stack = self.stack
        if stack.width == self.first_computed:
            return np.arange(1, stack.width)
        number_at, gap_at = self.number_at.tolist(), self.gap_at.tolist()
        slots_of = dict(zip(self.categories, stack.categories, strict=True))
        computed = iter(range(self.first_computed, stack.gaps.start))
        order: list[int] = []
        for entry in self.entries:
            if not isinstance(entry, int):
                order.append(next(computed))
            elif entry in slots_of:
                first = slots_of[entry].start + FIRST_LEVEL
                order += [*range(first, slots_of[entry].stop), first + MISSING]
            else:
                order += [at for at in (number_at[entry], gap_at[entry]) if at > 0]
        return np.array(order, dtype=np.intp)

    @cached_property
    def products(self) -> dict[int, list[int]]:
        """The input columns behind each feature that has several, by its position."""
        behind = (set(columns_of(feature)) for feature in self.computed)
        numbered = enumerate(behind, self.first_computed)
        return {at: sorted(columns) for at, columns in numbered if len(columns) > 1}

    @cached_property
    def sources(self) -> Ints:
        """The input column behind each column of the stack; -1 for the 1 and for `products`."""
        sources = np.concatenate(
            [
                [-1],
                self.plain,
                np.array([feature[0].column for feature in self.computed], dtype=np.intp),
                self.plain[self.stack.gappy - 1],
                np.repeat(np.array(self.categories, dtype=np.intp), self.stack.slot_counts),
            ]
        )
        sources[list(self.products)] = -1
        return sources

    def columns_behind(self, positions: Iterable[int]) -> list[int]:
        """The input columns that these features read, in the order in which they first come up."""
        behind = (self.products.get(at) or [int(self.sources[at])] for at in positions)
        return list(dict.fromkeys(column for columns in behind for column in columns))

    @cached_property
    def is_indicator(self) -> Flags:
        """Which columns of the stack are 0/1 features of our own making."""
        flags = np.arange(self.stack.width) >= self.stack.gaps.start
        flags[self.first_computed : self.stack.gaps.start] = [
            all(factor.is_indicator for factor in feature) for feature in self.computed
        ]
        return flags

    @property
    def is_within_level(self) -> Flags:
        """Which columns of the stack are products with a 0/1 feature."""
        flags = np.zeros(self.stack.width, dtype=bool)
        flags[self.first_computed : self.stack.gaps.start] = [
            any(factor.is_indicator for factor in feature) for feature in self.computed
        ]
        return flags

    def is_plain(self, positions: Ints) -> Flags:
        """Whether each is an input number as it was read."""
        return (positions > 0) & (positions < self.first_computed)

    def feature(self, position: int) -> Feature:
        column = int(self.sources[position])
        if position < self.first_computed:
            return (Value(column),)
        if position < self.stack.gaps.start:
            return self.computed[position - self.first_computed]
        if position < self.stack.dense:
            return (Gap(column),)
        return (Level(column, position - int(self.first_level_at[column])),)

    def position(self, feature: Feature) -> int:
        """-1 if it has none."""
        place = feature[0].place(self) if len(feature) == 1 else -1
        return place if place >= 0 else self.computed_at.get(feature, -1)

    def positions_of(self, other: Basis) -> Ints:
        """Where each column of the `other` stack lies in this one; -1 if it does not."""
        theirs = other.stack
        positions = np.full(theirs.width, -1)
        positions[0], positions[1 : other.first_computed] = 0, self.number_at[other.plain]
        for at in range(other.first_computed, theirs.dense):
            positions[at] = self.position(other.feature(at))
        for column, slots in zip(other.categories, theirs.categories, strict=True):
            if (first := self.first_level_at[column]) >= 0:
                positions[slots] = np.arange(slots.stop - slots.start) + (first - FIRST_LEVEL)
        return positions

    def names(self, positions: Ints, inputs: Sequence[Column]) -> list[str]:
        names = np.empty(len(positions), dtype=object)
        is_plain, sources = self.is_plain(positions), self.sources[positions]
        names[is_plain] = np.array(self.input_names, dtype=object)[sources[is_plain]]
        is_slot = positions >= self.stack.dense
        for at in np.flatnonzero(~is_plain & ~is_slot).tolist():
            position = int(positions[at])
            names[at] = feature_name(self.feature(position), inputs) if position else "(intercept)"
        for column in self.categories:
            own = is_slot & (sources == column)
            codes = positions[own] - self.first_level_at[column]
            names[own] = level_names(inputs[column], codes.tolist())
        listed: list[str] = names.tolist()
        return listed

    def design(self, cells: Cells, steps_from: Cells | None = None) -> Design:
        """For a derivative, comparisons and other steps are taken from the unchanged cells."""
        numbers = cells.numbers(self.plain)
        if self.computed:
            numbers = self._beside_computed(numbers, cells, steps_from)
        slots = np.empty((numbers.shape[0], len(self.categories)), dtype=np.int32)
        for category, column in enumerate(self.categories):
            slots[:, category] = cells.codes(column)
        if self.categories:
            slots += self.stack.first_slots + FIRST_LEVEL
        return Design(self.stack, numbers, slots)

    def _beside_computed(self, plain: Numbers, cells: Cells, steps_from: Cells | None) -> Floats:
        if is_sparse(plain):
            raise InputError("Splines and formula terms would make sparse input dense. Drop them.")
        columns = np.empty((self.stack.number_count, len(plain)))
        columns[: len(self.plain)] = plain.T
        as_read = dict(zip(self.plain.tolist(), columns, strict=False))
        inputs = Inputs(cells, self.input_names, self.stats, as_read)
        if steps_from:
            inputs.steps_from = Inputs(steps_from, self.input_names, self.stats, {})
        for values, feature in zip(columns[len(self.plain) :], self.computed, strict=True):
            values[:] = functools.reduce(np.multiply, (factor.values(inputs) for factor in feature))
        return columns.T


def basis_with(
    features: Sequence[Feature], inputs: Sequence[Column], stats: Stats
) -> tuple[Basis, Ints]:
    """A basis that has these features, and their positions in its stack."""
    entries = dict.fromkeys(each[0].entry() if len(each) == 1 else each for each in features)
    with_gaps = list(inputs)
    for column in range(len(inputs)):
        # The stack has a place for a number's gap indicator.
        if column in entries and entries.pop((Gap(column),), False) is None:
            with_gaps[column] = inputs[column]._replace(missing=1)
    basis = Basis(with_gaps, list(entries), stats)
    return basis, np.array([basis.position(feature) for feature in features], dtype=np.intp)
