"""Runs of rows, from raw cells to typed columns. This is all that a worker does to read."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import InputError
from leastwise.finding import Finding
from leastwise.tables.cells import Cells, Form, RawColumn, Text, Unreadable, Values, cells_of
from leastwise.tables.levels import LevelIndex
from leastwise.tables.profile import Profile, profile_of
from leastwise.tables.roles import Decision
from leastwise.tables.sources.source import Fault, RawRows
from leastwise.tables.store import Store, Stored
from leastwise.tables.strings import Strings
from leastwise.tables.table import MISSING

_MOST_FINDINGS = 5


@dataclass(frozen=True)
class Plan:
    """What to take from a source's columns, by their position in it."""

    forms: Mapping[int, Form]
    keep: Sequence[int] = ()

    @property
    def needed(self) -> list[int]:
        return sorted({*self.forms, *self.keep})


@dataclass
class Survey:
    """The mergeable summary of some rows."""

    rows: int
    profiles: dict[int, Profile]
    findings: list[Finding] = field(default_factory=list)
    fault: Fault | None = None
    unlisted: int = 0  # findings past the first few

    @classmethod
    def empty(cls, plan: Plan) -> "Survey":
        return cls(0, {position: Profile() for position in plan.forms})

    def extend(self, later: "Survey", plan: Plan) -> None:
        if later.fault and not self.fault:
            self.fault = later.fault._replace(row=self.rows + later.fault.row)
        for position, profile in later.profiles.items():
            self.profiles[position].extend(profile, plan.forms[position])
        findings = [*self.findings, *later.findings]
        self.findings = findings[:_MOST_FINDINGS]
        self.unlisted += later.unlisted + len(findings) - len(self.findings)
        self.rows += later.rows

    def raise_fault(self) -> None:
        if self.fault:
            raise InputError(f"Row {self.fault.row + 1:,} {self.fault.problem}")


class Typed(NamedTuple):
    """Values, or positions in a `lookup` of values or level codes."""

    data: Stored
    lookup: Stored | None = None

    def read(self, rows: slice) -> NDArray[Any]:
        return self.data[rows] if self.lookup is None else self.lookup[:][self.data[rows]]


@dataclass(frozen=True)
class Run:
    """Consecutive rows. Its columns are `Cells` until roles are decided, and then `Typed`."""

    rows: int
    columns: dict[int, Any]
    kept: Stored | None = None  # an Arrow stream

    def __sizeof__(self) -> int:
        # Dask moves a value between workers freely if it believes it to be small.
        return sys.getsizeof(self.columns) + 8 * self.rows * len(self.columns)


def digest(raw: RawRows, plan: Plan, store: Store | None) -> tuple[Run, Survey]:
    """Parse and summarise raw rows."""
    if raw.fault:
        return Run(0, {}), Survey(0, {}, fault=raw.fault)
    columns, profiles = {}, {}
    for position, form in plan.forms.items():
        cells = cells_of(raw.columns[position], form)
        profiles[position] = profile_of(cells, raw.rows, form)
        columns[position] = _set_aside(cells, store) if store else cells
    kept = None
    if plan.keep:
        kept = _serialised([raw.columns[position] for position in plan.keep])
    run = Run(raw.rows, columns, store.keep(kept) if store and kept is not None else kept)
    return run, Survey(raw.rows, profiles, list(raw.findings))


def _set_aside(cells: Cells, store: Store) -> Cells:
    if isinstance(cells, Unreadable):
        return cells
    if isinstance(cells, Text):
        labels = Strings(store.keep(cells.labels.offsets[:]), store.keep(cells.labels.data[:]))
        cells = replace(cells, labels=labels)
    return replace(cells, data=store.keep(cells.data[:]))


def _serialised(columns: list[RawColumn]) -> NDArray[np.uint8]:
    import pyarrow as pa

    from leastwise.tables import arrow

    def as_arrow(column: RawColumn) -> arrow.Array:
        if isinstance(column, pa.Array | pa.ChunkedArray):
            return column
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, TypeError):
            return arrow.from_numpy(np.fromiter(column, object))

    table = pa.Table.from_arrays(list(map(as_arrow, columns)), list(map(str, range(len(columns)))))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


class Typing:
    """Gives runs their decided roles. Only each run's distinct texts are looked at again."""

    def __init__(self, decisions: Mapping[int, Decision], plan: Plan) -> None:
        self._used = {
            position: (decision.spelling, plan.forms[position].gaps)
            for position, decision in decisions.items()
            if decision.column.role != "unused"
        }
        self._indices = {
            position: LevelIndex(decision.column.levels, plan.forms[position].gaps)
            for position, decision in decisions.items()
            if decision.column.role == "category"
        }

    def apply(self, run: Run, store: Store | None = None) -> Run:
        columns = {}
        for position in self._used:
            cells = run.columns[position]
            if isinstance(cells, Text):
                lookup = self._lookup(position, cells.labels)
                columns[position] = Typed(cells.data, store.keep(lookup) if store else lookup)
            elif position in self._indices or not isinstance(cells, Values):
                # A run with no value at all cannot show that it belongs to a category.
                columns[position] = Typed(np.broadcast_to(np.int32(MISSING), run.rows))
            else:
                columns[position] = Typed(cells.data)
        return Run(run.rows, columns, run.kept)

    def _lookup(self, position: int, labels: Strings) -> NDArray[Any]:
        """What each label stands for, and last what a null does."""
        if index := self._indices.get(position):
            return np.array([*map(index.code, labels.to_list()), MISSING], dtype=np.int32)
        from leastwise.tables.parsing import parse_labels

        spelling, gaps = self._used[position]
        parsed, _ = parse_labels(labels, [spelling], gaps)[spelling]
        return np.append(parsed.values, np.nan)
