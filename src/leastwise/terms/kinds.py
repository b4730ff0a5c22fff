"""The kinds of term that a formula can name, and the factors that a model file can hold."""

from collections.abc import Callable, Sequence

from leastwise.errors import InputError
from leastwise.tables import Column
from leastwise.terms.category import Category, Level
from leastwise.terms.number import Gap, Number, Value
from leastwise.terms.polynomial import OnePower, Polynomial, Power
from leastwise.terms.product import Product
from leastwise.terms.spline import Bend, OneBend, Spline
from leastwise.terms.term import ColumnTerm, Factor, Term
from leastwise.terms.transform import TRANSFORMS, Transformed

_FACTORS: tuple[type[Factor], ...] = (Value, Gap, Level, Power, Bend, *TRANSFORMS.values())
FACTORS = {kind.function: kind for kind in _FACTORS}
# By the function's name in a formula. Each takes a column's position and a degree.
NUMBER_FUNCTIONS: dict[str, Callable[[int, int], ColumnTerm]] = {
    "log": lambda column, _: Transformed(column, TRANSFORMS["log"]),
    "log1p": lambda column, _: Transformed(column, TRANSFORMS["log1p"]),
    "sqrt": lambda column, _: Transformed(column, TRANSFORMS["sqrt"]),
    "poly": Polynomial,
    "power": OnePower,
    "bend": OneBend,
    "spline": lambda column, _: Spline(column),
}


def default_terms(inputs: Sequence[Column], splines: bool) -> list[Term]:
    """A term for each column."""
    for_numbers = Spline if splines else Number
    return [
        Category(at) if column.role == "category" else for_numbers(at)
        for at, column in enumerate(inputs)
    ]


def with_spline(term: Term) -> list[Term]:
    """A number stays beside its spline, since the coding of products asks whether it is there."""
    return [term, Spline(term.column)] if isinstance(term, Number) else [term]


def column_term(position: int, column: Column, function: str, degree: int) -> ColumnTerm:
    """What a formula means by a column, bare or inside a function."""
    if function not in NUMBER_FUNCTIONS:
        return Category(position) if column.role == "category" else Number(position)
    if column.role == "category":
        function = {"power": "poly", "bend": "spline"}.get(function, function)
        raise InputError(f'{function}() needs numbers, but "{column.name}" is a category.')
    return NUMBER_FUNCTIONS[function](position, degree)


def product_of(parts: Sequence[ColumnTerm]) -> Term:
    distinct = tuple(dict.fromkeys(parts))
    return distinct[0] if len(distinct) == 1 else Product(distinct)
