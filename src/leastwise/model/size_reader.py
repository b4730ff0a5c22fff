"""Finding new rows' exposure, offset and trials."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import InputError, PredictionWarning
from leastwise.losses.links import IDENTITY
from leastwise.model.parameters import Parameters
from leastwise.tables import Column, Table
from leastwise.terms.cells import BatchCells
from leastwise.terms.evaluation import Derived
from leastwise.terms.sizes import SIZE_DUTIES, Sizes, refuse_cells


class SizeReader:
    """Each comes from its column, or from a keyword that holds an array or one number."""

    def __init__(self, parameters: Parameters, keywords: dict[str, Any]) -> None:
        """It takes its own out of the `keywords`."""
        self._has_link = parameters.loss.link is not IDENTITY
        self._constants, self.arrays = dict[str, float](), dict[str, Any]()
        self._sources, self._names = dict[str, Derived](), dict[str, str]()
        required, self.optional = dict[str, Column](), list[Column]()
        for duty in SIZE_DUTIES:
            value, source = keywords.pop(duty, None), parameters.target.sources.get(duty)
            if source is None and value is not None:
                raise InputError(f"This model was fitted with no {duty}. Leave it out.")
            if source is None:
                continue
            self._names[duty] = source.name
            if value is not None and np.isscalar(value):
                self._constants[duty] = _number(duty, value)
                continue
            if value is not None:
                source = source if source.is_plain else Derived.of(Column(f"({duty})", "number"))
                self.arrays[source.name] = value
            elif source.name == f"({duty})" and duty != "trials":
                raise InputError(
                    f"This model was fitted with an array as its {duty}. "
                    f"Give the new rows' as {duty}=."
                )
            self._sources[duty] = source
            if duty == "trials" and value is None:
                self.optional += source.columns  # chances need no trials
            else:
                required |= {column.name: column for column in source.columns}
        features = {column.name for column in parameters.columns}
        self.required = [column for name, column in required.items() if name not in features]

    def on(self, table: Table) -> Callable[[BatchCells], Sizes]:
        positions = table.positions if self._sources else {}
        constants, has_link, names = self._constants, self._has_link, self._names
        sources = dict(self._sources)
        if "trials" in sources and sources["trials"].name not in positions:
            name = sources.pop("trials").name
            note = f'There is no column "{name}", so each row is taken as one trial.'
            warnings.warn(note, PredictionWarning, stacklevel=5)
        placed = {duty: each.on(table.columns, positions) for duty, each in sources.items()}

        def sizes_of(cells: BatchCells) -> Sizes:
            found: dict[str, Floats] = {
                duty: np.full(cells.batch.size, value) for duty, value in constants.items()
            }
            for duty, values_of in placed.items():
                found[duty] = values_of(cells)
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
