"""From a source and a way to decide each column, to a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Ints, is_sparse
from leastwise.errors import InputError, counted
from leastwise.finding import Finding
from leastwise.scan import Threads
from leastwise.tables.cells import Form, RawColumn, raw_column
from leastwise.tables.conventions import Conventions
from leastwise.tables.conversion import Typing
from leastwise.tables.loading import load
from leastwise.tables.matrix import column_of, profile_matrix, row_block
from leastwise.tables.parts import Rows, part_bounds, span_of
from leastwise.tables.profile import Profile
from leastwise.tables.request import ReadSettings
from leastwise.tables.roles import Decision
from leastwise.tables.runs import Plan, Run, Survey, digest
from leastwise.tables.sources.source import RawRows, Source, note
from leastwise.tables.table import Column, Table
lazy from leastwise.scan.cluster import Cluster


class Reading:
    """A source that has been read once, and whose columns now need their roles.

    The columns in `plan` are profiled. Those of a matrix that are not in it are plain numbers,
    which `matrix_profile` describes. Attached arrays follow the source's own columns.
    """

    def __init__(
        self, source: Source, attached: Mapping[str, Any], plan: Plan, settings: ReadSettings
    ) -> None:
        self._source, self._plan = source, plan
        self._executor = _executor_for(source, settings)
        width, matrix = len(source.names), source.matrix
        self.profiles: dict[int, Profile] = {}
        self._findings = list(source.findings)
        apart: dict[int, RawColumn] = {}
        if matrix is None:
            forms = {position: form for position, form in plan.forms.items() if position < width}
            for position in source.doubtful.intersection(forms):
                forms[position] = replace(forms[position], keep_spelling=True)
            apart = _numbered_levels(source, forms)
            forms = {position: form for position, form in forms.items() if position not in apart}
            self._loaded = load(source, Plan(forms, plan.keep), self._executor)
            self.rows = self._loaded.survey.rows
            self._add(self._loaded.survey)
        else:
            assert isinstance(self._executor, Threads)
            self.rows = matrix.shape[0]
            self._bounds = part_bounds(self.rows, width)
            self._blocks = [row_block(matrix, rows) for rows in self._bounds]
            self.matrix_profile = profile_matrix(self._blocks, self._executor)
            apart = {at: column_of(matrix, at) for at in plan.needed if at < width}
        for position, (name, values) in enumerate(attached.items(), width):
            apart[position] = self._attach(name, values)
        self._beside: Run | None = None
        self._apart = apart.keys() & plan.forms.keys()
        if apart:
            forms = {position: plan.forms[position] for position in apart if position in plan.forms}
            keep = () if matrix is None else plan.keep
            self._beside, survey = digest(RawRows(self.rows, apart), Plan(forms, keep), None)
            self._add(survey)

    def _add(self, survey: Survey) -> None:
        self.profiles |= survey.profiles
        self._findings += survey.findings
        if survey.unlisted:
            lines = counted(survey.unlisted, "more line")
            self._findings.append(note(f"Skipped {lines} in the same way."))

    def _attach(self, name: str, values: Any) -> RawColumn:
        column = raw_column(values, name)
        if len(column) != self.rows:
            raise InputError(
                f'"{name}" has {counted(len(column), "value")}, but the table has '
                f"{counted(self.rows, 'row')}. Give one value for each row."
            )
        return column

    def decide(self, rule: Callable[[int, Profile, Conventions], Decision]) -> dict[int, Decision]:
        conventions = Conventions(self.profiles.values(), self._source.separator)
        return {at: rule(at, profile, conventions) for at, profile in self.profiles.items()}

    def table(
        self,
        columns: Sequence[Column],
        origins: Sequence[int],
        decisions: Mapping[int, Decision],
        findings: Sequence[Finding] = (),
    ) -> Table:
        """The table of `columns`, which lie at `origins` in the source."""
        source, places, beside = self._source, np.array(origins, dtype=np.intp), self._beside
        apart = self._apart
        if beside:
            chosen = {position: decisions[position] for position in apart}
            [beside] = Typing.of(chosen, self.profiles, self._plan).apply([beside])
        parts: Sequence[Any]
        if source.matrix is None:
            own = {at: decision for at, decision in decisions.items() if at not in apart}
            typing = Typing.of(own, self.profiles, self._plan)
            parts, sizes = self._loaded.parts(typing, places, beside)
        else:
            sizes = [rows.stop - rows.start for rows in self._bounds]
            parts = [
                Rows(size, places, (), block, span_of(beside, rows))
                for size, rows, block in zip(sizes, self._bounds, self._blocks, strict=True)
            ]
        return Table(
            tuple(columns),
            parts,
            sizes,
            self._executor,
            self._ranges(places, decisions),
            source.label,
            source.paths,
            (*self._findings, *findings),
            sparse=is_sparse(source.matrix),
            kept=tuple(source.names[position] for position in self._plan.keep),
            details=source.details,
        )

    def _ranges(self, origins: Ints, decisions: Mapping[int, Decision]) -> Floats:
        # The last place stands for the origin -1, of a column that the source does not have.
        ranges = np.full((2, len(self._source.names) + len(decisions) + 1), np.nan)
        if self._source.matrix is not None:
            ranges[:, : len(self._source.names)] = self.matrix_profile.ranges
        for position, decision in decisions.items():
            ranges[:, position] = decision.range_in(self.profiles[position])
        return ranges.take(origins, axis=1)


def _numbered_levels(source: Source, forms: Mapping[int, Form]) -> dict[int, RawColumn]:
    """Numbers in memory that stand for levels. Taken whole, their labels need no merging."""
    if source.column is None:
        return {}
    columns = {at: source.column(at) for at, form in forms.items() if form.into == "levels"}
    return {at: each for at, each in columns.items() if isinstance(each, np.ndarray)}


def _executor_for(source: Source, settings: ReadSettings) -> Threads | Cluster:
    if settings.scheduler is None and not source.partitions:
        return Threads(settings.threads)
    if settings.scheduler is None:
        return Cluster.current() or Threads(settings.threads)
    if not source.partitions and not source.paths:
        raise InputError(
            f"The workers of a scheduler cannot reach {source.label}. "
            "Give files that they can read, or a Dask table; or leave out the scheduler."
        )
    return Cluster.connect(settings.scheduler)
