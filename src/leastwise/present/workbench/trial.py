"""Predicting one row that the user types."""

from collections.abc import Mapping, Sequence
from typing import Any

from leastwise.model import PredictingModel
from leastwise.model.model import GAPS_FILLED
from leastwise.model.parameters import Parameters
from leastwise.present.charts.waterfall import waterfall_charts
from leastwise.present.typical import size_columns, typical_row
from leastwise.present.workbench.answering import interval_level, prediction_notes
from leastwise.present.workbench.panes import pane
from leastwise.wording import number

_MOST_FIELDS = 100
_MOST_LEVELS = 200
_MOST_CLASSES = 4


def trial_fields(known: Parameters, ranking: Sequence[str] = ()) -> list[dict[str, Any]]:
    """The columns to type, in the order of the `ranking`, each with a typical value."""
    row, ranks = typical_row(known), {name: rank for rank, name in enumerate(ranking)}
    columns = sorted(known.columns, key=lambda column: ranks.get(column.name, len(ranks)))
    fields: list[dict[str, Any]] = [
        {"name": name, "role": "number", "levels": ()} for name in size_columns(known)
    ]
    for column in columns[:_MOST_FIELDS]:
        levels = column.levels if len(column.levels) <= _MOST_LEVELS else ()
        fields.append({"name": column.name, "role": column.role, "levels": levels})
    return [field | {"value": row[field["name"]]} for field in fields]


def predict_row(model: PredictingModel, typed: Mapping[str, Any]) -> dict[str, Any]:
    """Columns that are not in `typed` take their typical values."""
    known = model.parameters
    # A model of the mean alone reads no column, and a row needs one.
    row = {name: [typed.get(name, value)] for name, value in typical_row(known).items()} or {
        "x": [0]
    }
    level = interval_level(model)
    with prediction_notes() as notes:
        answers = model.answers(row, level)
    # The empty fields are there to be seen.
    notes = [note for note in notes if not note.startswith(GAPS_FILLED)]
    notes += [
        f'This is for a row whose "{name}" is {size}.'
        for name, size in size_columns(known).items()
        if name not in typed
    ]
    if len(known.columns) > _MOST_FIELDS:
        notes.append(f"Columns beyond these {_MOST_FIELDS} keep their typical values.")
    shown = str if model.classes or known.target.date_unit else number
    value, detail = answers["prediction"][0], ""
    if model.classes and "probability" not in answers:
        chances = {str(label): answers[f"probability:{label}"][0] for label in model.classes}
        likeliest = sorted(chances, key=chances.__getitem__, reverse=True)[:_MOST_CLASSES]
        detail = ", ".join(f'{chances[label]:.1%} "{label}"' for label in likeliest)
    elif model.classes:
        detail = f'{answers["probability"][0]:.1%} chance of "{model.classes[1]}"'
    elif "low" in answers:
        low, high = shown(answers["low"][0]), shown(answers["high"][0])
        detail = f"{level:.0%} interval: {low} to {high}"
    return {
        "target": known.target.name,
        "prediction": shown(value),
        "detail": detail,
        "notes": " ".join(notes),
        "why": pane("why.html", {"Why": [*waterfall_charts(model, row)]}),
    }
