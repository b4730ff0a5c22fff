"""The candidate terms of a model, and how a batch of input columns becomes rows of the stack."""

import functools
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, Numbers, is_sparse
from leastwise.design.factors import Factor, Lesson, Term, factor_values, filled, term_name
from leastwise.design.layout import FIRST_LEVEL, Layout
from leastwise.design.rows import Rows
from leastwise.design.splines import spline_values
from leastwise.errors import InputError
from leastwise.tables import MISSING, Column


class Cells(Protocol):
    """Some rows of a model's input columns, asked for by their position among the inputs."""

    @property
    def row_numbers(self) -> Ints: ...

    def numbers(self, columns: Ints) -> Numbers: ...

    def codes(self, column: int) -> Ints: ...


class Basis:
    """`entries` lists the candidates in the order in which they are reported.

    An entry is either an input column, which stands for its value and gap indicator or for all
    its levels, or a derived term, which is computed with the `lessons` of its columns.
    """

    def __init__(
        self,
        inputs: Sequence[Column],
        entries: Sequence[int | Term],
        lessons: Mapping[int, Lesson] | None = None,
    ) -> None:
        self.inputs = inputs
        self.entries = entries
        self.lessons = lessons or {}
        whole = [entry for entry in entries if isinstance(entry, int)]
        self.derived = [entry for entry in entries if not isinstance(entry, int)]
        self.categories = [column for column in whole if inputs[column].role == "category"]
        plain = [column for column in whole if inputs[column].role != "category"]
        self.plain = np.array(plain, dtype=np.intp)
        gappy = [number for number, column in enumerate(plain) if inputs[column].missing]
        self.layout = Layout(
            len(plain) + len(self.derived),
            np.array(gappy, dtype=np.intp),
            [len(inputs[column].levels) for column in self.categories],
        )

    @cached_property
    def order(self) -> Ints:
        """Stack columns in the order of `entries`; a category's gaps come after its levels."""
        layout = self.layout
        if layout.width == len(self.plain) + 2:
            return np.arange(layout.numbers)
        number_of = {column: number for number, column in enumerate(self.plain.tolist())}
        gap_of = {number: layout.one + 1 + gap for gap, number in enumerate(layout.gappy.tolist())}
        category_of = {column: category for category, column in enumerate(self.categories)}
        derived = iter(range(len(self.plain), layout.numbers))
        order: list[int] = []
        for entry in self.entries:
            if not isinstance(entry, int):
                order.append(next(derived))
            elif entry in number_of:
                number = number_of[entry]
                order += [number, gap_of[number]] if number in gap_of else [number]
            else:
                first = layout.dense + int(layout.first_slots[category_of[entry]]) + FIRST_LEVEL
                order += [*range(first, first + len(self.inputs[entry].levels)), first + MISSING]
        return np.array(order, dtype=np.intp)

    @cached_property
    def sources(self) -> Ints:
        """The (first) input column behind each stack column; -1 for the target and the 1."""
        return np.concatenate(
            [
                self.plain,
                [*(term[0].column for term in self.derived), -1, -1],
                self.plain[self.layout.gappy],
                np.repeat(np.array(self.categories, dtype=np.intp), self.layout.slot_counts),
            ]
        )

    @cached_property
    def is_indicator(self) -> Flags:
        """Which stack columns are 0/1 columns of our own making."""
        flags = np.arange(self.layout.width) > self.layout.one
        flags[len(self.plain) : self.layout.numbers] = [
            all(factor.function in ("level", "missing") for factor in term) for term in self.derived
        ]
        return flags

    def term(self, position: int) -> Term:
        """The factors of a stack column."""
        layout, column = self.layout, int(self.sources[position])
        if position < len(self.plain):
            return (Factor(column),)
        if position < layout.numbers:
            return self.derived[position - len(self.plain)]
        if position < layout.dense:
            return (Factor(column, "missing"),)
        first = layout.dense + layout.first_slots[self.categories.index(column)] + FIRST_LEVEL
        return (Factor(column, "level", int(position - first)),)

    def names(self, positions: Ints) -> list[str]:
        plain = [self.inputs[column].name for column in self.plain.tolist()]
        return [
            plain[position]
            if position < len(plain)
            else term_name(self.term(position), self.inputs)
            for position in positions.tolist()
        ]

    def rows(self, cells: Cells) -> Rows:
        numbers = cells.numbers(self.plain)
        if self.derived:
            numbers = self._beside_derived(numbers, cells)
        slots = np.empty((numbers.shape[0], len(self.categories)), dtype=np.int32)
        for category, column in enumerate(self.categories):
            slots[:, category] = cells.codes(column)
        if self.categories:
            slots += self.layout.first_slots + FIRST_LEVEL
        return Rows(self.layout, numbers, slots)

    def _beside_derived(self, plain: Numbers, cells: Cells) -> Floats:
        if is_sparse(plain):
            raise InputError("Splines and formula terms would make sparse input dense. Drop them.")
        numbers = np.empty((len(plain), self.layout.numbers), order="F")
        numbers[:, : len(self.plain)] = plain
        read: dict[int, Floats | Ints] = dict(zip(self.plain.tolist(), numbers.T, strict=False))

        def cells_of(column: int) -> Floats | Ints:
            if column not in read:
                is_category = self.inputs[column].role == "category"
                read[column] = (
                    cells.codes(column) if is_category else cells.numbers(np.array([column]))[:, 0]
                )
            return read[column]

        # A column's splines are consecutive terms, and share most of their work.
        @functools.lru_cache(maxsize=2)
        def splines(column: int) -> Floats:
            lesson = self.lessons[column]
            return spline_values(filled(cells_of(column), lesson), lesson.knots)

        def values_of(factor: Factor) -> Floats:
            column = factor.column
            if factor.function == "spline":
                return np.asarray(splines(column)[factor.argument - 1])
            name, lesson = self.inputs[column].name, self.lessons[column]
            return factor_values(factor, cells_of(column), lesson, name, cells.row_numbers)

        for values, term in zip(numbers.T[len(self.plain) :], self.derived, strict=True):
            values[:] = functools.reduce(np.multiply, map(values_of, term))
        return numbers
