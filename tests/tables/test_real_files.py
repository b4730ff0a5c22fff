import csv
import json
from operator import add

import pyarrow.parquet as pq
import pytest
from tables.reading import cells, read, roles

from leastwise.tables import ReadSettings, read_like, write_rows

# The rows, and the columns that are not numbers, with the first letter of their role.
TABLES = {
    "abalone.data": (4_177, {"column1": "c"}),
    "Advertising.csv": (200, {"column1": "u"}),
    "AirQualityUCI.csv": (9_357, {"Date": "d", "Time": "c"}),
    "auto-mpg.data": (398, {"column9": "u"}),
    "bike-hour.csv": (17_379, {"dteday": "d"}),
    "california-housing.csv": (20_640, {"ocean_proximity": "c"}),
    "Concrete_Data.xls": (1_030, {}),
    "Credit.csv": (
        400,
        {"column1": "u", "Gender": "c", "Student": "c", "Married": "c", "Ethnicity": "c"},
    ),
    "diamonds.csv": (53_940, {"cut": "c", "color": "c", "clarity": "c"}),
    "ENB2012_data.xlsx": (768, {}),
    "eyedata.csv": (120, {"column1": "u"}),
    "Hitters.csv": (322, {"column1": "u", "League": "c", "Division": "c", "NewLeague": "c"}),
    "prostate.data": (97, {"column1": "u"}),
    "SAheart.data": (462, {"row.names": "u", "famhist": "c"}),
    "titanic-train.csv": (
        891,
        {"PassengerId": "u", "Name": "u", "Sex": "c", "Ticket": "u", "Cabin": "u", "Embarked": "c"},
    ),
    "winequality-red.csv": (1_599, {}),
}


@pytest.mark.parametrize("name", TABLES)
def test_published_tables_get_the_roles_that_a_person_would_choose(data_dir, name):
    table = read(data_dir / "tables" / name)
    others = {column: role[0] for column, role in roles(table).items() if role != "number"}
    assert (table.rows, others) == TABLES[name]


EXPORTS = {  # rows, columns, and the last cell of a column
    "co2_mm_mlo.txt": (752, 8, "column4", 411.28),
    "fredgraph.xls": (15_626, 2, "DPRIME", 3.25),
    "databank.csv": (217, 27, "2014 [YR2014]", 15_411_675),
    "F-F_Research_Data_Factors.CSV": (1_080, 5, "SMB", 0.24),
    "Algerian_uci.csv": (244, 14, "DC", 16.5),
    "WAGE1.DTA": (526, 25, "wage", 3.5),
    "Employee_data.sav": (474, 10, "salary", 29_400),
    "iris.sas7bdat": (150, 5, "Sepal_Length", 5.9),
    "cpu.arff": (209, 7, "class", 45),
    "heart_scale": (270, 14, "x4", 0.245283),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_read_as_their_publishers_mean_them(data_dir, name):
    # One cell of that file is damaged.
    table = read(data_dir / "exports" / name, unreadable="gap" if "Algerian" in name else None)
    column = EXPORTS[name][2]
    assert (table.rows, len(table.columns), column, cells(table, column)[-1]) == EXPORTS[name]


def test_the_co2_record_has_three_codes(data_dir):
    table = read(data_dir / "exports/co2_mm_mlo.txt")
    assert [column.missing for column in table.columns] == [0, 0, 0, 0, 0, 195, 196, 196]


def test_none_is_a_level_and_na_is_a_gap_in_ames(data_dir):
    table = read(data_dir / "tables/ames-train.csv")
    assert list(roles(table).values()).count("category") == 43
    assert cells(table, "MasVnrType").count("None") == 864
    assert cells(table, "LotFrontage").count(None) == 259


def split_cells(path, width, scratch):
    """The cells of a file, as `predict --keep` would copy them."""
    names = tuple(map(str, range(width)))
    table = read_like(path, [], ReadSettings(names=names), keep=names)
    write_rows(table, lambda batch, _: ({}, 0), add, scratch / "cells.parquet")
    rows = pq.read_table(scratch / "cells.parquet").to_pylist()
    return [[cell or "" for cell in row.values()] for row in rows]


def test_csv_spectrum_gives_its_cells(data_dir, tmp_path):
    paths = sorted((data_dir / "csv/csv-spectrum/csvs").iterdir())
    assert paths
    for path in paths:
        records = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
        expected = [list(record.values()) for record in records]
        assert split_cells(path, len(expected[0]), tmp_path) == expected, path.name


def test_pollock_gives_its_cells(data_dir, tmp_path):
    paths = sorted((data_dir / "csv/pollock/csv").iterdir())
    assert paths
    for path in paths:
        clean = (path.parents[1] / "clean" / path.name).read_text(encoding="utf-8")
        # The references have one misprint, and mend an apostrophe that is garbled in the source.
        clean = clean.replace("0.\\", "0.0").replace("’", "\x92")
        expected = [[cell.strip() for cell in row] for row in csv.reader(clean.splitlines()) if row]
        found = [
            [cell.strip() for cell in row] for row in split_cells(path, len(expected[0]), tmp_path)
        ]
        assert found == expected[0 if path.name.startswith("Auto_Tone") else 1 :], path.name
