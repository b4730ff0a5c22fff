"""Cutting a table into parts, and the batches that scans see."""

import bisect
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
lazy import pyarrow as pa
lazy from scipy import sparse

from leastwise.arrays import Ints, Numbers, gather, is_sparse
from leastwise.tables.runs import Run
from leastwise.tables.store import whole

PART_CELLS = 4_000_000
# Each part yields a columns × columns summary, which must stay small beside the part.
ROWS_PER_COLUMN = 16
MOST_ROWS = 250_000
# From this size, a second thread repays its start-up.
_SHARED_CELLS = 500_000


def part_rows(width: int) -> int:
    width = max(width, 1)
    return max(1, min(MOST_ROWS, max(PART_CELLS // width, ROWS_PER_COLUMN * width)))


def part_bounds(rows: int, width: int) -> list[slice]:
    """Equal runs of rows: one, or an even number so that two cores finish together."""
    count = -(-rows // part_rows(width))
    if count <= 1 and (rows * width < _SHARED_CELLS or rows < 4 * width):
        return [slice(0, rows)]
    count = min(rows, count + count % 2)
    edges = (rows * index // count for index in range(count + 1))
    return [slice(start, stop) for start, stop in pairwise(edges)]


def packed(sizes: Mapping[int, int], most: int) -> Iterator[dict[int, int]]:
    """Neighbours that together have at most so many rows, or one that has more."""
    pack: dict[int, int] = {}
    total = 0
    for index, size in sizes.items():
        if total and total + size > most:
            yield pack
            pack, total = {}, 0
        if size:
            pack[index], total = size, total + size
    if pack:
        yield pack


def bounds_of_whole(runs: Sequence[Run], width: int) -> list[slice]:
    packs = packed({index: run.rows for index, run in enumerate(runs)}, part_rows(width))
    edges = accumulate((sum(pack.values()) for pack in packs), initial=0)
    return [slice(start, stop) for start, stop in pairwise(edges)]


class Span(NamedTuple):
    run: Run
    rows: slice


def span_of(run: Run | None, rows: slice) -> Span | None:
    return None if run is None else Span(run, rows)


def cut(runs: Sequence[Run], bounds: Sequence[slice]) -> list[list[Span]]:
    """The pieces of `runs` that make up each of `bounds`."""
    starts = [0, *accumulate(run.rows for run in runs)]
    pieces = []
    for rows in bounds:
        first = min(bisect.bisect_right(starts, rows.start), len(runs)) - 1
        last = max(bisect.bisect_left(starts, rows.stop), first + 1)
        pieces.append(
            [
                Span(run, slice(max(rows.start - start, 0), min(rows.stop - start, run.rows)))
                for run, start in zip(runs[first:last], starts[first:last], strict=True)
            ]
        )
    return pieces


@dataclass(frozen=True, slots=True)
class Rows:
    """A part and, once its runs are loaded, its batch.

    A column lies in `beside` if it is there, and otherwise in `matrix` or else in `spans`.
    """

    size: int
    origins: Ints  # each table column's position in the source
    spans: Sequence[Span] = ()
    matrix: Numbers = None
    beside: Span | None = None

    def __sizeof__(self) -> int:
        return sum(sys.getsizeof(span.run) for span in self.spans)

    def load(self) -> Rows:
        spans = [Span(run.load(), rows) for run, rows in self.spans]
        return Rows(self.size, self.origins, spans, self.matrix, self.beside) if spans else self

    def numbers(self, positions: Ints, rows: Ints | None = None) -> Numbers:
        origins = self.origins[positions]
        is_one_beside = self.beside and len(origins) == 1 and self.beside.run.has(origins[0])
        if self.matrix is None or is_one_beside:
            return self._gather(origins, rows)
        if self.beside is None:
            return self._from_matrix(origins, rows)
        apart = np.zeros(len(origins), dtype=bool)
        for origin in self.beside.run.positions:
            apart |= origins == origin
        count_apart = np.count_nonzero(apart)
        if not count_apart:
            return self._from_matrix(origins, rows)
        if count_apart == len(origins):
            return self._gather(origins, rows)
        inside = self._from_matrix(origins[~apart], rows)
        outside = self._gather(origins[apart], rows)
        if is_sparse(inside):
            order = np.argsort(np.argsort(apart, kind="stable"))
            return sparse.hstack([inside, sparse.csr_array(outside)], format="csr")[:, order]
        both = np.empty((len(outside), len(origins)))
        both[:, ~apart], both[:, apart] = inside, outside
        return both

    def codes(self, position: int) -> Ints:
        origin = int(self.origins[position])
        pieces = [run.column(origin)[rows] for run, rows in self._spans_of(origin)]
        return np.concatenate(pieces, dtype=np.int32)

    def kept(self) -> list[Any]:
        spans = self.spans or ([self.beside] if self.beside else [])
        tables = [
            pa.Table.from_arrays([*kept.values()], [*map(str, kept)])[rows]
            for run, rows in spans
            if (kept := whole(run.kept))
        ]
        if not tables:
            return []
        return list(pa.concat_tables(tables, promote_options="permissive").columns)

    def _spans_of(self, origin: int) -> Sequence[Span]:
        return [self.beside] if self.beside and self.beside.run.has(origin) else self.spans

    def _gather(self, origins: Ints, picked: Ints | None) -> Numbers:
        out = np.empty((self.size if picked is None else len(picked), len(origins)), order="F")
        for run, _ in self.spans:
            run.fetch(origins.tolist())
        for column, origin in zip(out.T, origins.tolist(), strict=True):
            start = filled = 0
            for run, rows in self._spans_of(origin):
                values = run.column(origin)[rows]
                stop = start + len(values)
                if picked is not None:
                    values = values[picked[filled : picked.searchsorted(stop)] - start]
                column[filled : filled + len(values)] = values
                start, filled = stop, filled + len(values)
        return out

    def _from_matrix(self, origins: Ints, picked: Ints | None) -> Numbers:
        count, matrix = len(origins), self.matrix
        if count == 0 or (count > 1 and np.count_nonzero(origins[1:] - origins[:-1] - 1)):
            return matrix[:, origins] if picked is None else matrix[np.ix_(picked, origins)]
        if count < matrix.shape[1]:
            matrix = matrix[:, origins[0] : origins[0] + count]
        return matrix if picked is None else gather(matrix, picked)
