"""How many threads BLAS may use. The setting belongs to the process, so callers share it."""

import functools
import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

lazy from threadpoolctl import ThreadpoolController

from leastwise import machine

_lock = threading.Lock()
_counts: list[int] = []  # of the callers that are at work
_as_found: dict[str, int] = {}  # by library


@functools.cache
def _libraries(scipy_loaded: bool) -> Any:
    # Finding the libraries is slow, so look again only once SciPy has brought its own BLAS.
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads() -> None:
    for library in _libraries("scipy.linalg" in sys.modules):
        as_found = _as_found.setdefault(library.filepath, library.num_threads)
        library.set_num_threads(min(_counts, default=as_found))
    if not _counts:
        _as_found.clear()


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Hold the loaded libraries to `count` threads, or to fewer while another caller asks so."""
    with _lock:
        _counts.append(count)
        _set_threads()
    try:
        yield
    finally:
        with _lock:
            _counts.remove(count)
            _set_threads()


def thread_limit(threads: int | None) -> AbstractContextManager[None]:
    """Hold BLAS to the user's count, or else to the container's, which it does not see itself."""
    if threads is None:
        has_quota = machine.core_quota() < machine.visible_cores()
        return blas_threads(machine.usable_cores()) if has_quota else nullcontext()
    if threads < machine.usable_cores():
        # SciPy's own BLAS would otherwise arrive in mid-fit, with all its threads.
        importlib.import_module("scipy.linalg")
    return blas_threads(threads)
