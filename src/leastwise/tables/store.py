"""Where parsed columns wait for later scans: in memory up to a budget, and then on disk."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import InputError

MEMORY_BYTES = 256_000_000


@contextmanager
def temporary_space() -> Iterator[None]:
    """Explain a failure to write a temporary file."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write a temporary file: {error.strerror}. "
            "Free some space, or set TMPDIR to a folder that has more."
        ) from error


def nameless_file(owner: object) -> IO[bytes]:
    """A file that lasts as long as `owner`. It has no name, so not even a kill leaves it behind."""
    import tempfile

    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file


def write_all(file: IO[bytes], data: memoryview) -> None:
    # An unbuffered write that fills the disk is cut short, and only the next one fails.
    while data:
        data = data[file.write(data) :]


class Store:
    """Holds flat arrays. The file is read, not mapped, since mapped pages count as memory."""

    def __init__(self) -> None:
        self._room = MEMORY_BYTES
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def keep(self, array: NDArray[Any]) -> "Stored":
        with self._lock:
            self._room -= array.nbytes
            fits = self._room >= 0
        if fits or array.size == 0:
            # Holding Arrow's own buffers would pin nearly as much again in its allocator.
            return array.copy()
        with self._lock, temporary_space():
            self._file = self._file or nameless_file(self)
            offset = self._file.seek(0, 2)
            write_all(self._file, np.ascontiguousarray(array).data.cast("B"))
        return Spilled(self, offset, array.dtype, len(array))

    def read_into(self, out: NDArray[Any], offset: int) -> None:
        file: Any = self._file
        with self._lock:
            file.seek(offset)
            file.readinto(out)


@dataclass(frozen=True, slots=True)
class Spilled:
    """An array on disk. Slicing reads it."""

    store: Store
    offset: int
    dtype: np.dtype[Any]
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        start, stop, _ = rows.indices(self.length)
        out = np.empty(stop - start, self.dtype)
        self.store.read_into(out, self.offset + start * self.dtype.itemsize)
        return out


Stored: TypeAlias = NDArray[Any] | Spilled
