import zipfile
from datetime import time, timedelta

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text
from tables.reading import cells, contents, like, messages, read

from leastwise.errors import InputError

ROWS = [["plot", "rate"], ["north", 0.125], [None, 0.25], ["south", 0.5], [None, 0.75]]


def xlsx(path):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append([None, *row])
    for cell in book.active["C"]:
        cell.number_format = "0.0%"
    book.active.merge_cells("B2:B3")
    book.active.row_dimensions[4].hidden = True
    book.save(path)


def xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data", cell_overwrite_ok=True)
    for at, (plot, rate) in enumerate(ROWS):
        sheet.write(at, 0, plot)
        sheet.write(at, 1, rate, xlwt.easyxf(num_format_str="0%"))
    sheet.write_merge(1, 2, 0, 0, "north")
    sheet.row(3).hidden = True
    book.save(path)


def ods(path):
    def cell(value, **more):
        if isinstance(value, float):
            return table.TableCell(valuetype="percentage", value=value)
        made = table.TableCell(**more, **({"valuetype": "string"} if value else {}))
        made.addElement(text.P(text=value))
        return made

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Data")
    for at, (plot, rate) in enumerate(ROWS):
        row = table.TableRow(visibility="collapse" if at == 3 else "visible")
        first = cell(plot, numberrowsspanned=2 if at == 1 else 1)
        row.addElement(table.CoveredTableCell() if at == 2 else first)
        row.addElement(cell(rate))
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save(path)


@pytest.fixture(params=[xlsx, xls, ods])
def dressed(request, tmp_path):
    request.param(path := tmp_path / "book")
    return path


@pytest.fixture
def book_of(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_merged_cells_are_filled_down_and_hidden_rows_pointed_out(dressed):
    found = read(dressed)
    assert cells(found, "plot") == ["north", "north", "south", None]
    assert "1 hidden row, from its row 4" in messages(found)


def test_a_percentage_means_the_same_in_a_sheet_and_in_text(dressed, saved):
    written = saved("rate\n12.5%\n25%\n50%\n75%\n")
    for training, new in ((written, dressed), (dressed, written)):
        trained = read(training, features=("rate",))
        again = like(new, trained)
        assert cells(again, "rate") == cells(trained, "rate")
        assert again.ranges[:, -1].tolist() == trained.ranges[:, -1].tolist()


def test_durations_and_times_are_days(book_of, saved):
    rows = [[timedelta(hours=36), time(6)], [timedelta(hours=3), time(18)]]
    trained = read(book_of(Data=[["took", "at"], *rows]))
    assert contents(trained) == {"took": [1.5, 0.125], "at": [0.25, 0.75]}
    assert contents(like(saved("took,at\n48:00:00,12:00\n"), trained)) == {"took": [2], "at": [0.5]}


def test_an_error_of_any_age_is_a_gap(book_of):
    spilled = openpyxl.cell.WriteOnlyCell(openpyxl.Workbook().active, "#SPILL!")
    spilled.data_type = "e"
    assert cells(read(book_of(Data=[["x", "y"], [1, 2], [spilled, 3]])), "x") == [1, None]


@pytest.mark.parametrize("stored", ["<v />", "<v>0</v>"])
def test_formulas_that_were_never_worked_out_are_named(book_of, tmp_path, stored):
    path = book_of(Data=[["x", "twice"], *([row, f"=2*A{row}"] for row in range(2, 6))])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "new.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).decode().replace("<v></v>", "<v />")
            new.writestr(name, content.replace("<v />", stored))
    with pytest.raises(InputError, match=r'"twice" has formulas whose values are not .* row 2 '):
        read(tmp_path / "new.xlsx")
    assert contents(read(tmp_path / "new.xlsx", exclude=("twice",))) == {"x": [2, 3, 4, 5]}


def test_the_sheet_with_the_target_is_read_or_else_the_largest(book_of):
    path = book_of(
        Dictionary=[["name", "meaning"], ["price", "in euros"], ["area", "in m2"]],
        Homes=[["area", "price"], [1, 2], [3, 4]],
        Rates=[["year", "rate"], *([year, 1] for year in range(9))],
    )
    homes = read(path, target="Price")
    assert (homes.details["sheet"], read(path).details["sheet"]) == ("Homes", "Rates")
    assert like(path, homes).rows == 2


def test_the_header_is_the_row_above_the_data_or_the_one_given(book_of):
    notes = [["Chart"], [], ["RATE", "Lending rate"], [], ["Frequency: Monthly"]]
    path = book_of(Data=[*notes, ["month", "RATE"], [1, 3.5], [2, 4.5], [3, 5.5]])
    assert contents(read(path)) == {"month": [1, 2, 3], "RATE": [3.5, 4.5, 5.5]}
    assert contents(read(path, header=7)) == {"1": [2, 3], "3.5": [4.5, 5.5]}
