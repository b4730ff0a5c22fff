"""The array types that every layer passes around, dense or sparse."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
# A NumPy matrix of any real dtype and order, or a SciPy CSR array.
Numbers: TypeAlias = Any

EPS = float(np.finfo(np.float64).eps)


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


def totals(codes: Ints, values: Floats | None, count: int = 0) -> Floats:
    """The sum of the values, or the number of rows, with each code."""
    return np.bincount(codes, values, count).astype(np.float64, copy=False)


def largest(sizes: Floats, most: int) -> Ints:
    """The positions of the `most` largest, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:most])
