"""The fixed list of functions that terms are made of. A term is a product of factors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.design.layout import FIRST_LEVEL
from leastwise.design.splines import spline_values
from leastwise.errors import InputError
from leastwise.tables import MISSING, Column


class Transform(NamedTuple):
    apply: Callable[[Floats], Floats]
    undo: Callable[[Floats], Floats]
    domain: str


TRANSFORMS = {
    "log": Transform(np.log, np.exp, "above 0"),
    "log1p": Transform(np.log1p, np.expm1, "above -1"),
    "sqrt": Transform(np.sqrt, lambda root: np.maximum(root, 0) ** 2, "of 0 or more"),
}
NUMBER_FUNCTIONS = ("value", "power", "spline", "missing", *TRANSFORMS)


class Factor(NamedTuple):
    """A function of one input column. `argument` is a power, a knot or a level's code."""

    column: int
    function: str = "value"
    argument: int = 0


Term = tuple[Factor, ...]


class Lesson(NamedTuple):
    """What the training rows taught about one column."""

    mean: float = 0.0
    knots: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()  # of each slot
    span: tuple[float, float] = (np.inf, -np.inf)


def transformed(function: str, values: Floats, name: str, row_numbers: Ints) -> Floats:
    transform = TRANSFORMS[function]
    with np.errstate(all="ignore"):
        result = transform.apply(values)
    outside = np.flatnonzero(~np.isfinite(result))
    if len(outside):
        raise InputError(
            f'{function}({name}) needs values {transform.domain}, but column "{name}" holds '
            f"{values[outside[0]]:g} in row {row_numbers[outside[0]] + 1:,}. "
            "Correct or remove the row, or use another function."
        )
    return result


def filled(cells: Floats | Ints, lesson: Lesson) -> Floats:
    values = cells.astype(np.float64)
    values[np.isnan(values)] = lesson.mean
    return values


def factor_values(
    factor: Factor, cells: Floats | Ints, lesson: Lesson, name: str, row_numbers: Ints
) -> Floats:
    """Evaluate a factor on a column's numbers or codes, filling gaps and unseen levels."""
    if factor.function == "level":
        shares = np.array(lesson.shares)
        slot = factor.argument + FIRST_LEVEL
        by_slot = np.where(shares > 0, 0.0, shares[slot])
        by_slot[slot] = 1
        return by_slot[cells.astype(np.intp) + FIRST_LEVEL]
    if factor.function == "missing":
        return np.isnan(cells).astype(np.float64)
    values = filled(cells, lesson)
    if factor.function == "power":
        return values**factor.argument
    if factor.function == "spline":
        return np.asarray(spline_values(values, lesson.knots)[factor.argument - 1])
    if factor.function == "value":
        return values
    return transformed(factor.function, values, name, row_numbers)


def term_name(term: Term, inputs: Sequence[Column]) -> str:
    return ":".join(_factor_name(factor, inputs[factor.column]) for factor in term)


def _factor_name(factor: Factor, column: Column) -> str:
    match factor.function:
        case "value":
            return column.name
        case "level" if factor.argument != MISSING:
            return f"{column.name}={column.levels[factor.argument]}"
        case "level" | "missing":
            return f"{column.name}:missing"
        case "power":
            return f"{column.name}^{factor.argument}"
        case "spline":
            return f"spline({column.name})[{factor.argument}]"
    return f"{factor.function}({column.name})"
