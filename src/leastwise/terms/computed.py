"""Terms that are expressions: a number, as I(x^2), or its levels, as factor(month(d))."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.errors import InputError
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.tables import Column
from leastwise.terms.evaluation import Lowering, evaluate, refuse_undefined
from leastwise.terms.expression import Node, number
from leastwise.terms.term import (
    ColumnStats,
    ColumnTerm,
    Expanded,
    Expansion,
    Factor,
    Inputs,
    Learned,
)

MOST_LEVELS = 500
_USUAL_LEVELS = 12


class _FilledReader(NamedTuple):
    inputs: Inputs
    columns: Sequence[int]

    def numbers(self, place: int) -> Floats:
        return self.inputs.filled(self.columns[place])

    def gaps(self, place: int) -> Floats:
        return np.isnan(self.inputs.numbers(self.columns[place])).astype(np.float64)

    def codes(self, place: int) -> Ints:
        return self.inputs.codes(self.columns[place])


@dataclass(frozen=True)
class Computed(Factor):
    """It is known by its label, whatever a training set has put in its `scale`."""

    label: str = field(kw_only=True)
    read: tuple[int, ...] = field(kw_only=True)
    tree: Node = field(kw_only=True, compare=False)
    lowered: Node = field(kw_only=True, compare=False)

    function = "expression"

    @staticmethod
    def of(tree: Node, label: str, read: tuple[int, ...], columns: Sequence[Column]) -> Computed:
        """`columns` are those that it reads."""
        kind = ComputedFlag if tree.is_flag else Computed
        lowered = Lowering(columns, fills=True, knows_levels=False)(tree)
        return kind(read[0], label=label, read=read, tree=tree, lowered=lowered)

    @property
    def columns(self) -> tuple[int, ...]:
        return self.read

    def values(self, inputs: Inputs) -> Floats:
        for_steps = _FilledReader(inputs.steps_from, self.read) if inputs.steps_from else None
        values = evaluate(self.lowered, _FilledReader(inputs, self.read), for_steps)
        refuse_undefined(self.tree, ~np.isfinite(values), inputs.cells.row_numbers)
        return values

    def name(self, inputs: Sequence[Column]) -> str:
        return self.label

    def renumbered(self, codes: Mapping[int, Ints]) -> Self:
        def renumbered(node: Node) -> Node:
            if node.kind != "levels" or (new := codes.get(self.read[node.value[0]])) is None:
                return node._replace(operands=tuple(map(renumbered, node.operands)))
            is_kept = np.append([True] * FIRST_LEVEL, np.diff(new, prepend=-1) > 0)
            return node._replace(value=(node.value[0], node.value[1][is_kept]))

        return replace(self, lowered=renumbered(self.lowered))


class ComputedFlag(Computed):
    is_indicator = True


def with_scales(tree: Node, learned: Mapping[Node, Learned]) -> Node:
    if tree.kind != "scale":
        return tree._replace(operands=tuple(with_scales(each, learned) for each in tree.operands))
    own = learned[tree.operands[0]]
    return tree._replace(value=(own.mean, own.spread or 1.0))


def scaled_parts(tree: Node) -> list[Node]:
    parts = [node.operands[0] for node in tree.walk() if node.kind == "scale"]
    if any(node.kind == "scale" for part in parts for node in part.walk()):
        raise InputError(f"{tree} has one scale() inside another. Keep one.")
    return parts


@dataclass(frozen=True)
class Expression(ColumnTerm):
    tree: Node
    label: str
    read: tuple[int, ...]
    inputs: tuple[Column, ...] = field(compare=False)  # those that it reads

    @property
    def columns(self) -> tuple[int, ...]:
        return self.read

    @property
    def studied(self) -> list[Node]:
        """The parts whose values it must learn about."""
        return scaled_parts(self.tree)

    def factors(self, stats: ColumnStats) -> list[Factor]:
        return [
            Computed.of(with_scales(self.tree, stats.learned), self.label, self.read, self.inputs)
        ]

    def title(self, inputs: Sequence[Column]) -> str:
        return self.label


class ExpressionLevels(Expression):
    """An indicator for each value. A value that training did not show counts as the first."""

    @property
    def studied(self) -> list[Node]:
        if scaled_parts(self.tree):
            raise InputError(f"factor({self.tree}) holds a scale(), which would change no level.")
        return [self.tree]

    def factors(self, stats: ColumnStats) -> list[Factor]:
        if (values := stats.learned[self.tree].values) is None:
            raise InputError(
                f"factor({self.tree}) would have over {MOST_LEVELS} levels. Round it with floor(), "
                "or add it to the table as a column."
            )
        tests = (Node("==", (self.tree, number(value))) for value in values)
        return [
            Computed.of(test, f"{self.label}={test.operands[1]}", self.read, self.inputs)
            for test in tests
        ]

    def reference_factor(self, expansion: Expansion) -> Factor | None:
        return next(iter(self.factors(expansion.stats[self.column])), None)

    def expand(self, expansion: Expansion) -> Iterator[Expanded]:
        for at, factor in enumerate(self.factors(expansion.stats[self.column])):
            is_reference = not at and expansion.has_intercept
            if not is_reference or expansion.is_kept_anyway(self.column):
                yield Expanded(factor.entry(), is_reference)

    def title(self, inputs: Sequence[Column]) -> str:
        return f"factor({self.label})"

    def size(self, inputs: Sequence[Column]) -> int:
        return _USUAL_LEVELS
