"""Choosing how a table's kept rows are assigned to the holdout and the folds."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats, Ints, hashes
from leastwise.data import blocks
from leastwise.data.blocks import Partition
from leastwise.data.census import Census
from leastwise.data.copies import Copies, RowHasher
from leastwise.data.settings import Splitting
from leastwise.data.sieve import Sieve
from leastwise.errors import HoldoutError, InputError, counted
from leastwise.tables import Table
from leastwise.terms.cells import BatchCells

_DEFAULT_FOLDS = 5

# Gives the blocks of one part's kept rows, from their cells, their target and the part's index.
Assignment = Callable[[BatchCells, Floats, int], Ints]


def split_rows(
    table: Table, census: Census, sieve: Sieve, splitting: Splitting, copies: Copies | None
) -> tuple[Partition, Assignment]:
    if "group" in sieve.duties:
        return _by_group(census, sieve, splitting)
    if "time" in sieve.duties and splitting.order == "time":
        return _by_time(census, sieve, splitting)
    if copies and shuffles_rows(sieve, splitting):
        return _by_original(table, census, sieve, splitting, copies)
    training = _training_count(census.rows, splitting, "row")
    if "fold_column" not in sieve.duties:
        partition = _partition(splitting, training, "training row")
        return partition, _by_position(census, splitting, training, partition.runs)
    return _by_fold_column(census, sieve, splitting, training)


def shuffles_rows(sieve: Sieve, splitting: Splitting) -> bool:
    is_decided = "group" in sieve.duties or "fold_column" in sieve.duties
    return splitting.order == "shuffled" and not is_decided


def _training_count(count: int, splitting: Splitting, unit: str) -> int:
    # As a decimal fraction, since 1 - 0.9 in floating point would lose a row to the floor.
    training = math.floor((1 - Fraction(str(splitting.holdout))) * count)
    if training < 2:
        raise HoldoutError(
            f"Too few {unit}s: a holdout of {splitting.holdout:g} leaves "
            f"{counted(training, unit)} to train on. Lower --holdout, or add rows."
        )
    return training


def _by_fold_column(
    census: Census, sieve: Sieve, splitting: Splitting, training: int
) -> tuple[Partition, Assignment]:
    present = census.labels["fold_column"] > 0
    partition = Partition(int(present.sum()))
    if not 2 <= partition.runs <= limits.FOLDS:
        raise InputError(
            f'"{sieve.names["fold_column"]}" names {counted(partition.runs, "fold")}; there must '
            "be "
            f"2 to {limits.FOLDS:,}. To keep many small groups together, use --group."
        )
    fold_of = present.cumsum() - 1
    is_held = _by_position(census, splitting, training, 1)

    def assign(cells: BatchCells, y: Floats, part: int) -> Ints:
        folds = fold_of[sieve.labels(cells, "fold_column")]
        return np.where(is_held(cells, y, part), partition.holdout, folds)

    return partition, assign


def _partition(splitting: Splitting, available: int, unit: str) -> Partition:
    in_time = splitting.order == "time" and splitting.folds != 0
    most = available - in_time
    folds = max(2, min(_DEFAULT_FOLDS, most)) if splitting.folds is None else splitting.folds
    if folds > most:
        raise HoldoutError(
            f"Too few {unit}s for {folds} folds: there {'is' if available == 1 else 'are'} only "
            f"{available:,}. Lower --folds, or add data."
        )
    return Partition(max(folds + in_time, 1), in_time)


def _by_position(census: Census, splitting: Splitting, training: int, runs: int) -> Assignment:
    starts = np.cumsum([0, *census.sizes]).tolist()
    if splitting.order in ("ordered", "time") or (runs == 1 and training == census.rows):
        return lambda cells, y, part: blocks.ordered_blocks(
            np.arange(starts[part], starts[part + 1]), training, runs
        )
    held = census.rows - training
    if not splitting.stratifies:
        [shuffle] = blocks.shuffles(splitting.seed, [census.rows], held, runs)
        return lambda cells, y, part: shuffle.blocks(starts[part], len(y))
    strata = _strata(census)
    counts = [
        [part[value].rows if part and value in part else 0 for part in census.values]
        for value in strata
    ]
    class_starts = [np.cumsum([0, *sizes]).tolist() for sizes in counts]
    by_class = blocks.shuffles(splitting.seed, [sum(sizes) for sizes in counts], held, runs)

    def stratified(cells: BatchCells, y: Floats, part: int) -> Ints:
        assigned = np.empty(len(y), dtype=np.int16)
        for value, shuffle, own_starts in zip(strata, by_class, class_starts, strict=True):
            members = np.flatnonzero(y == value)
            assigned[members] = shuffle.blocks(own_starts[part], len(members))
        return assigned

    return stratified


def _strata(census: Census) -> list[float]:
    """Of several classes the rarest come first, where rounding keeps a lone row for training."""
    classes = census.classes or {}
    return sorted(classes, key=lambda value: classes[value].rows * (len(classes) > 2))


def _by_original(
    table: Table, census: Census, sieve: Sieve, splitting: Splitting, copies: Copies
) -> tuple[Partition, Assignment]:
    """Split the distinct rows as if they were the table. A copy goes where its original does."""
    originals, targets = copies.originals, copies.targets
    if originals is None or targets is None:
        return _by_hash(RowHasher(table, sieve), census, splitting)
    training = _training_count(len(targets), splitting, "distinct row")
    partition = _partition(splitting, training, "distinct training row")
    strata = [np.arange(len(targets))]
    if splitting.stratifies:
        strata = [np.flatnonzero(targets == value) for value in _strata(census)]
    sizes, block_of = list(map(len, strata)), np.empty(len(targets), dtype=np.int16)
    shuffles = blocks.shuffles(splitting.seed, sizes, len(targets) - training, partition.runs)
    for members, shuffle in zip(strata, shuffles, strict=True):
        block_of[members] = shuffle.blocks(0, len(members))
    by_part = np.split(block_of[originals], np.cumsum(census.sizes[:-1], dtype=np.intp))
    return partition, lambda cells, y, part: by_part[part]


def _by_hash(
    hasher: RowHasher, census: Census, splitting: Splitting
) -> tuple[Partition, Assignment]:
    """For a table too long to list: each row draws a lot that depends on its contents alone."""
    partition, training = _partition(splitting, census.rows, "row"), 1 - splitting.holdout
    salt = hashes(np.array([splitting.seed % 2**63]))

    def assign(cells: BatchCells, y: Floats, part: int) -> Ints:
        lots = (hashes(hasher(cells, y) + salt) >> np.uint64(32)) / 2**32
        return np.minimum(lots / training * partition.runs, partition.holdout).astype(np.int16)

    return partition, assign


def _by_time(census: Census, sieve: Sieve, splitting: Splitting) -> tuple[Partition, Assignment]:
    """Consecutive runs of time, as even as they can be while rows of one time stay together."""
    times, sizes = np.unique(np.concatenate(census.times), return_counts=True)
    rows, holds_out = int(sizes.sum()), bool(splitting.holdout)
    training = _training_count(rows, splitting, "row")
    unit = f'distinct "{sieve.names["time"]}" value'
    partition = _partition(splitting, min(len(times) - holds_out, training), unit)
    ends = blocks.run_ends(training, partition.runs)[: partition.runs - 1 + holds_out]
    starts = times[blocks.nearest_cuts(sizes.astype(float), ends.astype(float))]
    return partition, lambda cells, y, part: starts.searchsorted(sieve.times(cells), side="right")


def _by_group(census: Census, sieve: Sieve, splitting: Splitting) -> tuple[Partition, Assignment]:
    sizes = census.labels["group"].astype(np.float64)
    groups = census.firsts["group"].argsort(kind="stable")[: np.count_nonzero(sizes)]
    shuffled = splitting.order == "shuffled"
    if shuffled:
        np.random.default_rng(splitting.seed).shuffle(groups)
    if len(groups) < 2:
        raise InputError(f'"{sieve.names["group"]}" has one group, so rows cannot be split by it.')
    least = (2 if splitting.folds is None else splitting.folds) + (splitting.order == "time")
    training = groups[: blocks.training_groups(sizes[groups], splitting.holdout, least)]
    partition = _partition(splitting, len(training), "training group")
    block_of = np.full(len(sizes), partition.holdout, dtype=np.int16)
    to_runs = blocks.balanced_runs if shuffled else blocks.consecutive_runs
    block_of[training] = to_runs(sizes[training], partition.runs)
    return partition, lambda cells, y, part: block_of[sieve.labels(cells, "group")]
