"""The meat of a clustered sandwich, and the terms for which it is empty."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, dense, totals
from leastwise.data.piece import Piece
from leastwise.inference.row_scores import ClassScores, RowScores, scan_fitted
from leastwise.training.fitted import Fitted


class Clusters(NamedTuple):
    size: int  # how many there are
    meat: Floats  # Σ over clusters of score scoreᵀ, whitened
    # Whitened directions that move one cluster's rows alike and no other. The fit makes that
    # cluster's residuals add up to 0, so they show nothing of its noise.
    fitted_exactly: Floats
    confined: Ints  # the terms that are 0 in all but one cluster


class _Sums(NamedTuple):
    """The last axis of the first three is the clusters'; that of `labels` the stack's."""

    sizes: Floats  # rows, and total curvature
    scores: Floats
    curvatures: Floats
    labels: Ints  # of the clusters in which a column is not 0: the highest, and minus the lowest

    def merged(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.sizes + other.sizes,
            self.scores + other.scores,
            self.curvatures + other.curvatures,
            np.maximum(self.labels, other.labels),
        )


def measure_clusters(final: Fitted, scores: RowScores | ClassScores) -> Clusters:
    """The directions of `scores` must whiten the mean Hessian."""
    dataset, encoding = final.fold.dataset, final.encoding
    sieve, count = dataset.main.sieve, len(dataset.schema.duties["cluster"].levels)
    directions, basis, stack = scores.size, encoding.basis, encoding.stack
    from_zero = np.flatnonzero(encoding.marginals.low == 0)

    def on_piece(piece: Piece) -> _Sums:
        labels, design = sieve.labels(piece.cells, "cluster").astype(np.intp), piece.design(basis)
        sizes, by_direction = np.zeros((2, count)), np.zeros((2, directions, count))
        for rows, whitened, gradients, curvatures in scores.runs(piece, max(1024, count)):
            sizes += [totals(labels[rows], each, count) for each in (None, curvatures)]
            for sums, factors in zip(by_direction, (gradients, curvatures), strict=True):
                sums += [totals(labels[rows], each * factors, count) for each in whitened]
        ends = np.full((2, stack.width), -count)
        for end, signed in zip(ends, (labels, -labels), strict=True):
            for slots in design.slots.T:
                np.maximum.at(end[stack.dense :], slots, signed)
            for at in from_zero.tolist():
                is_set = dense(design.numbers[:, at : at + 1])[:, 0] != 0
                end[1 + at] = signed[is_set].max(initial=-count)
        return _Sums(sizes, by_direction[0], by_direction[1], ends)

    (rows, mass), by_cluster, curved, (highest, lowest) = scan_fitted(final, on_piece, _Sums.merged)
    # The leverage of a cluster's indicator is 1 if the terms can express it.
    explained = np.einsum("ij,ij->j", curved, curved) / encoding.marginals.weight
    is_exact = (mass > 0) & (explained > (1 - 1e-7) * mass)
    return Clusters(
        size=int(np.count_nonzero(rows)),
        meat=by_cluster @ by_cluster.T,
        fitted_exactly=curved.T[is_exact],
        confined=np.flatnonzero((highest == -lowest) & encoding.is_live),
    )
