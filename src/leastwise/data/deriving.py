"""A target, an offset or a condition that is an expression, made ready for a table."""

import numpy as np

from leastwise.data.expression_tally import ExpressionTally
from leastwise.errors import InputError
from leastwise.tables import Batch, Table
from leastwise.terms.cells import BatchCells
from leastwise.terms.computed import scaled_parts, with_scales
from leastwise.terms.evaluation import Derived, Lowering
from leastwise.terms.expression import Node
from leastwise.terms.term import Learned


def derive(tree: Node, table: Table, duty: str) -> Derived:
    if duty == "where":
        _check_condition(tree, table)
    # Here a scale only sets the unit of the scores, so it is the whole table's.
    learned = {part: _learned(_checked(part, table), table) for part in scaled_parts(tree)}
    return _checked(with_scales(tree, learned), table)


def _check_condition(tree: Node, table: Table) -> None:
    if tree.kind in ("and", "or", "not"):
        for operand in tree.operands:
            _check_condition(operand, table)
        return
    if tree.kind == "column":
        at = table.positions[tree.value]
        low, high = table.ranges[:, at]
        if len(table.columns[at].levels) in (1, 2) or 0 <= low <= high <= 1:
            return
    if not tree.is_flag:
        raise InputError(
            f'--where needs a condition, such as "age >= 18" or "month in (5, 6)", and {tree} is '
            "not one."
        )


def _checked(tree: Node, table: Table) -> Derived:
    columns = tuple(table.columns[table.positions[name]] for name in tree.columns)
    if not columns:
        raise InputError(f"{tree} names no column. Put a name in `backticks`.")
    Lowering(columns, fills=False, knows_levels=True)(tree)
    return Derived(tree, tuple(each._replace(missing=0) for each in columns))


def _learned(part: Derived, table: Table) -> Learned:
    placed, starts = part.on(table.columns, table.positions), table.first_rows

    def tally(batch: Batch, at: int) -> ExpressionTally:
        return ExpressionTally.of(placed(BatchCells(batch, np.arange(0), starts[at])))

    return table.scan("Learning terms", tally, ExpressionTally.merged).learned()
