"""The files of a folder or pattern, and the columns that a partitioned folder keeps in its names.

The tests hold this to what `pyarrow.dataset` reads. That is not used, since it takes 0.4 s to load
pandas, and fails on a name that is not UTF-8 and on a key that the files also store.
"""

import glob
import os
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from leastwise.errors import InputError

# Each keeps the files of rows that were since removed, and only its log tells which those are.
_LOGGED_TABLES = {
    "_delta_log": "a Delta Lake",
    "metadata/[v0-9]*.metadata.json": "an Iceberg",
    ".hoodie": "a Hudi",
}


def files_at(path: Path) -> tuple[Path, list[Path]]:
    """The folder below which names may hold keys, and the files that `path` stands for."""
    if path.is_dir():
        root, files = path, list(_parquet_files(path))
    elif path.exists():
        return path.parent, [path]
    else:
        root = Path(*takewhile(lambda name: glob.escape(name) == name, path.parts))
        files = _matches(path, root)
    if any(map(_is_parquet, files[:1])):
        _refuse_logged_tables(files)
    return root, files


def partition_keys(path: Path, root: Path) -> dict[str, str]:
    """Such as the year in year=2024/part-0.parquet. A gap is empty."""
    pairs = (name.split("=", 1) for name in path.relative_to(root).parts[:-1] if "=" in name)
    return {
        unquote(key): "" if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)
        for key, text in pairs
    }


def _matches(pattern: Path, root: Path) -> list[Path]:
    files: dict[Path, None] = {}
    for match in map(Path, glob.glob(str(pattern), recursive=True)):  # noqa: PTH207
        if match.is_file():
            files[match] = None
        elif "=" in match.name:
            files |= dict.fromkeys(_parquet_files(match))
    finished = [file for file in files if not _is_a_writers_own(file.relative_to(root))]
    return finished if any(map(_is_parquet, finished[:1])) else list(files)


def _is_a_writers_own(path: Path) -> bool:
    """Such as _SUCCESS, _metadata or what lies in _temporary."""
    return any(map(_is_hidden, path.parts[:-1] if path.suffix else path.parts))


def _is_hidden(name: str) -> bool:
    return name.startswith(("_", "."))


def _parquet_files(folder: Path) -> Iterator[Path]:
    """What cannot be opened raises an error, since skipping it would lose rows."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not _is_hidden(entry.name)]
    for entry in entries:
        if entry.is_dir():
            yield from _parquet_files(Path(entry))
        elif _is_parquet(Path(entry)):
            yield Path(entry)


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in (".parquet", ".pq"):
        return True
    if path.is_fifo():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _refuse_logged_tables(files: list[Path]) -> None:
    for folder in sorted({parent for file in files for parent in file.absolute().parents}):
        for sign, kind in _LOGGED_TABLES.items():
            if glob.glob(sign, root_dir=folder):  # noqa: PTH207
                raise InputError(
                    f'"{folder}" is {kind} table, whose files also hold rows that were removed. '
                    "Load it with that format's own library, and give the frame or save it as "
                    "plain Parquet."
                )
