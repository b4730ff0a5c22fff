"""The array types that every layer passes around, dense or sparse."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Hashes = NDArray[np.uint64]
# A NumPy matrix of any real dtype and order, or a SciPy CSR array.
type Numbers = Any

EPS = float(np.finfo(np.float64).eps)
# A few roundings, or in double precision the fifteen digits that a spreadsheet saves.
_SINGLE_ROUND_OFF = 3 * float(np.finfo(np.float32).eps)
_DOUBLE_ROUND_OFF = 1e-14
_CACHE_CELLS = 100_000


def is_sparse(numbers: Numbers) -> bool:
    """Tell a SciPy sparse matrix without importing SciPy."""
    return hasattr(numbers, "tocsr")


def product(left: Numbers, right: Numbers) -> Floats:
    """left @ right as a dense array, letting other threads run meanwhile.

    `@` holds the interpreter lock whenever its result is small, however long the sums are. `dot`
    never does, but it copies an operand that is not contiguous.
    """
    if is_sparse(left) or is_sparse(right) or not (left.flags.forc and right.flags.forc):
        return dense(left @ right)
    result: Floats = np.dot(left, right)
    return result


def dense(numbers: Numbers) -> Floats:
    array: Floats = numbers.toarray() if is_sparse(numbers) else numbers
    return array


def gather(numbers: Numbers, picked: Ints) -> Numbers:
    """Copy the picked rows, keeping the memory order."""
    if is_sparse(numbers):
        return numbers[picked]
    # `take` is the fastest gather, but it copies the whole of an array that is not contiguous.
    if numbers.flags.c_contiguous:
        return numbers.take(picked, axis=0)
    if numbers.flags.f_contiguous:
        return numbers.T.take(picked, axis=1).T
    return numbers[picked]


def totals(codes: Ints, values: Floats | None, count: int = 0) -> Floats:
    """The sum of the values, or the number of rows, with each code."""
    return np.bincount(codes, values, count).astype(np.float64, copy=False)


def weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    """As if rows were repeated: midway between two values when the share falls between them."""
    if weights.min() == weights.max():
        rank = min(int(share * len(values) * (1 + 1e-12)), len(values) - 1)
        parted = np.partition(values, rank)
        between = rank and abs(share * len(values) - rank) < 1e-9
        return float((parted[:rank].max() + parted[rank]) / 2 if between else parted[rank])
    order = values.argsort()
    mass = weights[order].cumsum()
    ranks = np.searchsorted(mass, share * mass[-1] * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[np.minimum(ranks, len(order) - 1)]].mean())


def reciprocal(values: Floats) -> Floats:
    """1 / values where they are positive, and 0 elsewhere."""
    return 1 / np.where(values > 0, values, np.inf)


def runs(rows: int, width: int, least: int = 256) -> Iterator[slice]:
    """Cut `rows` into runs whose temporary arrays stay in a core's own cache."""
    step = max(least, _CACHE_CELLS // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def hashes(values: NDArray[Any]) -> Hashes:
    """Of 64-bit values. Each step is reversible, so distinct bits keep distinct hashes."""
    bits = values.view(np.uint64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(multiplier)
    return bits


def differ(low: Floats, high: Floats) -> Flags:
    """Whether `high` is above `low` by more than round-off, as in 0.2 and price * 0.2 / price."""
    width, size = high - low, np.maximum(high, -low)
    apart = width > _SINGLE_ROUND_OFF * size
    if np.count_nonzero(apart) == apart.size:
        return apart
    with np.errstate(over="ignore"):
        is_single = (low.astype(np.float32) == low) & (high.astype(np.float32) == high)
    is_whole = (np.floor(low) == low) & (np.floor(high) == high) & (size < 2**53)
    round_off = np.where(is_single, _SINGLE_ROUND_OFF, _DOUBLE_ROUND_OFF)
    return width > np.where(is_whole, 0, round_off * size)


def largest(sizes: Floats, most: int) -> Ints:
    """The positions of the `most` largest, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:most])
