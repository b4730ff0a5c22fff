"""The finding about a far-out value that repeats, and so may stand for missing."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import counted
from leastwise.explain.findings import remedies
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding
from leastwise.tables import number_text, repeated_far_values

_MOST_SUSPECTS = 200
_MOST_COLUMNS = 10


def repeated_extremes(evidence: Evidence) -> Iterator[Finding]:
    """The moments clear most columns and the sample nearly all the rest. A scan settles it."""
    source, basis, sample = (
        evidence.dataset.main,
        evidence.encoding.basis,
        evidence.residuals.sample,
    )
    marginals, plain = evidence.encoding.marginals, len(basis.plain)
    # The input numbers, and last the target.
    low = np.append(marginals.low[:plain], source.census.low)
    high = np.append(marginals.high[:plain], source.census.high)
    mean = np.append(marginals.centre[1 : 1 + plain], marginals.target_mean)
    variance = np.append(marginals.variance[1 : 1 + plain], marginals.target_variance)
    split, literal = [], evidence.given.literal or ()
    for at in _may_be_split(low, high, mean, variance):
        if at == plain and (evidence.loss.outputs > 1 or "target" not in source.sieve.duties):
            continue
        if at == plain:
            values, position = sample.y, source.sieve.duties["target"]
        elif not source.table.sparse:
            values, position = (
                sample.design.numbers[:, at],
                int(source.sieve.positions[basis.plain[at]]),
            )
        else:
            continue
        is_high = high[at] - mean[at] > mean[at] - low[at]
        if _is_split(values, *((high[at], low[at]) if is_high else (low[at], high[at]))):
            split.append(position)
    for found in repeated_far_values(source.table, split[:_MOST_COLUMNS], literal) if split else ():
        value = number_text(found.value)
        yield Finding(
            "reading",
            (found.column,),
            f'Column "{found.column}" holds {value} in {counted(found.rows, "row")}, far from its '
            f"other values ({found.rest[0]:g} to {found.rest[1]:g}). It was read as a number.",
            "If it stands for missing, read it as a gap",
            remedies.as_gap(evidence, found.column, value),
        )


def _may_be_split(low: Floats, high: Floats, mean: Floats, variance: Floats) -> list[int]:
    """The columns whose variance allows all values but one extreme to lie in the opposite quarter
    of the range. Then (x - quarter) · (x - extreme) is never negative, nor is its mean."""
    width, farther = np.maximum(high - low, 0), np.maximum(np.maximum(high - mean, mean - low), 0)
    is_flag = (low == 0) & (high == 1)
    allows = variance > farther * (0.74 * width - farther)
    columns: list[int] = (allows & ~is_flag).nonzero()[0][:_MOST_SUSPECTS].tolist()
    return columns


def _is_split(values: Floats, extreme: float, opposite: float) -> bool:
    """Whether the extreme repeats, and is alone in its three quarters of the range."""
    repeats = np.count_nonzero(values == extreme)
    if repeats < 2:
        return False
    near = np.count_nonzero(np.abs(values - extreme) < 0.75 * abs(opposite - extreme))
    others = np.count_nonzero(np.abs(values - opposite) > 0)
    return bool(near == repeats < others)


CHECKS = (repeated_extremes,)
