"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leastwise import limits
from leastwise.errors import InputError, listed, suggestion
from leastwise.tables import arrow
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.body import tidy_rows
from leastwise.tables.sources.file import File
from leastwise.tables.sources.layout import HEAD_ROWS, find_layout
from leastwise.tables.sources.source import RawRows, Source, note


def open_workbook(file: File, settings: ReadSettings) -> Source:
    _check_size(file)
    with file.open() as stream:
        content = stream.read()
    try:
        book = fastexcel.read_excel(content)
        sheet, columns = _choose_sheet(book, settings.sheet, file.label)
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
    if settings.sheet is None and len(book.sheet_names) > 1:
        others = listed([name for name in book.sheet_names if name != sheet])
        message = f'The sheet "{sheet}" was read, and not {others}. Choose another with --sheet.'
        source.findings = [*source.findings, note(message)]
    source.shares = lambda _: [partial(_read, body)]
    source.details = {"format": "workbook", "sheet": sheet, **source.details}
    return source


def _read(body: list[arrow.Array], _: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
    yield partial(tidy_rows, body, True)


def _check_size(file: File) -> None:
    size = file.size
    if file.head(2) == b"PK":
        try:
            with file.open() as stream, zipfile.ZipFile(stream) as archive:
                size = sum(member.file_size for member in archive.infolist())
        except zipfile.BadZipFile as error:
            raise file.damaged(error) from error
    if size > limits.WORKBOOK_UNPACKED_BYTES:
        raise InputError(
            f"{file.label} unpacks to {size / 1e6:,.0f} MB, and the limit for a workbook is "
            f"{limits.WORKBOOK_UNPACKED_BYTES / 1e6:,.0f} MB. Save the sheet as CSV, which has none."
        )
    limits.require_memory(3 * size, f"Reading {file.label}", "Save the sheet as CSV.")


def _choose_sheet(book: Any, wanted: str | None, label: str) -> tuple[str, list[arrow.Array]]:
    """The sheet that was asked for, by name or number; or else the first that holds a table."""
    names: list[str] = book.sheet_names
    if wanted is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.strip().casefold(): name for name in names}
        name = wanted if wanted in names else known.get(str(wanted).strip().casefold())
        if name is None:
            raise InputError(f'{label} has no sheet "{wanted}". {suggestion(str(wanted), names)}')
        return name, _cells(book, name)
    for name in names:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        if len(names) == 1 or (sheet.visible == "visible" and min(sheet.height, sheet.width) > 1):
            return name, _cells(book, name, sheet)
    return names[0], _cells(book, names[0])


def _cells(book: Any, name: str, loaded: Any = None) -> list[arrow.Array]:
    """Every cell as text, since a column's type is for its values to decide."""
    load = partial(book.load_sheet, name, header_row=None)
    texts = pa.record_batch(loaded or load(dtypes="string")).columns
    numbers = pa.record_batch(load(dtypes="float")).columns
    return [_in_full(text, number) for text, number in zip(texts, numbers, strict=True)]


def _in_full(text: arrow.Array, number: arrow.Array) -> arrow.Array:
    """Restore the digits that the library drops when it writes a number as text."""
    numeric = arrow.matching(text, r"^-?\d+(?:\.\d+)?$")
    shown = arrow.floats(arrow.without(text, arrow.from_numpy(~numeric)))
    rounded = np.abs(shown - arrow.floats(number)) > 0
    return pc.if_else(arrow.from_numpy(rounded), number.cast(text.type), text)
