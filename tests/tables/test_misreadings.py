"""Files that invite a wrong reading, with the right one."""

import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from tables.reading import cells, contents, like, messages, read

from leastwise.errors import InputError

ROWS = "kind,a,b\n" + "w,1,10\nb,2,30\n" * 3


def days(*texts):
    return np.array(texts, "M8[D]").astype(int).tolist()


def sheet(path, rows, shown="General"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in book.active["A"]:
        cell.number_format = shown
    book.save(path)
    return path


def test_a_merge_stops_at_the_next_value(tmp_path):
    frame = pd.DataFrame({"g": list("aabbbcc"), "x": range(7), "y": range(7)})
    frame.set_index(["g", "x"]).to_excel(tmp_path / "t.ods")
    assert cells(read(tmp_path / "t.ods"), "g") == list("aabbbcc")


def test_side_notes_are_left_out(tmp_path):
    rows = [["a", "b"], [1, 2, None, None, "n", 9], *([at, 5] for at in range(8))]
    table = read(sheet(tmp_path / "t.xlsx", rows))
    assert list(contents(table)) == ["a", "b"]
    assert "blank columns part it" in messages(table)


def test_a_point_among_semicolons_is_settled_or_refused(saved):
    new = saved("a;b\n20;1.201\n", "new.csv")
    with pytest.raises(InputError, match="two ways"):
        like(new, read({"a": [1, 2], "b": [801, 2501]}))
    assert cells(like(new, read(saved("a;b\n1;1.5\n2;2.25\n"))), "b") == [1.201]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("w,1,2\n,,\n\nb,3,4\n,,\n", [1, None, 3]),
        (',,\n"w\n\n",1,2\n\n,,\nb,,\n', [None, 1, None, None]),
        ("w,n.d.,n.d.\nb,3,4\nw,5,6\n", [None, 3, 5]),
        (",cm,kg\nb,3,4\nw,5,6\n", [3, 5]),
        ("w,1,2\nb,3,4\nw,5,6\nAverage,7,1\n", [1, 3, 5, 7]),
    ],
)
def test_each_new_row_is_kept(saved, rows, expected):
    trained = read(saved(ROWS))
    assert cells(like(saved("kind,a,b\n" + rows), trained, unreadable="gap"), "a") == expected


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (ROWS + "All,9,120\n", 6),
        (ROWS + "All,2,10\n", 7),
        (ROWS + "Mean,1.5,20\nSD,0.5,11\n", 6),
        (ROWS + "SD,2,10\nTotal,11,130\n", 7),
        (ROWS.replace("a,b\n", "a,b\nGroup A,,\n") + ",,\nOthers,,\nw,1,2\n", 7),
        (ROWS + "w,,\nb,1,2\n", 8),
    ],
)
def test_summaries_and_titles_are_told_from_levels(saved, text, rows):
    assert read(saved(text)).rows == rows


@pytest.mark.parametrize("between", ["", "\n"])
def test_a_reordered_header_is_refused(saved, between):
    with pytest.raises(InputError, match=r"Row 7 .* in another order"):
        read(saved(ROWS + between + "b,kind,a\n10,w,1\n"), unreadable="gap")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["04/25/05", "01/02/33", "07/21/60"], ["1905-04-25", "1933-01-02", "1960-07-21"]),
        (["Jul-67", "Jan-70", "Feb-01"], ["1967-07", "1970-01", "2001-02"]),
        (["21-01-01", "21-01-02", "21-01-28"], ["2021-01-01", "2021-01-02", "2021-01-28"]),
        (["31-12-05", "31-12-12", "31-12-20"], ["2005-12-31", "2012-12-31", "2020-12-31"]),
        (["01Mar04", "02Mar2004", "Apr2004"], ["2004-03-01", "2004-03-02", "2004-04"]),
    ],
)
def test_two_digit_years_get_a_century_that_new_rows_share(texts, expected):
    table = read({"d": texts})
    assert cells(table, "d") == days(*expected)
    assert table.ranges[:, 0].tolist() == days(expected[0], expected[-1])
    assert f"read as {expected[0]}" in messages(table)
    assert cells(like({"d": texts[1:2]}, table), "d") == days(expected[1])


def test_new_rows_take_the_century_of_full_years_in_training():
    trained = read({"d": [date(1950, 1, 1), date(1980, 1, 1)]})
    assert cells(like({"d": ["01.07.67"]}, trained), "d") == days("1967-07-01")
    old = [trained.columns[0]._replace(spelling=None)]
    assert cells(like({"d": ["01.07.67"]}, replace(trained, columns=old)), "d") == days("2067-07")


@pytest.mark.parametrize(("period", "stata", "spss"), [("M", "tm", "MOYR8"), ("Q", "tq", "QYR8")])
def test_stored_periods_are_dates(tmp_path, period, stata, spss):
    stamps = pd.to_datetime(pd.Series(["1959-04-01", None, "2024-10-01"])).dt.as_unit("s")
    periods = pd.DataFrame({"d": stamps.dt.to_period(period)})
    periods.to_parquet(tmp_path / "t.parquet")
    stamps.to_frame("d").to_stata(tmp_path / "t.dta", convert_dates={"d": stata})
    seconds = (stamps - np.datetime64("1582-10-14")).dt.total_seconds().to_frame("d")
    pyreadstat.write_sav(seconds, tmp_path / "t.sav", variable_format={"d": spss})
    first, last = days("1959-04-01", "2024-10-01")
    for data in (pa.table(periods), *tmp_path.iterdir()):
        assert cells(read(data), "d") == [first, None, last]
    # Arrow knows the type only once pandas has told it.
    command = [sys.executable, "-m", "leastwise", "inspect", tmp_path / "t.parquet"]
    assert b"2024-10-01" in subprocess.run(command, capture_output=True, check=True).stdout


def test_percentages_on_one_side_only_are_pointed_out(tmp_path):
    shown = sheet(tmp_path / "t.xlsx", [["p"], [0.6], [0.4]], "0%")
    text, plain = {"p": ["60%", "40%"]}, {"p": [60, 40]}
    assert "12% means 0.12" in messages(like(shown, read(plain)))
    assert "0.12 means 0.12%" in messages(like({"p": [0.6]}, read(text)))
    assert "12 means 1200%" in messages(like(plain, read(shown)))
    assert not messages(like(shown, read(text))) + messages(like(plain, read(text)))


def test_booleans_as_postgresql_writes_them():
    assert cells(like({"b": ["t", "f"]}, read({"b": [False, True]})), "b") == ["True", "False"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{"y": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', 'orient="records"'),
        ("Source,FRED\na,b\n1,2\n3,4\n", "--header"),
        ("y;b\n1.5;1\n2.5;1\n3,5;1\n", "one mark in all rows and files.$"),
        ("y,b\n08:00,1\n09:00,1\nlate,1\n", "mostly times"),
    ],
)
def test_a_refusal_gives_fitting_advice(saved, text, advice):
    with pytest.raises(InputError, match=advice):
        read(saved(text), target="y")


def test_findings_give_true_counts_and_values(saved):
    found = messages(read(saved("A title\n\nIts source\n\na;b\n1,234;1\n2,345;2\n")))
    assert "Skipped 4 lines" in found
    assert "decimal comma, as 1.234" in found


def test_a_stray_zero_byte_leaves_text_utf8(saved):
    table = read(saved(ROWS.replace("w,", "é,").replace("é", "é\0", 1)))
    assert cells(table, "kind") == ["é", "b"] * 3
    assert not table.findings
