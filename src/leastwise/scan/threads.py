"""The executor for one machine."""

import contextvars
import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from leastwise import machine
from leastwise.scan.blas import blas_threads


class Threads:
    """Gives each thread whole parts and a single-threaded BLAS, which beats BLAS's own threads."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or machine.usable_cores()

    def stream[T](self, function: Callable[[Any, int], T], parts: Iterable[Any]) -> Iterator[T]:
        parts = iter(parts)
        first = list(itertools.islice(parts, 2))
        parts = itertools.chain(first, parts)
        if self.count == 1 or len(first) == 1:
            yield from (function(part, index) for index, part in enumerate(parts))
            return
        pending: deque[Future[T]] = deque()
        with blas_threads(1), ThreadPoolExecutor(self.count) as pool:
            try:
                for index, part in enumerate(parts):
                    context = contextvars.copy_context()
                    pending.append(pool.submit(context.run, function, part, index))
                    if len(pending) > 2 * self.count:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                pool.shutdown(cancel_futures=True)

    def reduce[T](
        self,
        function: Callable[[Any, int], T],
        parts: Sequence[Any],
        merge: Callable[[T, T], T],
        on_done: Callable[[int], None],
    ) -> T:
        def results() -> Iterator[T]:
            for index, result in enumerate(self.stream(function, parts)):
                on_done(index)
                yield result

        return functools.reduce(merge, results())
