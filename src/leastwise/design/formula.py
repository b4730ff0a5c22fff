"""Formulas in the notation of R and statsmodels. They are parsed, and never run as code."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from leastwise.design.factors import TRANSFORMS
from leastwise.errors import InputError, listed

_FUNCTIONS = ("C", *TRANSFORMS, "poly", "spline")
_HIGHEST_POWER = 20
_MOST_CHARACTERS = 100_000
_HIGHEST_ORDER = 12


class Call(NamedTuple):
    """One factor as it was typed: `poly(x, 3)` is Call("x", "poly", 3)."""

    name: str
    function: str = "value"
    degree: int = 1


class Formula(NamedTuple):
    target: Call
    terms: tuple[tuple[Call, ...], ...]
    intercept: bool
    has_dot: bool

    def names(self, function: str | None = None) -> tuple[str, ...]:
        """The feature columns named, or those inside one function."""
        calls = (call for term in self.terms for call in term)
        return tuple({call.name: 0 for call in calls if function in (None, call.function)})


# Stands for `.` until the table has been read.
_OTHERS = "\0others"


def parse_formula(text: str, others: Sequence[str] | None = None) -> Formula:
    """Parse `text`, with `.` standing for the columns `others`, or for nothing if not yet known."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    _check_size(text)
    context = {"__formulaic_variables_available__": [_OTHERS] if others is None else list(others)}
    try:
        parsed = DefaultFormulaParser().get_terms(text, context=context)
        sides = [
            [
                [_call(factor.expr, factor.eval_method.value) for factor in term.factors]
                for term in side
            ]
            for side in (parsed.lhs, parsed.rhs)
        ]
    except (FormulaicError, SyntaxError, RecursionError) as error:
        reason = str(error).split("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot read the formula: {reason}. Put names with spaces or signs in `backticks`."
        ) from None
    except (AttributeError, TypeError):
        raise InputError('A formula has the form "target ~ a + b".') from None
    left, right = sides
    if len(left) != 1 or len(left[0]) != 1 or left[0][0].function not in ("value", *TRANSFORMS):
        raise InputError("Left of ~ stands one column, alone or inside log, log1p or sqrt.")
    constant = [Call("", "one")]
    terms = [tuple(term) for term in right if term != constant]
    if any(call.function == "one" for term in terms for call in term):
        raise InputError("A number cannot be a factor in a formula. Put names in `backticks`.")
    known = [term for term in terms if all(call.name != _OTHERS for call in term)]
    return Formula(left[0][0], tuple(sorted(known, key=len)), constant in right, known != terms)


def _check_size(text: str) -> None:
    # Each * doubles the terms, so a short formula could keep the parser busy for ever.
    bare = re.sub(r"`[^`]*`", "", text)
    powers = [int(power) for power in re.findall(r"(?:\*\*|\^)\s*(\d{1,9})", bare)]
    chain = max(part.count("*") for part in bare.split("+"))
    if len(text) > _MOST_CHARACTERS or chain >= _HIGHEST_ORDER or sum(powers) > _HIGHEST_ORDER:
        raise InputError(
            f"The formula is too large: at most {_MOST_CHARACTERS:,} characters and interactions "
            f"of {_HIGHEST_ORDER} columns. Write out the terms that you need."
        )


def _call(expression: str, method: str) -> Call:
    if method == "lookup":
        return Call(expression)
    if method == "literal":
        return Call("", "one") if expression == "1" else Call(expression.strip("\"'"))
    quoted = re.sub(r"`([^`]*)`", lambda match: repr(match[1]), expression)
    node = ast.parse(quoted, mode="eval").body
    match node:
        case ast.Call(ast.Name("poly"), [column, ast.Constant(int(degree))], []):
            if not 1 <= degree <= _HIGHEST_POWER:
                raise InputError(f"In {expression}, the degree must be 1 to {_HIGHEST_POWER}.")
            return Call(_name(column, expression), "poly", degree)
        case ast.Call(
            ast.Name(function) | ast.Attribute(ast.Name("np"), function), [column], []
        ) if function in _FUNCTIONS and function != "poly":
            return Call(_name(column, expression), function)
    return Call(_name(node, expression))


def _name(node: ast.expr, expression: str) -> str:
    match node:
        case ast.Name(name) | ast.Constant(str(name)):
            return name
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
            return name
        case ast.Attribute(owner, attribute):
            return f"{_name(owner, expression)}.{attribute}"
    raise InputError(
        f'A formula cannot hold "{expression}". Its functions are {listed(_FUNCTIONS)}, '
        "each of one column; poly also takes a degree, as in poly(x, 2)."
    )
