"""A table's kept rows, each with its block: what every pass of a fit scans."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.data.blocks import Partition, Split
from leastwise.data.census import Census
from leastwise.data.copies import Copies
from leastwise.data.piece import Piece
from leastwise.data.schema import Schema
from leastwise.data.sieve import Sieve
from leastwise.data.splitting import Assignment
from leastwise.errors import InputError
from leastwise.linalg.design import Design
from leastwise.progress import report_progress
from leastwise.tables import Batch, Table
from leastwise.terms.basis import Basis

_KEPT_CELLS = 16_000_000


@dataclass(frozen=True, eq=False)
class KeptRows:
    """One table of a dataset."""

    table: Table
    sieve: Sieve
    census: Census
    assign: Assignment
    # The target's values, if they are classes. The first is the reference; of two, the negative.
    classes: tuple[float, ...] | None
    subtracts_offset: bool = False
    first_index: int = 0
    _kept: list[dict[int, Piece]] = field(default_factory=list)  # by part, while they are kept

    @contextlib.contextmanager
    def keeping_pieces(self) -> Iterator[None]:
        """For a fit that scans many times: sift and gather the rows once, if they are not many."""
        table = self.table
        if table.is_local and table.rows * (len(self.sieve.positions) + 4) <= _KEPT_CELLS:
            self._kept.append({})
        try:
            yield
        finally:
            self._kept.clear()

    def scan[T](self, task: str, function: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        if self.table.is_small:
            report_progress(task, 0, self.table.rows)
            return function(self._only_piece)
        to_piece, kept = self._piece_maker(), self._kept[:1]

        def on_batch(batch: Batch, part: int) -> T:
            if not kept:
                return function(to_piece(batch, part))
            if part not in kept[0]:
                kept[0][part] = to_piece(batch, part)
            return function(kept[0][part])

        return self.table.scan(task, on_batch, merge)

    @cached_property
    def _only_piece(self) -> Piece:
        """Kept, since sifting and assigning a small table again would be most of a scan."""
        [piece] = self.table.stream(self._piece_maker())
        return piece

    def _piece_maker(self) -> Callable[[Batch, int], Piece]:
        # A function that workers are sent must not refer to the table.
        sieve, assign, subtracts = self.sieve, self.assign, self.subtracts_offset
        order, rising = np.argsort(self.classes or ()), np.sort(self.classes or ())
        starts = np.cumsum([self.first_index, *self.census.sizes]).tolist()

        def to_piece(batch: Batch, part: int) -> Piece:
            cells, y, weights, _, sizes = sieve(batch, part)
            if len(y) != starts[part + 1] - starts[part]:
                raise InputError("The data changed while it was being read. Run again.")
            blocks, offsets, trials = assign(cells, y, part), sizes.offsets, sizes.trials
            if len(order) == 2:
                y = (y == rising[order[1]]).astype(np.float64)
            elif len(order):
                y = order[rising.searchsorted(y)].astype(np.float64)
            if trials is not None:
                y, weights = np.rint(y) / trials, trials if weights is None else weights * trials
            if subtracts and offsets is not None:
                return Piece(cells, y - offsets, weights, blocks, starts[part], subtracted=offsets)
            if offsets is not None:
                sizes.check_on_link(sieve.names, cells.row_numbers)
            return Piece(cells, y, weights, blocks, starts[part], offsets, trials)

        return to_piece


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    partition: Partition
    main: KeptRows
    test: KeptRows | None = None
    copies: Copies | None = None
    is_shuffled: bool = True  # row by row, and not by order, time, group or named fold

    @property
    def rows(self) -> int:
        return self.main.census.rows + (self.test.census.rows if self.test else 0)

    def scan[T](self, task: str, function: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        """Run `function` over every piece, the test table's last, and merge the results."""
        result = self.main.scan(task, function, merge)
        return merge(result, self.test.scan(task, function, merge)) if self.test else result

    def scan_training[T](
        self, task: str, split: Split, function: Callable[[Piece], T], merge: Callable[[T, T], T]
    ) -> T:
        """Scan only the rows that `split` trains on."""
        return self.main.scan(task, lambda piece: function(piece.of(split.train)), merge)

    def in_memory(self, basis: Basis) -> HeldRows:
        """Every row at once, for the solvers that cannot stream."""

        def gathered(piece: Piece) -> list[tuple[Any, ...]]:
            offsets = () if piece.offsets is None else (piece.offsets,)
            return [(piece.design(basis), piece.y, piece.weights_or_ones(), piece.blocks, *offsets)]

        designs, *columns = zip(*self.scan("Gathering rows", gathered, list.__add__), strict=True)
        return HeldRows(Design.joined(designs), *map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class HeldRows:
    design: Design
    y: Floats
    weights: Floats
    blocks: Ints
    offsets: Floats | None = None

    def of(self, blocks: tuple[int, ...]) -> HeldRows:
        picked = np.flatnonzero(np.isin(self.blocks, blocks))
        if len(picked) == len(self.y):
            return self
        offsets = None if self.offsets is None else self.offsets[picked]
        return HeldRows(
            self.design[picked], self.y[picked], self.weights[picked], self.blocks[picked], offsets
        )
