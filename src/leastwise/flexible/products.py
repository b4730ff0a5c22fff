"""The weighted cross-products of the directions in use, with the constant first.

A row touches only a few cells of each table, so a long table's products are histograms. A short
one is quicker written out, for BLAS.
"""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats, Ints, product, runs
from leastwise.compiled import Kernel
from leastwise.flexible.rows import Rows
from leastwise.terms.axes import Axis

# A table's axes, and its cells × the directions in use.
Block = tuple[tuple[Axis, ...], Floats]
# Seconds for an operation of BLAS, a cell of a written-out design, and an update of a histogram.
_PRODUCT, _CELL, _UPDATE = 2.2e-11, 4e-9, 1.2e-9
_CHUNK = 2048


def written_out(rows: Rows, blocks: Sequence[Block]) -> Floats:
    """Rows × (1, directions)."""
    parts = [rows.matrix(axes) @ basis for axes, basis in blocks]
    return np.concatenate([np.ones((len(rows), 1)), *parts], axis=1)


def cross_products(rows: Rows, blocks: Sequence[Block], weights: Floats) -> Floats:
    width = 1 + sum(basis.shape[1] for _, basis in blocks)
    corners = sum(len(rows.corners(axes).cells) for axes, _ in blocks)
    cells = sum(len(basis) for _, basis in blocks)
    by_blas = len(rows) * width * (width * _PRODUCT + _CELL)
    by_histograms = len(rows) * corners**2 / 2 * _UPDATE + cells**2 * _CELL + len(blocks) * 1e-4
    if blocks and by_histograms < by_blas and _HISTOGRAMS.is_worth(by_blas - by_histograms):
        return _from_histograms(rows, blocks, weights, width)
    if len(rows) * width <= 8_000_000:
        design = written_out(rows, blocks)
        design *= np.sqrt(weights)[:, None]
        return product(design.T, design)
    total = np.zeros((width, width))
    for run in runs(len(rows), width, 4_000_000 // width):
        design = written_out(rows[run], blocks) * np.sqrt(weights[run])[:, None]
        total += product(design.T, design)
    return total


def _add_histograms(
    strip: Floats, cells: Ints, shares: Floats, weights: Floats, own: int, offset: int
) -> None:
    """Of the first `own` corners against all of them."""
    flat = strip.reshape(-1)
    for start in range(0, len(weights), _CHUNK):
        stop = min(start + _CHUNK, len(weights))
        for first in range(own):
            weighted = shares[first, start:stop] * weights[start:stop]
            places = (cells[first, start:stop] - offset) * strip.shape[1] - offset
            for second in range(len(cells)):
                its_cells, its_shares = cells[second, start:stop], shares[second, start:stop]
                for row in range(stop - start):
                    flat[np.uint64(places[row] + its_cells[row])] += weighted[row] * its_shares[row]


_HISTOGRAMS = Kernel(_add_histograms)


def _from_histograms(rows: Rows, blocks: Sequence[Block], weights: Floats, width: int) -> Floats:
    add, each = _HISTOGRAMS.for_work(np.inf), [rows.corners(axes) for axes, _ in blocks]
    cell_starts = np.cumsum([0, *(len(basis) for _, basis in blocks)]).tolist()
    starts = np.cumsum([1, *(basis.shape[1] for _, basis in blocks)]).tolist()
    cells = np.concatenate(
        [own.cells + start for own, start in zip(each, cell_starts, strict=False)]
    )
    shares = np.concatenate([own.shares for own in each])
    by_cell, corner = np.zeros((width, cell_starts[-1])), 0
    for at, ((_, basis), own) in enumerate(zip(blocks, each, strict=True)):
        first, strip = cell_starts[at], np.zeros((len(basis), cell_starts[-1] - cell_starts[at]))
        add(strip, cells[corner:], shares[corner:], weights, len(own.cells), first)
        by_cell[starts[at] : starts[at + 1], first:] = basis.T @ strip
        by_cell[0, first : cell_starts[at + 1]] = strip[:, : len(basis)].sum(axis=0)
        corner += len(own.cells)
    upper = np.zeros((width, width))
    upper[0, 0] = weights.sum()
    for at, (_, basis) in enumerate(blocks):
        stop = starts[at + 1]
        upper[:stop, starts[at] : stop] = (
            by_cell[:stop, cell_starts[at] : cell_starts[at + 1]] @ basis
        )
    return np.triu(upper) + np.triu(upper, 1).T
