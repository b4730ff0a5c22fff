"""The typed table that every reader produces and every later layer scans."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, Numbers
from leastwise.finding import Finding
from leastwise.progress import report_progress
from leastwise.scan import Executor, Threads

Role = Literal["number", "category", "date", "unused"]

# Category codes that are not a position in `Column.levels`.
MISSING = -1
UNSEEN = -2
# In the spelling of columns that were picked from an array by their invented names.
ARRAY_WIDTH = "array_width"


class Column(NamedTuple):
    """A column's name and role, which are fixed before any split."""

    name: str
    role: Role
    missing: int = 0
    # A category's distinct values: in their declared order, or else sorted (numbers by value).
    levels: tuple[str, ...] = ()
    # How text became values (decimal mark, date order), kept in the model for new files.
    spelling: Mapping[str, str] | None = None


class MissingCode(NamedTuple):
    """A value that stands for missing, such as -999. It is a range, to allow for round-off."""

    text: str
    low: float
    high: float

    def holds(self, values: Floats) -> Flags:
        return (values >= self.low) & (values <= self.high)


class Batch(Protocol):
    """Consecutive rows. Columns are asked for by their position in `Table.columns`."""

    @property
    def size(self) -> int: ...

    def numbers(self, positions: Ints, rows: Ints | None = None) -> Numbers:
        """Number and date columns as rows × positions: finite, with NaN in the gaps.

        `rows`, which must rise, picks some rows.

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
    ranges: Floats  # (low, high) × columns of numbers or dates; NaN if empty or sparse
    source: str  # what to call the table in a summary
    paths: tuple[Path, ...] = ()  # the files read, which no output may replace
    findings: tuple[Finding, ...] = ()
    sparse: bool = False
    kept: tuple[str, ...] = ()  # columns whose cells are carried, unread, for the output
    details: Mapping[str, object] = field(default_factory=dict)  # format, separator, encoding
    # By position, the values that batches give as gaps.
    missing_codes: Mapping[int, Sequence[MissingCode]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    @property
    def code_texts(self) -> tuple[str, ...]:
        found = (code.text for codes in self.missing_codes.values() for code in codes)
        return tuple(dict.fromkeys(found))

    def scan[T](
        self, task: str, function: Callable[[Batch, int], T], merge: Callable[[T, T], T]
    ) -> T:
        """Run `function(batch, part_index)` over every part and merge the results in order."""
        done, total = 0, self.rows

        def on_done(index: int) -> None:
            nonlocal done
            done += self.sizes[index]
            report_progress(task, done, total)

        return self.executor.reduce(
            _loading(function, self.missing_codes), self.parts, merge, on_done
        )

    def stream[T](self, function: Callable[[Batch, int], T]) -> Iterator[T]:
        """Yield `function(batch, part_index)` for every part, in order."""
        return self.executor.stream(_loading(function, self.missing_codes), self.parts)

    @property
    def first_rows(self) -> list[int]:
        """Where each part starts, and last the count of rows."""
        return [0, *itertools.accumulate(self.sizes)]

    @property
    def is_local(self) -> bool:
        return isinstance(self.executor, Threads)

    @property
    def is_small(self) -> bool:
        """Whether it is one part, on this machine."""
        return len(self.parts) == 1 and self.is_local

    def serial(self) -> Table:
        """The same table, scanned without starting threads."""
        if self.is_small or not self.is_local:
            return self
        return replace(self, executor=Threads(1))

    def head(self, positions: Ints, count: int) -> Floats:
        """The numbers in the first few rows."""

        def read(batch: Batch, _: int) -> Floats:
            first_rows = np.arange(min(count, batch.size))
            return np.asarray(batch.numbers(positions, first_rows), dtype=np.float64)

        [head] = self.executor.stream(_loading(read, self.missing_codes), self.parts[:1])
        return head


@dataclass(frozen=True)
class _WithCodesAsGaps:
    batch: Batch
    missing_codes: Mapping[int, Sequence[MissingCode]]

    @property
    def size(self) -> int:
        return self.batch.size

    def numbers(self, positions: Ints, rows: Ints | None = None) -> Numbers:
        numbers = self.batch.numbers(positions, rows)
        if self.missing_codes.keys().isdisjoint(positions.tolist()):
            return numbers
        numbers = np.array(numbers, dtype=np.float64)
        for position, values in zip(positions.tolist(), numbers.T, strict=True):
            for code in self.missing_codes.get(position, ()):
                values[code.holds(values)] = np.nan
        return numbers

    def codes(self, position: int) -> Ints:
        return self.batch.codes(position)

    def kept(self) -> list[Any]:
        return self.batch.kept()


def _loading[T](
    function: Callable[[Batch, int], T], missing_codes: Mapping[int, Sequence[MissingCode]]
) -> Callable[[Part, int], T]:
    def on_part(part: Part, index: int) -> T:
        batch = part.load()
        return function(_WithCodesAsGaps(batch, missing_codes) if missing_codes else batch, index)

    return on_part
