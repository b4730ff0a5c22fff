"""Finding new rows' exposure, offset and trials."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from leastwise.arrays import Floats, dense
from leastwise.errors import InputError, PredictionWarning
from leastwise.losses.links import IDENTITY
from leastwise.model.parameters import Parameters
from leastwise.tables import Column, Table
from leastwise.terms.cells import BatchCells
from leastwise.terms.sizes import SIZE_DUTIES, Sizes, refuse_cells


class SizeReader:
    """Each comes from its column, or from a keyword that holds an array or one number."""

    def __init__(self, parameters: Parameters, keywords: dict[str, Any]) -> None:
        """It takes its own out of the `keywords`."""
        self._columns, self._has_link = (
            parameters.target.sizes,
            parameters.loss.link is not IDENTITY,
        )
        self._constants, self.arrays = dict[str, float](), dict[str, Any]()
        self.required, self.optional = list[Column](), list[Column]()
        self._read = list[str]()
        for duty in SIZE_DUTIES:
            value, column = keywords.pop(duty, None), self._columns.get(duty)
            if column is None and value is not None:
                raise InputError(f"This model was fitted with no {duty}. Leave it out.")
            if column is None:
                continue
            if value is not None and np.isscalar(value):
                self._constants[duty] = _number(duty, value)
                continue
            if value is not None:
                self.arrays[column.name] = value
            elif column.name == f"({duty})" and duty != "trials":
                raise InputError(
                    f"This model was fitted with an array as its {duty}. "
                    f"Give the new rows' as {duty}=."
                )
            # Chances need no trials.
            (self.optional if duty == "trials" and value is None else self.required).append(column)
            self._read.append(duty)

    def on(self, table: Table, first: int) -> Callable[[BatchCells], Sizes]:
        """The table has the required columns from position `first`, and then any optional ones."""
        places = dict(zip(self._read, range(first, len(table.columns)), strict=False))
        constants, has_link = self._constants, self._has_link
        names = {duty: column.name for duty, column in self._columns.items()}
        if "trials" in self._read and "trials" not in places:
            note = f'There is no column "{names["trials"]}", so each row is taken as one trial.'
            warnings.warn(note, PredictionWarning, stacklevel=5)

        def sizes_of(cells: BatchCells) -> Sizes:
            found: dict[str, Floats] = {
                duty: np.full(cells.batch.size, value) for duty, value in constants.items()
            }
            for duty, at in places.items():
                found[duty] = dense(cells.batch.numbers(np.array([at])))[:, 0].astype(np.float64)
                why = f"Every row needs its {duty}. Fill it in, or remove the row."
                refuse_cells(
                    np.isnan(found[duty]), found[duty], names[duty], cells.row_numbers, why
                )
            sizes = Sizes(**found)
            if found:
                sizes.check(names, cells.row_numbers)
            if found and has_link:
                sizes.check_on_link(names, cells.row_numbers)
            return sizes

        return sizes_of


def _number(duty: str, value: Any) -> float:
    if isinstance(value, str | bytes) or not np.isfinite(value):
        raise InputError(f"{duty} takes a finite number, or an array with one for each row.")
    return float(value)
