"""Finding the gaps in a matrix of numbers without copying it or visiting each column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Ints, Numbers, is_sparse, product
from leastwise.scan import Threads


class Flaws(NamedTuple):
    """By column, and only for the columns that have any."""

    gaps: dict[int, int]
    first_infinite: dict[int, int]


def find_flaws(blocks: Sequence[Numbers], threads: Threads) -> Flaws:
    """The gaps and infinities of a matrix, given as consecutive blocks of rows."""
    flaws, start = Flaws({}, {}), 0
    if blocks[0].dtype.kind != "f":
        return flaws
    if len(blocks) == 1:
        results = [_flaws_in(blocks[0])]
    else:
        results = list(threads.stream(lambda block, _: _flaws_in(block), blocks))
    for block, found in zip(blocks, results, strict=True):
        for column, count in found.gaps.items():
            flaws.gaps[column] = flaws.gaps.get(column, 0) + count
        for column, row in found.first_infinite.items():
            flaws.first_infinite.setdefault(column, start + row)
        start += block.shape[0]
    return flaws


def _flaws_in(block: Numbers) -> Flaws:
    if is_sparse(block):
        places = np.flatnonzero(~np.isfinite(block.data))
        rows = np.searchsorted(block.indptr, places, side="right") - 1
        return _collect(rows, block.indices[places], np.isnan(block.data[places]))
    if block.size < 10_000:
        finite = np.isfinite(block)
        if np.count_nonzero(finite) == block.size:
            return Flaws({}, {})
        suspects = np.flatnonzero(~finite.all(axis=0))
    else:
        # A sum is finite only if all its terms are, and BLAS sums at the speed of memory.
        with np.errstate(all="ignore"):
            sums = product(np.ones(len(block), block.dtype), block)
        suspects = np.flatnonzero(~np.isfinite(sums))
    flaws = Flaws({}, {})
    if len(suspects):
        cells = block if len(suspects) == block.shape[1] else block[:, suspects]
        counts = np.count_nonzero(np.isnan(cells), axis=0)
        flaws.gaps.update(
            zip(suspects[counts > 0].tolist(), counts[counts > 0].tolist(), strict=True)
        )
        if (infinite := np.isinf(cells)).any():
            for at in np.flatnonzero(infinite.any(axis=0)):
                flaws.first_infinite[int(suspects[at])] = int(infinite[:, at].argmax())
    return flaws


def _collect(rows: Ints, columns: Ints, is_gap: np.ndarray) -> Flaws:
    gapped, counts = np.unique(columns[is_gap], return_counts=True)
    infinite, firsts = np.unique(columns[~is_gap], return_index=True)
    return Flaws(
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
