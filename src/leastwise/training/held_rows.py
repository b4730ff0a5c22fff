"""Every row at once, for the solvers that cannot stream."""

import threading

from leastwise.data.dataset import HeldRows
from leastwise.terms.basis import Basis
from leastwise.training.folds import Fold


class RowStore:
    """Holds the rows in the basis that was last asked for, which the folds usually share."""

    def __init__(self) -> None:
        self._held: tuple[Basis, HeldRows] | None = None
        self._lock = threading.Lock()

    def all_rows(self, fold: Fold) -> HeldRows:
        basis = fold.encoding.basis
        with self._lock:
            if self._held is None or self._held[0] is not basis:
                self._held = basis, fold.dataset.in_memory(basis)
            return self._held[1]

    def any_rows(self, fold: Fold) -> HeldRows:
        """In whichever basis is at hand, for a caller that needs no design."""
        return self._held[1] if self._held else self.all_rows(fold)

    def training_rows(self, fold: Fold) -> HeldRows:
        return self.all_rows(fold).of(fold.split.train)

    def release(self) -> None:
        self._held = None
