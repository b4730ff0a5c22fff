"""A column that a library gives as Python objects, each of its own type."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leastwise.tables import arrow
from leastwise.tables.cells import MixedCells
from leastwise.tables.spellings import CLOCKS

_LARGEST_WHOLE = 2.0**63


def mixed_cells(cells: Sequence[Any]) -> MixedCells:
    """Numbers stay numbers, and a duration is a number of days. All else is known by its text."""
    is_number = np.array([type(cell) in (float, int) for cell in cells], dtype=bool)
    objects = np.fromiter(cells, object, len(cells))
    numbers = np.full(len(cells), np.nan)
    numbers[is_number] = objects[is_number]
    is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < _LARGEST_WHOLE)
    # Arrow would write a long code with an exponent.
    whole = arrow.from_numpy(np.where(is_whole, numbers, 0).astype(np.int64)).cast(pa.string())
    texts = pc.if_else(
        arrow.from_numpy(is_whole), whole, arrow.from_numpy(numbers).cast(pa.string())
    )
    others = objects[~is_number].tolist()
    if others:
        written = arrow.text_array("" if cell is None else str(cell) for cell in others)
        written = arrow.without(written, pc.invert(pc.binary_length(written).cast(pa.bool_())))
        texts = pc.replace_with_mask(texts, arrow.from_numpy(~is_number), written)
    if timedelta not in set(map(type, others)):
        return MixedCells(texts, numbers)
    days = [cell / timedelta(1) if type(cell) is timedelta else np.nan for cell in others]
    numbers[~is_number] = days
    return MixedCells(texts, numbers, CLOCKS[1])
