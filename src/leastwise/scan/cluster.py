"""The executor for a Dask cluster."""

import importlib
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from leastwise.errors import InputError, joined
from leastwise.version import __version__

CONNECT_SECONDS = 10


class Cluster:
    """Runs each part where it lies. Parts are futures, so Dask rebuilds those that it loses."""

    def __init__(self, client: Any) -> None:
        _check_installations(client)
        self.client = client

    @classmethod
    def connect(cls, address: str) -> Cluster:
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
        with ExitStack() as on_failure:
            on_failure.callback(client.close)
            try:
                client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            except TimeoutError as error:
                raise InputError(
                    f"The scheduler has no workers. Start some with `dask worker {address}`."
                ) from error
            cluster = cls(client)
            weakref.finalize(cluster, on_failure.pop_all().close)
        return cluster

    @classmethod
    def current(cls) -> Cluster | None:
        """The cluster that the caller's own Dask client is on, if there is one."""
        try:
            from distributed import default_client

            client = default_client()
        except ImportError, ValueError:
            return None
        return cls(client)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Start `function` on a worker, and leave its result there."""
        return self.client.submit(function, *arguments, pure=False)

    def stream[T](self, function: Callable[[Any, int], T], parts: Sequence[Any]) -> Iterator[T]:
        ahead = 2 * max(1, sum(self.client.nthreads().values()))
        pending: deque[Any] = deque()
        with _explaining_deaths():
            for index, part in enumerate(parts):
                pending.append(self.submit(function, part, index))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def reduce[T](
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


def _check_installations(client: Any) -> None:
    """A machine without leastwise would fail for ever, and another version may answer wrongly."""

    def installed() -> str:
        # Being nested, this is sent whole, and so runs where leastwise is missing.
        try:
            leastwise = importlib.import_module("leastwise")
        except ImportError:
            return "none"
        return f"version {getattr(leastwise, '__version__', 'unknown')}"

    workers = client.run(installed, on_error="ignore")
    found = {"the scheduler": client.run_on_scheduler(installed)}
    found |= {f"the worker {address}": has for address, has in sorted(workers.items())}
    if odd := [f"{who} has {has}" for who, has in found.items() if has != f"version {__version__}"]:
        raise InputError(
            f"This machine has leastwise {__version__}, but {joined(odd)}. "
            f'Install "leastwise[dask]=={__version__}" there, and start Dask again.'
        )


def _merging[T](merge: Callable[[T, T], T]) -> Callable[[T, T], T]:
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
