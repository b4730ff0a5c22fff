"""Rows that are present several times, beyond chance. On both sides of a split, they leak."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Hashes, Ints, Numbers, dense, hashes, is_sparse, runs
from leastwise.data.sieve import Sieve
from leastwise.tables import Batch, Table
from leastwise.terms.cells import BatchCells
from leastwise.terms.sizes import SIZE_DUTIES

# Fewer copies than these cannot move a score.
_LEAST_SHARE = 0.01
_LEAST_COPIES = 3
# A table with fewer distinct rows lists a few cases, each as often as it occurred.
_LEAST_DISTINCT = 20
# A sample of 32 √rows holds ten pairs of copies if a hundredth of the rows are copies.
_SAMPLE_FACTOR = 32
_FIRST_COLUMNS = (1, 7, 24)
_COMPARED_COLUMNS = 200
# Up to this many rows, every one's hash is held; past it, an even share of the hashes.
_LISTED_ROWS = 1_000_000
_CHEAP_ROWS = 20_000


class Copies(NamedTuple):
    share: float  # of the kept rows that repeat an earlier one
    # Each kept row's place among the distinct rows, and their targets; None for a long table.
    originals: Ints | None = None
    targets: Floats | None = None


class RowHasher:
    """Hashes what a model sees of a row. The hash is a sum with one term for each column."""

    def __init__(self, table: Table, sieve: Sieve) -> None:
        is_category = [bool(table.columns[at].levels) for at in sieve.positions.tolist()]
        self.categories = np.flatnonzero(is_category).tolist()
        self.numbers = np.flatnonzero(np.logical_not(is_category))
        self.sizes = [sieve.duties[duty] for duty in SIZE_DUTIES if duty in sieve.duties]

    def __call__(self, cells: BatchCells, y: Floats) -> Hashes:
        keys: Hashes = self.terms(cells, y, apart=0).sum(axis=1, dtype=np.uint64)
        return keys

    def terms(self, cells: BatchCells, y: Floats, apart: int) -> Hashes:
        """Rows × terms: of up to `apart` columns of numbers, of the rest of them together, of each
        category and exposure, and last of the target."""
        numbers = cells.numbers(self.numbers)
        own = _cell_hashes(dense(numbers[:, :apart]), self.numbers[:apart])
        rest = _summed_hashes(numbers[:, apart:], self.numbers[apart:])
        levels = [_cell_hashes(cells.codes(column), column) for column in self.categories]
        sizes = [_cell_hashes(cells.numbers_at(at), -3 - at) for at in self.sizes]
        return np.column_stack([own, rest, *levels, *sizes, _cell_hashes(y, -1)])


def _cell_hashes(values: Numbers, columns: Ints | int) -> Hashes:
    """0 has the hash 0, so that a sparse row and a dense one agree."""
    plain = np.add(values, 0.0, dtype=np.float64)  # which also turns -0.0 into 0.0
    plain[np.isnan(plain)] = np.inf
    salts = hashes(np.array(columns, dtype=np.int64, ndmin=1) + 2) | np.uint64(1)
    return hashes(hashes(plain) * salts)


def _summed_hashes(numbers: Numbers, columns: Ints) -> Hashes:
    sums = np.zeros(numbers.shape[0], dtype=np.uint64)
    if is_sparse(numbers):
        stored = numbers.tocoo()
        np.add.at(sums, stored.row, _cell_hashes(stored.data, columns[stored.col]))
    elif len(columns):
        for run in runs(len(sums), len(columns), 16):
            sums[run] = _cell_hashes(numbers[run], columns).sum(axis=1, dtype=np.uint64)
    return sums


def find_copies(table: Table, sieve: Sieve, rows: int) -> Copies | None:
    """`rows` is the number that the sieve keeps."""
    if rows < _LEAST_DISTINCT + _LEAST_COPIES or not len(sieve.positions):
        return None
    sample = _sampled_rows(tuple(table.sizes))
    # Half the pairs that the least share would leave in the sample, to allow for luck.
    least_pairs = _LEAST_SHARE * rows * (sum(map(len, sample)) / table.rows) ** 2 / 2
    if _is_cleared_cheaply(table, sieve, sample, least_pairs):
        return None
    hasher = RowHasher(table, sieve)

    def sampled_terms(batch: Batch, part: int) -> list[tuple[Hashes, Floats]]:
        cells, y, *_ = sieve(batch, part)
        picked = np.flatnonzero(np.isin(cells.row_numbers - cells.first_row, sample[part]))
        return [(hasher.terms(cells.take(picked), y[picked], _COMPARED_COLUMNS), y[picked])]

    terms, y = _joined(table.scan("Comparing rows", sampled_terms, list.__add__))
    if _are_beyond_chance(terms, y, least_pairs):
        return _count_copies(table, sieve, hasher, rows)
    if rows > _CHEAP_ROWS or _equal_pairs(terms.sum(axis=1, dtype=np.uint64)) < least_pairs:
        return None
    # Rows that repeat by nature do not all come an even number of times, as in a doubled table.
    copies = _count_copies(table, sieve, hasher, rows)
    if copies is None or copies.originals is None:
        return None
    return copies if np.gcd.reduce(np.bincount(copies.originals)) > 1 else None


@lru_cache(maxsize=4)
def _sampled_rows(sizes: tuple[int, ...]) -> list[Ints]:
    """For each part, its rows in a sample that does not depend on how the table is cut."""
    rows = sum(sizes)
    size = int(_SAMPLE_FACTOR * math.sqrt(rows))
    if size >= rows:
        return [np.arange(length) for length in sizes]
    drawn = np.sort(hashes(np.arange(1, size + 1)) % np.uint64(rows)).astype(np.intp)
    drawn = drawn[np.append(True, drawn[1:] != drawn[:-1])]
    starts = np.cumsum([0, *sizes])
    cuts = drawn.searchsorted(starts).tolist()
    return [drawn[cuts[at] : cuts[at + 1]] - starts[at] for at in range(len(sizes))]


def _is_cleared_cheaply(table: Table, sieve: Sieve, sample: list[Ints], least_pairs: float) -> bool:
    """Whether the target and the first few numbers already tell the sampled rows apart."""
    target = [sieve.duties["target"]] if "target" in sieve.duties else []
    features = [] if table.sparse else sieve.positions[: _FIRST_COLUMNS[-1]].tolist()
    numbers = [at for at in (*target, *features) if not table.columns[at].levels]
    # Scans this light gain nothing from threads.
    table, keys, done = table.serial(), np.zeros(1), 0
    for count in _FIRST_COLUMNS:
        if done >= len(numbers):
            break
        summed = partial(_mixed_sums, np.array(numbers[done:count]), sample)
        keys = math.e * keys + np.concatenate(table.scan("Comparing rows", summed, list.__add__))
        if _equal_pairs(keys) < least_pairs:
            return True
        done = count
    return False


def _mixed_sums(positions: Ints, sample: list[Ints], batch: Batch, part: int) -> list[Floats]:
    """Sums in which equal rows agree, and unequal ones seldom do."""
    rows = sample[part] if len(sample[part]) < batch.size else None
    cells = np.array(dense(batch.numbers(positions, rows)).T, dtype=np.float64, order="C")
    cells[np.isnan(cells)] = math.tau
    # Not by BLAS, whose round-off may differ from row to row.
    cells *= np.sqrt(positions + math.pi)[:, None]
    return [cells.sum(axis=0)]


def _equal_pairs(keys: Floats | Hashes) -> int:
    ordered = np.sort(keys)
    repeats = (ordered[1:] == ordered[:-1]).nonzero()[0] + 1
    if not len(repeats):
        return 0
    # Each repeat pairs with the equal keys before it.
    return int((repeats - ordered.searchsorted(ordered[repeats])).sum())


def _are_beyond_chance(terms: Hashes, y: Floats, least_pairs: float) -> bool:
    """Rows that repeat by nature have few possible values, and so as many near misses as copies."""
    whole = terms.sum(axis=1, dtype=np.uint64)
    copies = _equal_pairs(whole)
    if copies < least_pairs:
        return False
    *features, target = terms.T
    same_features = _equal_pairs(whole - target)
    if same_features > 1.2 * copies and _repeats_only_in_copies(y, copies, same_features):
        return True
    every_pair = len(terms) * (len(terms) - 1) / 2
    if_independent = every_pair * math.prod(_equal_pairs(each) / every_pair for each in features)
    if copies < 10 * if_independent:
        return False
    near_misses = sum(_equal_pairs(whole - column) - copies for column in terms.T)
    return near_misses < copies / 2


def _repeats_only_in_copies(y: Floats, copies: int, same_features: int) -> bool:
    """Whether a target has too many digits to repeat by chance, where the features may well."""
    steps = np.diff(np.unique(y))
    if not len(steps) or _equal_pairs(y) > 1.02 * copies:
        return False
    return bool(copies > 1000 * same_features * steps.min() / steps.sum())


def _joined(parts: list[tuple[Hashes, Floats]]) -> tuple[Hashes, Floats]:
    return np.concatenate([keys for keys, _ in parts]), np.concatenate([y for _, y in parts])


def _count_copies(table: Table, sieve: Sieve, hasher: RowHasher, rows: int) -> Copies | None:
    one_in = 1 + (rows - 1) // _LISTED_ROWS

    def listed(batch: Batch, part: int) -> list[tuple[Hashes, Floats]]:
        cells, y, *_ = sieve(batch, part)
        keys = hasher(cells, y)
        # Chosen by hash, a row comes with all its copies.
        chosen = keys <= np.uint64((2**64 - 1) // one_in)
        return [(keys[chosen], y[chosen])]

    keys, y = _joined(table.scan("Counting copies", listed, list.__add__))
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    copies = len(keys) - len(firsts)
    if copies < max(_LEAST_COPIES, _LEAST_SHARE * len(keys)) or len(firsts) < _LEAST_DISTINCT:
        return None
    if one_in > 1:
        return Copies(copies / len(keys))
    order = firsts.argsort()
    return Copies(copies / rows, order.argsort()[which], y[firsts[order]])
