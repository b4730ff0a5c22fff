"""Writing outputs so that nothing is lost: atomically, and never over an input."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from leastwise.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse a destination that is an input or a folder, or that lies in no folder."""
    destination = Path(path).expanduser()
    if destination.is_dir():
        raise InputError(f'Cannot write "{path}": it is a folder. Give a file name.')
    if not destination.parent.is_dir():
        raise InputError(f'Cannot write "{path}": its folder does not exist. Create it first.')
    if destination.exists() and any(
        Path(source).exists() and destination.samefile(source) for source in inputs
    ):
        raise InputError(f'Will not write over "{path}": it is an input. Choose another name.')
    return destination


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    destination = check_output(path, inputs).resolve()
    scratch = destination.with_name(f".leastwise-{os.urandom(6).hex()}.part")
    try:
        yield scratch
        if destination.exists():
            scratch.chmod(destination.stat().st_mode)
        scratch.replace(destination)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f'Cannot write "{path}": {reason}. Nothing was changed.') from error
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        else:
            scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[IO[bytes]]:
    """Yield a file that will replace `path`. A stream, device or pipe is written to instead."""
    destination = check_output(path, inputs)
    if (descriptor := _descriptor_of(destination)) is not None:
        sys.stdout.flush()
        # Opened again by its name, a file behind `>>` would be emptied.
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            yield file
    elif destination.exists() and not destination.is_file():
        with destination.open("wb") as file:
            yield file
    else:
        with replacing(path) as scratch, scratch.open("wb") as file:
            yield file


def _descriptor_of(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    if not path.exists():
        return None
    while path.parent.resolve() != Path("/dev/fd").resolve():
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike] = ()) -> None:
    with writing(path, inputs) as file:
        file.write(text.encode())
