"""The typed table that every reader produces and every later layer scans."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from leastwise.arrays import Ints, Numbers
from leastwise.finding import Finding
from leastwise.progress import report_progress
from leastwise.scan import Executor

T = TypeVar("T")

Role = Literal["number", "category", "date", "unused"]

# Category codes that are not a position in `Column.levels`.
MISSING = -1
UNSEEN = -2


class Column(NamedTuple):
    """A column's name and role, which are fixed before any split."""

    name: str
    role: Role
    missing: int = 0
    # A category's distinct values, sorted; by value if all of them are numbers.
    levels: tuple[str, ...] = ()
    # How text became values (decimal mark, date order), kept in the model for new files.
    spelling: Mapping[str, str] | None = None


class Batch(Protocol):
    """Consecutive rows. Columns are asked for by their position in `Table.columns`."""

    @property
    def size(self) -> int: ...

    def numbers(self, positions: Ints) -> Numbers:
        """Number and date columns as rows × positions: finite, with NaN in the gaps.

        This is a view of the user's data where that is possible, so it is never written to.
        A date is days since 1970. Sparse input stays sparse, as CSR.
        """

    def codes(self, position: int) -> Ints:
        """A category column as positions in its levels, or MISSING, or UNSEEN."""

    def kept(self) -> list[Any]:
        """The cells of `Table.kept` as they were in the input, one Arrow array a column."""


class Part(Protocol):
    """A batch that may be on disk until it is needed."""

    def load(self) -> Batch: ...


@dataclass(frozen=True)
class Table:
    """Columns with roles, over at least one part of rows."""

    columns: tuple[Column, ...]
    parts: Sequence[Any]  # each is a Part, or the executor's handle on one
    sizes: Sequence[int]
    executor: Executor
    source: str  # what to call the table in a summary
    paths: tuple[Path, ...] = ()  # the files read, which no output may replace
    findings: tuple[Finding, ...] = ()
    sparse: bool = False
    kept: tuple[str, ...] = ()  # columns whose cells are carried, unread, for the output
    details: Mapping[str, object] = field(default_factory=dict)  # format, separator, encoding

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    def scan(self, task: str, function: Callable[[Batch, int], T], merge: Callable[[T, T], T]) -> T:
        """Run `function(batch, part_index)` over every part and merge the results in order."""
        done, total = 0, self.rows

        def on_done(index: int) -> None:
            nonlocal done
            done += self.sizes[index]
            report_progress(task, done, total)

        return self.executor.reduce(_loading(function), self.parts, merge, on_done)

    def stream(self, function: Callable[[Batch, int], T]) -> Iterator[T]:
        """Yield `function(batch, part_index)` for every part, in order."""
        return self.executor.stream(_loading(function), self.parts)


def _loading(function: Callable[[Batch, int], T]) -> Callable[[Part, int], T]:
    return lambda part, index: function(part.load(), index)
