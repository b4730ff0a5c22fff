"""Where parsed columns wait for later scans: in memory up to a budget, and then on disk."""

import mmap
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
lazy import pyarrow as pa

from leastwise.errors import InputError
lazy from leastwise.tables import arrow
lazy from leastwise.tables.arrow import wrapped

MEMORY_BYTES = 256_000_000
# For 600 MB of numbers, decoding Parquet takes 0.16 s of a core, or 1 s if they are compressed;
# writing them takes 0.8 s however many cores there are, and reading them back 0.1 s. So spilling
# pays only for compressed numbers, and then only on few threads or over many scans.
_FEW_THREADS = 3
_MANY_SCANS = 12
_SPARED_DISK_BYTES = 2_000_000_000
# A mapping holds a file descriptor, and a part may be made of thousands of short runs.
_LEAST_MAPPED_BYTES = 1_000_000

# NumPy or Arrow arrays of one length, by their position in the source.
type Columns = Mapping[int, Any]
type Decode = Callable[[Sequence[int]], Columns]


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
    file = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(owner, file.raw.close)
    return file


class Spilled(NamedTuple):
    """An Arrow stream in the store's file."""

    store: Store
    offset: int
    size: int


class Again(NamedTuple):
    """A way to get any of some columns from their source once more."""

    decode: Decode
    is_compressed: bool
    # Runs that can only be reached by decoding this one, so that holding it alone saves nothing.
    followers: int = 0


class Reread:
    """Columns that are decoded again whenever a scan needs them."""

    def __init__(self, store: Store, again: Again, positions: Sequence[int], size: int) -> None:
        self._store, self._again, self._positions, self._size = store, again, positions, size
        self._spilled: Spilled | None = None
        self._scans = 0

    def load(self) -> Columns:
        self._scans += 1
        decode, is_compressed, _ = self._again
        if self._scans == _MANY_SCANS and is_compressed and _disk_can_spare(self._size):
            self._spilled = self._store.spill(decode(self._positions))
        return loaded(self._spilled) if self._spilled else Undecoded(decode, self._positions)


class Undecoded(dict[int, Any]):
    """Has only the columns that were fetched."""

    def __init__(self, decode: Decode, positions: Sequence[int]) -> None:
        self._decode, self._positions = decode, dict.fromkeys(positions)

    def fetch(self, positions: Iterable[int] | None = None) -> Columns:
        asked = self._positions if positions is None else positions
        if absent := [at for at in asked if at in self._positions and at not in self]:
            self.update(self._decode(absent))
        return self


type Held = Columns | Spilled | Reread


def loaded(held: Held) -> Columns:
    if isinstance(held, Spilled):
        return held.store.read(held.offset, held.size)
    return held.load() if isinstance(held, Reread) else held


def whole(held: Held) -> Columns:
    columns = loaded(held)
    return columns.fetch() if isinstance(columns, Undecoded) else columns


class Store:
    def __init__(self, threads: int) -> None:
        self._threads, self._room = threads, MEMORY_BYTES
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def keep(self, columns: Columns, again: Again | None = None) -> Held:
        size = sum(column.nbytes for column in columns.values())
        # Some room is left for the columns that would have to be written.
        needed = size * (1 + again.followers) + MEMORY_BYTES // 4 if again else size
        with self._lock:
            fits = not size or needed <= self._room
            self._room -= size if fits else 0
        if fits:
            return _copied(columns)
        if again is None or (
            again.is_compressed and self._threads <= _FEW_THREADS and _disk_can_spare(size)
        ):
            return self.spill(columns)
        return Reread(self, again, list(columns), size)

    def spill(self, columns: Columns) -> Spilled:
        table = pa.Table.from_arrays([*map(wrapped, columns.values())], [*map(str, columns)])
        with self._lock, temporary_space():
            self._file = file = self._file or nameless_file(self)
            start = file.seek(0, os.SEEK_END)
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
            file.flush()
            return Spilled(self, start, file.tell() - start)

    def read(self, offset: int, size: int) -> Columns:
        """Only this stretch is mapped, and only while in use, since its pages count as memory."""
        assert self._file is not None
        if size < _LEAST_MAPPED_BYTES:
            with self._lock:
                self._file.seek(offset)
                stream = pa.py_buffer(self._file.read(size))
        else:
            lead = offset % mmap.ALLOCATIONGRANULARITY
            pages = mmap.mmap(
                self._file.fileno(), lead + size, access=mmap.ACCESS_READ, offset=offset - lead
            )
            stream = pa.py_buffer(pages)[lead:]
        table = pa.ipc.open_stream(stream).read_all()
        return dict(zip(map(int, table.column_names), map(arrow.whole, table.columns), strict=True))


def _disk_can_spare(size: int) -> bool:
    try:
        return shutil.disk_usage(tempfile.gettempdir()).free > size + _SPARED_DISK_BYTES
    except OSError:
        return False


def _copied(columns: Columns) -> Columns:
    """Holding Arrow's own buffers would pin nearly as much again in its allocator."""
    return {
        position: column.copy() if isinstance(column, np.ndarray) else column
        for position, column in columns.items()
    }
