"""Lets a caller watch long work, and stop it by raising from the watcher."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Called with what is being done, how much is done, the total (None if unknown) and the unit.
Watcher = Callable[[str, int, int | None, str], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Send the progress of the work inside this block to `watcher`, possibly from other threads."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report_progress(task: str, done: int, total: int | None, unit: str = "rows") -> None:
    watcher = _watcher.get()
    if watcher is not None:
        watcher(task, done, total, unit)
