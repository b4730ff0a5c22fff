"""Choosing how a table's kept rows are dealt to the holdout and the folds."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats, Ints
from leastwise.design import blocks
from leastwise.design.blocks import Plan
from leastwise.design.census import Census, Sieve
from leastwise.design.piece import BatchCells
from leastwise.errors import InputError, counted
from leastwise.options import Options

_DEFAULT_FOLDS = 5

# Gives the blocks of one part's kept rows, from their cells, their target and the part's index.
Deal = Callable[[BatchCells, Floats, int], Ints]


def make_deal(census: Census, sieve: Sieve, options: Options) -> tuple[Plan, Deal]:
    """`options` must have its holdout and loss filled in."""
    share = options.holdout or 0.0
    if options.group is not None:
        return _by_group(census, sieve, options, share)
    # As a decimal fraction, since 1 - 0.9 in floating point would lose a row to the floor.
    training = math.floor((1 - Fraction(str(share))) * census.rows)
    if training < 2:
        raise InputError(
            f"Too few rows: a holdout of {share:g} leaves {counted(training, 'row')} to train on. "
            "Lower --holdout, or add rows."
        )
    if options.fold_column is None:
        plan = _plan(options, training, "training row")
        return plan, _by_position(census, options, training, plan.runs)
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
        raise InputError(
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
        [(part or {}).get(value, 0) for part in census.values]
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


def _by_group(census: Census, sieve: Sieve, options: Options, share: float) -> tuple[Plan, Deal]:
    sizes = census.labels["group"].astype(np.float64)
    groups = census.first_rows["group"].argsort()[: np.count_nonzero(sizes)]
    shuffled = options.split in (None, "shuffled")
    if shuffled:
        np.random.default_rng(options.seed).shuffle(groups)
    if len(groups) < 2:
        raise InputError(f'"{sieve.names["group"]}" has one group, so rows cannot be split by it.')
    least = (2 if options.folds is None else options.folds) + (options.split == "time")
    training = groups[: blocks.training_groups(sizes[groups], share, least)]
    plan = _plan(options, len(training), "training group")
    block_of = np.full(len(sizes), plan.holdout, dtype=np.int16)
    to_runs = blocks.balanced_runs if shuffled else blocks.consecutive_runs
    block_of[training] = to_runs(sizes[training], plan.runs)
    return plan, lambda cells, y, part: block_of[sieve.labels(cells, "group")]
