"""An account of how a table was read, for the user to check before fitting."""

import operator
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.finding import Finding
from leastwise.tables.read import read_deciding
from leastwise.tables.request import ReadSettings, Wanted
from leastwise.tables.roles import Candidate, Decision, is_named_like_id
from leastwise.tables.spellings import date_text
from leastwise.tables.table import Batch, Column, Table

SHOWN_LEVELS = 100
_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 10_000_000
_REFUSAL = "A fit would stop here. "


class Survey(NamedTuple):
    """How a table was read, with some of its rows."""

    rows: int
    columns: tuple[Column, ...]
    reading: dict[str, Any]
    findings: list[Finding]
    sample: dict[str, Floats]  # by column in use: numbers, or levels' codes; NaN for a gap

    @property
    def sampled(self) -> int:
        return len(next(iter(self.sample.values()), ()))

    @property
    def refusals(self) -> set[str]:
        """The columns that a fit cannot use as they are."""
        return {each.columns[0] for each in self.findings if each.claim.startswith(_REFUSAL)}

    @property
    def identifiers(self) -> list[str]:
        found = {each.columns[0] for each in self.findings if each.code == "identifier"}
        return [
            each.name for each in self.columns if each.name in found or is_named_like_id(each.name)
        ]


def inspect_table(data: Any, settings: ReadSettings) -> dict[str, Any]:
    """How `data` was read: its rows, and each column's role, gaps, and range or levels.

    A column that a fit would refuse is shown as unused, with the refusal as a finding.
    """
    table = read_deciding(data, settings, Wanted(), _decide_or_explain)
    return {
        "source": table.source,
        "reading": dict(table.details),
        "rows": table.rows,
        "columns": list(map(_describe, table.columns, table.ranges.T.tolist(), strict=True)),
        "findings": [finding.to_dict() for finding in table.findings],
    }


def survey_table(data: Any, settings: ReadSettings) -> Survey:
    table = read_deciding(data, settings, Wanted(), _decide_or_explain)
    findings = list(table.findings)
    return Survey(table.rows, table.columns, dict(table.details), findings, _sample(table))


def _sample(table: Table) -> dict[str, Floats]:
    roles = np.array([column.role for column in table.columns])
    numbers = np.flatnonzero((roles == "number") | (roles == "date"))
    categories, first_rows = np.flatnonzero(roles == "category"), table.first_rows
    count = min(table.rows, _SAMPLE_ROWS, max(_SAMPLE_CELLS // len(roles), 100))
    picked = np.sort(np.random.default_rng(0).choice(table.rows, count, replace=False))

    def on_part(batch: Batch, index: int) -> list[Floats]:
        start, stop = picked.searchsorted(first_rows[index : index + 2])
        rows = picked[start:stop] - first_rows[index]
        values = batch.numbers(numbers, rows)
        codes = [batch.codes(at)[rows] for at in categories.tolist()]
        gapped = (np.where(each < 0, np.nan, each) for each in codes)
        return [np.column_stack([values.toarray() if table.sparse else values, *gapped])]

    cells = np.concatenate(table.scan("Sampling", on_part, operator.add), dtype=np.float64)
    names = [table.columns[at].name for at in (*numbers, *categories)]
    return dict(zip(names, cells.T, strict=True))


def _decide_or_explain(candidate: Candidate) -> Decision:
    try:
        return candidate.decide()
    except InputError as refusal:
        finding = Finding("reading", (candidate.name,), f"{_REFUSAL}{refusal}")
        return Decision(
            Column(candidate.name, "unused", candidate.profile.nulls), findings=(finding,)
        )


def _describe(column: Column, extremes: list[float]) -> dict[str, Any]:
    described: dict[str, Any] = {
        "name": column.name,
        "role": column.role,
        "missing": column.missing,
    }
    if column.role in ("number", "date"):
        shown = map(date_text, extremes) if column.role == "date" else extremes
        described["low"], described["high"] = shown
    if column.role == "category":
        described["level_count"] = len(column.levels)
        described["levels"] = list(column.levels[:SHOWN_LEVELS])
    if column.spelling:
        described["spelling"] = dict(column.spelling)
    return described
