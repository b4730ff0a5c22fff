"""A progress bar on standard error, for work that turns out to be long."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TimeRemainingColumn

from leastwise.progress import watched_by

_PATIENCE_SECONDS = 0.7


class _Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _PATIENCE_SECONDS
        self._lock = threading.Lock()
        self._progress: Any = None
        self._shown: tuple[str, int | None] | None = None
        self._task: Any = None
        self._done = 0

    def __call__(self, task: str, done: int, total: int | None, unit: str) -> None:
        if time.monotonic() < self._due:
            return
        with self._lock:
            progress = self._progress = self._progress or _started()
            if (task, total) != self._shown or done < self._done:
                if self._shown:
                    progress.remove_task(self._task)
                self._task = progress.add_task(task, total=total, count="")
            self._shown, self._done = (task, total), done
            count = f"{done:,} of {total:,} {unit}" if total else f"{done:,} {unit}"
            progress.update(self._task, completed=done, count=count)

    def close(self) -> None:
        if self._progress:
            self._progress.stop()


def _started() -> Any:
    progress = Progress(
        "{task.description}",
        BarColumn(),
        "{task.fields[count]}",
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    progress.start()
    return progress


@contextmanager
def progress_bar(shown: bool = True) -> Iterator[None]:
    if not shown or not sys.stderr.isatty():
        yield
        return
    bar = _Bar()
    try:
        with watched_by(bar):
            yield
    finally:
        bar.close()
