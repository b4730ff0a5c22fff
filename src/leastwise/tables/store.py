"""Where parsed columns wait for later scans: in memory up to a budget, and then on disk."""

import mmap
import os
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from leastwise.errors import InputError

MEMORY_BYTES = 256_000_000
# A mapping holds a file descriptor, and a part may be made of thousands of short runs.
_LEAST_MAPPED_BYTES = 1_000_000

# NumPy or Arrow arrays of one length, by their position in the source.
Columns: TypeAlias = Mapping[int, Any]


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

    file = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(owner, file.raw.close)
    return file


class Spilled(NamedTuple):
    """An Arrow stream in the store's file."""

    store: "Store"
    offset: int
    size: int


Held: TypeAlias = Columns | Spilled


def loaded(held: Held) -> Columns:
    return held.store.read(held.offset, held.size) if isinstance(held, Spilled) else held


class Store:
    def __init__(self) -> None:
        self._room = MEMORY_BYTES
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def has_room(self, columns: Columns) -> bool:
        """Whether the columns may stay in memory. If so, they are counted against the budget."""
        with self._lock:
            self._room -= sum(column.nbytes for column in columns.values())
            return self._room >= 0

    def keep(self, columns: Columns) -> Held:
        return copied(columns) if self.has_room(columns) or not columns else self.spill(columns)

    def spill(self, columns: Columns) -> Spilled:
        import pyarrow as pa

        from leastwise.tables.arrow import wrapped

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
        import pyarrow as pa

        from leastwise.tables.arrow import whole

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
        return dict(zip(map(int, table.column_names), map(whole, table.columns), strict=True))


def copied(columns: Columns) -> Columns:
    """Holding Arrow's own buffers would pin nearly as much again in its allocator."""
    return {
        position: column.copy() if isinstance(column, np.ndarray) else column
        for position, column in columns.items()
    }
