"""Expressions in the model file: those of its terms, and of its target and offset."""

from collections.abc import Sequence
from typing import Any

from leastwise.model.document import ExpressionEntry, SourceEntry
from leastwise.tables import Column
from leastwise.terms.computed import Computed
from leastwise.terms.evaluation import Derived, Lowering
from leastwise.terms.expression import from_json


def expression_entry(factor: Computed) -> dict[str, Any]:
    return {"name": factor.label, "tree": factor.tree.to_json()}


def read_expression(entry: ExpressionEntry, columns: Sequence[Column]) -> Computed:
    tree, places = from_json(entry.tree), {each.name: at for at, each in enumerate(columns)}
    if not tree.columns or not places.keys() >= set(tree.columns):
        raise ValueError("bad expression")
    read = tuple(places[name] for name in tree.columns)
    return Computed.of(tree, entry.name, read, [columns[at] for at in read])


def source_entry(source: Derived) -> dict[str, Any]:
    columns = [
        {
            "name": each.name,
            "role": each.role,
            "levels": each.levels,
            "spelling": dict(each.spelling or {}),
        }
        for each in source.columns
    ]
    return {"expression": source.tree.to_json(), "columns": columns}


def read_source(entry: SourceEntry) -> Derived:
    tree = from_json(entry.expression)
    columns = tuple(
        Column(each.name, each.role, levels=each.levels, spelling=each.spelling or None)
        for each in entry.columns
    )
    if not columns or tree.columns != tuple(each.name for each in columns):
        raise ValueError("bad expression")
    if tree.kind != "column":
        Lowering(columns, fills=False, knows_levels=False)(tree)
    return Derived(tree, columns)
