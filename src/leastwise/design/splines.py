"""Natural cubic splines, which are straight beyond their outer knots, and where the knots go."""

import functools
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats

# Harrell's placement for five knots: the outer ones stay clear of outliers.
_KNOT_QUANTILES = np.array([0.05, 0.275, 0.5, 0.725, 0.95])
_LEAST_DISTINCT = 10
_SKETCH_SIZE = 8192


class Sketch(NamedTuple):
    """A column's distinct values and their weights.

    Past its size it keeps the values with the smallest hashes. That choice depends on the set of
    values alone, so a training set gets the same knots however its rows were cut up.
    """

    values: Floats
    weights: Floats

    @staticmethod
    def of(values: Floats, weights: Floats) -> "Sketch":
        values = values + 0.0  # -0.0 would hash differently from 0.0
        hashes = _hashes(values)
        if len(values) > 4 * _SKETCH_SIZE:
            # Most values cannot be among the smallest hashes, so spare sorting them.
            low = hashes < np.uint64(2**64 // len(values) * 2 * _SKETCH_SIZE)
            if len(np.unique(hashes[low])) >= _SKETCH_SIZE:
                values, weights, hashes = values[low], weights[low], hashes[low]
        _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
        return Sketch(
            values[first[:_SKETCH_SIZE]], np.bincount(which, weights)[:_SKETCH_SIZE] + 0.0
        )

    def merged(self, other: "Sketch") -> "Sketch":
        return Sketch.of(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))

    def knots(self) -> tuple[float, ...]:
        """Knots at quantiles, or none for a column with too few values to bend."""
        if len(self.values) < _LEAST_DISTINCT:
            return ()
        order = self.values.argsort()
        ranks = np.arange(1.0, len(order) + 1)
        # Weights mislead in a sampled sketch, and pile the knots up where one value dominates.
        for mass in [self.weights[order].cumsum(), ranks][len(order) == _SKETCH_SIZE :]:
            picked = np.unique(np.searchsorted(mass, _KNOT_QUANTILES * mass[-1] * (1 - 1e-12)))
            if len(picked) >= 4:
                break
        return tuple(self.values[order[picked]].tolist())


def _hashes(values: Floats) -> np.typing.NDArray[np.uint64]:
    # Each step is reversible, so distinct values keep distinct hashes.
    bits = values.view(np.uint64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(multiplier)
    return bits


def spline_values(values: Floats, knots: tuple[float, ...], number: int) -> Floats:
    """The natural spline that is 1 at knot `number` and 0 at every other knot."""
    cubics = _cubic_pieces(knots)[number]
    edges = np.array(knots)
    piece = np.searchsorted(edges, values, side="right")
    offset = (values - edges[np.maximum(piece - 1, 0)]) / (knots[-1] - knots[0])
    result: Floats = cubics[3].take(piece)
    for coefficients in cubics[2::-1]:
        result *= offset
        result += coefficients.take(piece)
    return result


@functools.lru_cache(maxsize=1024)
def _cubic_pieces(knots: tuple[float, ...]) -> Floats:
    """Splines × powers × pieces, with a straight piece before the first knot and after the last."""
    count = len(knots)
    widths = np.diff(knots) / (knots[-1] - knots[0])
    heights = np.eye(count)
    chords = np.diff(heights) / widths
    # Slopes agree at the inner knots, and the second derivative is 0 at the outer ones.
    system = np.diag(2 * (widths[:-1] + widths[1:]))
    system += np.diag(widths[1:-1], 1) + np.diag(widths[1:-1], -1)
    bends = np.zeros((count, count))
    bends[:, 1:-1] = np.linalg.solve(system, 6 * np.diff(chords).T).T
    pieces = np.zeros((count, 4, count + 1))
    pieces[:, 0, 1:] = heights
    pieces[:, 1, 1:-1] = chords - widths * (2 * bends[:, :-1] + bends[:, 1:]) / 6
    pieces[:, 1, -1] = chords[:, -1] + widths[-1] * bends[:, -2] / 6
    pieces[:, 2, 1:] = bends / 2
    pieces[:, 3, 1:-1] = np.diff(bends) / (6 * widths)
    pieces[:, :2, 0] = pieces[:, :2, 1]
    return pieces
