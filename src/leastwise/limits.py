"""The stated limits. Each is above real use, and input past one is refused at once."""

from typing import Any

from leastwise import machine
from leastwise.errors import InputError

TERMS = 100_000
FLEXIBLE_COLUMNS = 1_000
LEVELS = 1_000_000
CLASSES = 100
FOLDS = 1_000
LAGS = 10_000
EFFECTS = 5_000
SQL_NUMBERS = 30_000
RATING_ROWS = 1_000_000
GRID_VALUES = 1_000
MAGNITUDE = 1e70
EPOCHS = 1_000_000
MODEL_FILE_BYTES = 1_000_000_000


def is_workable(size: Any) -> Any:
    """Whether a column whose largest value has this size can be raised to the fourth power."""
    return (size >= 1 / MAGNITUDE) & (size <= MAGNITUDE)


def magnitude_error(name: str, size: float) -> InputError:
    return InputError(
        f'The values of "{name}" reach a size of {size:.3g}, outside the limits of '
        f"{1 / MAGNITUDE:g} to {MAGNITUDE:g}. Rescale the column, or if that value stands for "
        "missing, give it with --na."
    )


def require_memory(needed_bytes: float, work: str, remedy: str) -> None:
    """Refuse `work` before it starts if it cannot fit in the memory that is free."""
    if needed_bytes < 2e8:
        return
    free = machine.free_memory()
    if needed_bytes > free:
        raise InputError(
            f"{work} needs about {needed_bytes / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {remedy}"
        )


# What is read.
COLUMNS = 100_000
LINE_BYTES = 16_000_000
WORKBOOK_UNPACKED_BYTES = 1_000_000_000
SHEET_CELLS = 50_000_000
