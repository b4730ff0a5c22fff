"""What a typed row and a table of predictions both need."""

import contextlib
import warnings
from collections.abc import Iterator

from leastwise.errors import InputError, PredictionWarning
from leastwise.model import PredictingModel

_LEVEL = 0.95


def interval_level(model: PredictingModel) -> float | None:
    """None if the model has no such intervals."""
    try:
        model.asked(_LEVEL, "row")
    except InputError:
        return None
    return _LEVEL


@contextlib.contextmanager
def prediction_notes() -> Iterator[list[str]]:
    """A list that holds the block's warnings about its rows, once the block has ended."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PredictionWarning)
        yield notes
    notes += [str(each.message) for each in caught if each.category is PredictionWarning]
