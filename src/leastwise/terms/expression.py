"""Arithmetic and comparisons on columns, as one small tree. Nothing in it is ever run as code."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.terms.axes import part_of

DEEPEST = 100
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# How tightly each sign binds. Only "not" and "negative" take one operand.
BINDINGS = {
    "or": 1, "and": 2, "not": 3, **dict.fromkeys((*COMPARISONS, "in"), 4),
    "+": 5, "-": 5, "*": 6, "/": 6, "%": 6, "negative": 7, "^": 8,
}  # fmt: skip
DATE_FUNCTIONS = ("year", "month", "weekday", "hour")
_RESERVED = ("and", "or", "not", "in", "TRUE", "True", "FALSE", "False")


class Node(NamedTuple):
    """A `number`, a `text` or a `column`, which is its value; or an operation on its operands."""

    kind: str
    operands: tuple[Node, ...] = ()
    value: Any = None

    def walk(self) -> Iterator[Node]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.operands)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.value for node in self.walk() if node.kind == "column"))

    @property
    def is_flag(self) -> bool:
        """Whether it can only be 0 or 1."""
        if self.kind in ("I", "()"):
            return self.operands[0].is_flag
        return self.kind in (*COMPARISONS, "in", "and", "or", "not", "missing")

    def __str__(self) -> str:
        """As it can be typed."""
        kind, operands = self.kind, self.operands
        if kind == "column":
            return written_name(self.value)
        if kind == "number":
            return repr(self.value).removesuffix(".0")
        if kind == "text":
            return f"'{self.value}'" if "'" not in self.value else f'"{self.value}"'
        if kind not in BINDINGS:
            return f"{kind * (kind != '()')}({operands[0]})"
        binding = BINDINGS[kind]
        if len(operands) == 1:
            return ("not " if kind == "not" else "-") + _bracketed(operands[0], binding)
        left = _bracketed(operands[0], binding + (kind in ("^", "in", *COMPARISONS)))
        if kind == "in":
            return f"{left} in ({', '.join(map(str, operands[1:]))})"
        right = _bracketed(operands[1], binding + (kind != "^"))
        return f"{left}^{right}" if kind == "^" else f"{left} {kind} {right}"

    def to_json(self) -> list[Any]:
        if not self.operands:
            return [self.kind, self.value]
        return [self.kind, *(each.to_json() for each in self.operands), *(self.value or ())]


def column(name: str) -> Node:
    return Node("column", value=name)


def number(value: float) -> Node:
    return Node("number", value=float(value))


def written_name(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d][\w.]*", name) and name not in _RESERVED
    return name if is_plain else f"`{name}`"


def _bracketed(node: Node, least: int) -> str:
    return f"({node})" if BINDINGS.get(node.kind, least) < least else str(node)


def _compared(test: Callable[[Floats, Floats], Any]) -> Callable[[Floats, Floats], Floats]:
    return lambda left, right: np.where(np.isnan(left + right), np.nan, test(left, right))


def _both(left: Floats, right: Floats) -> Floats:
    """A gap is unknown, so one side that is false settles it."""
    return np.where((left == 0) | (right == 0), 0.0, np.sign(np.abs(left)) * np.sign(np.abs(right)))


def _negated(values: Floats) -> Floats:
    return 1 - np.sign(np.abs(values))


def _months(days: Floats) -> Floats:
    """Since the start of 1970."""
    whole = np.floor(np.nan_to_num(days).clip(-1e9, 1e9)).astype(np.int64)
    months: Floats = (
        whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) + 0 * days
    )
    return months


# By kind, what it does and how many operands it takes.
OPERATIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "+": (np.add, 2),
    "-": (np.subtract, 2),
    "*": (np.multiply, 2),
    "/": (np.divide, 2),
    "%": (np.mod, 2),
    "^": (np.power, 2),
    "==": (_compared(np.equal), 2),
    "!=": (_compared(np.not_equal), 2),
    "<": (_compared(np.less), 2),
    "<=": (_compared(np.less_equal), 2),
    ">": (_compared(np.greater), 2),
    ">=": (_compared(np.greater_equal), 2),
    "and": (_both, 2),
    "or": (lambda left, right: 1 - _both(_negated(left), _negated(right)), 2),
    "not": (_negated, 1),
    "negative": (np.negative, 1),
    "()": (np.positive, 1),
    "I": (np.positive, 1),
    "log": (np.log, 1),
    "log1p": (np.log1p, 1),
    "log2": (np.log2, 1),
    "log10": (np.log10, 1),
    "exp": (np.exp, 1),
    "sqrt": (np.sqrt, 1),
    "abs": (np.abs, 1),
    "floor": (np.floor, 1),
    "year": (lambda days: 1970 + _months(days) // 12, 1),
    "month": (lambda days: 1 + _months(days) % 12, 1),
    "weekday": (lambda days: part_of(days, "weekday"), 1),
    "hour": (lambda days: np.floor(part_of(days, "hour")) % 24, 1),
}
FUNCTIONS = (
    *(kind for kind in OPERATIONS if kind.isalnum() and kind not in BINDINGS),
    "scale",
    "missing",
)


def too_deep() -> InputError:
    return InputError(
        f"An expression may nest at most {DEEPEST} operations deep, and each + of a long sum "
        "counts. Put brackets round parts of the sum."
    )


def from_json(entry: Any, depth: int = 0) -> Node:
    """Raises ValueError for anything but a tree that `to_json` could have written."""
    if not isinstance(entry, list) or len(entry) < 2 or depth > DEEPEST + 2:
        raise ValueError("bad expression")
    kind, *rest = entry
    match kind, rest:
        case (("column" | "text"), [str() as value]):
            return Node(kind, value=value)
        case ("number", [float() | int() as value]) if math.isfinite(value):
            return number(value)
        case ("scale", [operand, float() | int() as mean, float() | int() as spread]):
            return Node(kind, (from_json(operand, depth + 1),), (float(mean), float(spread)))
    counts = {"in": max(len(rest), 2), "missing": 1} | {
        name: each[1] for name, each in OPERATIONS.items()
    }
    if not isinstance(kind, str) or counts.get(kind) != len(rest):
        raise ValueError("bad expression")
    return Node(kind, tuple(from_json(each, depth + 1) for each in rest))
