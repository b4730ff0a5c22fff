"""Counting the values on the ends of a column, and turning the codes among them into gaps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import counted, joined
from leastwise.finding import Finding
from leastwise.tables.table import Batch, MissingCode, Table

# The distinct values looked at on each end of a column: a few codes, and then the rest's first.
_END_VALUES = 8


class _Cells(NamedTuple):
    total: int
    first_row: int


# A column's lowest and highest few distinct values, in rising order.
Ends = dict[float, _Cells]
# By position, the codes of each column that has any.
Found = dict[int, list[MissingCode]]


def _outermost(values: list[float]) -> list[float]:
    if len(values) <= 2 * _END_VALUES:
        return values
    return values[:_END_VALUES] + values[-_END_VALUES:]


def _ends_of(column: Floats, first_row: int) -> Ends:
    distinct = np.unique(column[~np.isnan(column)])
    outer = np.union1d(distinct[:_END_VALUES], distinct[-_END_VALUES:])
    matches = {value: column == value for value in outer.tolist()}
    return {
        value: _Cells(int(np.count_nonzero(equal)), first_row + int(equal.argmax()))
        for value, equal in matches.items()
    }


def _merged(earlier: Ends, later: Ends) -> Ends:
    both = later | earlier
    for value in earlier.keys() & later.keys():
        both[value] = _Cells(earlier[value].total + later[value].total, earlier[value].first_row)
    return {value: both[value] for value in _outermost(sorted(both))}


def scan_ends(table: Table, positions: Sequence[int], only: Found | None = None) -> dict[int, Ends]:
    """With `only`, every value but those codes is passed over."""
    if not positions:
        return {}
    first_rows = table.first_rows

    def on_batch(batch: Batch, part: int) -> list[Ends]:
        ends = []
        for position, cells in zip(positions, batch.numbers(np.array(positions)).T, strict=True):
            column = np.array(cells, dtype=np.float64)
            if only:
                column[~np.any([code.holds(column) for code in only[position]], axis=0)] = np.nan
            ends.append(_ends_of(column, first_rows[part]))
        return ends

    ends = table.scan(
        "Checking codes", on_batch, lambda left, right: [*map(_merged, left, right, strict=True)]
    )
    return dict(zip(positions, ends, strict=True))


def _rest_of(ends: Ends, codes: Sequence[MissingCode]) -> list[float]:
    return [value for value in ends if not any(code.low <= value <= code.high for code in codes)]


def cells_of_code(code: MissingCode, ends: Ends) -> _Cells:
    held = [cells for value, cells in ends.items() if code.low <= value <= code.high]
    first_row = min((cells.first_row for cells in held), default=0)
    return _Cells(sum(cells.total for cells in held), first_row)


def with_gaps(table: Table, found: Found, ends: Mapping[int, Ends]) -> Table:
    columns, ranges = list(table.columns), table.ranges.copy()
    by_code: dict[MissingCode, dict[str, _Cells]] = {}
    for at, codes in found.items():
        for code in codes:
            column, cells = columns[at], cells_of_code(code, ends[at])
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
