"""A table's predictions as a file that can be joined to its rows."""

import operator
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leastwise.arrays import Ints
from leastwise.errors import PredictionWarning
from leastwise.model import PredictingModel
from leastwise.model.answers import Answers
from leastwise.model.labels import target_source
from leastwise.tables import Batch, Survey, write_rows
from leastwise.terms.cells import BatchCells


def write_predictions(
    model: PredictingModel, data: str, survey: Survey, reading: Mapping[str, Any], path: Path
) -> list[str]:
    """Write the identifiers, the row's number, any target and the answers. Returns the warnings."""
    present = {column.name: column for column in survey.columns}
    targets = [
        each for each in target_source(model.parameters.target).columns if each.name in present
    ]
    # Numbers are written afresh, since the file's own decimal mark may not be that of the answers.
    numbers = [each for each in targets if each.role == present[each.name].role == "number"]
    as_written = [each.name for each in targets if each not in numbers]
    identifiers = [
        name for name in survey.identifiers if name not in {each.name for each in targets}
    ]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PredictionWarning)
        table, rows = model.open(data, dict(reading), [*identifiers, *as_written], numbers)
        places = {each.name: table.positions[each.name] for each in numbers}

        def compute(batch: Batch, index: int) -> tuple[Answers, Ints]:
            answers, strange = rows.answers(None, batch, index)
            cells = BatchCells(batch, rows.positions, rows.first_rows[index])
            own: Answers = {"row": cells.row_numbers + 1} | answers
            actual = {
                name + "_input" * (name in own): cells.numbers_at(at) for name, at in places.items()
            }
            return {"row": own["row"]} | actual | answers, strange

        model.warn(table, write_rows(table, compute, operator.add, path))
    return [str(each.message) for each in caught if each.category is PredictionWarning]
