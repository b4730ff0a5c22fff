"""Excel and OpenDocument workbooks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leastwise.errors import InputError, listed, suggestion
from leastwise.tables import arrow
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.body import tidy_rows
from leastwise.tables.sources.file import File
from leastwise.tables.sources.layout import HEAD_ROWS, find_layout
from leastwise.tables.sources.source import RawRows, Source, note
from leastwise.tables.sources.workbook_size import check_size


def open_workbook(file: File, settings: ReadSettings) -> Source:
    check_size(file)
    with file.open() as stream:
        content = stream.read()
    try:
        book = fastexcel.read_excel(content)
        sheet, *others = _sheets(book, settings.sheet, file.label)
        columns = _cells(book, sheet)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"Cannot read {file.label} as a workbook: {str(error).splitlines()[0]}. If it is an "
            "archive, unpack it; if it has a password or is damaged, save it again."
        ) from error
    cells = (column[:HEAD_ROWS].to_pylist() for column in columns)
    head = [[cell or "" for cell in row] for row in zip(*cells, strict=True)]
    layout = find_layout(head, file.label)
    source = layout.source(file.label, settings)
    body = [column[layout.first_row :] for column in columns]
    if others:
        message = (
            f'The sheet "{sheet}" was read, and not {listed(others)}. Choose another with --sheet.'
        )
        source.findings = [*source.findings, note(message)]
    source.shares = lambda _: [partial(_read, body)]
    source.details = {"format": "workbook", "sheet": sheet, **source.details}
    return source


def _read(body: list[arrow.Array], _: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
    yield partial(tidy_rows, body, True)


def _sheets(book: Any, wanted: str | None, label: str) -> list[str]:
    """The sheet that was asked for, by name or number; or else those that hold a table."""
    names: list[str] = book.sheet_names
    if wanted is None:
        return [name for name in names if len(names) == 1 or _holds_table(book, name)] or names[:1]
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    name = wanted if wanted in names else known.get(str(wanted).strip().casefold())
    if name is None:
        raise InputError(f'{label} has no sheet "{wanted}". {suggestion(str(wanted), names)}')
    return [name]


def _holds_table(book: Any, name: str) -> bool:
    sheet = book.load_sheet(name, header_row=None, dtypes="string")
    return bool(sheet.visible == "visible" and min(sheet.height, sheet.width) > 1)


def _cells(book: Any, name: str) -> list[arrow.Array]:
    """Every cell as text, since a column's type is for its values to decide."""
    texts, numbers = (
        pa.record_batch(book.load_sheet(name, header_row=None, dtypes=kind)).columns
        for kind in ("string", "float")
    )
    return [_in_full(text, number) for text, number in zip(texts, numbers, strict=True)]


def _in_full(text: arrow.Array, number: arrow.Array) -> arrow.Array:
    """Restore the digits that the library drops when it writes a number as text."""
    numeric = arrow.matching(text, r"^-?\d+(?:\.\d+)?$")
    shown = arrow.floats(arrow.without(text, arrow.from_numpy(~numeric)))
    rounded = np.abs(shown - arrow.floats(number)) > 0
    return pc.if_else(arrow.from_numpy(rounded), number.cast(text.type), text)
