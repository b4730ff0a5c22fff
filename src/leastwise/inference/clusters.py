"""The meat of a clustered sandwich, and the terms for which it is empty."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, dense, totals
from leastwise.data.piece import Piece
from leastwise.inference.fixed_effects import CLUSTER_DUTIES
from leastwise.inference.keyed_sums import KeyedSums
from leastwise.inference.row_scores import ClassScores, RowScores, scan_fitted, weighted_scores
from leastwise.training.fitted import Fitted


class Clusters(NamedTuple):
    sizes: dict[str, int]  # how many there are, by column
    meat: Floats  # Σ over clusters of score scoreᵀ, whitened
    # Whitened directions that move one cluster's rows alike and no other. The fit makes that
    # cluster's residuals add up to 0, so they show nothing of its noise.
    fitted_exactly: Floats
    confined: Ints  # the terms that are 0 in all but one cluster

    @property
    def size(self) -> int:
        return min(self.sizes.values())


class _Sums(NamedTuple):
    """The last axis of the first three is the clusters'; that of `labels` the stack's."""

    sizes: Floats  # rows, and total curvature
    scores: Floats
    curvatures: Floats
    labels: Ints  # of the clusters in which a column is not 0: the highest, and minus the lowest

    def merged(self, other: _Sums) -> _Sums:
        return _Sums(
            self.sizes + other.sizes,
            self.scores + other.scores,
            self.curvatures + other.curvatures,
            np.maximum(self.labels, other.labels),
        )


def measure_clusters(final: Fitted, scores: RowScores | ClassScores) -> Clusters:
    """The directions of `scores` must whiten the mean Hessian.

    Two ways, rows that share both clusters are counted in each, and so once taken out (Cameron,
    Gelbach and Miller).
    """
    duties, sieve = final.fold.dataset.schema.duties, final.fold.dataset.main.sieve
    first = _one_way(final, scores, "cluster")
    if "second_cluster" not in duties:
        return first
    second, count = _one_way(final, scores, "second_cluster"), len(duties["second_cluster"].levels)

    def on_piece(piece: Piece) -> KeyedSums:
        one, other = (sieve.labels(piece.cells, duty).astype(np.int64) for duty in CLUSTER_DUTIES)
        return KeyedSums.of(one * count + other, weighted_scores(scores, piece))

    shared = scan_fitted(final, on_piece, KeyedSums.merged).total()
    return Clusters(
        sizes=first.sizes | second.sizes,
        meat=first.meat + second.meat - shared @ shared.T,
        fitted_exactly=np.vstack([first.fitted_exactly, second.fitted_exactly]),
        confined=np.union1d(first.confined, second.confined),
    )


def _one_way(final: Fitted, scores: RowScores | ClassScores, duty: str) -> Clusters:
    dataset, encoding = final.fold.dataset, final.encoding
    sieve, count = dataset.main.sieve, len(dataset.schema.duties[duty].levels)
    directions, basis, stack = scores.size, encoding.basis, encoding.stack
    from_zero = np.flatnonzero(encoding.marginals.low == 0)
    listed = [at for at, slots in enumerate(stack.categories) if slots not in encoding.absorbed]
    # What fixed effects leave of a term cannot be one cluster's indicator.
    kinds = 1 if encoding.absorbed else 2

    def on_piece(piece: Piece) -> _Sums:
        labels, design = sieve.labels(piece.cells, duty).astype(np.intp), piece.design(basis)
        sizes, by_direction = np.zeros((2, count)), np.zeros((kinds, directions, count))
        for rows, whitened, gradients, curvatures in scores.runs(piece, max(1024, count)):
            sizes += [totals(labels[rows], each, count) for each in (None, curvatures)]
            for sums, factors in zip(by_direction, (gradients, curvatures), strict=False):
                sums += [totals(labels[rows], each * factors, count) for each in whitened]
        ends = np.full((2, stack.width), -count)
        for end, signed in zip(ends, (labels, -labels), strict=True):
            for slots in design.slots.T[listed]:
                np.maximum.at(end[stack.dense :], slots, signed)
            for at in from_zero.tolist():
                is_set = dense(design.numbers[:, at : at + 1])[:, 0] != 0
                end[1 + at] = signed[is_set].max(initial=-count)
        return _Sums(sizes, by_direction[0], by_direction[1:].reshape(-1, count), ends)

    (rows, mass), by_cluster, curved, (highest, lowest) = scan_fitted(final, on_piece, _Sums.merged)
    # The leverage of a cluster's indicator is 1 if the terms can express it.
    explained = np.einsum("ij,ij->j", curved, curved) / encoding.marginals.weight
    is_exact = (mass > 0) & (explained > (1 - 1e-7) * mass)
    return Clusters(
        sizes={dataset.schema.duties[duty].name: int(np.count_nonzero(rows))},
        meat=by_cluster @ by_cluster.T,
        fitted_exactly=curved.T[is_exact].reshape(-1, directions),
        confined=np.flatnonzero((highest == -lowest) & encoding.is_live),
    )
