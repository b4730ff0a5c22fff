"""A table's predictions as a file that can be joined to its rows."""

import operator
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leastwise.arrays import Ints
from leastwise.model import PredictingModel
from leastwise.model.answers import Answers
from leastwise.model.labels import target_source
from leastwise.present.workbench.answering import interval_level, prediction_notes
from leastwise.tables import Batch, Column, Survey, write_rows
from leastwise.terms.cells import BatchCells

_MOST_COPIED = 50


def write_predictions(
    model: PredictingModel, data: str, survey: Survey, reading: Mapping[str, Any], path: Path
) -> list[str]:
    """Write what tells the rows apart, any target, and the answers. Returns the warnings."""
    as_written, numbers = _copied(model, survey)
    asked = model.asked(interval_level(model), "row")
    with prediction_notes() as notes:
        optional = [*numbers, *model.weight_columns(asked)]
        table, rows = model.open(data, dict(reading), as_written, optional)
        places = {each.name: table.positions[each.name] for each in numbers}

        def compute(batch: Batch, index: int) -> tuple[Answers, Ints]:
            answers, strange = rows.answers(asked, batch, index)
            cells = BatchCells(batch, rows.positions, rows.first_rows[index])
            copies = {
                name + "_input" * (name in ("row", *answers)): cells.numbers_at(at)
                for name, at in places.items()
            }
            return {"row": cells.row_numbers + 1} | copies | answers, strange

        model.warn(table, write_rows(table, compute, operator.add, path))
    return notes


def _copied(model: PredictingModel, survey: Survey) -> tuple[list[str], list[Column]]:
    """The columns to copy as text, and the numbers, whose own decimal mark may not be ours."""
    targets = target_source(model.parameters.target).columns
    trained = {each.name: each for each in (*model.parameters.columns, *targets)}
    identifiers = survey.identifiers
    wanted = {*identifiers, *(each.name for each in targets)}
    copies_all = not identifiers and len(survey.columns) <= _MOST_COPIED
    as_written, numbers = [], []
    for column in survey.columns:
        if not (copies_all or column.name in wanted or column.role == "date"):
            continue
        own = trained.get(column.name, column)
        # As a float, a long identifier would lose digits.
        if own.role == column.role == "number" and column.name not in identifiers:
            numbers.append(own)
        else:
            as_written.append(column.name)
    return as_written, numbers
