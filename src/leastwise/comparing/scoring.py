"""Several models' scores on the same rows, and how sure their differences are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import InputError, listed
from leastwise.model import PredictingModel
from leastwise.model.answers import as_numbers
from leastwise.model.labels import read_labels

_LEAST_CHANCE, _ROUND_OFF = 1e-15, 1e-12


def score_alike(
    models: Sequence[PredictingModel], data: Any, reading: dict[str, Any]
) -> list[dict[str, Any]]:
    """For each: rows, two scores, and the first of those less the first model's, with its error."""
    _check_alike(models, data)
    misses = np.array([_misses(model, data, reading) for model in models])
    misses = misses[..., ~np.isnan(misses).any(axis=(0, 1))]
    if (rows := misses.shape[-1]) < 2:
        raise InputError("Scores need at least two rows with a value of the target.")
    losses, others = misses[:, 0], misses[:, 1].mean(axis=1)
    scores, names = losses.mean(axis=1), ("log_loss", "accuracy")
    if not models[0].classes:
        scores, names = np.sqrt(scores), ("rmse", "mae")
        losses = losses / np.where(scores > 0, 2 * scores, 1)[:, None]  # by the delta method
    errors = (losses - losses[0]).std(axis=1, ddof=1) / rows**0.5
    differences = scores - scores[0]
    for each in (differences, errors):
        each[np.abs(each) < _ROUND_OFF * scores] = 0
    return [
        {"rows": rows, names[0]: float(score), names[1]: float(other)}
        | ({"difference": float(differences[at]), "se": float(error)} if at else {})
        for at, (score, other, error) in enumerate(zip(scores, others, errors, strict=True))
    ]


def _check_alike(models: Sequence[PredictingModel], data: Any) -> None:
    if isinstance(data, str) and data == "-":
        raise InputError("--data is read once for each model, so it must be a file.")
    names = list(dict.fromkeys(model.parameters.target.name for model in models))
    if len(names) > 1:
        raise InputError(
            f"These models predict different targets ({listed(names)}), so their scores cannot be "
            "compared. Leave out --data."
        )
    if len({model.classes is None for model in models}) > 1:
        raise InputError(
            "Some of these models predict classes and others numbers, so their scores cannot be "
            "compared. Leave out --data."
        )


def _misses(model: PredictingModel, data: Any, reading: dict[str, Any]) -> Floats:
    """Two values for each row, whose means give the scores; NaN where the target has a gap."""
    known = model.parameters
    actual, answers = (
        read_labels(known.target, data, **reading),
        model.answers(data, **reading),
    )
    if not model.classes:
        misses = actual - as_numbers(answers["prediction"])
        return np.array([misses**2, np.abs(misses)])
    chances, places = list(answers.values())[1:], np.nan_to_num(actual).astype(np.intp)
    by_class = np.array(chances if chances[1:] else [1 - chances[0], chances[0]])
    own = np.maximum(by_class[places, np.arange(len(places))], _LEAST_CHANCE)
    hits = np.array(model.classes)[places] == answers["prediction"]
    return np.where(np.isnan(actual), np.nan, [-np.log(own), hits])
