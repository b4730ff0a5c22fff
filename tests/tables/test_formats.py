import subprocess
import sys
from datetime import date

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import PLAIN
from tables.reading import cells, contents, messages, read, roles

import leastwise as lw
from leastwise import limits
from leastwise.errors import InputError
from leastwise.tables.sources import libsvm

COLUMNS = {
    "town": ["Ash", "Elm", None, "Ash"],
    "area": [1.2345678901234e-7, None, 3.5, 4.5],
    "code": [10, 2, 10, 2],
    "new": [True, False, True, True],
    "sold": [date(1970, 1, 2), date(1970, 2, 1), None, date(1971, 1, 1)],
}
EXPECTED = {
    **COLUMNS,
    "code": ["10", "2", "10", "2"],
    "new": ["True", "False", "True", "True"],
    "sold": [1, 31, None, 365],
}
WRITERS = {
    "csv": lambda path: pd.DataFrame(COLUMNS).to_csv(path, index=False),
    "parquet": lambda path: pl.DataFrame(COLUMNS).write_parquet(path),
    "jsonl": lambda path: pl.DataFrame(COLUMNS).write_ndjson(path),
    "json": lambda path: pl.DataFrame(COLUMNS).write_json(path),
    "xlsx": lambda path: pd.DataFrame(COLUMNS).to_excel(path, index=False, startrow=2, startcol=1),
    "ods": lambda path: pd.DataFrame(COLUMNS).to_excel(path, index=False),
}
FRAMES = {
    "dict": lambda: COLUMNS,
    "records": lambda: pl.DataFrame(COLUMNS).to_dicts(),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas typed": lambda: pd.DataFrame(COLUMNS).astype(
        {"town": pd.CategoricalDtype(["Oak", "Ash", "Elm"]), "code": float, "sold": "M8[s]"}
    ),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars lazy": lambda: pl.LazyFrame(COLUMNS).cast({"town": pl.Categorical}),
    "arrow": lambda: pa.concat_tables([pa.table(COLUMNS)[:1], pa.table(COLUMNS)[1:]]),
}


def assert_expected(data):
    table = read(data, categorical=("code",))
    assert contents(table) == EXPECTED
    assert [column.missing for column in table.columns] == [1, 1, 0, 0, 1]
    assert [column.levels for column in table.columns[:3]] == [("Ash", "Elm"), (), ("2", "10")]
    assert roles(table)["sold"] == "date"


@pytest.mark.parametrize("extension", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, extension):
    WRITERS[extension](tmp_path / f"table.{extension}")
    assert_expected(tmp_path / f"table.{extension}")


@pytest.mark.parametrize("kind", FRAMES)
def test_every_frame_gives_the_same_table(kind):
    assert_expected(FRAMES[kind]())


def test_reading_files_does_not_import_pandas(tmp_path):
    for extension, write in WRITERS.items():
        write(tmp_path / f"table.{extension}")
    (tmp_path / "table.txt").write_text("a;b;c\n1,5 €;3 Jan 2024;=x\n2,5 €;n/a;=x\n")
    script = """
import sys, numpy, pathlib
from leastwise.tables import *
read_table(numpy.ones((9, 2)), ReadSettings(), Wanted(categorical=("x1",), attached={"y": [1] * 9}))
assert not {"pyarrow", "duckdb", "scipy"} & set(sys.modules)
for path in list(pathlib.Path(sys.argv[1]).iterdir()):
    columns = read_table(path, ReadSettings(), Wanted()).columns
    table = read_like(path, columns, ReadSettings(), [column.name for column in columns])
    for out in (path.with_name("out.csv"), path.with_name("out.parquet")):
        write_rows(table, lambda batch, _: ({"p": numpy.ones(batch.size)}, 0), max, out)
    assert "pandas" not in sys.modules, path
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


def test_a_partitioned_folder_keeps_its_keys(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0], "town": ["Ash", "Ash", "Old Elm"]})
    frame.to_parquet(tmp_path, partition_cols=["town"])
    assert contents(read(tmp_path)) == frame.to_dict("list")


def test_a_json_key_may_first_appear_in_the_last_record(saved):
    table = read(saved('{"a": 1}\n' * 30_000 + '{"a": "2", "b/c": 3}\n', "table.jsonl"))
    assert (cells(table, "a")[-1], cells(table, "b/c")[-2:]) == (2, [None, 3])


def test_a_json_array_may_have_a_byte_order_mark(saved):
    records = '[{"a": 1.5, "b": "null"}, {"a": "2,5", "b": "x\\ty"}]'
    table = read(saved(records.encode("utf-8-sig")))
    assert contents(table) == {"a": [1.5, 2.5], "b": [None, "x\ty"]}


@pytest.mark.parametrize("content", ['{"a": 1}\n{"a": 2}\n{"a":', '# note\n{"a": 1, "b": 2}\n'])
def test_broken_json_is_refused(saved, content):
    with pytest.raises(InputError, match="as JSON"):
        read(saved(content, "table.jsonl"))


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Cover page"
    for name, value in (("Homes", 1), ("Flats", 2)):
        sheet = book.create_sheet(name)
        for row in (["a", "b"], [value, "n/a"], [value, 1 / 3]):
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_the_first_of_equal_sheets_is_read_unless_another_is_named(workbook):
    assert contents(read(workbook)) == {"a": [1, 1], "b": [None, 1 / 3]}
    assert '"Flats"' in messages(read(workbook))
    assert cells(read(workbook, sheet="flats"), "a") == [2, 2]
    with pytest.raises(InputError, match='Did you mean "Flats"'):
        read(workbook, sheet="Flat")


def test_a_workbook_that_unpacks_too_large_is_refused(workbook, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_UNPACKED_BYTES", workbook.stat().st_size + 1)
    with pytest.raises(InputError, match="unpacks to"):
        read(workbook)


def test_a_far_off_cell_is_refused_before_it_exhausts_memory(workbook):
    book = openpyxl.load_workbook(workbook)
    book["Homes"]["XFD1048576"] = 1
    book.save(workbook)
    with pytest.raises(InputError, match="column XFD and row 1,048,576"):
        read(workbook)


def test_a_large_libsvm_file_stays_sparse(saved, monkeypatch):
    path = saved("".join(f"{2 * row + 3 * (row % 2)} 1:{row} 3:{row % 2}\n" for row in range(9)))
    monkeypatch.setattr(libsvm, "_MOST_DENSE_CELLS", 10)
    assert read(path).sparse
    model = lw.fit(path, "column1", **PLAIN).model
    assert model.predict(saved("0 1:2.5\n0 3:1\n", "new")) == pytest.approx([5, 3])
