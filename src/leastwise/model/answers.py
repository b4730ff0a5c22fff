"""From linear predictors to labels, chances, and numbers in the target's units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats
from leastwise.losses import Loss
from leastwise.losses.links import LOGIT
from leastwise.losses.multinomial import softmax
from leastwise.model.parameters import Target
from leastwise.tables import as_dates

Answers = dict[str, NDArray[np.generic]]


def predictions(target: Target, loss: Loss, linear: Floats, trials: Floats | None) -> Answers:
    """`linear` is outputs × rows, with any offset."""
    if classes := target.classes:
        answers: Answers = {"prediction": np.array(classes)[loss.named_classes(linear)]}
        if loss.outputs == 1:
            return answers | {"probability": loss.link.to_mean(linear[0])}
        names = (f"probability:{label}" for label in classes)
        return answers | dict(zip(names, softmax(linear)[0], strict=True))
    means = loss.link.to_mean(linear[0])
    answers = {
        "prediction": in_units(target, means if trials is None else means * trials, is_mean=True)
    }
    return answers | {"probability": means} if loss.link is LOGIT else answers


def as_numbers(values: NDArray[Any]) -> Floats:
    """A column of answers, with dates as days since 1970."""
    if values.dtype.kind == "M":
        values = values.astype("datetime64[s]").astype(np.int64) / 86_400
    return np.asarray(values, dtype=np.float64)


def in_units(target: Target, values: Floats, is_mean: bool) -> NDArray[np.generic]:
    """With any transform undone. Only a mean needs the correction."""
    if target.transform:
        values = target.transform.undo(values)
        if is_mean and target.correction is not None:
            values = target.transform.to_mean(values, target.correction)
    return as_dates(values, target.date_unit) if target.date_unit else values
