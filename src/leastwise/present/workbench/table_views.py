"""What the page is sent about a table, before any model."""

from collections.abc import Mapping
from typing import Any

from leastwise.present.charts.columns import column_chart
from leastwise.present.workbench.panes import pane
from leastwise.present.workbench.table_file import TableFile
from leastwise.tables import Column, Survey

CHARTS_A_PAGE = 18
_TARGET_NAMES = ("target", "label", "outcome", "class", "y")
_MOST_NOTES = 40


def account(table: TableFile, survey: Survey) -> dict[str, Any]:
    return {
        "edition": table.edition,
        "rows": survey.rows,
        "columns": [
            {
                "name": column.name,
                "role": column.role,
                "missing": column.missing,
                "first_level": next(iter(column.levels), None),
                "refused": column.name in survey.refusals,
            }
            for column in survey.columns
        ],
        "target": _likely_target(survey),
        "sheet": survey.reading.get("sheet"),
        "sheets": survey.reading.get("sheets", []),
    }


def _likely_target(survey: Survey) -> str:
    """One that is named like a target, or else the last of numbers or of two classes.

    A slip in one of its cells does not count against a column, so that the slip gets named.
    """

    def suits(column: Column) -> bool:
        has_two = len(column.levels) < 10 and len({each.casefold() for each in column.levels}) == 2
        return column.role == "number" or has_two or column.name in survey.refusals

    def merit(column: Column) -> tuple[bool, bool, bool]:
        is_last = column is survey.columns[-1]
        is_named = column.name.casefold() in _TARGET_NAMES and column.role != "unused"
        # Among the first columns, a y is more often a coordinate.
        is_named &= is_last or len(column.name) > 1
        return is_named, suits(column), column.role != "unused"

    return max(reversed(survey.columns), key=merit).name


def look(
    table: TableFile, survey: Survey, options: Mapping[str, Any], wanted: str, page: int
) -> dict[str, Any]:
    """One page of charts, of the columns whose names hold the `wanted` text. The target leads."""
    drawn = [each for each in survey.columns if each.name in survey.sample]
    against = next((each for each in drawn if each.name == options.get("target")), None)
    numbers = [each for each in drawn if each.role == "number"]
    size_names = options.get("exposure"), options.get("trials")
    sizes = next((each for each in numbers if each.name in size_names and against in numbers), None)
    matching = [each for each in drawn if wanted.casefold() in each.name.casefold()]
    matching.sort(key=lambda each: each is not against)
    first = min(max(page, 0), max(len(matching) - 1, 0) // CHARTS_A_PAGE) * CHARTS_A_PAGE
    charts = [
        column_chart(survey, each, against, sizes) for each in matching[first:][:CHARTS_A_PAGE]
    ]
    return pane(
        "look.html",
        {"Columns": charts},
        survey=survey,
        target=against,
        sizes=sizes,
        findings=table.renamed(survey.findings),
        most=_MOST_NOTES,
        page=first // CHARTS_A_PAGE,
        first=first,
        total=len(matching),
    )
