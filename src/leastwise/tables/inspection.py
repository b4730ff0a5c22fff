"""An account of how a table was read, for the user to check before fitting."""

from typing import Any

from leastwise.errors import InputError
from leastwise.finding import Finding
from leastwise.tables.read import read_deciding
from leastwise.tables.request import ReadSettings, Wanted
from leastwise.tables.roles import Candidate, Decision
from leastwise.tables.spellings import date_text
from leastwise.tables.table import Column

SHOWN_LEVELS = 100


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


def _decide_or_explain(candidate: Candidate) -> Decision:
    try:
        return candidate.decide()
    except InputError as refusal:
        finding = Finding("reading", (candidate.name,), f"A fit would stop here. {refusal}")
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
