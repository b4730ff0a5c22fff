"""The executor for a Dask cluster."""

import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from leastwise.errors import InputError

T = TypeVar("T")

CONNECT_SECONDS = 10


class Cluster:
    """Runs each part where it lies. Parts are futures, so Dask rebuilds those that it loses."""

    def __init__(self, client: Any) -> None:
        self.client = client

    @classmethod
    def connect(cls, address: str) -> "Cluster":
        """Join the scheduler at `address`, and leave it when this executor is dropped."""
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError('A scheduler needs Dask: pip install "leastwise[dask]".') from error
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f'Cannot reach a Dask scheduler at "{address}". '
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from error
        cluster = cls(client)
        weakref.finalize(cluster, client.close)
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler has no workers. Start some with `dask worker {address}`."
            ) from error
        return cluster

    @classmethod
    def current(cls) -> "Cluster | None":
        """The cluster that the caller's own Dask client is on, if there is one."""
        try:
            from distributed import default_client

            return cls(default_client())
        except (ImportError, ValueError):
            return None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Start `function` on a worker, and leave its result there."""
        return self.client.submit(function, *arguments, pure=False)

    def stream(self, function: Callable[[Any, int], T], parts: Sequence[Any]) -> Iterator[T]:
        ahead = 2 * max(1, sum(self.client.nthreads().values()))
        pending: deque[Any] = deque()
        with _explaining_deaths():
            for index, part in enumerate(parts):
                pending.append(self.submit(function, part, index))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def reduce(
        self,
        function: Callable[[Any, int], T],
        parts: Sequence[Any],
        merge: Callable[[T, T], T],
        on_done: Callable[[int], None],
    ) -> T:
        from distributed import as_completed

        level = self.client.map(function, parts, range(len(parts)), pure=False)
        indices = {future.key: index for index, future in enumerate(level)}
        finished = as_completed(level, loop=self.client.loop)
        while len(level) > 1:
            pairs = self.client.map(_merging(merge), level[:-1:2], level[1::2], pure=False)
            level = pairs + level[2 * len(pairs) :]
        with _explaining_deaths():
            for future in finished:
                if future.status == "error":
                    future.result()
                on_done(indices[future.key])
            result: T = level[0].result()
        return result


def _merging(merge: Callable[[T, T], T]) -> Callable[[T, T], T]:
    import copy

    # A merge may add into its arguments, and Dask reuses them if it has to repeat the task.
    return lambda left, right: merge(copy.deepcopy(left), copy.deepcopy(right))


@contextmanager
def _explaining_deaths() -> Iterator[None]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        yield
    except KilledWorker as error:
        raise InputError(
            "Workers died again and again on one partition, most likely for lack of memory. "
            "Use smaller partitions, or give the workers more memory."
        ) from error
    except CancelledError as error:
        raise InputError(
            "The cluster cancelled the work. Check that its scheduler is still running."
        ) from error
