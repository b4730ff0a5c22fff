"""Finding the gaps and ranges of a matrix without copying it or visiting each column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Numbers, is_sparse
from leastwise.scan import Threads
from leastwise.tables.extremes import extremes


class MatrixProfile(NamedTuple):
    ranges: Floats  # (low, high) × columns; NaN for a sparse matrix
    # By column, and only for the columns that have any.
    gaps: dict[int, int]
    first_infinite: dict[int, int]


def profile_matrix(blocks: Sequence[Numbers], threads: Threads) -> MatrixProfile:
    """The matrix is given as consecutive blocks of rows."""
    if len(blocks) == 1:
        return _profile_block(blocks[0])
    total = MatrixProfile(np.full((2, blocks[0].shape[1]), np.nan), {}, {})
    (low, high), start = total.ranges, 0
    profiles = threads.stream(lambda block, _: _profile_block(block), blocks)
    for found, block in zip(profiles, blocks, strict=True):
        np.fmin(low, found.ranges[0], out=low)
        np.fmax(high, found.ranges[1], out=high)
        for column, count in found.gaps.items():
            total.gaps[column] = total.gaps.get(column, 0) + count
        for column, row in found.first_infinite.items():
            total.first_infinite.setdefault(column, start + row)
        start += block.shape[0]
    return total


def _profile_block(block: Numbers) -> MatrixProfile:
    if is_sparse(block):
        return _profile_sparse(block)
    if not len(block):
        return MatrixProfile(np.full((2, block.shape[1]), np.nan), {}, {})
    ranges = np.array(extremes(block, skips_gaps=False), dtype=np.float64)
    profile, finite = MatrixProfile(ranges, {}, {}), np.isfinite(ranges)
    if np.count_nonzero(finite) == finite.size:
        return profile
    flawed = np.flatnonzero(~finite.all(axis=0))
    cells = block if len(flawed) == block.shape[1] else block[:, flawed]
    ranges[:, flawed] = extremes(cells)
    counts = np.count_nonzero(np.isnan(cells), axis=0)
    profile.gaps.update(zip(flawed[counts > 0].tolist(), counts[counts > 0].tolist(), strict=True))
    for column in np.flatnonzero(np.isinf(ranges).any(axis=0)).tolist():
        profile.first_infinite[column] = int(np.isinf(block[:, column]).argmax())
    return profile


def _profile_sparse(block: Numbers) -> MatrixProfile:
    places = np.flatnonzero(~np.isfinite(block.data))
    rows = np.searchsorted(block.indptr, places, side="right") - 1
    columns, is_gap = block.indices[places], np.isnan(block.data[places])
    gapped, counts = np.unique(columns[is_gap], return_counts=True)
    infinite, firsts = np.unique(columns[~is_gap], return_index=True)
    return MatrixProfile(
        np.full((2, block.shape[1]), np.nan),
        dict(zip(gapped.tolist(), counts.tolist(), strict=True)),
        dict(zip(infinite.tolist(), rows[~is_gap][firsts].tolist(), strict=True)),
    )


def row_block(matrix: Numbers, rows: slice) -> Numbers:
    """Some rows of a dense or CSR matrix, sharing its memory."""
    if rows.stop - rows.start == matrix.shape[0]:
        return matrix
    if not is_sparse(matrix):
        return matrix[rows]
    pointers = matrix.indptr[rows.start : rows.stop + 1]
    stored = slice(pointers[0], pointers[-1])
    # SciPy's constructor and its slicing would both copy.
    block = type(matrix)((rows.stop - rows.start, matrix.shape[1]), dtype=matrix.dtype)
    block.data, block.indices = matrix.data[stored], matrix.indices[stored]
    block.indptr = pointers - pointers[0]
    return block


def column_of(matrix: Numbers, position: int) -> Numbers:
    return matrix[:, [position]].toarray()[:, 0] if is_sparse(matrix) else matrix[:, position]
