"""What fixed effects cost in rows and degrees of freedom. The rules are those of R's fixest."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, totals
from leastwise.data.piece import Piece
from leastwise.inference.row_scores import scan_fitted
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.training.fitted import Fitted

CLUSTER_DUTIES = ("cluster", "second_cluster")


class FixedEffects(NamedTuple):
    """Without the singletons: rows that are alone in a level, once other such rows are gone.

    A singleton is fitted exactly by its own effect, and so changes no slope.
    """

    levels: dict[str, int]  # by column
    singletons: int
    nested: list[str]  # the columns whose every level lies within one cluster
    clusters: list[int]  # how many there are, each way; empty if no row is a singleton
    total_squares: float  # of the target, about its mean

    def parameters(self, are_clustered: bool = False) -> int:
        """Effects that are nested in the clusters cost those no degree of freedom."""
        counted = (
            each
            for name, each in self.levels.items()
            if not (are_clustered and name in self.nested)
        )
        return 1 + sum(count - 1 for count in counted)


def count_effects(final: Fitted, are_counts: bool) -> FixedEffects:
    dataset, encoding = final.fold.dataset, final.encoding
    absorbed, marginals = dataset.schema.recipe.absorbed, encoding.marginals
    sizes = [marginals.mean[slots] * marginals.weight for slots in encoding.absorbed]
    if "weights" in dataset.schema.duties and not are_counts:
        sizes = _Survivors.of(
            final, [np.zeros(len(each), dtype=bool) for each in sizes], False
        ).sizes
    survivors, singletons = None, 0
    is_gone = [np.zeros(len(each), dtype=bool) for each in sizes]
    while any(_is_lone(each).any() for each in sizes):
        is_gone = list(map(operator.or_, is_gone, map(_is_lone, sizes), strict=True))
        survivors = _Survivors.of(final, is_gone, are_counts)
        sizes, singletons = survivors.sizes, encoding.rows - survivors.rows
    levels = [int(np.count_nonzero(each)) for each in sizes]
    names = [encoding.inputs[at].name for at in absorbed]
    return FixedEffects(
        levels=dict(zip(names, levels, strict=True)),
        singletons=singletons,
        nested=[name for at, name in enumerate(names) if _is_nested(final, at)],
        clusters=[int(np.count_nonzero(each)) for each in survivors.clusters] if survivors else [],
        total_squares=survivors.squares
        if survivors
        else marginals.weight * marginals.target_variance,
    )


def _is_lone(sizes: Floats) -> Flags:
    return np.abs(sizes - 1) < 1e-6


def _slots(piece: Piece, columns: Sequence[int]) -> list[Ints]:
    return [np.add(piece.cells.codes(at), FIRST_LEVEL, dtype=np.intp) for at in columns]


class _Survivors(NamedTuple):
    rows: int
    sizes: list[Floats]  # of each factor's levels
    clusters: list[Floats]
    sums: Floats  # of the weight, and of the target's distance from its mean and the square of that

    @staticmethod
    def of(final: Fitted, is_gone: Sequence[Flags], are_counts: bool) -> _Survivors:
        schema, sieve = final.fold.dataset.schema, final.fold.dataset.main.sieve
        absorbed, mean = schema.recipe.absorbed, final.encoding.marginals.target_mean
        counts = {
            duty: len(schema.duties[duty].levels)
            for duty in CLUSTER_DUTIES
            if duty in schema.duties
        }

        def on_piece(piece: Piece) -> _Survivors:
            slots = _slots(piece, absorbed)
            stays = ~np.logical_or.reduce(
                [gone.take(own) for gone, own in zip(is_gone, slots, strict=True)]
            )
            weights, distances = piece.weights_or_ones() * stays, piece.y - mean
            repeats = weights if are_counts else stays.astype(np.float64)
            return _Survivors(
                int(np.count_nonzero(stays)),
                [totals(own, repeats, len(gone)) for gone, own in zip(is_gone, slots, strict=True)],
                [
                    totals(sieve.labels(piece.cells, duty), repeats, count)
                    for duty, count in counts.items()
                ],
                np.array([weights.sum(), weights @ distances, weights @ distances**2]),
            )

        return scan_fitted(final, on_piece, _Survivors.merged)

    def merged(self, other: _Survivors) -> _Survivors:
        return _Survivors(
            self.rows + other.rows,
            list(map(operator.add, self.sizes, other.sizes, strict=True)),
            list(map(operator.add, self.clusters, other.clusters, strict=True)),
            self.sums + other.sums,
        )

    @property
    def squares(self) -> float:
        weight, first, second = self.sums.tolist()
        return float(second - first**2 / weight) if weight else 0.0


def _is_nested(final: Fitted, factor: int) -> bool:
    dataset, slots = final.fold.dataset, final.encoding.absorbed[factor]
    column, sieve = dataset.schema.recipe.absorbed[factor], dataset.main.sieve
    own, size = final.encoding.inputs[column], slots.stop - slots.start

    def is_within(duty: str) -> bool:
        def on_piece(piece: Piece) -> Ints | None:
            """Each level's cluster, or -1 if it has no row; None once one has two."""
            [levels], labels = _slots(piece, [column]), sieve.labels(piece.cells, duty)
            cluster_of = np.full(size, -1)
            cluster_of[levels[:1000]] = labels[:1000]
            if (cluster_of[levels[:1000]] != labels[:1000]).any():
                return None
            cluster_of[levels] = labels
            return cluster_of if (cluster_of[levels] == labels).all() else None

        def merge(left: Ints | None, right: Ints | None) -> Ints | None:
            if (
                left is None
                or right is None
                or ((left != right) & (np.minimum(left, right) >= 0)).any()
            ):
                return None
            return np.maximum(left, right)

        return (
            dataset.schema.duties[duty].name == own.name
            or scan_fitted(final, on_piece, merge) is not None
        )

    return any(is_within(duty) for duty in CLUSTER_DUTIES if duty in dataset.schema.duties)
