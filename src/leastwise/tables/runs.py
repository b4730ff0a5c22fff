"""Runs of rows, from raw cells to typed columns. This is all that a worker does to read."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats, Ints
from leastwise.errors import InputError
from leastwise.finding import Finding
from leastwise.tables.cells import Cells, Form, MixedCells, RawColumn, Text, Values, cells_of
from leastwise.tables.gaps import Gaps
from leastwise.tables.labels import Coding, Labels, as_arrow
from leastwise.tables.levels import LevelIndex
from leastwise.tables.profile import Profile, profile_of
from leastwise.tables.roles import Decision
from leastwise.tables.sources.source import Fault, RawRows
from leastwise.tables.store import Again, Columns, Held, Store, Undecoded, loaded
from leastwise.tables.table import MISSING

T = TypeVar("T")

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
        return (
            8 * self.rows * sum(len(loaded(held)) for held in (self.values, self.texts, self.kept))
        )

    def load(self) -> "Run":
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
        from leastwise.tables.arrow import unwrapped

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


def _narrowed(codes: Ints, count: int) -> Ints:
    return codes.astype(np.min_scalar_type(-1 - count))


def _as_arrow(column: RawColumn) -> Any:
    import pyarrow as pa

    from leastwise.tables import arrow

    if isinstance(column, MixedCells):
        return column.texts
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError):
        return arrow.from_numpy(np.fromiter(column, object))


def _as_dictionary(text: Text) -> Any:
    import pyarrow as pa

    from leastwise.tables import arrow

    codes = _narrowed(text.data, len(text.labels))
    indices = arrow.without(arrow.wrapped(codes), arrow.from_numpy(codes < 0))
    return pa.DictionaryArray.from_arrays(indices, as_arrow(text.labels), safe=False)


def _texts_of(run: Run) -> Mapping[int, Text]:
    texts = loaded(run.texts)
    if all(isinstance(text, Text) for text in texts.values()):
        return texts
    import pyarrow as pa

    from leastwise.tables.arrow_cells import text_of

    # The labels are copied, so that holding them does not hold the run.
    unpacked = {position: text_of(dictionary) for position, dictionary in texts.items()}
    return {at: Text(text.data, pa.concat_arrays([text.labels])) for at, text in unpacked.items()}


@dataclass(frozen=True)
class Typing:
    """Gives runs their decided roles. Only each run's distinct texts are looked at again."""

    spellings: Mapping[int, tuple[Decision, Gaps]]  # of numbers and dates
    codings: Mapping[int, Coding]  # of categories

    @classmethod
    def of(
        cls, decisions: Mapping[int, Decision], profiles: Mapping[int, Profile], plan: Plan
    ) -> "Typing":
        spellings, codings = {}, {}
        for position, decision in decisions.items():
            column, gaps = decision.column, plan.forms[position].gaps
            if column.role == "category":
                labels = labels_of(profiles[position])
                codings[position] = Coding(labels, LevelIndex(column.levels, gaps).codes(labels))
            elif column.role != "unused":
                spellings[position] = decision, gaps
        return cls(spellings, codings)

    def grouped(self, items: Iterable[T], label_count: Callable[[T], int]) -> Iterator[list[T]]:
        """Groups with more labels than the codings have, so that looking them up is linear."""
        enough = 3 * sum(len(coding.labels) for coding in self.codings.values())
        group, labels = [], 0
        for item in items:
            group.append(item)
            labels += label_count(item)
            if labels >= enough:
                yield group
                group, labels = [], 0
        if group:
            yield group

    def codes(self, pieces: Sequence[Mapping[int, Labels]]) -> list[dict[int, Ints]]:
        """For each piece, the codes of its labels in each category."""
        found: list[dict[int, Ints]] = [{} for _ in pieces]
        for position, coding in self.codings.items():
            having = [index for index, piece in enumerate(pieces) if position in piece]
            codes = coding.look_up([pieces[index][position] for index in having])
            for index, own in zip(having, codes, strict=True):
                found[index][position] = own
        return found

    def apply(self, runs: Sequence[Run], store: Store | None = None) -> list[Run]:
        labels = [
            {at: text.labels for at, text in _texts_of(run).items() if at in self.codings}
            for run in (runs if self.codings else ())
        ]
        pairs = zip(runs, self.codes(labels) or [{}] * len(runs), strict=True)
        return [self._typed(run, codes, store) for run, codes in pairs]

    def _typed(self, run: Run, codes: Mapping[int, Ints], store: Store | None) -> Run:
        # A run with no value at all cannot show that it belongs to a category.
        typed: dict[int, NDArray[Any]] = {
            at: np.full(run.rows, MISSING, np.int8) for at in self.codings if at not in codes
        }
        for position, text in _texts_of(run).items():
            # The last entry is what a null stands for.
            if position in codes:
                lookup = np.append(codes[position], MISSING)
                typed[position] = _narrowed(lookup, int(lookup.max()) + 1).take(text.data)
            elif position in self.spellings:
                typed[position] = np.append(self._values(position, text.labels), np.nan)[text.data]
        return Run(run.rows, run.values, store.keep(typed) if store else typed, run.kept)

    def _values(self, position: int, labels: Labels) -> Floats:
        from leastwise.tables.parsing import label_values

        decision, gaps = self.spellings[position]
        return label_values(labels, decision.spelling, decision.units, gaps) / decision.divisor


def labels_of(profile: Profile) -> Labels:
    return profile.labels.merged()[0] if profile.labels else []
