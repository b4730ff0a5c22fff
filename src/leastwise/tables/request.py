"""What a caller tells the reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ReadSettings:
    """The user's overrides of what is otherwise found from the file, and where to do the work."""

    names: tuple[str, ...] | None = None
    header: int | None = None  # its line, from 1; 0 if there is none
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()
    literal: tuple[str, ...] = ()
    unreadable: str | None = None  # "refuse" or "gap"
    threads: int | None = None
    scheduler: str | None = None
    # Columns that the table is expected to have. They pick a workbook's sheet.
    sought: tuple[str, ...] = ()
    # Each row is owed an answer, so one that could be data is data.
    new_rows: bool = False


@dataclass(frozen=True)
class Wanted:
    """What the fit will do with the columns, named as the user typed them."""

    target: str | None = None
    # If given, these are used even if they look like identifiers, and unnamed columns are unused.
    features: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    # Must be numbers, such as row weights.
    numeric: tuple[str, ...] = ()
    # Groups, folds and clusters: categories, whatever they hold and however many levels they have.
    labels: tuple[str, ...] = ()
    # Read for an expression, whether or not they are features.
    consulted: tuple[str, ...] = ()
    # Features if the table has them, and otherwise no names of columns.
    if_present: tuple[str, ...] = ()
    # Orders the rows, so it must be numbers or dates, and is read even if it is no feature.
    time: str | None = None
    # Whether to read the columns that are no features too, keeping any that hold dates.
    seeks_dates: bool = False
    # Arrays with one value a row, added as columns after the table's own.
    attached: Mapping[str, Any] = field(default_factory=dict)
