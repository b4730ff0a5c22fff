"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from leastwise.arrays import Flags
from leastwise.errors import InputError, counted, listed, suggestion
from leastwise.tables import arrow
from leastwise.tables.cells import MixedCells
from leastwise.tables.names import has_column
from leastwise.tables.object_cells import mixed_cells
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.body import Body
from leastwise.tables.sources.file import File
from leastwise.tables.sources.layout import HEAD_ROWS, Layout, find_layout
from leastwise.tables.sources.sheet_looks import Looks, looks_of
from leastwise.tables.sources.source import RawRows, Source, note
from leastwise.tables.sources.workbook_size import check_size


def open_workbook(file: File, settings: ReadSettings) -> Source:
    check_size(file)
    with file.open() as stream:
        content = stream.read()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet, others = _choose_sheet(book, settings, file.label)
        looks = looks_of(content, sheet.name)
    except InputError:
        raise
    except Exception as error:  # each library has many kinds of its own for a damaged file
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {file.label} as a workbook: {reason}. If it is an "
            "archive, unpack it; if it has a password or is damaged, save it again."
        ) from error
    rows = sheet.to_python(skip_empty_area=False)
    left = sheet.start[1] if sheet.start else 0
    layout = _layout(rows, left, file.label, settings)
    source = layout.source(file.label, settings)
    top = layout.first_row
    filled = _fill_merged(rows, looks, top)
    columns = [mixed_cells([row[left + at] for row in rows[top:]]) for at in range(layout.width)]
    body = Body(layout, [column.texts for column in columns], {}, True)
    is_data, notes, _, reordered = body.sift()
    if reordered is not None:
        raise InputError(
            f"Row {is_data[:reordered].sum() + 1:,} {body.disorder(reordered, file.label)}"
        )
    columns = [
        _as_shown(column, is_data, looks.percentages.get(left + at, ()), top)
        for at, column in enumerate(columns)
    ]
    if others:
        notes.append(
            f'The sheet "{sheet.name}" was read, and not {listed(others)}. '
            "Choose another with --sheet."
        )
    if merged := [source.names[column - left] for column in sorted(filled)]:
        notes.append(f"A cell merged down {listed(merged)} was read in each of its rows.")
    if hidden := _among_data(looks.hidden_rows, is_data, top):
        notes.append(
            f"The sheet has {counted(len(hidden), 'hidden row')}, from its row {hidden[0] + 1:,}. "
            "Hidden rows are read like the others; delete them to leave them out."
        )
    source.findings = [*source.findings, *map(note, notes)]
    # A row of nothing but such formulas looks blank.
    examined = is_data if is_data.any() else np.ones(1, dtype=bool)
    unsaved = {
        at: _unsaved_error(name, found[0], file.label)
        for at, name in enumerate(source.names)
        if (found := _among_data(looks.unsaved_formulas.get(left + at, ()), examined, top))
    }
    source.shares = lambda _: [partial(_read, columns, unsaved)]
    source.details = {"format": "workbook", "sheet": sheet.name, **source.details}
    source.details["sheets"] = book.sheet_names
    return source


def _read(
    columns: list[MixedCells], unsaved: dict[int, InputError], needed: Sequence[int]
) -> Iterator[Callable[[], RawRows]]:
    for position in unsaved.keys() & needed:
        raise unsaved[position]
    yield partial(RawRows, len(columns[0].numbers), {at: columns[at] for at in needed})


def _unsaved_error(name: str, row: int, label: str) -> InputError:
    return InputError(
        f'Column "{name}" has formulas whose values are not stored in {label}, '
        f"from row {row + 1:,} of the sheet. Open it in a spreadsheet and save it, or leave the "
        "column out with --exclude."
    )


def _layout(rows: list[list[Any]], left: int, label: str, settings: ReadSettings) -> Layout:
    head = rows[: HEAD_ROWS + (settings.header or 0)]
    texts = (
        mixed_cells(column).texts.to_pylist() for column in list(zip(*head, strict=True))[left:]
    )
    cells = [[cell or "" for cell in row] for row in zip(*texts, strict=True)]
    return find_layout(cells, label, settings)


def _choose_sheet(book: Any, settings: ReadSettings, label: str) -> tuple[Any, list[str]]:
    """The sheet that was asked for, or else the likeliest; and the others that show anything."""
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    names: list[str] = book.sheet_names
    if (wanted := settings.sheet) is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.strip().casefold(): name for name in names}
        name = wanted if wanted in names else known.get(wanted.strip().casefold())
        if name is None:
            raise InputError(f'{label} has no sheet "{wanted}". {suggestion(wanted, names)}')
        return load(name), []
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    sheets = [load(each.name) for each in book.sheets_metadata if (each.typ, each.visible) == shown]
    tables = [sheet for sheet in sheets if sheet.height > 1] or [load(names[0])]

    def merit(sheet: Any) -> tuple[int, int]:
        rows = sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS + (settings.header or 0))
        try:
            header = _layout(rows, sheet.start[1], label, settings).header or ()
        except InputError:
            return -1, 0
        positions = {name: position for position, name in enumerate(header)}
        found = sum(has_column(name, positions) for name in settings.sought)
        # Of sheets that have the columns the first is taken, since the others are often copies.
        return found, 0 if found else (sheet.height - 1) * (sheet.width - 1)

    chosen = max(tables, key=merit) if len(tables) > 1 else tables[0]
    return chosen, [sheet.name for sheet in sheets if sheet.name != chosen.name and sheet.height]


def _fill_merged(rows: list[list[Any]], looks: Looks, top: int) -> set[int]:
    """Give a merged cell's value to each of its rows, in place. Returns the columns so filled."""
    filled = set()
    for first, last, column in looks.merged_down:
        if top <= first < len(rows) and column < len(rows[first]) and rows[first][column] != "":
            for row in rows[first + 1 : last + 1]:
                if row[column] != "":  # pandas writes spans that are too long into .ods
                    break
                row[column] = rows[first][column]
            filled.add(column)
    return filled


def _among_data(sheet_rows: Sequence[int], is_data: Flags, top: int) -> list[int]:
    return [row for row in sheet_rows if 0 <= row - top < len(is_data) and is_data[row - top]]


def _as_shown(
    column: MixedCells, is_data: Flags, percentages: Sequence[int], top: int
) -> MixedCells:
    """The cells of data. They are percentages if most of their numbers are shown so."""
    is_number = is_data & ~np.isnan(column.numbers)
    if 2 * len(_among_data(percentages, is_number, top)) > is_number.sum():
        column = replace(column, shown_as="%")
    return replace(
        column, texts=arrow.select(column.texts, is_data), numbers=column.numbers[is_data]
    )
