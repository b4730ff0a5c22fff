"""What every kind of input is turned into."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from leastwise import limits
from leastwise.arrays import Numbers
from leastwise.errors import InputError, counted
from leastwise.finding import Finding
from leastwise.tables.cells import RawColumn
from leastwise.tables.levels import tidy
from leastwise.tables.request import ReadSettings
from leastwise.tables.store import Again


class Fault(NamedTuple):
    """A broken row. It is not raised where it is found, since its number is not yet known there."""

    row: int
    problem: str  # completes "Row 12 ..."


class RawRows(NamedTuple):
    rows: int
    columns: Mapping[int, RawColumn]  # at least those asked for, by position
    findings: Sequence[Finding] = ()
    fault: Fault | None = None
    again: Again | None = None


# A stretch of the source. Given the positions of the columns needed, it yields jobs in row order,
# which may then run side by side.
type Share = Callable[[Sequence[int]], Iterator[Callable[[], RawRows]]]


@dataclass(slots=True)
class Source:
    label: str
    names: Sequence[str]
    # Asked for true, it gives many small shares that can be sent to workers.
    shares: Callable[[bool], Sequence[Share]] = lambda _: ()
    # Numbers that are used as they lie, in place of shares.
    matrix: Numbers = None
    # For a Dask collection, in place of shares: a delayed share for each partition.
    partitions: Sequence[Any] = ()
    # For a table in memory: a whole column, by its position.
    column: Callable[[int], RawColumn] | None = None
    bare: bool = False  # the columns have no names of their own
    unnamed: frozenset[int] = frozenset()  # blank in a header that names the others
    index: frozenset[int] = frozenset()  # columns that were a frame's index
    doubtful: frozenset[int] = frozenset()  # columns in which "1.234" may be a thousand or so
    separator: str = ""
    paths: tuple[Path, ...] = ()
    findings: Sequence[Finding] = ()
    details: Mapping[str, object] = field(default_factory=dict)


def named_source(label: str, header: Sequence[object], settings: ReadSettings) -> Source:
    """A source with distinct, trimmed names: those of `header`, unless the user gave others."""
    check_width(len(header), label)
    if settings.names is not None:
        if len(settings.names) != len(header):
            raise InputError(
                f"--names gives {counted(len(settings.names), 'name')}, but {label} has "
                f"{counted(len(header), 'column')}. Give one name for each."
            )
        header = settings.names
    given = [tidy(str(name)) for name in header]
    taken = set(given)
    if len(taken) == len(given) and "" not in taken:
        return Source(label, given)
    names: dict[str, None] = {}
    repeats = {}
    for position, text in enumerate(given):
        name = stem = text or f"column{position + 1}"
        copy = 1
        while name in names or (name != text and name in taken):
            copy = max(copy + 1, position + 1 if copy > 9 else 0)
            name = f"{stem}_{copy}"
        if text and name != text:
            repeats[name] = text
        names[name] = None
    findings = [
        note(f'More than one column is named "{text}". A later one is called "{name}".', name)
        for name, text in list(repeats.items())[:10]
    ]
    unnamed = frozenset(position for position, text in enumerate(given) if not text)
    return Source(label, list(names), unnamed=unnamed, findings=findings)


def stored_index(schema: Any) -> frozenset[int]:
    """The columns of an Arrow schema in which pandas or Dask has put a frame's index."""
    listed = (schema.pandas_metadata or {}).get("index_columns", ())
    return frozenset(position for position, name in enumerate(schema.names) if name in listed)


def check_width(width: int, label: str) -> None:
    if width > limits.COLUMNS:
        raise InputError(
            f"There are {width:,} columns in {label}, and the limit is {limits.COLUMNS:,}. "
            "Select some of them first; or, if they are really rows, transpose the table."
        )


def note(message: str, *columns: str) -> Finding:
    return Finding("reading", columns, message)


def ready(rows: int, columns: Iterable[tuple[int, RawColumn]]) -> Callable[[], RawRows]:
    """A job whose work is already done."""
    raw = RawRows(rows, dict(columns))
    return lambda: raw


def refuse_unused(settings: ReadSettings, kind: str, *options: str) -> None:
    for option in options:
        if getattr(settings, option) is not None:
            raise InputError(f"--{option} has no effect on {kind}. Leave it out.")


def column_names(header: Sequence[object]) -> list[str]:
    """What the columns under this header are called, once blanks and repeats are told apart."""
    return list(named_source("the table", header, ReadSettings()).names)
