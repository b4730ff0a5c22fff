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
