"""Loops that NumPy cannot express, compiled by Numba only once that pays."""

import contextlib
import pickle
import threading
from collections.abc import Callable
from typing import Any

lazy import numba
lazy from numba.extending import register_jitable

# About as many interpreted operations as take the half second that loading Numba does.
_LOADING_COST = 2e6
_lock = threading.Lock()


class Kernel:
    """A function of plain loops. Small jobs interpret it until they add up to Numba's start-up.

    No fast-math is asked for, so both ways give the same bits.
    """

    def __init__(self, function: Callable[..., Any], *helpers: Callable[..., Any]) -> None:
        self._function = function
        self._helpers = helpers
        self._compiled: Callable[..., Any] | None = None
        self._interpreted = 0.0

    def for_work(self, operations: float) -> Callable[..., Any]:
        with _lock:
            self._interpreted += operations
            if self._compiled is None and self._interpreted > _LOADING_COST:
                self._compiled = self._compile()
            return self._compiled or self._function

    def is_worth(self, seconds: float) -> bool:
        """Whether to use it in place of NumPy code that would take this long.

        Compiling takes longer than loading, so such work counts for half.
        """
        return self.for_work(seconds * _LOADING_COST) is not self._function

    def _compile(self) -> Any:
        for helper in self._helpers:
            register_jitable(error_model="numpy")(helper)
        cached, uncached = (
            numba.njit(nogil=True, error_model="numpy")(self._function) for _ in range(2)
        )
        # A read-only installation with no home folder has nowhere to keep a cache.
        with contextlib.suppress(RuntimeError):
            cached.enable_caching()

        def run(*arguments: Any) -> Any:
            try:
                return cached(*arguments)
            except EOFError, pickle.UnpicklingError:
                # A crash left the cache cut short. This empties it, for the next process to fill.
                with contextlib.suppress(OSError):
                    cached.recompile()
            except OSError:
                pass  # A kernel opens no files, so it is the cache that cannot be read or written.
            self._compiled = uncached
            return uncached(*arguments)

        return run
