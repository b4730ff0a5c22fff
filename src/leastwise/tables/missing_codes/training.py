"""Finding the codes of a table from its own values."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Ints
from leastwise.tables.missing_codes.ends import Ends, Found, scan_ends, with_gaps
from leastwise.tables.missing_codes.rules import (
    LAST_DAY,
    LEAST_OTHER_VALUES,
    USUAL,
    can_judge,
    code_of,
    is_far,
    is_isolated,
    is_sibling,
    is_usual_code,
    is_whole_code,
    literal_values,
    stands_apart,
)
from leastwise.tables.table import Batch, MissingCode, Table

_PROBED_ROWS = 64
_BY_CHANCE = 1e-3


def find_missing_codes(table: Table, examined: Sequence[int], literal: Sequence[str]) -> Table:
    """The table, with the codes in its `examined` columns as gaps."""
    ends = scan_ends(table, _suspects(table, examined))
    if not ends:
        return table
    spared, found = literal_values(literal), Found()
    for at, column_ends in ends.items():
        if table.columns[at].role == "number":
            found[at] = _own_codes(column_ends, spared)
        elif LAST_DAY.low not in spared and min(column_ends) < LAST_DAY.low:
            found[at] = [LAST_DAY]
    known = {end: code for codes in found.values() for code in codes for end in code[1:]}
    numbers = [at for at in examined if table.columns[at].role == "number"]
    sharing = [at for at in numbers if not known.keys().isdisjoint(table.ranges[:, at].tolist())]
    ends |= scan_ends(table, [at for at in sharing if at not in ends])
    for at in sharing:
        found[at] = list(dict.fromkeys([*found.get(at, ()), *_borrowed_codes(ends[at], known)]))
    found = {at: codes for at, codes in found.items() if codes}
    lows = table.ranges[0].tolist()
    negative = [at for at in numbers if at not in found and lows[at] < 0 and lows[at].is_integer()]
    if found and (negative := [at for at in negative if lows[at] not in spared]):
        ends |= scan_ends(table, [at for at in negative if at not in ends])
        found |= _companion_codes(table, {at: ends[at] for at in negative}, found)
    return with_gaps(table, dict(sorted(found.items())), ends)


def _companion_codes(table: Table, ends: Mapping[int, Ends], found: Found) -> Found:
    """A column's one negative value, if it comes only in rows that have a code elsewhere."""
    lone = {}
    for at, (lowest, *rest) in ends.items():
        if (
            len(rest) >= LEAST_OTHER_VALUES
            and rest[0] >= 0
            and is_isolated(lowest, rest[0], rest[-1])
        ):
            lone[at] = lowest
    if not lone:
        return {}

    def count(batch: Batch, _: int) -> Ints:
        coded = np.zeros(batch.size, dtype=bool)
        for at, values in zip(found, batch.numbers(np.array(list(found))).T, strict=True):
            coded |= np.any([code.holds(values) for code in found[at]], axis=0)
        is_lone = batch.numbers(np.array(list(lone))) == list(lone.values())
        return np.append(is_lone[~coded].sum(axis=0), coded.sum())

    *elsewhere, coded = table.scan("Checking codes", count, operator.add).tolist()
    return {
        at: [code_of(f"{value:.0f}")]
        for (at, value), others in zip(lone.items(), elsewhere, strict=True)
        if not others and (coded / table.rows) ** ends[at][value].total < _BY_CHANCE
    }


