import bz2
import gzip
import io
import sys

import pytest
from tables.reading import cells, contents, messages, read

from leastwise import limits
from leastwise.errors import InputError

CLEAN = "town,area,price\nAsh,1.5,10\nElm,2.5,20\nAsh,3.5,30\nElm,4.5,40\n"
CELLS = {"town": ["Ash", "Elm"] * 2, "area": [1.5, 2.5, 3.5, 4.5], "price": [10, 20, 30, 40]}

SILENT = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "single spaces": CLEAN.replace(",", " "),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "blank rows": "\n" + CLEAN.replace("20\n", "20\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the rows only": CLEAN.replace("0\n", "0,\n"),
    "spaces before quotes": CLEAN.replace(",", '", "').replace("\n", '"\n"').join(['"', ""])[:-1],
    "markdown": CLEAN.replace(",", " | ").replace("price\n", "price\n--- | --- | ---\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "separator hint": "sep=:\n" + CLEAN.replace(",", ":"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
}
EXPLAINED = {
    "Sales report": "Sales report\nMade on 3 May, by Kim\n\n" + CLEAN,
    "Exported": "Exported,2024-05-03,\n" + CLEAN,
    "units": CLEAN.replace("price\n", "price\n,m2,USD\n"),
    "m2, EUR": CLEAN.replace("price\n", "price\n\n,m2,EUR\n"),
    "totals": CLEAN + "Total,12,100\n",
    "Last Updated": CLEAN + ",,\nData from a database,,\nLast Updated: 01/31/2024,,\n",
    "Note: in euros": CLEAN + "\nNote: in euros, rounded",
    "header is repeated": CLEAN.replace("20\n", "20\n\ufefftown,area,price\n"),
    "West region": CLEAN.replace("20\n", "20\n,,\nWest region,,\ntown,area,price\n"),
    '"street, flats, shops"': CLEAN + "\nStreets\nstreet,flats,shops\nHigh,1,2\nLow,3,4\n",
    '"year, rate"': CLEAN + "\nyear,rate\n2020,1\n2021,2\n2022,3\n2023,4\n",
    "PRICES": "PRICES,Floor area,What the buyer paid for it\n" + CLEAN,
    "m2, USD": CLEAN.replace("price\n", "price\n m2 USD\n").replace(",", "  "),
    "The comment": "# Sales of the year\n# " + CLEAN.replace(",", " "),
    "Source: the land registry": CLEAN + "\nSource: the land registry\n",
}


@pytest.mark.parametrize("form", SILENT)
def test_a_file_reads_the_same_however_it_was_saved(saved, form):
    table = read(saved(SILENT[form]))
    assert contents(table) == CELLS
    assert not table.findings


@pytest.mark.parametrize("said", EXPLAINED)
def test_lines_that_are_not_data_are_skipped_and_named(saved, said):
    table = read(saved(EXPLAINED[said]))
    assert contents(table) == CELLS
    assert said in messages(table)


@pytest.mark.parametrize(
    ("encoding", "town"),
    [("cp1252", "Besançon"), ("cp1251", "Нижний Новгород"), ("cp932", "さいたま市の中央区")],
)
def test_old_encodings_are_found(saved, encoding, town):
    assert cells(read(saved(CLEAN.replace("Ash", town).encode(encoding))), "town")[0] == town


def test_a_wrong_encoding_is_refused(saved):
    with pytest.raises(InputError, match="--encoding"):
        read(saved(CLEAN.replace("Ash", "Café").encode("cp1252")), encoding="utf-8")


def test_a_file_without_a_header_loses_no_row(saved):
    path = saved(CLEAN.partition("\n")[2])
    assert cells(read(path), "column2") == CELLS["area"]
    assert contents(read(path, names=tuple(CELLS))) == CELLS
    with pytest.raises(InputError, match=r"2 names, but .* has 3 columns"):
        read(path, names=("a", "b"))


@pytest.mark.parametrize(
    "header",
    ["town,2020,2021", "0,1,2", ",7,3", "town,1992 [YR1992],1993 [YR1993]", "1,Jan-15,Feb-15"],
)
def test_numbers_can_be_names(saved, header):
    first = "{}.5" if header[0].isdigit() else "town {}"
    rows = [f"{first.format(row)},{row}.25,{row}.75" for row in range(6)]
    table = read(saved("\n".join([header, *rows])))
    assert (table.rows, table.columns[2].name) == (6, header.split(",")[2])


def test_notes_above_a_table_without_a_header_are_not_its_header(saved):
    notes = "# Station record\n# free use here\n# Values are yearly means in ppm\n# see notes\n#\n"
    table = read(
        saved(notes + " 2000  370.5  1\n 2001  372.5  4\n# moved in 2002\n 2002  374.5  2\n")
    )
    assert cells(table, "column2") == [370.5, 372.5, 374.5]


def test_the_header_can_be_given(saved):
    path = saved('He said "so\n\nx,y\n1,2\n3,4\n\n10,20,30\n5,6,7\n8,9,1\n')
    assert contents(read(path, header=7)) == {"10": [5, 8], "20": [6, 9], "30": [7, 1]}
    assert cells(read(saved("0,1,2\n0.5,1.5,2.5\n1.5,1.5,3.5\n"), header=0), "column3")[0] == 2
    for line in (2, 99):
        with pytest.raises(InputError, match=f"--header names line {line} "):
            read(saved("a,b\n\n1,2\n"), header=line)


def test_a_row_with_gaps_is_not_taken_for_a_note(saved):
    table = read(saved("town,price\nNew Town,\nAsh,1\n\nElm,2\n\nOld Town,3\nAsh,4\nOld Town,\n"))
    assert cells(table, "price") == [None, 1, 2, 3, 4, None]


def test_a_stray_word_under_a_blank_row_does_not_end_the_table(saved):
    assert read(saved("name,x\nA,1\nB,2\nC,5\n\nD,lost\nE,3\n"), na=("lost",)).rows == 5


def test_a_number_and_a_time_are_not_libsvm(saved):
    assert cells(read(saved("1 06:00\n2 12:00\n")), "column2") == [0.25, 0.5]


def test_months_and_years_under_the_same_header_are_two_tables(saved):
    path = saved(",x\n202401,1\n202402,2\n202403,3\n\nBy year\n,x\n2023,4\n2024,5\n")
    assert cells(read(path), "x") == [1, 2, 3]
    assert "Only the first table" in messages(read(path))
    assert cells(read(path, header=7), "x") == [4, 5]


def test_a_bar_after_an_accent_is_not_half_a_character(saved):
    rows = "".join(f"{row}|é|{row}|à|5\n" for row in range(9))
    table = read(saved(("a|b|c|d|e\n" + rows).encode("cp1252")))
    assert cells(table, "c") == list(range(9))


def test_a_header_as_r_writes_it_names_the_right_columns(saved):
    table = read(saved('"a" "b"\n"1" 5.5 7\n"2" 6.5 8\n"3" 7.5 9\n'))
    assert contents(table) == {"a": [5.5, 6.5, 7.5], "b": [7, 8, 9]}


@pytest.mark.parametrize("separator", [";", "\t", " "])
def test_commas_inside_numbers_do_not_split_cells(saved, separator):
    table = read(saved("x;y\n1,5;2,5\n3,5;4,5\n".replace(";", separator)))
    assert contents(table) == {"x": [1.5, 3.5], "y": [2.5, 4.5]}


@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        ("1,2,a;b\n3,4,a;b\n", ["a;b", "a;b"]),
        ('1,2,"a \\"b"\n3,4,\\N\n5,6,C:\\new\n', ['a "b', None, "C:\\new"]),
        ("1,2,'90s\n3,4,kids'\n", ["'90s", "kids'"]),
        ("1,2,'a,b'\n3,4,'c'\n", ["a,b", "c"]),
        ('1,2,5" tv\n3,4,"C:\\"\n', ['5" tv', "C:\\"]),
        ('1,2,"a \\"b\\", c"\n3,4,"d"\n', ['a "b", c', "d"]),
    ],
)
def test_quotes_and_other_separators_in_text_are_told_apart(saved, rows, texts):
    assert cells(read(saved("x,y,text\n" + rows)), "text") == texts


