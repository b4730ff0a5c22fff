"""A row like most of those that a model was fitted to."""

import math
from typing import Any

import numpy as np

from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.model.histograms import Histogram
from leastwise.model.parameters import NO_RECORD, Parameters
from leastwise.tables import MISSING, Column
from leastwise.terms.sizes import SIZE_DUTIES
from leastwise.terms.term import ColumnStats


def typical_row(known: Parameters) -> dict[str, Any]:
    """Each column's commonest level, or a round value near its median; None where gaps prevail."""
    histograms = (known.record or NO_RECORD).histograms
    row = {
        column.name: _typical(column, stats, histograms.get(column.name))
        for column, stats in zip(known.columns, known.stats, strict=True)
    }
    return row | size_columns(known)


def size_columns(known: Parameters) -> dict[str, int]:
    """The other columns that a prediction reads, each with a value that changes nothing."""
    features = {column.name for column in known.columns}
    return {
        column.name: int(duty != "offset" or not source.is_plain)
        for duty, source in known.target.sources.items()
        for column in source.columns
        if duty in SIZE_DUTIES and column.name not in features
    }


def _typical(column: Column, stats: ColumnStats, histogram: Histogram | None) -> Any:
    if column.role == "category":
        shares = stats.shares[FIRST_LEVEL:]
        if not len(shares) or stats.shares[FIRST_LEVEL + MISSING] > shares.max():
            return None
        return column.levels[shares.argmax()]
    if histogram and 2 * histogram.counts[-1] > sum(histogram.counts):
        return None
    low, high = _middle(stats, histogram)
    if column.role == "date":
        return str(np.datetime64(round((low + high) / 2), "D"))
    return _roundest(low, high)


def _middle(stats: ColumnStats, histogram: Histogram | None) -> tuple[float, float]:
    """The bin that holds the median. With no histogram, a narrow range around the mean."""
    least, most = stats.span
    if histogram is None or not histogram.edges:
        reach = (most - least) / 200 if most > least else 0.0
        return stats.mean - reach, stats.mean + reach
    passed = np.cumsum(histogram.counts[:-1])
    at = int(passed.searchsorted(passed[-1] / 2))
    low, high = np.clip([-np.inf, *histogram.edges, np.inf][at : at + 2], least, most).tolist()
    return low, high


def _roundest(low: float, high: float) -> float:
    """The number in the range that has the fewest digits."""
    if low <= 0 <= high:
        return 0.0
    middle, first = (low + high) / 2, -math.ceil(math.log10(abs(high)))
    rounded = (round(middle, digits) for digits in range(first, first + 17))
    return next((each for each in rounded if low <= each <= high), middle)
