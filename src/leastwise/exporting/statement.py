"""One SELECT that gives what `predict` does."""

import functools
import math
from typing import Any

import numpy as np
from sqlglot import Dialects, exp

from leastwise import limits
from leastwise.errors import InputError, suggestion
from leastwise.exporting import sql
from leastwise.exporting.sql import Sql
from leastwise.exporting.sql_columns import ALIAS, TESTED, Dialect, SqlColumn
from leastwise.exporting.sql_expressions import expression_sql
from leastwise.exporting.sql_terms import SqlTerms
from leastwise.losses.links import LOG, LOGIT
from leastwise.model import PredictingModel
from leastwise.model.parameters import Parameters, Target
from leastwise.terms.evaluation import Derived, Lowering
from leastwise.terms.sizes import SIZE_DUTIES

_OTHER_NAMES = {"postgresql": "postgres", "mssql": "tsql", "sqlserver": "tsql"}
_NOT_SQL = ("", "prql", "dax", "tableau", "solr")
DIALECTS = (*TESTED, *(each.value for each in Dialects if each.value not in (*TESTED, *_NOT_SQL)))


def select_statement(model: PredictingModel, table: str, dialect: str) -> str:
    if not isinstance(table, str) or not isinstance(dialect, str):
        raise InputError(
            'to_sql takes the names of a table and a dialect, as in ("homes", "sqlite").'
        )
    known, dialect = model.parameters, _OTHER_NAMES.get(dialect.lower(), dialect.lower())
    _check(known, table, dialect)
    written_for, codes = Dialect(dialect), model.trained_codes

    @functools.cache
    def column(at: int) -> SqlColumn:
        own = known.columns[at]
        return SqlColumn(own, codes.codes_of(at, own.role) if codes else (), written_for)

    terms = SqlTerms(known, column)
    source: Sql = _table(table)
    if known.loss.outputs > 1:
        # Each class's score is needed many times, so an inner SELECT names them.
        classes = known.target.classes or ()
        scores = {f"score:{label}": terms.linear(at) for at, label in enumerate(classes)}
        if dialect == "postgres" and len({name.encode()[:63] for name in scores}) < len(scores):
            raise InputError(
                "PostgreSQL would cut these classes' names to the same 63 bytes. Shorten them."
            )
        source = exp.Subquery(this=_select(source, scores), alias=_alias())
        outputs = _of_classes(classes, [exp.Column(this=sql.name(name)) for name in scores])
    else:
        outputs = _of_one_output(known, terms.linear(0), written_for)
    statement = _select(source, outputs).sql(dialect, pretty=not known.tables, copy=True)
    note = (
        ""
        if dialect in TESTED
        else f"-- Written for {dialect}, on which leastwise is not tested.\n"
    )
    return note + statement


def _check(known: Parameters, table: str, dialect: str) -> None:
    if dialect not in DIALECTS:
        raise InputError(f'There is no dialect "{dialect}". {suggestion(dialect, DIALECTS)}')
    if not all(parts := table.split(".")) or len(parts) > 3:
        raise InputError(f'"{table}" is not a table\'s name, such as homes or sales.homes.')
    count = sum(each.values.size for each in known.tables) or np.count_nonzero(known.weights)
    if count > limits.SQL_NUMBERS:
        raise InputError(
            f"This model has {count:,} numbers, and one statement takes at most "
            f"{limits.SQL_NUMBERS:,}. Export it --to table and join that, or fit a smaller one "
            "with "
            "--penalty l1 or fewer --pairs."
        )


def _alias() -> exp.TableAlias:
    return exp.TableAlias(this=exp.to_identifier(ALIAS))


def _table(name: str) -> Sql:
    parts = dict(
        zip(("this", "db", "catalog"), map(sql.name, reversed(name.split("."))), strict=False)
    )
    return exp.Table(**parts, alias=_alias())


def _select(source: Sql, outputs: dict[str, Sql]) -> exp.Select:
    named = (exp.Alias(this=value, alias=sql.name(name)) for name, value in outputs.items())
    return exp.Select(expressions=[exp.Star(), *named]).from_(source, copy=False)


def _label(label: Any) -> Sql:
    if isinstance(label, bool):
        return exp.Boolean(this=label)
    return sql.text(label) if isinstance(label, str) else exp.Literal.number(label)


def _of_classes(classes: tuple[Any, ...], scores: list[Sql]) -> dict[str, Sql]:
    top = exp.Greatest(this=scores[0], expressions=scores[1:], ignore_nulls=True)
    labels = list(map(_label, classes))
    outputs = {"prediction": sql.cases(zip(scores[:-1], labels, strict=False), labels[-1], top)}
    for label, own in zip(classes, scores, strict=True):
        odds = [sql.exponential(sql.minus(each, own)) for each in scores]
        outputs[f"probability:{label}"] = sql.over(1, sql.total(odds))
    return outputs


def _size(source: Derived, written_for: Dialect) -> Sql:
    """NULL where a column that it reads has a gap."""
    columns = [SqlColumn(each, (), written_for) for each in source.columns]
    lowered = Lowering(source.columns, fills=False, knows_levels=False)(source.tree)
    value = expression_sql(lowered, columns, [exp.Null()] * len(columns))
    return sql.cases([(sql.either(sql.is_null(each.cell) for each in columns), exp.Null())], value)


def _of_one_output(known: Parameters, linear: Sql, written_for: Dialect) -> dict[str, Sql]:
    target, link = known.target, known.loss.link
    sizes = {
        duty: _size(target.sources[duty], written_for)
        for duty in SIZE_DUTIES
        if duty in target.sources
    }
    if known.log:
        linear = sql.exponential(sql.at_most(linear, math.log(known.log.ceiling)))
    if "offset" in sizes:
        linear = sql.plus(linear, sizes["offset"])
    if link is LOGIT:
        chance = sql.over(1, sql.plus(1, sql.exponential(sql.minus(0, linear))))
        if target.classes:
            least = float(LOGIT.to_linear(np.asarray(known.loss.parameters.get("threshold", 0.5))))
            negative, positive = map(_label, target.classes)
            prediction = sql.cases([(sql.binary(exp.GTE, linear, least), positive)], negative)
        else:
            prediction = sql.times(chance, sizes["trials"])
        outputs = {"prediction": prediction, "probability": chance}
    elif link is LOG:
        rate = sql.exponential(linear)
        outputs = {
            "prediction": sql.times(rate, sizes["exposure"]) if "exposure" in sizes else rate
        }
    else:
        outputs = {"prediction": _in_units(target, linear, written_for)}
    if "offset" not in sizes:
        return outputs
    # GREATEST and LEAST pass over a NULL.
    unknown = sql.is_null(sizes["offset"]), exp.Null()
    return {name: sql.cases([unknown], value) for name, value in outputs.items()}


def _in_units(target: Target, value: Sql, written_for: Dialect) -> Sql:
    if target.transform and target.transform.is_logarithm:
        value = sql.times(sql.exponential(value, most=700), target.correction or 1)
        value = sql.minus(value, 1) if target.transform.function == "log1p" else value
    elif target.transform:
        square = exp.Anonymous(this="POWER", expressions=[sql.at_least(value, 0), sql.number(2)])
        value = sql.plus(square, target.correction or 0)
    return written_for.moment(value, target.date_unit) if target.date_unit else value
