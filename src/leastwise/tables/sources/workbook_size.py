"""Refusing a workbook that is too large, before its reader runs out of memory and aborts."""

import re
import zipfile

from leastwise import limits
from leastwise.errors import InputError
from leastwise.tables.sources.file import File
from leastwise.tables.sources.sheet_looks import column_number

_DECLARED_CORNER = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def check_size(file: File) -> None:
    if file.head(2) != b"PK":
        _check_bytes(file.size, file.label)
        return
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            _check_bytes(sum(member.file_size for member in archive.infolist()), file.label)
            for name in archive.namelist():
                if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                    _check_extent(archive, name, file.label)
    except zipfile.BadZipFile as error:
        raise file.damaged(error) from error


def _check_bytes(size: int, label: str) -> None:
    if size > limits.WORKBOOK_UNPACKED_BYTES:
        raise InputError(
            f"{label} unpacks to {size / 1e6:,.0f} MB, and the limit for a workbook is "
            f"{limits.WORKBOOK_UNPACKED_BYTES / 1e6:,.0f} MB. Save the sheet as CSV."
        )
    limits.require_memory(3 * size, f"Reading {label}", "Save the sheet as CSV.")


def _check_extent(archive: zipfile.ZipFile, name: str, label: str) -> None:
    """A sheet is held as a full rectangle, so one far-off cell makes a small file huge."""
    with archive.open(name) as sheet:
        declared = _DECLARED_CORNER.search(sheet.read(4096))
    if declared and _cell_count(declared[1], int(declared[2])) <= limits.SHEET_CELLS:
        return
    # The declared range may be absent, or may only be formatted.
    letters, row = b"A", 1
    for cell in _FILLED_CELL.finditer(archive.read(name)):
        letters = max(letters, cell[1], key=lambda text: (len(text), text))
        row = max(row, int(cell[2]))
    if _cell_count(letters, row) > limits.SHEET_CELLS:
        raise InputError(
            f"A sheet of {label} reaches to column {letters.decode()} and row {row:,}, which is "
            f"past the limit of {limits.SHEET_CELLS:,} cells. Delete any stray cells far from the "
            "table, or save it as CSV."
        )


def _cell_count(letters: bytes, rows: int) -> int:
    return rows * (column_number(letters) + 1)
