"""What the page is sent about a saved model, and about a model's scores on new rows."""

import contextlib
from dataclasses import replace
from typing import Any

from leastwise.errors import InputError
from leastwise.exporting.rating import rating_columns
from leastwise.model.parameters import NO_RECORD, Parameters
from leastwise.monitoring import Checkup
from leastwise.present.cells import score_columns
from leastwise.present.checkup import checkup_page
from leastwise.present.controls import settings_text
from leastwise.present.phrases import PART_LABELS
from leastwise.present.workbench.desk import SavedModel
from leastwise.present.workbench.panes import pane
from leastwise.present.workbench.table_file import TableFile
from leastwise.present.workbench.trial import trial_fields
from leastwise.wording import number

_MOST_ROWS = 500


def saved_view(saved: SavedModel) -> dict[str, Any]:
    known = saved.model.parameters
    record = known.record or NO_RECORD
    scores = {label: record.scores.get(part) for part, label in PART_LABELS.items()}
    effects, count = _effect_cells(known)
    page = pane(
        "saved.html",
        {},
        name=saved.name,
        known=known,
        record=record,
        settings=settings_text(
            {key: each for key, each in record.options.items() if key != "target"}
        ),
        scores=score_columns(known, scores),
        effects=effects,
        count=count,
    )
    return {"id": saved.id, "name": saved.name, "pane": page, "fields": trial_fields(known)}


def _effect_cells(known: Parameters) -> tuple[dict[str, list[str]], int]:
    """The start of the rating table, if the model has one, and the length of all of it."""
    with contextlib.suppress(InputError):
        columns = rating_columns(known)
        return {
            name: [each if isinstance(each, str) else number(each) for each in values[:_MOST_ROWS]]
            for name, values in columns.items()
        }, len(columns["term"])
    return {}, 0


def checkup_view(checkup: Checkup, rows: TableFile) -> dict[str, Any]:
    checkup = replace(checkup, source=rows.name, findings=rows.renamed(checkup.findings))
    sections, values = checkup_page(checkup)
    return pane("new_rows.html", sections, **values)
