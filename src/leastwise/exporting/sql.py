"""Small builders of SQL trees. Names and text only ever become identifiers and literals."""

import functools
from collections.abc import Iterable, Sequence

from sqlglot import exp

Sql = exp.Expr
# Databases limit how deep an expression may be, and each + of a flat sum is a level.
_LONGEST_SUM = 20


def number(value: float) -> Sql:
    """With an exponent, without which DuckDB would read a decimal of limited digits."""
    text = repr(abs(float(value)))
    literal = exp.Literal(
        this=text if "e" in text else f"{text.removesuffix('.0')}e0", is_string=False
    )
    return exp.Neg(this=literal) if value < 0 else literal


def numbers(values: Iterable[float]) -> Sql:
    """A list that stays on one line."""
    return exp.Var(this=", ".join(number(each).sql() for each in values))


def text(value: str) -> Sql:
    return exp.Literal.string(value)


def name(value: str) -> exp.Identifier:
    return exp.Identifier(this=value, quoted=True)


def _operand(value: Sql | float) -> Sql:
    if not isinstance(value, Sql):
        return number(value)
    return exp.Paren(this=value) if isinstance(value, exp.Binary | exp.Not) else value


def binary(kind: type[Sql], left: Sql | float, right: Sql | float) -> Sql:
    def operand(value: Sql | float) -> Sql:
        binds_tighter = isinstance(value, exp.Mul | exp.Div) and kind is not exp.Mul
        return value if isinstance(value, Sql) and binds_tighter else _operand(value)

    tree: Sql = kind(this=operand(left), expression=operand(right))
    return tree


plus, minus, times = (functools.partial(binary, kind) for kind in (exp.Add, exp.Sub, exp.Mul))


def over(left: Sql | float, right: Sql | float) -> Sql:
    return exp.Div(this=_operand(left), expression=_operand(right), typed=True)


def remainder(left: Sql, right: Sql | float) -> Sql:
    """With the divisor's sign, as in NumPy."""
    return minus(left, times(right, exp.Floor(this=over(left, right))))


def total(terms: Sequence[Sql]) -> Sql:
    if len(terms) > _LONGEST_SUM:
        starts = range(0, len(terms), _LONGEST_SUM)
        return total([exp.Paren(this=total(terms[at : at + _LONGEST_SUM])) for at in starts])
    return functools.reduce(lambda left, right: exp.Add(this=left, expression=right), terms)


def either(conditions: Iterable[Sql]) -> Sql:
    return functools.reduce(lambda left, right: exp.Or(this=left, expression=right), conditions)


def is_null(value: Sql) -> Sql:
    return exp.Is(this=value, expression=exp.Null())


def cases(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql, subject: Sql | None = None) -> Sql:
    ifs = [exp.If(this=condition, true=value) for condition, value in branches]
    return exp.Case(this=subject, ifs=ifs, default=otherwise) if ifs else otherwise


def flag(condition: Sql) -> Sql:
    return cases([(condition, number(1))], number(0))


def cast(value: Sql, kind: str) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build(kind))


def at_least(value: Sql, least: float) -> Sql:
    return exp.Greatest(this=value, expressions=[number(least)], ignore_nulls=True)


def at_most(value: Sql, most: float) -> Sql:
    return exp.Least(this=value, expressions=[number(most)], ignore_nulls=True)


def exponential(value: Sql, most: float = 300) -> Sql:
    """PostgreSQL fails where it would underflow or overflow. A link stops at that `most` too."""
    return exp.Exp(this=at_most(at_least(value, -700), most))
