"""Sums of scores by any key, in memory linear in the keys that occur."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats, totals


class KeyedSums(NamedTuple):
    """Later batches wait until they are as large as the first, so that merging stays linear."""

    batches: list[tuple[NDArray[Any], Floats]]  # rising keys, and directions × those

    @staticmethod
    def of(keys: NDArray[Any], scores: Floats) -> KeyedSums:
        distinct, which = np.unique(keys, return_inverse=True)
        sums = np.array([totals(which, each, len(distinct)) for each in scores])
        return KeyedSums([(distinct, sums)])

    def merged(self, other: KeyedSums) -> KeyedSums:
        both = KeyedSums(self.batches + other.batches)
        first, *rest = (len(keys) for keys, _ in both.batches)
        return both._combined() if sum(rest) >= first else both

    def _combined(self) -> KeyedSums:
        keys, sums = zip(*self.batches, strict=True)
        return self if len(keys) == 1 else KeyedSums.of(np.concatenate(keys), np.hstack(sums))

    def total(self) -> Floats:
        """Directions × keys, in their order."""
        return self._combined().batches[0][1]
