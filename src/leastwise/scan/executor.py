"""What a scan needs from whatever runs it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol


class Executor(Protocol):
    """Runs `function(part, index)` for every part.

    On a cluster the functions are pickled, so they must hold only small values, never a table.
    """

    def stream[T](self, function: Callable[[Any, int], T], parts: Sequence[Any]) -> Iterator[T]:
        """Yield each part's result in order, working only a little ahead of the reader."""

    def reduce[T](
        self,
        function: Callable[[Any, int], T],
        parts: Sequence[Any],
        merge: Callable[[T, T], T],
        on_done: Callable[[int], None],
    ) -> T:
        """Merge the results, neighbours only and left before right.

        `on_done(index)` is called on the caller's thread as each part finishes.
        """
