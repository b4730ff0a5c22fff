"""A coarse histogram of training values, against which new rows' are counted."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.tables import MISSING

_TENTHS, _QUARTERS = np.arange(1, 10) / 10, np.arange(1, 4) / 4
_TIED_SHARE, _LEAST_TIED = 0.05, 3
_MOST_LEVELS = 12


class Histogram(NamedTuple):
    """A bin up to each edge, or for each listed level; one for the rest; and last one for gaps."""

    edges: list[float]
    levels: list[str]
    counts: list[int]

    @staticmethod
    def of_numbers(values: Floats) -> Histogram:
        """About a tenth a bin. A common value has one to itself, and no edge is any row's value."""
        distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
        edges = distinct
        if len(distinct):
            steps = np.diff(distinct) if len(distinct) > 1 else np.abs(distinct) + 1
            room = np.concatenate([steps[:1], steps, steps[-1:]])[: len(distinct) + 1] / 4
            is_tied = sizes >= max(_TIED_SHARE * len(values), _LEAST_TIED)
            is_picked = is_tied.copy()
            for counted, shares in (
                (sizes, _TENTHS),
                (sizes * ~is_tied * is_tied.any(), _QUARTERS),
            ):
                if (passed := counted.cumsum())[-1]:
                    is_picked[passed.searchsorted(shares * passed[-1])] = True
            edges = np.union1d((distinct + room[1:])[is_picked], (distinct - room[:-1])[is_tied])
        below = np.concatenate([[0], sizes.cumsum()])
        ends = below[distinct.searchsorted(edges, side="right")].tolist()
        bounds = itertools.pairwise([0, *ends, int(below[-1]), len(values)])
        return Histogram(edges.tolist(), [], [high - low for low, high in bounds])

    @staticmethod
    def of_codes(codes: Ints, levels: Sequence[str]) -> Histogram:
        present, sizes = np.unique(codes[codes >= 0], return_counts=True)
        commonest = present[np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]]
        empty = Histogram([], [levels[code] for code in commonest.tolist()], [])
        return empty._replace(counts=empty.count_slots(empty.bins_of(levels), codes).tolist())

    def count_numbers(self, values: Floats) -> Ints:
        bins = np.searchsorted(self.edges, values) + np.isnan(values)
        return np.bincount(bins, minlength=len(self.edges) + 2)

    def bins_of(self, levels: Sequence[str]) -> Ints:
        """By slot, for a category with these levels."""
        places, rest = {level: at for at, level in enumerate(self.levels)}, len(self.levels)
        bins = np.array([rest] * FIRST_LEVEL + [places.get(level, rest) for level in levels])
        bins[MISSING + FIRST_LEVEL] += 1
        return bins

    def count_slots(self, bins: Ints, codes: Ints) -> Ints:
        return np.bincount(
            bins.take(codes.astype(np.intp) + FIRST_LEVEL), minlength=len(self.levels) + 2
        )
