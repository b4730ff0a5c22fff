"""Runs of rows, from raw cells to columns that are parsed, summarised and set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from leastwise.arrays import Ints
from leastwise.errors import InputError
from leastwise.finding import Finding
from leastwise.tables.cells import Cells, Form, MixedCells, RawColumn, Text, Values, cells_of
from leastwise.tables.labels import as_arrow
from leastwise.tables.profile import Profile, profile_of
from leastwise.tables.sources.source import Fault, RawRows
from leastwise.tables.store import Again, Columns, Held, Store, Undecoded, loaded
lazy from leastwise.tables import arrow
lazy from leastwise.tables.arrow import unwrapped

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
    def empty(cls, plan: Plan) -> Survey:
        return cls(0, {position: Profile() for position in plan.forms})

    def extend(self, later: Survey, plan: Plan) -> None:
        if later.fault and not self.fault:
            self.fault = later.fault._replace(row=self.rows + later.fault.row)
        for position, profile in later.profiles.items():
            self.profiles[position].extend(profile, plan.forms[position])
        findings = [*self.findings, *later.findings]
        # Only those about lines, which name no column, are cut short and counted.
        self.findings = [
            each for at, each in enumerate(findings) if at < _MOST_FINDINGS or each.columns
        ]
        self.unlisted += later.unlisted + len(findings) - len(self.findings)
        self.rows += later.rows

    def raise_fault(self) -> None:
        if self.fault:
            raise InputError(f"Row {self.fault.row + 1:,} {self.fault.problem}")


@dataclass(frozen=True, slots=True)
class Run:
    """Consecutive rows. The columns that came as text are `Text` until `Typing` has seen them."""

    rows: int
    values: Held
    texts: Held
    kept: Held  # Arrow arrays of cells, for the output
    label_count: int = 0

    def __sizeof__(self) -> int:
        # Dask moves a value between workers freely if it believes it to be small.
        return 8 * self.rows * (len(self.positions) + len(loaded(self.kept)))

    def load(self) -> Run:
        return Run(self.rows, loaded(self.values), loaded(self.texts), self.kept)

    @property
    def positions(self) -> set[int]:
        return {*loaded(self.values), *loaded(self.texts)}

    def fetch(self, positions: Sequence[int]) -> None:
        """Decode these columns of a loaded run, together, if they are to be read again."""
        if isinstance(self.values, Undecoded):
            self.values.fetch(at for at in positions if at not in loaded(self.texts))

    def has(self, position: int) -> bool:
        return position in loaded(self.values) or position in loaded(self.texts)

    def column(self, position: int) -> NDArray[Any]:
        """Of a typed run. Load the run first if more than one column is wanted."""
        texts = loaded(self.texts)
        column = (texts if position in texts else loaded(self.values))[position]
        if isinstance(column, np.ndarray):
            return column
        return unwrapped(column)


def digest(raw: RawRows, plan: Plan, store: Store | None) -> tuple[Run, Survey]:
    """Parse and summarise raw rows."""
    if raw.fault:
        return Run(0, {}, {}, {}), Survey(0, {}, fault=raw.fault)
    values, texts, profiles = {}, {}, {}
    for position, form in plan.forms.items():
        cells = cells_of(raw.columns[position], form)
        profiles[position] = profile_of(cells, raw.rows, form)
        if isinstance(cells, Values):
            values[position] = _as_floats(cells) if store else cells.data
        elif isinstance(cells, Text):
            texts[position] = cells
    kept = {position: _as_arrow(raw.columns[position]) for position in plan.keep}
    run = Run(raw.rows, values, texts, kept, sum(len(text.labels) for text in texts.values()))
    if store:
        packed = {position: _as_dictionary(text) for position, text in texts.items()}
        again = raw.again and raw.again._replace(decode=partial(_values_again, raw.again, plan))
        run = replace(
            run,
            values=store.keep(values, again),
            texts=store.keep(packed),
            kept=store.keep(kept, raw.again),
        )
    return run, Survey(raw.rows, profiles, list(raw.findings))


def _values_again(again: Again, plan: Plan, positions: Sequence[int]) -> Columns:
    return {
        at: _as_floats(cells_of(raw, plan.forms[at])) for at, raw in again.decode(positions).items()
    }


def _as_floats(cells: Cells) -> NDArray[Any]:
    assert isinstance(cells, Values)
    return cells.data if cells.data.dtype == np.float32 else np.asarray(cells.data, np.float64)


def narrowed(codes: Ints, count: int) -> Ints:
    """Codes below `count`, in as few bytes as hold them."""
    return codes.astype(np.min_scalar_type(-1 - count))


def _as_arrow(column: RawColumn) -> Any:
    if isinstance(column, MixedCells):
        return column.texts
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowException, TypeError:
        return arrow.from_numpy(np.fromiter(column, object))


def _as_dictionary(text: Text) -> Any:
    codes = narrowed(text.data, len(text.labels))
    indices = arrow.without(arrow.wrapped(codes), arrow.from_numpy(codes < 0))
    return pa.DictionaryArray.from_arrays(indices, as_arrow(text.labels), safe=False)
