"""Assigning rows to blocks. A block is one fold's held-out rows, or the holdout."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import default_rng

from leastwise.arrays import Floats, Ints

# Rows are shuffled a page at a time, so any part of a table can be assigned without the rest.
_PAGE = 8192
_CACHED_PAGES = 1024


class Split(NamedTuple):
    """The blocks that a model trains on, and the block that scores it, if any."""

    train: tuple[int, ...]
    held: int | None = None


@dataclass(frozen=True)
class Partition:
    """Blocks 0 to `runs` - 1 are the training rows. Block `runs` is the holdout."""

    runs: int
    in_time: bool = False

    @property
    def holdout(self) -> int:
        return self.runs

    @property
    def training(self) -> Split:
        return Split(tuple(range(self.runs)), self.holdout)

    @property
    def everything(self) -> Split:
        return Split(tuple(range(self.runs + 1)))

    @property
    def folds(self) -> list[Split]:
        runs = tuple(range(self.runs))
        if self.in_time:
            return [Split(runs[:held], held) for held in runs[1:]]
        return [Split(runs[:held] + runs[held + 1 :], held) for held in runs if self.runs > 1]


def run_ends(training: int, runs: int) -> Ints:
    """Of consecutive runs, the first ones a row longer if they cannot be equal."""
    return (training // runs + (np.arange(runs) < training % runs)).cumsum()


def ordered_blocks(index: Ints, training: int, runs: int) -> Ints:
    """Consecutive runs, and then the holdout."""
    return np.searchsorted(run_ends(training, runs), index, side="right")


@dataclass(frozen=True)
class Shuffle:
    """A seeded shuffle of `rows` rows, of which exactly `held` go to the holdout."""

    seed: tuple[int, ...]
    rows: int
    held: int
    runs: int
    first_run: int = 0
    _pages: dict[int, Ints] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type[Shuffle], tuple[object, ...]]:
        # Workers shuffle their own pages again, which is cheaper than being sent everyone's.
        return Shuffle, (self.seed, self.rows, self.held, self.runs, self.first_run)

    def blocks(self, start: int, count: int) -> Ints:
        first = start // _PAGE
        pages = [self._page(page) for page in range(first, (start + count - 1) // _PAGE + 1)]
        assigned = np.concatenate(pages) if pages else np.empty(0, dtype=np.int16)
        return assigned[start - first * _PAGE :][:count]

    def _page(self, page: int) -> Ints:
        if page in self._pages:
            return self._pages[page]
        start, stop = page * _PAGE, min((page + 1) * _PAGE, self.rows)
        # The holdout takes its even share of each page; the rest go round the runs in turn.
        before, after = (edge - edge * self.held // self.rows for edge in (start, stop))
        blocks = np.full(stop - start, self.runs)
        blocks[: after - before] = np.arange(before + self.first_run, after + self.first_run)
        blocks[: after - before] %= self.runs
        default_rng([*self.seed, page]).shuffle(blocks)
        assigned = blocks.astype(np.int16)
        if len(self._pages) < _CACHED_PAGES:
            self._pages[page] = assigned
        return assigned


def shuffles(seed: int, strata: Sequence[int], held: int, runs: int) -> list[Shuffle]:
    """One shuffle for each stratum, which together hold out `held` rows and fill runs evenly."""
    assigned: list[Shuffle] = []
    left, trained = sum(strata), 0
    for stratum, rows in enumerate(strata):
        share = round(held * rows / max(left, 1))
        assigned.append(Shuffle((seed, stratum), rows, share, runs, trained))
        held, left, trained = held - share, left - rows, trained + rows - share
    return assigned


def training_groups(sizes: Floats, share: float, least: int) -> int:
    """How many of the groups, taken in order, come nearest to training on 1 - `share` of rows."""
    if not share:
        return len(sizes)
    ends = sizes.cumsum()
    nearest = int(np.abs(ends - (1 - share) * ends[-1]).argmin()) + 1
    return min(max(nearest, least), len(sizes) - 1)


def balanced_runs(sizes: Floats, runs: int) -> Ints:
    """Give each group, largest first, to the run that has the fewest rows."""
    order = np.argsort(-sizes, kind="stable")
    loads = [(0.0, run) for run in range(runs)]
    assigned = []
    for size in sizes[order].tolist():
        load, run = loads[0]
        heapq.heapreplace(loads, (load + size, run))
        assigned.append(run)
    return np.array(assigned)[order.argsort()]


def consecutive_runs(sizes: Floats, runs: int) -> Ints:
    """Cut the groups, in order, into runs of about equal rows and at least one group."""
    cuts = nearest_cuts(sizes, np.arange(1, runs) * sizes.sum() / runs)
    return np.searchsorted(cuts, np.arange(len(sizes)), side="right")


def nearest_cuts(sizes: Floats, wanted: Floats) -> Ints:
    """The groups that start nearest to the `wanted` rows, with at least one between any two."""
    middles, steps = sizes.cumsum() - sizes / 2, np.arange(1, len(wanted) + 1)
    spare = np.clip(np.searchsorted(middles, wanted) - steps, 0, len(sizes) - len(wanted) - 1)
    return np.maximum.accumulate(spare) + steps
