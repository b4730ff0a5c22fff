"""Choosing how a table's kept rows are dealt to the holdout and the folds."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats, Ints, hashes
from leastwise.design import blocks
from leastwise.design.blocks import Plan
from leastwise.design.census import Census
from leastwise.design.copies import Copies, RowHasher
from leastwise.design.piece import BatchCells
from leastwise.design.sieve import Sieve
from leastwise.errors import HoldoutError, InputError, counted
from leastwise.options import Options
from leastwise.tables import Table

_DEFAULT_FOLDS = 5

# Gives the blocks of one part's kept rows, from their cells, their target and the part's index.
Deal = Callable[[BatchCells, Floats, int], Ints]


def make_deal(
    table: Table, census: Census, sieve: Sieve, options: Options, copies: Copies | None
) -> tuple[Plan, Deal]:
    """`options` must have its holdout and loss filled in."""
    if options.group is not None:
        return _by_group(census, sieve, options)
    if "time" in sieve.duties:
        return _by_time(census, sieve, options)
    if copies and shuffles_rows(options):
        return _by_original(table, census, sieve, options, copies)
    training = _training_count(census.rows, options, "row")
    if options.fold_column is None:
        plan = _plan(options, training, "training row")
        return plan, _by_position(census, options, training, plan.runs)
    return _by_fold_column(census, sieve, options, training)


def shuffles_rows(options: Options) -> bool:
    is_decided = options.group is not None or options.fold_column is not None
    return options.split in (None, "shuffled") and not is_decided


def _training_count(count: int, options: Options, unit: str) -> int:
    # As a decimal fraction, since 1 - 0.9 in floating point would lose a row to the floor.
    training = math.floor((1 - Fraction(str(options.holdout or 0))) * count)
    if training < 2:
        raise HoldoutError(
            f"Too few {unit}s: a holdout of {options.holdout:g} leaves "
            f"{counted(training, unit)} to train on. Lower --holdout, or add rows."
        )
    return training


def _by_fold_column(
    census: Census, sieve: Sieve, options: Options, training: int
) -> tuple[Plan, Deal]:
    present = census.labels["fold_column"] > 0
    plan = Plan(int(present.sum()))
    if not 2 <= plan.runs <= limits.FOLDS:
        raise InputError(
            f'"{sieve.names["fold_column"]}" names {counted(plan.runs, "fold")}; there must be '
            f"2 to {limits.FOLDS:,}. To keep many small groups together, use --group."
        )
    fold_of = present.cumsum() - 1
    is_held = _by_position(census, options, training, 1)

    def deal(cells: BatchCells, y: Floats, part: int) -> Ints:
        folds = fold_of[sieve.labels(cells, "fold_column")]
        return np.where(is_held(cells, y, part), plan.holdout, folds)

    return plan, deal


def _plan(options: Options, available: int, unit: str) -> Plan:
    in_time = options.split == "time" and options.folds != 0
    most = available - in_time
    folds = max(2, min(_DEFAULT_FOLDS, most)) if options.folds is None else options.folds
    if folds > most:
        raise HoldoutError(
            f"Too few {unit}s for {folds} folds: there {'is' if available == 1 else 'are'} only "
            f"{available:,}. Lower --folds, or add data."
        )
    return Plan(max(folds + in_time, 1), in_time)


def _by_position(census: Census, options: Options, training: int, runs: int) -> Deal:
    starts = np.cumsum([0, *census.sizes]).tolist()
    if options.split in ("ordered", "time") or (runs == 1 and training == census.rows):
        return lambda cells, y, part: blocks.ordered_blocks(
            np.arange(starts[part], starts[part + 1]), training, runs
        )
    held = census.rows - training
    if options.loss != "logistic":
        [shuffle] = blocks.shuffles(options.seed, [census.rows], held, runs)
        return lambda cells, y, part: shuffle.blocks(starts[part], len(y))
    counts = [
        [part[value].rows if part and value in part else 0 for part in census.values]
        for value in census.target_values or ()
    ]
    class_starts = [np.cumsum([0, *sizes]).tolist() for sizes in counts]
    by_class = blocks.shuffles(options.seed, [sum(sizes) for sizes in counts], held, runs)

    def stratified(cells: BatchCells, y: Floats, part: int) -> Ints:
        dealt = np.empty(len(y), dtype=np.int16)
        for value, shuffle in enumerate(by_class):
            members = np.flatnonzero(y == value)
            dealt[members] = shuffle.blocks(class_starts[value][part], len(members))
        return dealt

    return stratified


def _by_original(
    table: Table, census: Census, sieve: Sieve, options: Options, copies: Copies
) -> tuple[Plan, Deal]:
    """Deal the distinct rows as if they were the table. A copy goes where its original does."""
    originals, targets = copies.originals, copies.targets
    if originals is None or targets is None:
        return _by_hash(RowHasher(table, sieve), census, options)
    training = _training_count(len(targets), options, "distinct row")
    plan = _plan(options, training, "distinct training row")
    strata = [np.arange(len(targets))]
    if options.loss == "logistic":
        strata = [np.flatnonzero(targets == value) for value in census.target_values or ()]
    sizes, block_of = list(map(len, strata)), np.empty(len(targets), dtype=np.int16)
    shuffles = blocks.shuffles(options.seed, sizes, len(targets) - training, plan.runs)
    for members, shuffle in zip(strata, shuffles, strict=True):
        block_of[members] = shuffle.blocks(0, len(members))
    by_part = np.split(block_of[originals], np.cumsum(census.sizes[:-1], dtype=np.intp))
    return plan, lambda cells, y, part: by_part[part]


def _by_hash(hasher: RowHasher, census: Census, options: Options) -> tuple[Plan, Deal]:
    """For a table too long to list: each row draws a lot that depends on its contents alone."""
    plan, training = _plan(options, census.rows, "row"), 1 - (options.holdout or 0.0)
    salt = hashes(np.array([options.seed % 2**63]))

    def deal(cells: BatchCells, y: Floats, part: int) -> Ints:
        lots = (hashes(hasher(cells, y) + salt) >> np.uint64(32)) / 2**32
        return np.minimum(lots / training * plan.runs, plan.holdout).astype(np.int16)

    return plan, deal


def _by_time(census: Census, sieve: Sieve, options: Options) -> tuple[Plan, Deal]:
    """Consecutive runs of time, as even as they can be while rows of one time stay together."""
    times, sizes = np.unique(np.concatenate(census.times), return_counts=True)
    rows, holds_out = int(sizes.sum()), bool(options.holdout)
    training = _training_count(rows, options, "row")
    unit = f'distinct "{sieve.names["time"]}" value'
    plan = _plan(options, min(len(times) - holds_out, training), unit)
    ends = blocks.run_ends(training, plan.runs)[: plan.runs - 1 + holds_out]
    starts = times[blocks.nearest_cuts(sizes.astype(float), ends.astype(float))]
    return plan, lambda cells, y, part: starts.searchsorted(sieve.times(cells), side="right")


def _by_group(census: Census, sieve: Sieve, options: Options) -> tuple[Plan, Deal]:
    sizes = census.labels["group"].astype(np.float64)
    groups = census.firsts["group"].argsort(kind="stable")[: np.count_nonzero(sizes)]
    shuffled = options.split in (None, "shuffled")
    if shuffled:
        np.random.default_rng(options.seed).shuffle(groups)
    if len(groups) < 2:
        raise InputError(f'"{sieve.names["group"]}" has one group, so rows cannot be split by it.')
    least = (2 if options.folds is None else options.folds) + (options.split == "time")
    training = groups[: blocks.training_groups(sizes[groups], options.holdout or 0.0, least)]
    plan = _plan(options, len(training), "training group")
    block_of = np.full(len(sizes), plan.holdout, dtype=np.int16)
    to_runs = blocks.balanced_runs if shuffled else blocks.consecutive_runs
    block_of[training] = to_runs(sizes[training], plan.runs)
    return plan, lambda cells, y, part: block_of[sieve.labels(cells, "group")]
