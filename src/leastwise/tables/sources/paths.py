"""From what the user typed to files, and from each file to the reader of its format."""

import contextlib
import glob
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
lazy import difflib

from leastwise.errors import InputError, listed, suggestion
from leastwise.tables.names import find_column, has_column
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.file import File
from leastwise.tables.sources.folders import files_at, partition_keys
from leastwise.tables.sources.formats import open_by_content
from leastwise.tables.sources.source import RawRows, Share, Source, refuse_unused
from leastwise.tables.store import Columns, Decode
lazy from leastwise.tables.sources.parquet import open_parquet

_EXAMPLES = Path(__file__).parents[2] / "examples"


def open_files(typed: str, settings: ReadSettings) -> Source:
    files = _find(typed)
    sources = [_open(file, settings, keys) for file, keys in files.items()]
    source = sources[0] if len(sources) == 1 else _concatenate(sources)
    source.label = "standard input" if typed == "-" else _shown(typed)
    source.paths = tuple(file.path for file in files if not file.is_copy)
    return source


def file_stamps(typed: str) -> list[tuple[Path, int, int]]:
    """Each file's size and time, which change when its contents do. Empty if there is none."""
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        paths = sorted(files_at(Path(typed).expanduser())[1])
        return [(path, (own := path.stat()).st_size, own.st_mtime_ns) for path in paths]
    return []


def _find(typed: str) -> dict[File, dict[str, str]]:
    """Each file, with the columns that the names of its folders give."""
    if typed == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError('"-" means standard input, but nothing is piped in. Give a file.')
        return {File.copy_of(sys.stdin.buffer, "Standard input"): {}}
    if typed.startswith("example:"):
        examples = {f"example:{path.stem}": path for path in _EXAMPLES.glob("*.csv")}
        if typed not in examples:
            raise InputError(f'There is no "{typed}". {suggestion(typed, examples)}')
        return {File(examples[typed], typed): {}}
    try:
        path = Path(typed).expanduser()
        if path.is_fifo():
            with path.open("rb") as stream:
                return {File.copy_of(stream, f'"{typed}"'): {}}
        root, paths = files_at(path) if typed else (path, [])
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        culprit = str(getattr(error, "filename", None) or typed)
        raise InputError(
            f'Cannot read "{culprit[:200]}": {getattr(error, "strerror", error)}.'
        ) from error
    if not paths:
        raise InputError(_not_found(typed, path))
    paths.sort(key=_natural_order)
    return {File(path, f'"{_shown(path)}"'): partition_keys(path, root) for path in paths}


def _shown(path: Path | str) -> str:
    """A name as text that any output can hold, though its bytes may not be UTF-8."""
    return str(path).encode(errors="replace").decode()


def _natural_order(path: Path) -> list[str | int]:
    """Put part-2 before part-10."""
    pieces = re.split(r"(\d+)", str(path))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _not_found(typed: str, path: Path) -> str:
    if typed and path.is_dir():
        return (
            f'The folder "{typed}" has no Parquet files. Name a file, or a pattern such as *.csv.'
        )
    if "://" in typed:
        return f'"{typed}" is an address, and only files are read. Download it first.'
    if any(character in typed for character in "*?"):
        return f'No file matches "{typed}". Check the pattern.'
    siblings = glob.glob(glob.escape(str(path.parent)) + "/*")  # noqa: PTH207
    nearest = difflib.get_close_matches(path.name, [Path(name).name for name in siblings], 1, 0.8)
    hint = f'Did you mean "{path.with_name(nearest[0])}"?' if nearest else "Check the path."
    return f'There is no file "{typed}". {hint}'


def _open(file: File, settings: ReadSettings, keys: dict[str, str]) -> Source:
    start = file.head(4096)
    if start.startswith(b"PAR1") and b"\0" in start:
        refuse_unused(settings, "a Parquet file", "header", "sheet", "separator", "encoding")
        return open_parquet(file, settings, keys)
    return open_by_content(file, settings)


def _concatenate(sources: Sequence[Source]) -> Source:
    """Several files as one table. They have the same columns, in any order."""
    first = sources[0]
    orders = [_order_in(source, first) for source in sources]

    def shares(small: bool) -> list[Share]:
        return [
            partial(_reordered, share, order)
            for source, order in zip(sources, orders, strict=True)
            for share in source.shares(small)
        ]

    doubtful = frozenset(
        position
        for source, order in zip(sources, orders, strict=True)
        for position, own in enumerate(order)
        if own in source.doubtful
    )
    findings = list(dict.fromkeys(finding for source in sources for finding in source.findings))
    details = {**first.details, "files": len(sources)}
    return replace(
        first,
        shares=shares,
        matrix=None,
        doubtful=doubtful,
        findings=findings[:10],
        details=details,
    )


def _order_in(source: Source, first: Source) -> list[int]:
    for one, other in ((first, source), (source, first)):
        positions = {name: position for position, name in enumerate(other.names)}
        if absent := [name for name in one.names if not has_column(name, positions)]:
            raise InputError(
                f"{other.label} lacks {listed(absent)}, which {one.label} has. "
                "Files that are read together need the same columns."
            )
    positions = {name: position for position, name in enumerate(source.names)}
    return [find_column(name, positions) for name in first.names]


def _reordered(
    share: Share, order: Sequence[int], needed: Sequence[int]
) -> Iterator[Callable[[], RawRows]]:
    def own(positions: Sequence[int]) -> list[int]:
        return [order[position] for position in positions]

    def renumbered(columns: Columns, positions: Sequence[int]) -> Columns:
        return {position: columns[order[position]] for position in positions}

    def decode(from_source: Decode, positions: Sequence[int]) -> Columns:
        return renumbered(from_source(own(positions)), positions)

    def read(job: Callable[[], RawRows]) -> RawRows:
        raw = job()
        if again := raw.again:
            raw = raw._replace(again=again._replace(decode=partial(decode, again.decode)))
        return raw if raw.fault else raw._replace(columns=renumbered(raw.columns, needed))

    return (partial(read, job) for job in share(own(needed)))
