"""A formula's expression in SQL."""

import math
from collections.abc import Callable, Sequence

from sqlglot import exp

from leastwise.exporting import sql
from leastwise.exporting.sql import Sql
from leastwise.exporting.sql_columns import SqlColumn
from leastwise.terms.expression import DATE_FUNCTIONS, Node

_COMPARISONS: dict[str, type[Sql]] = {
    "==": exp.EQ,
    "!=": exp.NEQ,
    "<": exp.LT,
    "<=": exp.LTE,
    ">": exp.GT,
    ">=": exp.GTE,
}
FUNCTIONS: dict[str, Callable[..., Sql]] = {
    "+": sql.plus,
    "-": sql.minus,
    "*": sql.times,
    "/": sql.over,
    "%": sql.remainder,
    "^": lambda base, power: exp.Anonymous(this="POWER", expressions=[base, power]),
    "negative": lambda value: sql.minus(0, value),
    "()": lambda value: value,
    "I": lambda value: value,
    "log": lambda value: exp.Ln(this=value),
    "log1p": lambda value: exp.Ln(this=sql.plus(value, 1)),
    "log2": lambda value: sql.over(exp.Ln(this=value), math.log(2)),
    "log10": lambda value: sql.over(exp.Ln(this=value), math.log(10)),
    "exp": lambda value: exp.Exp(this=sql.at_least(value, -700)),
    "sqrt": lambda value: exp.Sqrt(this=value),
    "abs": lambda value: exp.Abs(this=value),
    "floor": lambda value: exp.Floor(this=value),
}


def expression_sql(lowered: Node, columns: Sequence[SqlColumn], fills: Sequence[Sql]) -> Sql:
    """The `columns` are those that it reads, each with what stands for its gaps."""

    def condition(tree: Node) -> Sql:
        if tree.kind in _COMPARISONS:
            return sql.binary(_COMPARISONS[tree.kind], *map(value, tree.operands))
        if tree.kind in ("and", "or"):
            return sql.binary(
                exp.And if tree.kind == "and" else exp.Or, *map(condition, tree.operands)
            )
        if tree.kind == "not":
            return exp.Not(this=exp.Paren(this=condition(tree.operands[0])))
        if tree.kind == "in":
            subject, *others = map(value, tree.operands)
            return exp.In(this=exp.Paren(this=subject), expressions=others)
        return sql.binary(exp.NEQ, value(tree), 0)

    def value(tree: Node) -> Sql:
        match tree.kind:
            case "number":
                return sql.number(tree.value)
            case "numbers":
                return columns[int(tree.value)].filled(fills[tree.value])
            case "gaps":
                return sql.flag(columns[tree.value].is_gap)
            case "levels":
                return columns[int(tree.value[0])].looked_up(tree.value[1])
            case "scale":
                return sql.over(sql.minus(value(tree.operands[0]), tree.value[0]), tree.value[1])
        if tree.kind in DATE_FUNCTIONS:
            return exp.Floor(this=columns[0].dialect.part(value(tree.operands[0]), tree.kind))
        if tree.kind in FUNCTIONS:
            return FUNCTIONS[tree.kind](*map(value, tree.operands))
        return sql.flag(condition(tree))

    return value(lowered)
