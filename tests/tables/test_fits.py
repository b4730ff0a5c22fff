"""Reading, seen through a whole fit."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest

import leastwise as lw

TARGETS = {
    "abalone.data": "column9",
    "Advertising.csv": "Sales",
    "AirQualityUCI.csv": "C6H6(GT)",
    "auto-mpg.data": "column1",
    "bike-hour.csv": "cnt",
    "california-housing.csv": "median_house_value",
    "Concrete_Data.xls": "Concrete compressive strength(MPa, megapascals)",
    "Credit.csv": "Balance",
    "diamonds.csv": "price",
    "ENB2012_data.xlsx": "Y1",
    "eyedata.csv": "y",
    "Hitters.csv": "Salary",
    "prostate.data": "lpsa",
    "SAheart.data": "chd",
    "titanic-train.csv": "Survived",
    "winequality-red.csv": "quality",
}


def fitted(path):
    return lw.fit(path, "price").to_dict()


def saved_as(data_dir, folder):
    paths = sorted((data_dir / "as-saved" / folder).iterdir())
    assert paths
    return paths


def test_a_table_scores_the_same_however_it_was_saved(data_dir):
    expected = fitted(data_dir / "as-saved/homes.csv")["scores"]
    for path in saved_as(data_dir, "same") + saved_as(data_dir, "same-or-explained"):
        result = fitted(path)
        if path.name == "value-case.csv":
            assert any("only in case" in finding["message"] for finding in result["findings"])
        else:
            for rows in ("train", "cv"):
                assert result["scores"][rows] == pytest.approx(expected[rows], rel=1e-9), path.name


def test_one_missing_value_is_one_gap(data_dir):
    for path in saved_as(data_dir, "one-missing-value"):
        area = fitted(path)["columns"][2]
        assert (area["name"], area["role"], area["missing"]) == ("area", "number", 1), path.name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("dirty-cell", '"about 59.9" in row 1'),
        ("empty-file", "is empty"),
        ("header-only", "no rows"),
        ("infinity-value", '"area" is infinite in row 1'),
    ],
)
def test_the_command_refuses_with_one_message(data_dir, name, cause):
    path = data_dir / "as-saved/refused" / f"{name}.csv"
    command = [sys.executable, "-m", "leastwise", "fit", path, "--target", "price"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in " ".join(done.stderr.split())


@pytest.mark.parametrize("name", TARGETS)
def test_a_published_table_fits_with_nothing_but_its_target(data_dir, name):
    assert lw.fit(data_dir / "tables" / name, TARGETS[name]).to_dict()["terms"]


def test_a_model_of_ames_predicts_every_test_row(data_dir):
    model = lw.fit(data_dir / "tables/ames-train.csv", "SalePrice").model
    with pytest.warns(UserWarning):
        predictions = model.predict(data_dir / "tables/ames-test.csv")
    assert np.isfinite(predictions).sum() == 1_459


@pytest.mark.parametrize("load", [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv])
@pytest.mark.parametrize(
    ("name", "target"),
    [("Credit.csv", "Balance"), ("california-housing.csv", "median_house_value")],
)
def test_a_frame_gives_the_same_model_as_its_file(data_dir, load, name, target):
    path = data_dir / "tables" / name
    expected, found = (
        {term["name"]: term["weight"] for term in lw.fit(data, target).to_dict()["terms"]}
        for data in (path, load(path))
    )
    assert found == pytest.approx(expected, rel=1e-9)


def test_a_stray_word_in_row_900_000_is_named(saved):
    rows = [f"{row % 997}.5,{row % 13}\n" for row in range(1_000_000)]
    rows[899_999] = "oops,1\n"
    with pytest.raises(
        lw.InputError, match=r'"x" is mostly numbers, but has "oops" in row 900,000'
    ):
        lw.fit(saved("x,y\n" + "".join(rows)), "y")
