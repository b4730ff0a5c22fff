"""The lowest and highest value of each column."""

import numpy as np

from leastwise.arrays import Floats, Numbers, is_sparse

# NumPy reduces one row at a time, so short rows are folded into long ones first.
_LONG_ROW = 1024


def extremes(numbers: Numbers) -> tuple[Floats, Floats]:
    """Ignoring gaps; a column of nothing but gaps gets NaN."""
    if is_sparse(numbers):
        return numbers.min(axis=0).toarray().ravel(), numbers.max(axis=0).toarray().ravel()
    rows, width = numbers.shape
    fold = min(_LONG_ROW // max(width, 1), rows // 8)
    if fold < 2 or not width or not numbers.flags.c_contiguous:
        return np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    whole = rows - rows % fold
    folded, rest = numbers[:whole].reshape(-1, fold * width), numbers[whole:]
    low, high = (
        pick.reduce(np.concatenate([pick.reduce(folded).reshape(fold, width), rest]))
        for pick in (np.fmin, np.fmax)
    )
    return low, high
