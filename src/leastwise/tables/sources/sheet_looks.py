"""What a sheet shows beyond its values, which calamine does not give.

openpyxl does, for .xlsx, but it takes twelve times as long as calamine to read a sheet. So the few
facts are looked for in the file itself.
"""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any
from xml.etree import ElementTree

lazy import xlrd

_TAG = rb"<(?:\w+:)?"
_CELL = _TAG + rb'c(?=[^>]* r="([A-Z]+)(\d+)")'
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_HIDDEN_ROW = re.compile(_TAG + rb'row(?=[^>]* r="(\d+)")[^>]* hidden="(?:1|true)"')
_FORMULA = _TAG + rb"f\b[^>]*?(?:/>|>[^<]*</[^>]*>)"
# A formula that gives empty text has an empty value too, but is marked as text.
_FORMULA_CELL = re.compile(
    _CELL + rb'(?![^>]* t="str")[^>]*>' + _FORMULA + rb"(?:" + _TAG + rb"v>([^<]*))?"
)
_BUILT_IN_PERCENT_FORMATS = ("9", "10")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_LAST_ROW, _LAST_COLUMN = 1 << 20, 1 << 14


@dataclass
class Looks:
    """Rows and columns count from 0. The mappings give each column's rows."""

    merged_down: list[tuple[int, int, int]] = field(default_factory=list)  # rows from, to; column
    hidden_rows: list[int] = field(default_factory=list)
    percentages: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    unsaved_formulas: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))


def looks_of(content: bytes, sheet: str) -> Looks:
    if not content.startswith(b"PK"):
        return _of_xls(content, sheet)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            return _of_ods(archive.read("content.xml"), sheet)
        return _of_xlsx(archive, sheet) if "xl/workbook.xml" in archive.namelist() else Looks()


def column_number(letters: bytes) -> int:
    """A is 0."""
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0) - 1


def _is_percent_format(code: str) -> bool:
    """A sign in quotes or after a backslash is only printed, and scales nothing."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", code)


def _of_xlsx(archive: zipfile.ZipFile, name: str) -> Looks:
    members = {member.lower(): member for member in archive.namelist()}

    def elements(member: str, path: str) -> list[dict[str, str]]:
        if member not in members:
            return []
        found = ElementTree.fromstring(archive.read(members[member])).iterfind(path)
        return [{key.rpartition("}")[2]: text for key, text in each.items()} for each in found]

    links = {each["Id"]: each["Target"] for each in elements("xl/_rels/workbook.xml.rels", "*")}
    sheets = {each["name"]: each["id"] for each in elements("xl/workbook.xml", "{*}sheets/*")}
    target = links[sheets[name]].lower().removeprefix("/").removeprefix("xl/")
    sheet, looks = archive.read(members[f"xl/{target}"]), Looks()
    looks.merged_down = [
        (int(first) - 1, int(last) - 1, column_number(letters))
        for letters, first, last in _MERGED.findall(sheet)
        if first != last
    ]
    if b' hidden="' in sheet:
        looks.hidden_rows = [int(row) - 1 for row in _HIDDEN_ROW.findall(sheet)]
    if re.search(rb"[<:]f[ >]", sheet):
        formulas = _FORMULA_CELL.findall(sheet)
        # XlsxWriter stores 0 for every formula, and asks the spreadsheet to work them out.
        is_asked = any(
            "fullCalcOnLoad" in each for each in elements("xl/workbook.xml", "{*}calcPr")
        )
        all_zero = is_asked and all(value == b"0" for *_, value in formulas)
        for letters, row, value in formulas:
            if all_zero or not value:
                looks.unsaved_formulas[column_number(letters)].append(int(row) - 1)
    codes = dict.fromkeys(_BUILT_IN_PERCENT_FORMATS, "%") | {
        each["numFmtId"]: each["formatCode"] for each in elements("xl/styles.xml", "{*}numFmts/*")
    }
    styles = [
        b"%d" % number
        for number, style in enumerate(elements("xl/styles.xml", "{*}cellXfs/*"))
        if _is_percent_format(codes.get(style.get("numFmtId", ""), ""))
    ]
    if styles:
        for letters, row in re.findall(_CELL + rb'[^>]* s="(?:%b)"' % b"|".join(styles), sheet):
            looks.percentages[column_number(letters)].append(int(row) - 1)
    return looks


def _ods_rows(content: bytes, name: str) -> Iterator[Any]:
    """One at a time, since the whole tree takes many times the memory of its text."""
    table = None
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            table = element.get(f"{_TABLE}name")
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if table == name:
                yield element
            element.clear()


def _of_ods(content: bytes, name: str) -> Looks:
    looks, row = Looks(), 0
    if not re.search(rb'rows-spanned=|:visibility=|"percentage"|:formula=', content):
        return looks

    def count(element: Any, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    for line in _ods_rows(content, name):
        rows, column = range(row, min(row + count(line, "rows-repeated"), _LAST_ROW)), 0
        if line.get(f"{_TABLE}visibility", "visible") != "visible":
            looks.hidden_rows += rows
        for cell in line:
            kind, following = (
                cell.get(f"{_OFFICE}value-type"),
                column + count(cell, "columns-repeated"),
            )
            if (span := count(cell, "rows-spanned")) > 1:
                looks.merged_down.append((row, row + span - 1, column))
            is_unsaved = cell.get(f"{_TABLE}formula") and not kind and not len(cell)
            if kind == "percentage" or is_unsaved:
                for each in range(column, min(following, _LAST_COLUMN)):
                    (looks.unsaved_formulas if is_unsaved else looks.percentages)[each] += rows
            column = following
        row = rows.stop
    return looks


def _of_xls(content: bytes, name: str) -> Looks:
    book = xlrd.open_workbook(
        file_contents=content,
        formatting_info=True,
        on_demand=True,
        logfile=io.StringIO(),
        ignore_workbook_corruption=True,
    )
    sheet, looks = book.sheet_by_name(name), Looks()
    looks.merged_down = [
        (first, stop - 1, column)
        for first, stop, column, _ in sheet.merged_cells
        if stop > first + 1
    ]
    looks.hidden_rows = sorted(row for row, about in sheet.rowinfo_map.items() if about.hidden)
    styles = {
        number
        for number, style in enumerate(book.xf_list)
        if _is_percent_format(book.format_map[style.format_key].format_str or "")
    }
    for column in range(sheet.ncols) if styles else ():
        looks.percentages[column] = [
            row for row in range(sheet.nrows) if sheet.cell_xf_index(row, column) in styles
        ]
    return looks
