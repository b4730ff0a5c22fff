"""What a row is counted out of: its exposure, its offset and its trials."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.errors import InputError

SIZE_DUTIES = ("exposure", "offset", "trials")
# On the scale of a logarithm, this is a factor of 1e43.
_LARGEST_OFFSET = 100.0


class Sizes(NamedTuple):
    """Of some rows. Each is None if the model has no such column."""

    exposure: Floats | None = None
    offset: Floats | None = None
    trials: Floats | None = None

    @property
    def given(self) -> dict[str, Floats]:
        return {
            duty: each for duty, each in zip(SIZE_DUTIES, self, strict=True) if each is not None
        }

    def take(self, picked: Ints) -> Sizes:
        return Sizes(**{duty: each[picked] for duty, each in self.given.items()})

    @property
    def offsets(self) -> Floats | None:
        """All that is added to the linear predictor."""
        if self.exposure is None:
            return self.offset
        with np.errstate(divide="ignore"):
            return np.log(self.exposure) + (0 if self.offset is None else self.offset)

    def check(self, names: Mapping[str, str], row_numbers: Ints) -> None:
        """Refuse a negative exposure, and trials that are no count. Gaps pass."""
        if self.exposure is not None:
            why = "An exposure cannot be negative. Correct or remove the row."
            refuse_cells(self.exposure < 0, self.exposure, names["exposure"], row_numbers, why)
        if self.trials is not None:
            is_bad = (self.trials < 0) | (self.trials % 1 > 0)
            why = "Trials are whole numbers of 0 or more. Correct or remove the row."
            refuse_cells(is_bad, self.trials, names["trials"], row_numbers, why)

    def check_on_link(self, names: Mapping[str, str], row_numbers: Ints) -> None:
        if self.offset is not None:
            why = (
                f"An offset is a logarithm, and may be at most {_LARGEST_OFFSET:g} in size. If the "
                "column is a time or a size that a count grows with, give it as --exposure."
            )
            is_bad = np.abs(self.offset) > _LARGEST_OFFSET
            refuse_cells(is_bad, self.offset, names["offset"], row_numbers, why)


def refuse_cells(is_bad: Flags, values: Floats, name: str, row_numbers: Ints, why: str) -> None:
    """Name the first bad cell, if there is one."""
    if is_bad.any():
        at = int(is_bad.argmax())
        found = "is empty" if np.isnan(values[at]) else f"holds {values[at]:.10g}"
        raise InputError(f'Column "{name}" {found} in row {row_numbers[at] + 1:,}. {why}')
