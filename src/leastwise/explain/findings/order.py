"""The finding that neighbouring rows are not independent."""

import re
from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Floats, Ints, is_sparse
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding

_LINKED = 0.3
# Of the steps from row to row. With fewer in the other direction, the rows are sorted.
_REVERSALS = 0.02
_NAMED_LIKE_TIME = re.compile("year|yr|quarter|month|week|day|date|time|period|hour", re.IGNORECASE)
_MOST_COLUMNS = 200
# Of the variance. The squared steps between unrelated rows come to 2.
_SMOOTH = 0.5
_ALLOW_FOR_IT = ("cluster", "newey-west")


def time_order(evidence: Evidence) -> Iterator[Finding]:
    sums, card = evidence.residuals.sums, evidence.card
    link, is_scored = sums.autocorrelation, bool(card.scores["cv"] or card.scores["holdout"])
    flatters = evidence.dataset.is_shuffled and is_scored
    shrinks_errors = (
        evidence.inference is not None and evidence.settings.errors not in _ALLOW_FOR_IT
    )
    if not (flatters or shrinks_errors) or evidence.unexplained < 1e-20:
        return
    if link <= max(_LINKED, 2.1 / sums.rows**0.5) or evidence.holds_out_cells:
        return
    clock, is_by_value = sorting(evidence)
    if is_by_value and not clock and "time" not in evidence.dataset.schema.duties:
        return  # errors follow whatever the rows were sorted by
    harms = ["shuffled scores flatter the model"] * flatters
    harms += ["these standard errors are not valid, and likely too small"] * shrinks_errors
    cause = (
        f'The rows are in order of "{clock}"' if clock else "If rows follow time or come in groups"
    )
    claim = (
        f"Each row's error resembles the one before it (correlation {link:.2f}). "
        f"{cause}, {'so ' * bool(clock)}{' and '.join(harms)}."
    )
    if not clock:
        claim += " Use --split time, or name the groups with --group." * flatters
        claim += (
            " For errors within groups, use --cluster; in time, --errors newey-west."
            * shrinks_errors
        )
    can_split = clock and flatters and sums.rows >= 20
    if clock and shrinks_errors:
        claim += " --errors newey-west allows for it."
    yield Finding(
        "time_order",
        (clock,) if clock else (),
        claim,
        "Score on later rows than are fitted",
        {"split": "time", "time": clock} if can_split else {},
        stake=link,
    )


def sorting(evidence: Evidence) -> tuple[str | None, bool]:
    """A column of times that rises down the rows, if there is one; and whether they are sorted by
    the target or by any number."""
    sample, encoding = evidence.residuals.sample, evidence.encoding
    rows = sample.drawn & ~evidence.points.holdout if evidence.dataset.test else sample.drawn
    is_by_target = _follows_target(sample.y[rows])
    if is_sparse(sample.design.numbers):
        return None, is_by_target
    columns = encoding.basis.plain[:_MOST_COLUMNS]
    steps = np.diff(sample.design.numbers[rows, : len(columns)].astype(float), axis=0)
    # By size, since a panel's time falls back seldom but far.
    rises, falls = (np.fmax(each, 0).sum(axis=0) for each in (steps, -steps))
    is_sorted = np.minimum(rises, falls) < _REVERSALS * (rises + falls)
    strides, is_by_value = np.diff(sample.row_numbers[rows]), is_by_target
    for at in np.flatnonzero(is_sorted & (np.count_nonzero(steps, axis=0) >= 5)).tolist():
        column, own = encoding.inputs[columns[at]], steps[:, at]
        is_counted = (own >= 0).all() and _is_counted(own, strides)
        # A count that repeats may as well number the subjects.
        is_time = is_counted and (own.all() or _NAMED_LIKE_TIME.search(column.name))
        if is_time or (column.role == "date" and not column.missing):
            return column.name, True
        is_by_value |= not is_counted and 4 * int(np.count_nonzero(own)) > min(len(own), 200)
    return None, is_by_value


def _follows_target(y: Floats) -> bool:
    """Whether the rows are sorted by it, perhaps within groups, or split into low and high."""
    rises, falls = np.count_nonzero(y[1:] > y[:-1]), np.count_nonzero(y[1:] < y[:-1])
    if min(rises, falls) < _REVERSALS * (rises + falls):
        return True
    middle = np.arange(len(y) // 10, len(y) * 9 // 10)
    for each in (y, -y):
        is_cut = np.maximum.accumulate(each)[:-1] < np.minimum.accumulate(each[::-1])[-2::-1]
        if len(cuts := middle[is_cut[middle]]):
            # A series with a trend splits so too, but then each part also moves in small steps.
            parts = np.split(y, cuts[:1] + 1)
            steps = sum(float(np.diff(part) @ np.diff(part)) for part in parts)
            return steps >= _SMOOTH * sum(float(part.var() * len(part)) for part in parts)
    return False


def _is_counted(steps: Floats, strides: Ints) -> bool:
    """Whether it goes up by the same amount every row, or every so many rows, as a year does."""
    moves = np.flatnonzero(steps)
    paces = steps[moves[1:]] / np.diff(strides.cumsum()[moves])
    lower, upper = np.quantile(paces, [0.1, 0.9])
    return bool(upper < 1.2 * lower)


CHECKS = (time_order,)
