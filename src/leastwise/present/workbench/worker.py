"""The one thread that does the work, since a session is not thread-safe."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from leastwise.progress import watched_by


class Stopped(Exception):
    """The work was cancelled, or a newer request took its place."""


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        # Each unfinished job's stop signal, and whether a newer job makes it stale.
        self._jobs: dict[threading.Event, bool] = {}
        self.progress: dict[str, Any] | None = None

    async def run[T](self, work: Callable[[], T], *, latest_only: bool) -> T:
        """Do `work` in its turn. Of the jobs that are `latest_only`, a new one stops the others."""
        for earlier, goes_stale in self._jobs.items():
            if goes_stale and latest_only:
                earlier.set()
        stop = threading.Event()
        self._jobs[stop] = latest_only
        try:
            return await asyncio.wrap_future(self._thread.submit(self._watched, work, stop))
        finally:
            del self._jobs[stop]

    def _watched[T](self, work: Callable[[], T], stop: threading.Event) -> T:
        def watcher(task: str, done: int, total: int | None, unit: str) -> None:
            if stop.is_set():
                raise Stopped
            self.progress = {"task": task, "done": done, "total": total, "unit": unit}

        if stop.is_set():
            raise Stopped
        try:
            with watched_by(watcher):
                return work()
        finally:
            self.progress = None

    def cancel(self) -> None:
        for stop in self._jobs:
            stop.set()

    def close(self) -> None:
        self.cancel()
        self._thread.shutdown()
