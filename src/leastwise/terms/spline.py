"""Natural cubic splines, which are straight beyond their outer knots, and where the knots go."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from leastwise.arrays import Floats, differ, hashes
from leastwise.tables import Column
from leastwise.terms.number import Value
from leastwise.terms.term import ColumnStats, ColumnTerm, Factor, Inputs

# Harrell's placement for five knots: the outer ones stay clear of outliers.
_KNOT_QUANTILES = np.array([0.05, 0.275, 0.5, 0.725, 0.95])
LEAST_DISTINCT = 10
_SKETCH_SIZE = 4096
# Of the outer knots' distance. Between closer knots a cubic would be all cancellation.
_LEAST_SPACING = 1e-6


class Bend(Factor):
    """The spline that is 1 at the inner knot `argument`, and 0 at every other knot."""

    function = "spline"

    def values(self, inputs: Inputs) -> Floats:
        return np.asarray(inputs.shared(_bends, self.column)[self.argument - 1])

    def name(self, inputs: Sequence[Column]) -> str:
        return f"spline({inputs[self.column].name})[{self.argument}]"

    @staticmethod
    def arguments(column: Column, stats: ColumnStats) -> range:
        return range(1, len(stats.knots) - 1)


class Spline(ColumnTerm):
    needs_knots = True

    def factors(self, stats: ColumnStats) -> list[Factor]:
        inner_knots = range(1, len(stats.knots) - 1)
        return [Value(self.column), *(Bend(self.column, knot) for knot in inner_knots)]

    def title(self, inputs: Sequence[Column]) -> str:
        return f"spline({inputs[self.column].name})"

    def size(self, inputs: Sequence[Column]) -> int:
        return len(_KNOT_QUANTILES) - 1


@dataclass(frozen=True)
class OneBend(ColumnTerm):
    """One of a spline's features, as its name reads."""

    knot: int

    needs_knots: ClassVar[bool] = True

    def factors(self, stats: ColumnStats) -> list[Factor]:
        return [Bend(self.column, self.knot)] if self.knot < len(stats.knots) - 1 else []

    def title(self, inputs: Sequence[Column]) -> str:
        return Bend(self.column, self.knot).name(inputs)


class Sketch(NamedTuple):
    """A column's distinct values and their weights.

    Past its size it keeps the values with the smallest hashes. That choice depends on the set of
    values alone, so a training set gets the same knots however its rows were cut up.
    """

    values: Floats
    weights: Floats

    @staticmethod
    def of(values: Floats, weights: Floats) -> Sketch:
        values = values + 0.0  # -0.0 would hash differently from 0.0
        keys = hashes(values)
        order = keys.argsort()
        in_order = keys[order]
        firsts = np.flatnonzero(np.append(True, in_order[1:] != in_order[:-1])[: len(values)])
        totals = np.add.reduceat(weights[order], firsts)
        return Sketch(values[order[firsts[:_SKETCH_SIZE]]], totals[:_SKETCH_SIZE])

    def merged(self, other: Sketch) -> Sketch:
        return Sketch.of(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))

    def knots(self) -> tuple[float, ...]:
        """Knots at quantiles, or none for a column with too few values to bend."""
        order = self.values.argsort()
        values, weights = self.values[order], self.weights[order]
        # Values that only round-off tells apart are one value.
        firsts = np.flatnonzero(np.append(True, differ(values[:-1], values[1:])))
        if len(firsts) < LEAST_DISTINCT:
            return ()
        values, ranks = values[firsts], np.arange(1.0, len(firsts) + 1)
        # Weights mislead in a sampled sketch, and pile the knots up where one value dominates.
        if len(order) < _SKETCH_SIZE:
            knots = _knots_at(values, np.add.reduceat(weights, firsts).cumsum())
            if len(knots) >= 4:
                return knots
        knots = _knots_at(values, ranks)
        return knots if len(knots) > 2 else ()


def _knots_at(values: Floats, mass: Floats) -> tuple[float, ...]:
    """The rising `values` at quantiles of their cumulative `mass`, less any that crowd the last."""
    knots = values[np.searchsorted(mass, _KNOT_QUANTILES * mass[-1] * (1 - 1e-12))]
    is_clear = np.diff(knots) > _LEAST_SPACING * (knots[-1] - knots[0])
    return tuple(knots[np.append(True, is_clear)].tolist())


def _bends(inputs: Inputs, column: int) -> Floats:
    """Inner knots × rows."""
    knots = inputs.stats[column].knots
    places = (inputs.filled(column) - knots[0]) / (knots[-1] - knots[0])
    return _mixture(knots) @ _pieces(places, knots)


def _pieces(places: Floats, knots: tuple[float, ...]) -> Floats:
    """A line, a cube that starts at each knot but the last, and the distance beyond each end.

    The cubes stop at the last knot, so that far-out values do not cancel huge numbers.
    """
    pieces = np.empty((len(knots) + 2, len(places)))
    inside = np.clip(places, 0, 1, out=pieces[0])
    for piece, knot in zip(pieces[1:], _places(knots)[:-1], strict=False):
        beyond = np.maximum(inside - knot, 0)
        np.multiply(beyond * beyond, beyond, out=piece)
    np.minimum(places, 0, out=pieces[-2])
    np.maximum(places - 1, 0, out=pieces[-1])
    return pieces


def _places(knots: tuple[float, ...]) -> Floats:
    return np.array([(knot - knots[0]) / (knots[-1] - knots[0]) for knot in knots])


@functools.lru_cache(maxsize=4096)
def _mixture(knots: tuple[float, ...]) -> Floats:
    """Splines × pieces."""
    places, count = _places(knots), len(knots)
    left = 1 - places[:-1]
    # Each passes through its heights at the later knots, and has stopped bending at the last.
    conditions = np.vstack([_pieces(places[1:], knots)[:count].T, np.append(0, left)])
    inner = np.linalg.solve(conditions, np.eye(count)[:, : count - 2]).T
    return np.column_stack([inner, inner[:, 0], inner @ np.append(1, 3 * left**2)])
