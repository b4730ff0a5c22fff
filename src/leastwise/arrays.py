"""Names for the array types that every layer passes around."""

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
