"""Predicting one row that the user types."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from leastwise.errors import InputError, PredictionWarning
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.model import PredictingModel
from leastwise.model.parameters import Parameters
from leastwise.terms.sizes import SIZE_DUTIES
from leastwise.wording import number

_MOST_FIELDS = 100
_MOST_LEVELS = 200
_INTERVAL = 0.95


def _typical_row(known: Parameters) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for column, stats in zip(known.columns, known.stats, strict=True):
        if column.role == "category":
            shares = stats.shares[FIRST_LEVEL:]
            row[column.name] = column.levels[np.argmax(shares)] if len(shares) else None
        elif column.role == "date":
            row[column.name] = str(np.datetime64(round(stats.mean), "D"))
        else:
            row[column.name] = stats.mean
    return row | _sizes(known)


def _sizes(known: Parameters) -> dict[str, int]:
    """The other columns that a prediction reads, each with a value that changes nothing."""
    features = {column.name for column in known.columns}
    return {
        column.name: int(duty != "offset" or not source.is_plain)
        for duty, source in known.target.sources.items()
        for column in source.columns
        if duty in SIZE_DUTIES and column.name not in features
    }


def trial_fields(known: Parameters) -> list[dict[str, Any]]:
    """The first columns, each with a typical value to start from."""
    row, fields = _typical_row(known), []
    for at, column in enumerate(known.columns[:_MOST_FIELDS]):
        value, span = row[column.name], np.ptp(known.stats[at].span)
        if column.role == "number" and span > 0:
            value = round(value, 2 - int(np.floor(np.log10(span))))
        levels = column.levels if len(column.levels) <= _MOST_LEVELS else ()
        fields.append({"name": column.name, "role": column.role, "value": value, "levels": levels})
    return [
        {"name": name, "role": "number", "value": row[name], "levels": ()} for name in _sizes(known)
    ] + fields


def predict_row(model: PredictingModel, typed: Mapping[str, Any]) -> dict[str, Any]:
    """Columns that are not in `typed` take their typical values."""
    typical = _typical_row(model.parameters)
    row = {name: [typed.get(name, value)] for name, value in typical.items()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PredictionWarning)
        try:
            answers = model.answers(row, _INTERVAL)
        except InputError:
            # Not every model has an interval. If the row is at fault, this raises again.
            answers = model.answers(row)
    notes = [str(each.message) for each in caught if each.category is PredictionWarning]
    if len(typical) > _MOST_FIELDS:
        notes.append(f"Columns after the first {_MOST_FIELDS} keep their typical values.")
    shown = str if model.classes or model.parameters.target.date_unit else number
    value, detail = answers["prediction"][0], ""
    if model.classes and "probability" not in answers:
        detail = f"{answers[f'probability:{value}'][0]:.1%} chance of it"
    elif model.classes:
        detail = f'{answers["probability"][0]:.1%} chance of "{model.classes[1]}"'
    elif "low" in answers:
        low, high = shown(answers["low"][0]), shown(answers["high"][0])
        detail = f"{_INTERVAL:.0%} interval: {low} to {high}"
    return {
        "target": model.parameters.target.name,
        "prediction": shown(value),
        "detail": detail,
        "notes": " ".join(notes),
    }
