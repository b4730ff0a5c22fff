"""Numbers that stand for missing, such as -999: usual codes that stand apart from their column."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import counted, joined
from leastwise.finding import Finding
from leastwise.tables.gaps import as_number
from leastwise.tables.table import Batch, MissingCode, Table

_LEAST_OTHER_VALUES = 3
# 99 is also a price and an age, so it must lie this many spans of the rest beyond the rest.
_POSITIVE_REACH = 10
# The distinct values looked at on each end of a column: a few codes, and then the rest's first.
_END_VALUES = 8
_PROBED_ROWS = 64
_LAST_DAY = MissingCode("9999-12-31", 2_932_896.0, 2_932_897.0)


def code_of(text: str) -> MissingCode:
    if text == _LAST_DAY.text:
        return _LAST_DAY
    value = float(text)
    single = float(np.float32(value))
    # Single precision holds -99.9 as a number nearby, but 999999.999 as a plain million.
    stored = (value, value if single.is_integer() else single)
    return MissingCode(text, min(stored), max(stored))


def _usual_codes() -> list[MissingCode]:
    nines = ["9" * count for count in range(1, 11)]
    sizes = [whole + decimals for whole in nines for decimals in ("", ".9", ".99", ".999")]
    positive = [size for size in sizes if size.startswith("99")]
    # -999.25 is the null of well logs.
    negative = [f"-{size}" for size in (*sizes, "0.99", "999.25")]
    return [code_of(text) for text in (*negative, *positive)]


_USUAL = {end: code for code in _usual_codes() for end in (code.low, code.high)}


def _is_far(value: float, low: float, high: float, spans: float = 1) -> bool:
    """Whether `value` lies farther outside `low` to `high` than `spans` times its length."""
    return max(low - value, value - high) > spans * (high - low)


def _is_isolated(value: float, low: float, high: float) -> bool:
    """Whether a value that is known as a code is one in a column whose rest runs so."""
    if value > 0:
        return value > high and _is_far(value, low, high)
    # -1 next to 0 is one step of a scale.
    only_negative = low >= 0 and (value in _USUAL or low - value > 1)
    return value < low and (only_negative or _is_far(value, low, high))


class _Cells(NamedTuple):
    total: int
    first_row: int


# A column's lowest and highest few distinct values, in rising order.
_Ends = dict[float, _Cells]
# By position, the codes of each column that has any.
_Found = dict[int, list[MissingCode]]


def _outermost(values: list[float]) -> list[float]:
    if len(values) <= 2 * _END_VALUES:
        return values
    return values[:_END_VALUES] + values[-_END_VALUES:]


def _ends_of(column: Floats, first_row: int) -> _Ends:
    column = np.ascontiguousarray(column, dtype=np.float64)
    distinct = np.unique(column[~np.isnan(column)])
    outer = np.union1d(distinct[:_END_VALUES], distinct[-_END_VALUES:])
    matches = {value: column == value for value in outer.tolist()}
    return {
        value: _Cells(int(np.count_nonzero(equal)), first_row + int(equal.argmax()))
        for value, equal in matches.items()
    }


def _merged(earlier: _Ends, later: _Ends) -> _Ends:
    both = later | earlier
    for value in earlier.keys() & later.keys():
        both[value] = _Cells(earlier[value].total + later[value].total, earlier[value].first_row)
    return {value: both[value] for value in _outermost(sorted(both))}


def _scan_ends(table: Table, positions: Sequence[int]) -> dict[int, _Ends]:
    if not positions:
        return {}
    first_rows = np.cumsum([0, *table.sizes]).tolist()

    def on_batch(batch: Batch, part: int) -> list[_Ends]:
        columns = batch.numbers(np.array(positions)).T
        return [_ends_of(column, first_rows[part]) for column in columns]

    ends = table.scan("Checking codes", on_batch, lambda left, right: [*map(_merged, left, right)])
    return dict(zip(positions, ends, strict=True))


def _suspects(table: Table, examined: Sequence[int]) -> list[int]:
    """The columns whose lowest or highest value may be a code of their own.

    The first rows clear most of the others: more rows could only bring the rest nearer.
    """
    lows, highs = table.ranges.tolist()
    candidates = [
        at
        for at in examined
        if highs[at] in _USUAL
        or highs[at] >= _LAST_DAY.low
        or lows[at] in _USUAL
        or (lows[at] < 0 and lows[at].is_integer() and lows[at] != -highs[at])
    ]
    dates = [at for at in candidates if table.columns[at].role == "date"]
    numbers = np.array([at for at in candidates if at not in dates], dtype=np.intp)
    suspects = [at for at in dates if highs[at] >= _LAST_DAY.low]
    if not len(numbers):
        return suspects
    head = table.head(numbers, _PROBED_ROWS)
    is_rest = (head > table.ranges[0, numbers]) & ~np.isin(head, list(_USUAL))
    rest_lows = head.min(axis=0, where=is_rest, initial=np.inf).tolist()
    rest_highs = head.max(axis=0, where=is_rest, initial=-np.inf).tolist()
    for at, low, high in zip(numbers.tolist(), rest_lows, rest_highs, strict=True):
        if (
            low > high
            or _is_usual_code(lows[at], low, high)
            or _is_usual_code(highs[at], low, high)
            or _is_whole_code(lows[at], low, high)
        ):
            suspects.append(at)
    return suspects


def _is_usual_code(value: float, low: float, high: float) -> bool:
    if value not in _USUAL or low <= value <= high:
        return False
    if value > 0:
        return value > high and _is_far(value, low, high, _POSITIVE_REACH)
    return _is_isolated(value, low, high)


def _is_whole_code(value: float, low: float, high: float) -> bool:
    return value < 0 <= low and value.is_integer() and _is_far(value, low, high)


def _own_codes(ends: _Ends, literal: set[float]) -> list[MissingCode]:
    """The codes that a column of numbers establishes without help from the others."""

    def may_be_code(value: float) -> bool:
        return value in _USUAL and _USUAL[value].low not in literal

    rest, codes = list(ends), list[MissingCode]()
    below = len(list(takewhile(lambda value: value < 0 and may_be_code(value), rest)))
    above = len(list(takewhile(lambda value: value > 0 and may_be_code(value), reversed(rest))))
    # Several codes on one end count together, if the innermost stands apart from the rest.
    for count in range(below, 0, -1):
        others = rest[count:]
        if len(others) >= _LEAST_OTHER_VALUES and _is_usual_code(
            rest[count - 1], others[0], others[max(len(others) - above, 1) - 1]
        ):
            codes, rest = [_USUAL[value] for value in rest[:count]], others
            break
    for count in range(above, 0, -1):
        others = rest[:-count]
        if len(others) >= _LEAST_OTHER_VALUES and _is_usual_code(
            rest[-count], others[0], others[-1]
        ):
            codes, rest = codes + [_USUAL[value] for value in rest[-count:]], others
            break
    lowest, *others = rest
    if (
        len(others) >= _LEAST_OTHER_VALUES
        and ends[lowest].total > 1
        and lowest not in literal
        and lowest != -others[-1]
        and _is_whole_code(lowest, others[0], others[-1])
    ):
        codes.append(code_of(f"{lowest:.0f}"))
    return codes


def _rest_of(ends: _Ends, codes: Sequence[MissingCode]) -> list[float]:
    return [value for value in ends if not any(code.low <= value <= code.high for code in codes)]


def _borrowed_codes(ends: _Ends, known: Mapping[float, MissingCode]) -> list[MissingCode]:
    """The codes, established by any column, that are isolated on the ends of this one."""
    rest = [value for value in ends if value not in known]
    return [
        known[value]
        for value in ends
        if value in known
        # With -1 and one other value, the column has two classes.
        and len(rest) >= (1 if value in _USUAL else 2)
        and _is_isolated(value, rest[0], rest[-1])
    ]


def _literal_values(literal: Sequence[str]) -> set[float]:
    numbers = (text for text in literal if math.isfinite(as_number(text) or math.nan))
    return {code_of(text).low for text in numbers} | (
        {_LAST_DAY.low} if _LAST_DAY.text in literal else set()
    )


def find_missing_codes(table: Table, examined: Sequence[int], literal: Sequence[str]) -> Table:
    """The table, with the codes in its `examined` columns as gaps."""
    ends = _scan_ends(table, _suspects(table, examined))
    if not ends:
        return table
    spared, found = _literal_values(literal), _Found()
    for at, column_ends in ends.items():
        if table.columns[at].role == "number":
            found[at] = _own_codes(column_ends, spared)
        elif _LAST_DAY.low not in spared and min(column_ends) < _LAST_DAY.low:
            found[at] = [_LAST_DAY]
    known = {end: code for codes in found.values() for code in codes for end in code[1:]}
    numbers = [at for at in examined if table.columns[at].role == "number"]
    sharing = [at for at in numbers if not known.keys().isdisjoint(table.ranges[:, at].tolist())]
    ends |= _scan_ends(table, [at for at in sharing if at not in ends])
    for at in sharing:
        found[at] = list(dict.fromkeys([*found.get(at, ()), *_borrowed_codes(ends[at], known)]))
    return _with_gaps(table, {at: found[at] for at in sorted(found) if found[at]}, ends)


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
    for at, ends in _scan_ends(table, numbers).items():
        values = list(ends)
        for value, rest in ((values[0], values[1:]), (values[-1], values[:-1])):
            if (
                len(rest) >= _LEAST_OTHER_VALUES
                and ends[value].total > 1
                and _is_far(value, rest[0], rest[-1], 3)
                and _USUAL.get(value, code_of(repr(value))).low not in _literal_values(literal)
            ):
                name = table.columns[at].name
                yield FarValue(name, value, ends[value].total, (rest[0], rest[-1]))


@dataclass(frozen=True)
class TrainedCodes:
    """What training taught about codes. It judges each new cell without regard to the others."""

    found: tuple[str, ...]  # the codes that training established
    literal: tuple[str, ...]
    ranges: Floats  # (low, high) × columns, in training

    def apply(self, table: Table, literal: Sequence[str]) -> Table:
        """The table, whose columns are the trained ones, with their codes as gaps."""
        (lows, highs), (trained_lows, trained_highs) = table.ranges, self.ranges
        beyond = (lows < trained_lows) | (highs > trained_highs)
        if not beyond.any():
            return table
        spared = _literal_values([*self.literal, *literal])
        established = [code_of(text) for text in self.found]
        possible: _Found = {}
        for at in np.flatnonzero(beyond).tolist():
            trained = float(trained_lows[at]), float(trained_highs[at])
            codes = _codes_beyond(table.columns[at].role, trained, lows[at], highs[at], established)
            if codes := [code for code in codes if code.low not in spared]:
                possible[at] = codes
        return _with_counted_gaps(table, possible) if possible else table


def _codes_beyond(
    role: str,
    trained: tuple[float, float],
    low: float,
    high: float,
    established: Sequence[MissingCode],
) -> list[MissingCode]:
    """The codes from `low` to `high` that stand apart from the range in training."""
    if role != "number":
        return [_LAST_DAY] if role == "date" and trained[1] < _LAST_DAY.low <= high else []
    codes = [code for code in established if _is_isolated(code.low, *trained)]
    # A first negative value is no proof here: a model of summer days may meet -9 degrees.
    if _is_far(low, *trained) or _is_far(high, *trained, _POSITIVE_REACH):
        usual = (code for value, code in _USUAL.items() if _is_usual_code(value, *trained))
        codes += [code for code in usual if _is_far(code.low, *trained)]
    return [code for code in dict.fromkeys(codes) if code.high >= low and code.low <= high]


def _with_counted_gaps(table: Table, possible: _Found) -> Table:
    """As `_with_gaps`, for codes that may be absent, or lie anywhere among the new values."""
    first_rows = np.cumsum([0, *table.sizes]).tolist()

    def on_batch(batch: Batch, part: int) -> list[_Ends]:
        columns = np.asarray(batch.numbers(np.array(list(possible))), dtype=np.float64).T
        return [
            _ends_of(
                np.where(np.any([code.holds(column) for code in codes], axis=0), column, np.nan),
                first_rows[part],
            )
            for column, codes in zip(columns, possible.values(), strict=True)
        ]

    tallies = table.scan("Checking codes", on_batch, lambda a, b: [*map(_merged, a, b)])
    ends = dict(zip(possible, tallies, strict=True))
    found = {
        at: [code for code in codes if _cells_of(code, ends[at]).total]
        for at, codes in possible.items()
    }
    return _with_gaps(table, {at: codes for at, codes in found.items() if codes}, ends)


def _cells_of(code: MissingCode, ends: _Ends) -> _Cells:
    held = [cells for value, cells in ends.items() if code.low <= value <= code.high]
    first_row = min((cells.first_row for cells in held), default=0)
    return _Cells(sum(cells.total for cells in held), first_row)


def _with_gaps(table: Table, found: _Found, ends: Mapping[int, _Ends]) -> Table:
    columns, ranges = list(table.columns), table.ranges.copy()
    by_code: dict[MissingCode, dict[str, _Cells]] = {}
    for at, codes in found.items():
        for code in codes:
            column, cells = columns[at], _cells_of(code, ends[at])
            by_code.setdefault(code, {})[column.name] = cells
            columns[at] = column._replace(missing=column.missing + cells.total)
        rest = _rest_of(ends[at], codes) or [math.nan]
        ranges[:, at] = rest[0], rest[-1]
    findings = (*(_finding(code, places) for code, places in by_code.items()), *table.findings)
    return replace(
        table, columns=tuple(columns), ranges=ranges, findings=findings, missing_codes=found
    )


def _finding(code: MissingCode, places: Mapping[str, _Cells]) -> Finding:
    def described(name: str, cells: _Cells) -> str:
        first = f"row {cells.first_row + 1:,}"
        rows = first if cells.total == 1 else f"{counted(cells.total, 'row')}, first {first}"
        return f'"{name}" ({rows})'

    return Finding(
        "missing_code",
        tuple(places),
        f"{code.text} stands apart from the other values, so it was read as missing in "
        f"{joined([described(*place) for place in places.items()], 15)}. "
        f"If it is a real value, use --literal {code.text}.",
    )
