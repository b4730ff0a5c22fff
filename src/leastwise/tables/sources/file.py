"""One input file, which may be compressed, and must not change while it is read."""

import bz2
import gzip
import lzma
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

from leastwise.errors import InputError
from leastwise.tables.store import nameless_file, temporary_space

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}


class File:
    def __init__(self, path: Path, label: str) -> None:
        self.path, self.label = path.absolute(), label
        self._copy: IO[bytes] | None = None
        with self._explaining():
            self._stamp = self._stat()
        self.size = self._stamp[0]

    @classmethod
    def copy_of(cls, stream: IO[bytes], label: str) -> File:
        """What comes down a pipe, set aside so that it can be read more than once."""
        file = cls(Path(os.devnull), label)
        with temporary_space():
            file._copy = nameless_file(file)
            shutil.copyfileobj(stream, file._copy)
            file._copy.flush()
        # On Windows, which has no /dev/fd, a temporary file has a name of its own.
        name = file._copy.name
        file.path = Path(f"/dev/fd/{name}" if isinstance(name, int) else name)
        file._stamp = file._stat()
        file.size = file._stamp[0]
        return file

    @property
    def is_copy(self) -> bool:
        return self._copy is not None

    def _stat(self) -> tuple[int, int]:
        status = os.fstat(self._copy.fileno()) if self._copy else self.path.stat()
        return status.st_size, status.st_mtime_ns

    def check_unchanged(self) -> None:
        with self._explaining():
            if self._stat() != self._stamp:
                raise InputError(
                    f"{self.label} changed while it was being read. "
                    "Wait until it is complete, or work on a copy."
                )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if reason := getattr(error, "strerror", None):
                raise InputError(f"Cannot read {self.label}: {reason}.") from error
            raise self.damaged(error) from error

    def damaged(self, error: BaseException) -> InputError:
        reason = str(error).partition("\n")[0][:200].rstrip(". ")
        return InputError(
            f"{self.label} is cut short or damaged ({reason}). Copy or export it again."
        )

    @contextmanager
    def open(self) -> Iterator[BufferedReader]:
        """The bytes as they are stored."""
        self.check_unchanged()
        place = os.dup(self._copy.fileno()) if self._copy else self.path
        try:
            with self._explaining(), open(place, "rb") as stream:  # noqa: PTH123
                stream.seek(0)
                yield stream
        except InputError:
            self.check_unchanged()
            raise
        self.check_unchanged()

    @contextmanager
    def unpacked(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The content, and the stored stream, whose position shows the progress."""
        with self.open() as stored:
            start = stored.peek(8)
            unpacker = next((v for magic, v in _UNPACKERS.items() if start.startswith(magic)), None)
            yield unpacker.open(stored) if unpacker else stored, stored

    def head(self, size: int) -> bytes:
        with self.unpacked() as (content, _):
            return content.read(size)
