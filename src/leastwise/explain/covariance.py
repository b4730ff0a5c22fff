"""The covariance of unpenalised weights: classical, HC3 or clustered.

It is built in coordinates where the terms are orthonormal, and kept as a square root, so that
ill-conditioned columns cost it no digits.
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.merging import merge_either
from leastwise.design.piece import Piece
from leastwise.design.rows import runs
from leastwise.explain.fitted import Fitted
from leastwise.explain.row_terms import RowTerms
from leastwise.moments import Moments, measure_rows
from leastwise.solvers.logistic_scan import weighted_gram

# A direction with less curvature than this share of the most possible is not pinned down.
_FLAT = 1e-7


class Covariance(NamedTuple):
    """rootᵀ root, over (intercept, *terms).

    Whatever moves along a row of `unknown` has no standard error. `whitener` sets the scale on
    which that is judged.
    """

    root: Floats
    unknown: Floats
    whitener: Floats
    lone_rows: tuple[int, ...] = ()  # rows with leverage 1, on which HC3 is 0/0
    clusters: int | None = None


def covariance(final: Fitted, rows: RowTerms, kind: str) -> Covariance:
    factor, total = final.factor, final.encoding.marginals.weight
    assert factor is not None
    plain = whitener = final.whitener(factor.kept, factor.whitener)
    unknown = plain[:0]
    if kind == "classical" and rows.variance is not None:
        return Covariance(plain * (rows.variance / total) ** 0.5, unknown, plain)
    if not rows.is_flat:
        values, vectors = np.linalg.eigh(plain @ _hessian(final, rows) @ plain.T)
        firm = values > _FLAT * (values[-1] if rows.variance is not None else 0.25)
        unknown = vectors.T[~firm] @ plain
        whitener = (vectors[:, firm] / np.sqrt(values[firm])).T @ plain
    if kind == "classical" or not len(whitener):
        return Covariance(whitener / total**0.5, unknown, plain)
    sums, lone = _meat(final, rows, whitener, kind == "cluster")
    clusters = None
    if kind == "cluster":
        clusters, count = int(np.count_nonzero(sums[:, 0])), final.encoding.marginals.rows
        correction = clusters / max(clusters - 1, 1) * (count - 1) / (count - len(plain))
        sums = correction * sums[:, 1:].T @ sums[:, 1:]
    values, vectors = np.linalg.eigh(sums)
    root = (vectors * np.sqrt(np.maximum(values, 0))).T @ whitener / total
    lone_directions = [direction @ whitener / np.linalg.norm(direction) for _, direction in lone]
    unknown = np.array([*unknown, *lone_directions]).reshape(-1, plain.shape[1])
    return Covariance(root, unknown, plain, tuple(row for row, _ in lone), clusters)


def _hessian(final: Fitted, rows: RowTerms) -> Floats:
    predictor, terms = final.predictor, rows.terms

    def on_piece(piece: Piece) -> Moments | None:
        stack = piece.rows(predictor.basis)
        curvatures = terms(piece.y, predictor(stack)[0])[1]
        return measure_rows(stack, piece.y, (curvatures + 1e-300) * piece.weights_or_ones())

    moments = final.fold.dataset.scan_training(
        "Errors", final.fold.split, on_piece, lambda left, right: merge_either(left, right)
    )
    assert moments is not None
    return weighted_gram(moments, final.encoding)


_Meat = tuple[Floats, list[tuple[int, Floats]]]


def _meat(final: Fitted, rows: RowTerms, whitener: Floats, clustered: bool) -> _Meat:
    """For HC3, Σ score scoreᵀ and the rows with leverage 1; or each cluster's rows and score."""
    dataset, total, terms = final.fold.dataset, final.encoding.marginals.weight, rows.terms
    predictor = final.encoding.predictor(np.concatenate([final.weights[None], whitener]))
    sieve, size = dataset.main.sieve, len(whitener)
    clusters = len(dataset.schema.duties["cluster"].levels) if clustered else 0

    def on_piece(piece: Piece) -> _Meat:
        stack, weights = piece.rows(predictor.basis), piece.weights_or_ones()
        sums, lone = np.zeros((clusters, size + 1) if clustered else (size, size)), []
        labels = sieve.labels(piece.cells, "cluster") if clustered else piece.blocks
        for run in runs(len(stack), size, max(1024, clusters)):
            values = predictor(stack[run])
            pulls, curvatures = terms(piece.y[run], values[0])
            scores, pulls = values[1:], pulls * weights[run]
            if clustered:
                values[0] = 1
                scores *= pulls
                sums += np.transpose([np.bincount(labels[run], each, clusters) for each in values])
                continue
            left = 1 - np.einsum("ij,ij->j", scores, scores) * curvatures * weights[run] / total
            for at in np.flatnonzero(left < 1e-9):
                lone.append((int(piece.cells.row_numbers[run][at]), scores[:, at].copy()))
            scores *= pulls / np.where(left < 1e-9, np.inf, left)
            sums += scores @ scores.T
        return sums, lone

    return dataset.scan_training(
        "Errors", final.fold.split, on_piece, lambda a, b: (a[0] + b[0], a[1] + b[1])
    )
