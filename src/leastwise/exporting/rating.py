"""A model as a rating table: each level's or knot's effect, which a spreadsheet can look up."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise import limits
from leastwise.arrays import Floats
from leastwise.errors import InputError, listed
from leastwise.model.effects import Effects
from leastwise.model.evaluation import LinearPart
from leastwise.model.parameters import Parameters
from leastwise.tables import MISSING, UNSEEN
from leastwise.terms.axes import Axis
from leastwise.terms.cells import ListedCells
from leastwise.terms.computed import Computed
from leastwise.terms.expression import DATE_FUNCTIONS
from leastwise.terms.term import Entry, Factor, columns_of

_CURVE_KNOTS, _PAIR_KNOTS = 201, 41
# The columns in their order, each with what a row holds that has no use for it.
_BLANKS: dict[str, str | float] = {
    "class": "", "term": "", "column": "", "level": "", "knot": np.nan,
    "column2": "", "level2": "", "knot2": np.nan, "effect": np.nan, "rule": "",
}  # fmt: skip


class _Rated(NamedTuple):
    axes: tuple[Axis, ...]
    values: Floats  # outputs × cells, with the last axis running fastest
    rule: str  # for values between the knots and beyond them


def rating_columns(known: Parameters) -> dict[str, NDArray[Any]]:
    tables = [_Rated(each.axes, each.values[None], "hold") for each in known.tables] or list(
        _straight(known)
    )
    multiplies, rows = known.multiplies, list[dict[str, Any]]()
    for output, baseline in enumerate(known.baseline.tolist()):
        own = [{"term": "(baseline)", "effect": baseline}]
        if known.target.correction is not None:
            correction = known.target.correction
            own.append(
                {
                    "term": "(correction)",
                    "effect": math.log(correction) if multiplies else correction,
                }
            )
        own += [{"term": "(ceiling)", "effect": math.log(known.log.ceiling)}] if known.log else []
        own += [row for table in tables for row in _rows(known, table, output)]
        label = (
            {"class": str(known.target.classes[output])}
            if known.loss.outputs > 1 and known.target.classes
            else {}
        )
        rows += [label | row for row in own]
    present = {name for row in rows for name in row}
    columns: dict[str, NDArray[Any]] = {
        name: np.array([row.get(name, blank) for row in rows], dtype=type(blank))
        for name, blank in _BLANKS.items()
        if name in present
    }
    with np.errstate(over="ignore"):
        return columns | {"factor": np.exp(columns["effect"])} if multiplies else columns


def _rows(known: Parameters, table: _Rated, output: int) -> Iterator[dict[str, Any]]:
    def cells(axis: Axis, suffix: str) -> list[dict[str, Any]]:
        named, levels = (
            {f"column{suffix}": axis.name(known.columns)},
            known.columns[axis.column].levels,
        )
        if not axis.has_levels:
            return [
                *(named | {f"knot{suffix}": each} for each in axis.knots.tolist()),
                named | {f"level{suffix}": "(missing)"},
            ]
        labels = ["(missing)" if code == MISSING else levels[int(code)] for code in axis.knots]
        return [named | {f"level{suffix}": each} for each in (*labels, "(other)")]

    about = {"term": " × ".join(axis.name(known.columns) for axis in table.axes)}
    about |= {} if all(axis.has_levels for axis in table.axes) else {"rule": table.rule}
    crossed = itertools.product(*map(cells, table.axes, ("", "2"), strict=False))
    for (first, *second), effect in zip(crossed, table.values[output].tolist(), strict=True):
        yield about | first | (second[0] if second else {}) | {"effect": effect}


def _straight(known: Parameters) -> Iterator[_Rated]:
    """Each effect of a model of terms, evaluated on a grid."""
    entries_of: dict[tuple[int, ...], list[Entry]] = defaultdict(list)
    for entry in known.basis.entries:
        entries_of[tuple(sorted(set(columns_of(entry))))].append(entry)
    weighed = {
        tuple(sorted(known.basis.columns_behind([at])))
        for at in known.terms[known.weights.any(axis=0)].tolist()
    }
    with_gaps, size = [each._replace(missing=1) for each in known.columns], 0
    for columns, entries in entries_of.items():
        if columns not in weighed:
            continue
        factors = [factor for entry in entries if not isinstance(entry, int) for factor in entry]
        _check_tabular(known, columns, factors)
        bent = {at for factor in factors if factor.bends for at in factor.columns}
        count = _CURVE_KNOTS if len(columns) == 1 else _PAIR_KNOTS
        axes = tuple(_axis(known, at, count if at in bent else 2) for at in columns)
        if (
            size := size + known.loss.outputs * math.prod(each.size for each in axes)
        ) > limits.RATING_ROWS:
            raise InputError(
                f"The table would have over {limits.RATING_ROWS:,} rows, more than a "
                "spreadsheet holds. Use predict."
            )
        points = (np.append(each.knots, UNSEEN if each.has_levels else np.nan) for each in axes)
        grid = [each.ravel() for each in np.meshgrid(*points, indexing="ij")]
        # A number that is read as it is has its gap's indicator with it.
        own = [
            each
            for each in entries
            if isinstance(each, int)
            or columns[0] not in entries
            or each[0].function != "missing"
            or each[1:]
        ]
        part = LinearPart(known, with_gaps, own)
        design = part.basis.design(ListedCells(len(grid[0]), dict(zip(columns, grid, strict=True))))
        values = Effects(known, part, sets=[columns])(design)[:, 0]
        is_bent = any(not each.has_levels and each.column in bent for each in axes)
        yield _Rated(axes, values, "approximate" if is_bent else "extend")


def _axis(known: Parameters, column: int, count: int) -> Axis:
    own, stats = known.columns[column], known.stats[column]
    if own.role == "category":
        return Axis(column, "level", np.arange(MISSING, len(own.levels), dtype=np.float64))
    low, high = stats.span if stats.span[0] < stats.span[1] else (stats.mean, stats.mean + 1)
    knots = np.linspace(low, high, count)
    # Logarithms and roots bend most near 0.
    if count > 2 and 0 < 10 * low < high:
        knots = np.union1d(knots[::2], np.geomspace(low, high, count // 2)[1:-1])
    return Axis(column, "value", knots)


def _check_tabular(known: Parameters, columns: tuple[int, ...], factors: list[Factor]) -> None:
    trees = [each.tree for each in factors if isinstance(each, Computed)]
    numbers = {known.columns[at].name for at in columns if known.columns[at].role != "category"}
    jumps = any(
        (node.is_flag or node.kind in ("floor", "%", *DATE_FUNCTIONS))
        and node.kind != "missing"
        and numbers.intersection(node.columns)
        for tree in trees
        for node in tree.walk()
    )
    if len(columns) > 2 or jumps:
        names = listed([known.columns[at].name for at in columns])
        raise InputError(
            f"The effect of {names} {'jumps between knots' if jumps else 'has over two columns'}, "
            "which a rating table cannot hold. Export it --to sql."
        )