def test_one_column_keeps_its_gaps_and_its_decimal_commas(saved):
    assert cells(read(saved("x\n1,5\n\n2,5\n\n")), "x") == [1.5, None, 2.5]


def test_repeated_names_are_told_apart(saved):
    table = read(saved("a,a,a_2\n1,2,3\n4,5,6\n"))
    assert contents(table) == {"a": [1, 4], "a_3": [2, 5], "a_2": [3, 6]}
    assert "More than one column" in messages(table)


def test_total_can_be_a_level(saved):
    assert read(saved(CLEAN.replace("Elm", "Total"))).rows == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "Ash,5.5", "Row 5 has 2 cells .* cut short"),
        (CLEAN + "Ash", "Row 5 has 1 cell .* cut short"),
        ("a,b\n7,5,1\n3,5,2\n9,5,3\n2,5,4\n", "has 2 cells, but the rows under it have 3"),
        (CLEAN.replace("3.5", "3,5"), "Row 3 has 4 cells"),
        (CLEAN.replace(",20", ',"20'), "Row 2 has a quote that is never closed"),
        (CLEAN.replace("Elm,4", '"Elm,4'), "Row 4 has a quote that is never closed"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PAR1\0\0\0\0", "cut short"),
        (b"PK\x03\x04\0\0\0\0", "cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "not text"),
        (gzip.compress(b"X\n\0\0\0\x03\0\x04\x03\x01"), r"R data file \(\.rds"),
        (b"$FL2" + bytes(100), "SPSS file"),
        ("1 1:2\n1 1:x\n", "Row 2 .* not a LIBSVM"),
        ("@relation r\n@attribute a real\n@data\n{0 1}\n", "sparse or relational ARFF"),
        ("\n \n", "is empty"),
        ("a,b\n", "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_broken_file_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(content))


def test_an_endless_line_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100_000)
    with pytest.raises(InputError, match="a line of more than 100,000 bytes"):
        read(saved("a," * 300_000))


@pytest.mark.parametrize("name", ["it's [1]*?.csv", "städte; --.txt", "x=1"])
@pytest.mark.parametrize("content", ['"a\'; --",b\n1,2\n', '{"a\'; --": 1, "b": 2}\n'])
def test_odd_characters_are_just_characters(saved, name, content):
    assert contents(read(saved(content, name))) == {"a'; --": [1], "b": [2]}


@pytest.mark.parametrize("content", [CLEAN, '{"area": 1.5}\n{"area": 2.5}\n'])
def test_standard_input_is_read(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert cells(read("-"), "area")[:2] == [1.5, 2.5]


def test_a_glob_joins_files_in_order_and_by_name(saved, tmp_path):
    saved("a,b\n1,2\n", "part-2.csv")
    saved("B;A\n4;3\n", "part-10.csv")
    assert contents(read(tmp_path / "part-*.csv")) == {"a": [1, 3], "b": [2, 4]}
    saved("a,c\n5,6\n", "part-11.csv")
    with pytest.raises(InputError, match='lacks "b"'):
        read(tmp_path / "part-*.csv")


def test_a_missing_file_suggests_its_neighbour(saved):
    with pytest.raises(InputError, match=r"Did you mean .*table\.csv"):
        read(saved(CLEAN).with_name("tabel.csv"))


def test_an_override_without_effect_is_refused(saved):
    with pytest.raises(InputError, match="--sheet has no effect"):
        read(saved(CLEAN), sheet="1")
