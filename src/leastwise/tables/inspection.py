"""An account of how a table was read, for the user to check before fitting."""

from typing import Any

import numpy as np

from leastwise.arrays import Floats, is_sparse
from leastwise.errors import InputError
from leastwise.finding import Finding
from leastwise.tables.read import read_deciding
from leastwise.tables.request import ReadSettings, Wanted
from leastwise.tables.roles import Candidate, Decision
from leastwise.tables.table import Batch, Column, Table

SHOWN_LEVELS = 100


def inspect_table(data: Any, settings: ReadSettings) -> dict[str, Any]:
    """How `data` was read: its rows, and each column's role, gaps, and range or levels.

    A column that a fit would refuse is shown as unused, with the refusal as a finding.
    """
    table = read_deciding(data, settings, Wanted(), _decide_or_explain)
    ranges = _ranges(table)
    return {
        "source": table.source,
        "reading": dict(table.details),
        "rows": table.rows,
        "columns": [_describe(column, ranges.get(at)) for at, column in enumerate(table.columns)],
        "findings": [finding.to_dict() for finding in table.findings],
    }


def _decide_or_explain(candidate: Candidate) -> Decision:
    try:
        return candidate.decide()
    except InputError as refusal:
        finding = Finding("reading", (candidate.name,), f"A fit would stop here. {refusal}")
        return Decision(
            Column(candidate.name, "unused", candidate.profile.nulls), findings=(finding,)
        )


def _ranges(table: Table) -> dict[int, list[float]]:
    valued = [at for at, column in enumerate(table.columns) if column.role in ("number", "date")]
    positions = np.array(valued, dtype=np.intp)

    def extremes(batch: Batch, _: int) -> Floats:
        numbers = batch.numbers(positions)
        if is_sparse(numbers):
            return np.vstack([numbers.nanmin(axis=0).toarray(), numbers.nanmax(axis=0).toarray()])
        return np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)], dtype=np.float64)

    def merge(left: Floats, right: Floats) -> Floats:
        return np.array([np.fmin(left[0], right[0]), np.fmax(left[1], right[1])])

    return dict(zip(valued, table.scan("Measuring", extremes, merge).T.tolist(), strict=True))


def _describe(column: Column, extremes: list[float] | None) -> dict[str, Any]:
    described: dict[str, Any] = {
        "name": column.name,
        "role": column.role,
        "missing": column.missing,
    }
    if extremes:
        shown = map(_date_text, extremes) if column.role == "date" else extremes
        described["low"], described["high"] = shown
    if column.role == "category":
        described["level_count"] = len(column.levels)
        described["levels"] = list(column.levels[:SHOWN_LEVELS])
    if column.spelling:
        described["spelling"] = dict(column.spelling)
    return described


def _date_text(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")