def _suspects(table: Table, examined: Sequence[int]) -> list[int]:
    """The columns whose lowest or highest value may be a code of their own.

    The first rows clear most of the others: more rows could only bring the rest nearer.
    """
    lows, highs = table.ranges.tolist()
    candidates = [
        at
        for at in examined
        if highs[at] in USUAL
        or highs[at] >= LAST_DAY.low
        or lows[at] in USUAL
        or (lows[at] < 0 and lows[at].is_integer() and lows[at] != -highs[at])
    ]
    dates = [at for at in candidates if table.columns[at].role == "date"]
    numbers = np.array([at for at in candidates if at not in dates], dtype=np.intp)
    suspects = [at for at in dates if highs[at] >= LAST_DAY.low]
    if not len(numbers):
        return suspects
    head = table.head(numbers, _PROBED_ROWS)
    # A code's siblings lie within two steps of the end.
    lowest, highest = table.ranges[:, numbers]
    is_rest = (head > lowest + 2 * (lowest <= -9)) & ~np.isin(head, list(USUAL))
    is_rest &= (head < highest - 2) | (highest < 99)
    rest_lows = head.min(axis=0, where=is_rest, initial=np.inf).tolist()
    rest_highs = head.max(axis=0, where=is_rest, initial=-np.inf).tolist()
    for at, low, high in zip(numbers.tolist(), rest_lows, rest_highs, strict=True):
        if (
            low > high
            or is_usual_code(lows[at], low, high)
            or is_usual_code(highs[at], low, high)
            or is_whole_code(lows[at], low, high)
        ):
            suspects.append(at)
    return suspects


def _own_codes(ends: Ends, literal: set[float]) -> list[MissingCode]:
    """The codes that a column of numbers establishes without help from the others."""

    def outer_codes(values: Iterable[float], sign: int) -> int:
        """How many of the values, from the outermost inward, may be codes."""
        run: list[float] = []
        for value in values:
            is_usual = value in USUAL and USUAL[value].low not in literal
            follows = value not in literal and any(
                is_sibling(value, code) for code in run if code in USUAL
            )
            if value * sign <= 0 or not (is_usual or follows):
                break
            run.append(value)
        return len(run)

    def code(value: float) -> MissingCode:
        return USUAL.get(value) or code_of(f"{value:.0f}")

    rest, codes = list(ends), list[MissingCode]()
    below, above = outer_codes(rest, -1), outer_codes(reversed(rest), 1)
    # Several codes on one end count together, if the innermost stands apart from the rest.
    for count in range(below, 0, -1):
        innermost, others = rest[count - 1], rest[count:]
        if can_judge(others) and stands_apart(
            innermost, others[0], others[max(len(others) - above, 1) - 1]
        ):
            codes, rest = list(map(code, rest[:count])), others
            break
    for count in range(above, 0, -1):
        innermost, others = rest[-count], rest[:-count]
        if can_judge(others) and stands_apart(innermost, others[0], others[-1]):
            codes, rest = codes + list(map(code, rest[-count:])), others
            break
    lowest, *others = rest
    if (
        len(others) >= LEAST_OTHER_VALUES
        and ends[lowest].total > 1
        and lowest not in literal
        and lowest != -others[-1]
        and is_whole_code(lowest, others[0], others[-1])
    ):
        codes.append(code_of(f"{lowest:.0f}"))
    return codes


def _borrowed_codes(ends: Ends, known: Mapping[float, MissingCode]) -> list[MissingCode]:
    """The codes, established by any column, that are isolated on the ends of this one."""
    rest = [value for value in ends if value not in known]
    return [
        known[value]
        for value in ends
        if value in known
        # With -1 and one other value, the column has two classes.
        and len(rest) >= (1 if value in USUAL else 2)
        and is_isolated(value, rest[0], rest[-1])
    ]


class FarValue(NamedTuple):
    column: str
    value: float
    rows: int
    rest: tuple[float, float]  # the range of the other values


def repeated_far_values(
    table: Table, positions: Sequence[int], literal: Sequence[str]
) -> Iterator[FarValue]:
    """The extremes of these columns that repeat, and lie three spans of the rest beyond it."""
    numbers = [at for at in positions if table.columns[at].role == "number"]
    for at, ends in scan_ends(table, numbers).items():
        values = list(ends)
        for value, rest in ((values[0], values[1:]), (values[-1], values[:-1])):
            if (
                can_judge(rest)
                and ends[value].total > 1
                and is_far(value, rest[0], rest[-1], 3)
                and USUAL.get(value, code_of(repr(value))).low not in literal_values(literal)
            ):
                name = table.columns[at].name
                yield FarValue(name, value, ends[value].total, (rest[0], rest[-1]))
