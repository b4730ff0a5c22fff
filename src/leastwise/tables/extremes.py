"""The lowest and highest value of each column."""

import numpy as np

from leastwise.arrays import Floats, Numbers, is_sparse

# NumPy reduces one row at a time, so short rows are folded into long ones first.
_LONG_ROW = 2048


def extremes(numbers: Numbers, skips_gaps: bool = True) -> tuple[Floats, Floats]:
    """A column of nothing but gaps gets NaN; unless `skips_gaps`, so does one with any."""
    if is_sparse(numbers):
        return numbers.min(axis=0).toarray().ravel(), numbers.max(axis=0).toarray().ravel()
    lowest, highest = (np.fmin, np.fmax) if skips_gaps else (np.minimum, np.maximum)
    rows, width = numbers.shape
    fold = min(_LONG_ROW // max(width, 1), rows // 16)
    if fold < 4 or not width or not numbers.flags.c_contiguous:
        return lowest.reduce(numbers), highest.reduce(numbers)
    whole = rows - rows % fold
    folded, rest = numbers[:whole].reshape(-1, fold * width), numbers[whole:]
    low, high = (
        pick.reduce(np.concatenate([pick.reduce(folded).reshape(fold, width), rest]))
        for pick in (lowest, highest)
    )
    return low, high
