"""Finding the codes in new rows, from what training taught."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats
from leastwise.tables.missing_codes.ends import Found, cells_of_code, scan_ends, with_gaps
from leastwise.tables.missing_codes.rules import (
    LAST_DAY,
    POSITIVE_REACH,
    USUAL,
    code_of,
    is_far,
    is_isolated,
    is_usual_code,
    literal_values,
)
from leastwise.tables.table import MissingCode, Table

_SURE_CODE = -99


@dataclass(frozen=True)
class TrainedCodes:
    """What training taught about codes. It judges each new cell without regard to the others."""

    found: tuple[str, ...]  # the codes that training established
    literal: tuple[str, ...]
    ranges: Floats  # (low, high) × columns, in training

    def codes_of(self, at: int, role: str) -> list[MissingCode]:
        """All that would be gaps in that column."""
        low, high = self.ranges[:, at].tolist()
        spared, established = literal_values(self.literal), list(map(code_of, self.found))
        codes = (
            _codes_beyond(role, (low, high), -np.inf, np.inf, established) if low <= high else []
        )
        return [code for code in codes if code.low not in spared]

    def apply(self, table: Table, literal: Sequence[str]) -> Table:
        """The table, whose first columns are the trained ones, with their codes as gaps."""
        trained_lows, trained_highs = self.ranges
        lows, highs = table.ranges[:, : len(trained_lows)]
        beyond = (lows < trained_lows) | (highs > trained_highs)
        if not np.count_nonzero(beyond):
            return table
        spared = literal_values([*self.literal, *literal])
        established = [code_of(text) for text in self.found]
        possible: Found = {}
        for at in np.flatnonzero(beyond).tolist():
            trained = float(trained_lows[at]), float(trained_highs[at])
            codes = _codes_beyond(table.columns[at].role, trained, lows[at], highs[at], established)
            if codes := [code for code in codes if code.low not in spared]:
                possible[at] = codes
        ends = scan_ends(table, list(possible), only=possible)
        found = {
            at: present
            for at, codes in possible.items()
            if (present := [code for code in codes if cells_of_code(code, ends[at]).total])
        }
        return with_gaps(table, found, ends) if found else table


def _codes_beyond(
    role: str,
    trained: tuple[float, float],
    low: float,
    high: float,
    established: Sequence[MissingCode],
) -> list[MissingCode]:
    """The codes from `low` to `high` that stand apart from the range in training."""
    if role != "number":
        return [LAST_DAY] if role == "date" and trained[1] < LAST_DAY.low <= high else []
    codes = [code for code in established if is_isolated(code.low, *trained)]
    # A first negative value is no proof here: a model of summer days may meet -9 degrees.
    if low <= _SURE_CODE and trained[0] >= 0:
        codes += [code for value, code in USUAL.items() if value <= _SURE_CODE]
    if is_far(low, *trained) or is_far(high, *trained, POSITIVE_REACH):
        usual = (code for value, code in USUAL.items() if is_usual_code(value, *trained))
        codes += [code for code in usual if is_far(code.low, *trained)]
    return [code for code in dict.fromkeys(codes) if code.high >= low and code.low <= high]
