"""Which rows a fit keeps."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.data.schema import Schema
from leastwise.errors import InputError
from leastwise.options import flag
from leastwise.tables import MISSING, UNSEEN, Batch, Table
from leastwise.terms.cells import BatchCells
from leastwise.terms.expression import written_name
from leastwise.terms.sizes import SIZE_DUTIES, Sizes, refuse_cells

DROP_REASONS = (
    "no target", "a weight of 0", "a gap in a feature", "no time", "no exposure", "no offset",
    "no trials", "--where unmet",
)  # fmt: skip


class Sifted(NamedTuple):
    cells: BatchCells
    y: Floats
    weights: Floats | None
    dropped: Ints  # for each of DROP_REASONS
    sizes: Sizes


def _codes(cells: BatchCells, position: int) -> Ints:
    codes = cells.batch.codes(position)
    return codes if cells.kept is None else codes[cells.kept]


class Sieve:
    """Drops the rows of a table that lack a target, a weight, a time or a size or, if asked,
    that have a gap."""

    def __init__(self, table: Table, schema: Schema, complete_only: bool) -> None:
        inputs = schema.recipe.inputs
        self.positions = np.array([table.positions[each.name] for each in inputs], dtype=np.intp)
        self.derived = {
            duty: each.on(table.columns, table.positions) for duty, each in schema.derived.items()
        }
        self.duties = {
            duty: table.positions[column.name]
            for duty, column in schema.duties.items()
            if column.name in table.positions and duty not in self.derived
        }
        self.names = {duty: column.name for duty, column in schema.duties.items()}
        self.target_levels = schema.target.levels
        self.transform = schema.transform
        self.first_rows = table.first_rows
        self.time_is_category = "time" in schema.duties and bool(schema.duties["time"].levels)
        spared = list(schema.recipe.tests_gaps)
        checked = np.delete(self.positions, spared).tolist() if complete_only else []
        gappy = [position for position in checked if table.columns[position].missing]
        self.gappy_categories = [at for at in gappy if table.columns[at].role == "category"]
        self.gappy_numbers = np.array([at for at in gappy if at not in self.gappy_categories])

    def __call__(self, batch: Batch, part: int) -> Sifted:
        first_row = self.first_rows[part]
        cells, dropped = BatchCells(batch, self.positions, first_row), [0] * len(DROP_REASONS)
        # The condition comes first, since it may be there to keep bad rows from the checks.
        if "where" in self.derived:
            cells = cells.take(np.flatnonzero(np.abs(self.derived["where"](cells)) > 0))
            dropped[-1] = batch.size - len(cells.row_numbers)
        y = self.target(cells)
        drop = np.isnan(y)

        def count(reason: str) -> None:
            dropped[DROP_REASONS.index(reason)] = int(np.count_nonzero(drop)) - sum(dropped[:-1])

        count("no target")
        weights = None
        if "weights" in self.duties:
            weights = self._numbers(cells, "weights")
            self._check_weights(weights, ~(weights >= 0) & ~drop, cells.row_numbers)
            drop |= weights == 0
            count("a weight of 0")
        if len(self.gappy_numbers) or self.gappy_categories:
            if len(self.gappy_numbers):
                drop |= np.isnan(batch.numbers(self.gappy_numbers, cells.kept)).any(axis=1)
            for position in self.gappy_categories:
                drop |= _codes(cells, position) == MISSING
            count("a gap in a feature")
        if "time" in self.duties:
            drop |= np.isnan(self.times(cells))
            count("no time")
        duties = self.duties.keys() | self.derived
        sizes = Sizes(
            **{duty: self._numbers(cells, duty) for duty in SIZE_DUTIES if duty in duties}
        )
        if sizes.given:
            self._check_sizes(sizes, np.where(drop, np.nan, y), cells.row_numbers)
        for duty, values in sizes.given.items():
            drop |= np.isnan(values) if duty == "offset" else ~(values > 0)
            count(f"no {duty}")
        if any(dropped[:-1]):
            kept = np.flatnonzero(~drop)
            sizes = sizes.take(kept)
            cells, y, weights = (
                cells.take(kept),
                y[kept],
                None if weights is None else weights[kept],
            )
        if self.transform:
            y = self.transform.checked(y, self.names["target"], cells.row_numbers)
        return Sifted(cells, y, weights, np.array(dropped), sizes)

    def _check_sizes(self, sizes: Sizes, y: Floats, row_numbers: Ints) -> None:
        names, target = self.names, self.names["target"]
        sizes.check(names, row_numbers)
        if sizes.exposure is not None:
            why = f'Nothing can happen in no exposure, yet "{target}" is not 0. Correct the row.'
            is_bad = (sizes.exposure == 0) & (y > 0)
            refuse_cells(is_bad, sizes.exposure, names["exposure"], row_numbers, why)
        if sizes.trials is not None:
            why = (
                f'Successes are whole numbers from 0 to the row\'s "{names["trials"]}". '
                "Correct the row; if the column holds shares, multiply it by the trials."
            )
            is_bad = (y < 0) | (y > sizes.trials) | (np.abs(y - np.rint(y)) > 1e-6)
            refuse_cells(is_bad, y, target, row_numbers, why)

    def times(self, cells: BatchCells) -> Floats:
        """Each row's place in time; NaN if it has none."""
        if not self.time_is_category:
            return self._numbers(cells, "time")
        codes = _codes(cells, self.duties["time"])
        return np.where(codes < 0, np.nan, codes)

    def labels(self, cells: BatchCells, duty: str) -> Ints:
        """Each kept row's group, fold or cluster."""
        codes = _codes(cells, self.duties[duty])
        if len(codes) and codes.min() < 0:
            row = cells.row_numbers[codes.argmin()] + 1
            raise InputError(
                f'Column "{self.names[duty]}" ({flag(duty.removeprefix("second_"))}) is '
                f"empty in row {row:,}. Fill it in, or leave out such rows with "
                f'--where "not missing({written_name(self.names[duty])})".'
            )
        return codes

    def _numbers(self, cells: BatchCells, duty: str) -> Floats:
        if duty in self.derived:
            return self.derived[duty](cells)
        return cells.numbers_at(self.duties[duty])

    def target(self, cells: BatchCells) -> Floats:
        if not self.target_levels:
            return self._numbers(cells, "target")
        codes = _codes(cells, self.duties["target"])
        if (codes == UNSEEN).any():
            raise InputError(
                f'The target "{self.names["target"]}" holds a class in row '
                f"{cells.row_numbers[codes.argmin()] + 1:,} of the test table that the "
                "training rows "
                "lack. Correct or remove the row."
            )
        return np.where(codes == MISSING, np.nan, codes)

    def _check_weights(self, weights: Floats, bad: Flags, row_numbers: Ints) -> None:
        if bad.any():
            row = int(bad.argmax())
            found = "is empty" if np.isnan(weights[row]) else f"is negative ({weights[row]:g})"
            raise InputError(
                f'The weight in column "{self.names["weights"]}", row {row_numbers[row] + 1:,}, '
                f"{found}. Weights must be 0 or more; 0 drops the row."
            )
