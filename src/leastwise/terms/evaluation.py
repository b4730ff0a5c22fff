"""An expression meets the columns of a table: first their roles and levels, then their rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.errors import InputError, listed, suggestion
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.tables import MISSING, Column
from leastwise.terms.cells import BatchCells, Cells, column_numbers
from leastwise.terms.expression import COMPARISONS, DATE_FUNCTIONS, OPERATIONS, Node, column, number

_TRUTHS = {"false": 0.0, "true": 1.0}


class Reader(Protocol):
    """Columns, by their place among those that an expression names."""

    def numbers(self, place: int) -> Floats: ...

    def gaps(self, place: int) -> Floats: ...

    def codes(self, place: int) -> Ints: ...


class Lowering:
    """Checks a tree against its columns, and rewrites it so that it needs no name or text.

    With `fills`, a category's gap is a level like any other, and so never unknown. If it
    `knows_levels`, a level that the column lacks is a typing error.
    """

    def __init__(self, columns: Sequence[Column], fills: bool, knows_levels: bool) -> None:
        self._columns = {each.name: (place, each) for place, each in enumerate(columns)}
        self._fills, self._knows_levels = fills, knows_levels

    def __call__(self, tree: Node) -> Node:
        kind, operands = tree.kind, tree.operands
        if kind == "text":
            raise InputError(
                f"The text {tree} can only be compared with a column. A column's name goes in "
                "`backticks`."
            )
        if kind == "column":
            place, own = self._columns[tree.value]
            if own.role != "category":
                return Node("numbers", value=place)
            values = _level_numbers(own)
            return self._by_level(place, values, float(np.mean(values or [0])), self._fills)
        if kind == "missing":
            return self._gaps(tree)
        if kind == "in" or kind in COMPARISONS:
            return self._comparison(tree)
        if kind in ("and", "or") and any(each.kind in ("number", "text") for each in operands):
            raise InputError(
                f"In {tree}, each side of {kind} must be a whole condition. For one of several "
                "values, write as in month in (5, 6)."
            )
        if kind in DATE_FUNCTIONS and not self._is_date(operands[0]):
            raise InputError(f"{tree} needs a date, and {operands[0]} is not one.")
        return tree._replace(operands=tuple(map(self, operands)))

    def _role(self, tree: Node) -> str:
        return self._columns[tree.value][1].role if tree.kind == "column" else ""

    def _is_date(self, tree: Node) -> bool:
        if tree.kind in ("+", "-", "I"):
            return sum(map(self._is_date, tree.operands)) == 1
        return self._role(tree) == "date"

    def _by_level(self, place: int, values: Sequence[float], other: float, knows: bool) -> Node:
        """`other` is for a level that is new, if it `knows` what to make of one."""
        unseen, gap = (other if each else np.nan for each in (knows, self._fills))
        return Node("levels", value=(place, np.array([unseen, gap, *values])))

    def _gaps(self, tree: Node) -> Node:
        [operand] = tree.operands
        if operand.kind != "column":
            raise InputError(f"{tree} needs one column, as in missing(age).")
        place, own = self._columns[operand.value]
        if own.role != "category":
            return Node("gaps", value=place)
        is_gap = np.arange(len(own.levels) + FIRST_LEVEL) == MISSING + FIRST_LEVEL
        return Node("levels", value=(place, 1.0 * is_gap))

    def _comparison(self, tree: Node) -> Node:
        subject, *others = sides = tree.operands
        if subject.kind == "text" and tree.kind in ("==", "!="):
            subject, others = others[0], [subject]
        if self._role(subject) == "category" and all(each.kind == "text" for each in others):
            return self._level_test(tree, subject, [each.value for each in others])
        has_date = any(map(self._is_date, sides))
        if has_date and any(each.kind == "number" for each in sides):
            raise InputError(
                f"{tree} compares a date with a number. Write the date in quotes, as in "
                "'2024-12-31', or use year()."
            )
        lowered = [_constant(each, has_date) or self(each) for each in sides]
        return tree._replace(operands=tuple(lowered))

    def _level_test(self, tree: Node, subject: Node, texts: Sequence[str]) -> Node:
        place, own = self._columns[subject.value]
        if tree.kind not in ("==", "!=", "in"):
            raise InputError(
                f'{tree} cannot be told: the levels of "{own.name}" have no order. Use == or in.'
            )
        wanted = {text.strip() for text in texts}
        if self._knows_levels and (unknown := wanted.difference(own.levels)):
            hint = suggestion(min(unknown), own.levels)
            raise InputError(f'Column "{own.name}" has no level "{min(unknown)}". {hint}')
        differs = tree.kind == "!="
        values = [float((level in wanted) != differs) for level in own.levels]
        return self._by_level(place, values, float(differs), True)


def _level_numbers(own: Column) -> list[float]:
    try:
        return [
            _TRUTHS[key] if (key := each.casefold()) in _TRUTHS else float(each)
            for each in own.levels
        ]
    except ValueError:
        raise InputError(
            f'"{own.name}" holds text, such as {listed(own.levels[:2])}, so it cannot be computed '
            f"with. Compare it with a level in quotes, as in {column(own.name)} == "
            f"{Node('text', value=own.levels[0])}."
        ) from None


def _constant(tree: Node, is_date: bool) -> Node | None:
    """Text that stands for a date or a number."""
    if tree.kind != "text":
        return None
    try:
        if not is_date:
            return number(float(tree.value))
        if re.match(r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?$", tree.value):
            return number(np.datetime64(tree.value, "s").astype(np.int64) / 86_400)
    except ValueError:
        pass
    wanted = (
        "a date written as '2024-12-31'" if is_date else "a number, or compared with a category"
    )
    raise InputError(f"The text {tree} must be {wanted}.")


def evaluate(lowered: Node, reader: Reader, for_steps: Reader | None = None) -> Floats:
    """NaN where a gap leaves it unknown, or where it has no value.

    The parts that move only in steps are read `for_steps`, if that is given.
    """
    with np.errstate(all="ignore"):
        return _value(lowered, reader, for_steps)


def _value(tree: Node, reader: Reader, for_steps: Reader | None) -> Floats:
    """As a closure it would refer to itself, and that cycle would keep each batch in memory."""
    if for_steps and (tree.is_flag or tree.kind in ("floor", *DATE_FUNCTIONS)):
        return evaluate(tree, for_steps)
    match tree.kind:
        case "number":
            return np.array([tree.value])
        case "numbers":
            return reader.numbers(tree.value)
        case "gaps":
            return reader.gaps(tree.value)
        case "levels":
            place, by_slot = tree.value
            return np.asarray(by_slot[reader.codes(place).astype(np.intp) + FIRST_LEVEL])
    first, *rest = (_value(each, reader, for_steps) for each in tree.operands)
    if tree.kind == "scale":
        return np.asarray((first - tree.value[0]) / tree.value[1])
    if tree.kind == "in":
        return np.asarray(np.sign(sum(OPERATIONS["=="][0](first, each) for each in rest)))
    return np.asarray(OPERATIONS[tree.kind][0](first, *rest), dtype=np.float64)


def refuse_undefined(
    tree: Node, is_undefined: np.typing.NDArray[np.bool_], row_numbers: Ints
) -> None:
    if is_undefined.any():
        row = row_numbers[np.broadcast_to(is_undefined, len(row_numbers)).argmax()] + 1
        raise InputError(
            f"{tree} has no finite value in row {row:,}, as with a logarithm of 0 or a division by "
            f"0. Correct {listed(tree.columns)} there, or fit without such rows by --where."
        )


class CellReader(NamedTuple):
    """Columns as they were read, with NaN in their gaps."""

    cells: Cells
    columns: Sequence[int]  # of the cells, for each place

    def numbers(self, place: int) -> Floats:
        return column_numbers(self.cells, self.columns[place])

    def gaps(self, place: int) -> Floats:
        return np.isnan(self.numbers(place)).astype(np.float64)

    def codes(self, place: int) -> Ints:
        return self.cells.codes(self.columns[place])


class Derived(NamedTuple):
    """A value that each row has beside its features, such as its target or its offset."""

    tree: Node
    columns: tuple[Column, ...]  # in the order of the tree's own

    @staticmethod
    def of(own: Column) -> Derived:
        return Derived(column(own.name), (own._replace(missing=0),))

    @property
    def is_plain(self) -> bool:
        return self.tree.kind == "column"

    @property
    def name(self) -> str:
        return str(self.tree.value if self.is_plain else self.tree)

    def on(self, columns: Sequence[Column], positions: Mapping[str, int]) -> Placed:
        """In a table with these columns."""
        places = [positions[each.name] for each in self.columns]
        own = [
            columns[at]._replace(name=each.name)
            for at, each in zip(places, self.columns, strict=True)
        ]
        are_categories = [each.role == "category" for each in own]
        return Placed(self.tree, Lowering(own, False, False)(self.tree), places, are_categories)


class Placed(NamedTuple):
    tree: Node
    lowered: Node
    positions: list[int]  # in the table
    are_categories: list[bool]

    def __call__(self, cells: BatchCells) -> Floats:
        """NaN where a gap leaves it unknown. Any other row must have a value."""
        own = replace(cells, positions=np.array(self.positions))
        reader = CellReader(own, range(len(self.positions)))
        values = evaluate(self.lowered, reader)
        if (is_undefined := ~np.isfinite(values)).any():
            for place, is_category in enumerate(self.are_categories):
                is_undefined &= reader.codes(place) >= 0 if is_category else reader.gaps(place) == 0
            refuse_undefined(self.tree, is_undefined, own.row_numbers)
        return np.where(np.isfinite(values), values, np.nan)
