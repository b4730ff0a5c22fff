"""Writing outputs so that nothing is lost: atomically, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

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
    destination = check_output(path, inputs)
    if destination.exists() and not destination.is_file():
        # A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        yield destination
        return
    destination = destination.resolve()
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
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike] = ()) -> None:
    with replacing(path, inputs) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
