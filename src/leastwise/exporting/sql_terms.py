"""A linear predictor in SQL."""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np
from sqlglot import exp

from leastwise.arrays import Floats
from leastwise.exporting import sql
from leastwise.exporting.sql import Sql
from leastwise.exporting.sql_columns import SqlColumn
from leastwise.exporting.sql_expressions import FUNCTIONS, expression_sql
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.model.parameters import Parameters
from leastwise.terms.axes import Axis
from leastwise.terms.category import Level
from leastwise.terms.cells import ListedCells
from leastwise.terms.computed import Computed
from leastwise.terms.lookup import Lookup
from leastwise.terms.number import Gap, Value
from leastwise.terms.polynomial import Power
from leastwise.terms.spline import Bend
from leastwise.terms.term import Factor, Feature, Inputs


class SqlTerms:
    def __init__(self, known: Parameters, column: Callable[[int], SqlColumn]) -> None:
        self._known, self._column = known, column

    def linear(self, output: int) -> Sql:
        """A category's levels, alone or beside the same other factors, are one lookup."""
        known = self._known
        constant, terms = float(known.baseline[output]), list[Sql]()
        by_level: dict[tuple[int, Feature], Floats] = {}
        for at in np.flatnonzero(known.weights[output]).tolist():
            weight, feature = (
                float(known.weights[output, at]),
                known.basis.feature(int(known.terms[at])),
            )
            if len(feature) == 1 and isinstance(feature[0], Value):
                own, mean = self._column(feature[0].column), known.means[at]
                terms.append(
                    sql.cases(
                        [(own.is_gap, sql.number(0))], sql.times(weight, sql.minus(own.value, mean))
                    )
                )
                continue
            constant -= weight * known.means[at]
            if level := next((each for each in feature if isinstance(each, Level)), None):
                key = level.column, tuple(each for each in feature if each is not level)
                if key not in by_level:
                    by_level[key] = np.zeros(len(known.stats[level.column].shares))
                by_level[key][level.argument + FIRST_LEVEL] = weight
            elif isinstance(feature[0], Lookup):
                terms.append(self._interpolated(feature[0].table.axes, feature[0].table.grid))
            else:
                terms.append(self._product(sql.number(weight), feature))
        terms += [
            self._product(self._levels(column, weights), rest)
            for (column, rest), weights in by_level.items()
        ]
        return sql.total([sql.number(constant), *terms])

    def _product(self, first: Sql, factors: Feature) -> Sql:
        return functools.reduce(sql.times, map(self._factor, factors), first)

    def _levels(self, column: int, weights: Floats) -> Sql:
        """What training did not see is the average level."""
        shares = self._known.stats[column].shares
        return self._column(column).looked_up(np.where(shares > 0, weights, weights @ shares))

    def _factor(self, factor: Factor) -> Sql:
        own, stats = self._column(factor.column), self._known.stats
        if isinstance(factor, Computed):
            fills = [sql.number(stats[at].mean) for at in factor.read]
            return expression_sql(factor.lowered, list(map(self._column, factor.read)), fills)
        if isinstance(factor, Level):
            slots = np.arange(len(stats[factor.column].shares))
            return self._levels(factor.column, 1.0 * (slots == factor.argument + FIRST_LEVEL))
        if isinstance(factor, Gap):
            return sql.flag(own.is_gap)
        if isinstance(factor, Bend):
            return self._spline(factor, own)
        filled = own.filled(sql.number(stats[factor.column].mean))
        if isinstance(factor, Power):
            return FUNCTIONS["^"](filled, sql.number(factor.argument))
        return filled if isinstance(factor, Value) else FUNCTIONS[factor.function](filled)

    def _spline(self, factor: Bend, own: SqlColumn) -> Sql:
        """A cubic between knots and a line beyond them, each through the factor's own values."""
        known = self._known
        knots = known.stats[factor.column].knots

        def values(points: Floats) -> Floats:
            cells = ListedCells(len(points), {factor.column: points})
            return factor.values(Inputs(cells, known.basis.input_names, known.basis.stats, {}))

        def piece(start: float, width: float, degree: int) -> Sql:
            points = start + width * np.linspace(0, 1, degree + 1)
            highest, *rest = np.linalg.solve(np.vander((points - start) / width), values(points))
            share = sql.over(sql.minus(own.value, start), width)
            return functools.reduce(
                lambda value, each: sql.plus(sql.times(value, share), each),
                rest,
                sql.number(highest),
            )

        span = knots[-1] - knots[0]
        pieces = [
            piece(knots[0], -span, 1),
            *(piece(low, high - low, 3) for low, high in itertools.pairwise(knots)),
        ]
        below = [sql.binary(exp.LT, own.value, knot) for knot in knots]
        gap = own.is_gap, sql.number(values(np.array([np.nan]))[0])
        return sql.cases([gap, *zip(below, pieces, strict=True)], piece(knots[-1], span, 1))

    def _interpolated(self, axes: Sequence[Axis], grid: Floats) -> Sql:
        """The axis that is dearer to write comes first, since the other is repeated within it."""
        if not np.ptp(grid):
            return sql.number(grid.flat[0])
        if len(axes) == 2 and _cost(axes[1]) > _cost(axes[0]):
            return self._interpolated(axes[::-1], grid.T)
        (axis, *rest), own = axes, self._column(axes[0].column)
        if axis.has_levels:
            cells = {int(code) + FIRST_LEVEL: at for at, code in enumerate(axis.knots)}
            return own.by_level(
                lambda slot: self._interpolated(rest, grid[cells.get(slot, -1)]), list(cells)
            )
        value, knots = own.written_part(axis.part), axis.knots
        if not len(knots):
            return self._interpolated(rest, grid[-1])

        def at(cell: int) -> Sql:
            return self._interpolated(rest, grid[cell])

        def after(knot: int) -> Sql:
            slopes = (grid[knot + 1] - grid[knot]) / (knots[knot + 1] - knots[knot])
            if not slopes.any():
                return at(knot)
            change = sql.times(self._interpolated(rest, slopes), sql.minus(value, knots[knot]))
            return sql.plus(at(knot), change)

        # One flat CASE, since SQLite's parser nests only a few.
        branches = [(own.is_gap, at(-1)), (sql.binary(exp.LTE, value, knots[0]), at(0))]
        branches += [
            (sql.binary(exp.LT, value, end), after(knot)) for knot, end in enumerate(knots[1:])
        ]
        return sql.cases(branches, at(len(knots) - 1))


def _cost(axis: Axis) -> int:
    return {"value": 0, "level": 1}.get(axis.part, 2)
