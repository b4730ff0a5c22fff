"""NIST's certified values, and fits printed in textbooks and R's documentation."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from support import PLAIN, codes, column

import leastwise as lw

SETS = [
    "Norris",
    "Pontius",
    "NoInt1",
    "NoInt2",
    "Longley",
    "Filip",
    *(f"Wampler{n}" for n in "12345"),
]


def correct_digits(found, certified):
    return -np.log10(np.max(np.abs(found - certified) / np.abs(certified), initial=1e-16))


def nist_digits(path, repeats=1):
    lines = path.read_text().splitlines()
    rows = [line.split() for line in lines[:60] if re.match(r"\s*B\d+\s", line)]
    weights, errors = np.array([row[1:3] for row in rows], dtype=float).T
    data, intercept = np.tile(np.loadtxt(lines[60:]), (repeats, 1)), rows[0][0] == "B0"
    X = data[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(rows) + 1 - intercept)
    result = lw.fit(X, data[:, 0], intercept=intercept, loss="mse", **PLAIN)
    assert "aliased" not in codes(result)
    given = errors > 0
    return correct_digits(column(result), weights), correct_digits(
        column(result, "se")[given], errors[given]
    )


@pytest.mark.parametrize("name", SETS)
def test_nist(name, data_dir):
    weights, errors = nist_digits(data_dir / "nist" / f"{name}.dat")
    assert weights >= (7 if name == "Filip" else 12)
    assert errors >= (7 if name == "Filip" else 10)


@pytest.mark.parametrize("name", SETS)
def test_nist_weights_keep_their_digits_in_a_long_table(name, data_dir):
    weights, _ = nist_digits(data_dir / "nist" / f"{name}.dat", repeats=1500)
    assert weights >= (7 if name == "Filip" else 13)


def test_advertising(data_dir):
    result = lw.fit(data_dir / "tables" / "Advertising.csv", "Sales", penalty="none")
    assert_allclose(column(result), [2.939, 0.046, 0.189, -0.001], atol=1e-3)
    assert_allclose(column(result, "se"), [0.3119, 0.0014, 0.0086, 0.0059], atol=1e-4)


def test_prostate(data_dir):
    frame = pd.read_csv(data_dir / "tables" / "prostate.data", sep="\t", index_col=0)
    train, test = (frame[frame.train == flag].drop(columns="train") for flag in (1, 0))
    result = lw.fit(train, "lpsa", penalty="none", test=test)
    assert_allclose(
        column(result, "t")[1:], [5.37, 2.75, -1.40, 2.06, 2.47, -1.87, -0.15, 1.74], atol=0.01
    )
    assert result.scores["holdout"]["mse"] == pytest.approx(0.521, abs=1e-3)


def test_south_african_heart_disease(data_dir):
    path = data_dir / "tables" / "SAheart.data"
    result = lw.fit(path, "chd", exclude=["adiposity", "typea"], penalty="none")
    assert_allclose(
        column(result), [-4.130, 0.006, 0.080, 0.185, 0.939, -0.035, 0.001, 0.043], atol=1e-3
    )


@pytest.mark.parametrize(
    ("name", "loss", "expected", "unit"),
    [
        ("engel", "mae", [81.4822474, 0.5601806], 1e-7),
        ("stackloss", "mae", [-39.68985507, 0.83188406, 0.57391304, -0.06086957], 1e-8),
        ("stackloss", "huber", [-41.0265, 0.8294, 0.9261, -0.1278], 1e-4),
    ],
)
def test_robust_fits(name, loss, expected, unit):
    frame = getattr(sm.datasets, name).load_pandas().data
    result = lw.fit(frame, "foodexp" if name == "engel" else "STACKLOSS", loss=loss)
    assert_allclose(column(result), expected, atol=unit, rtol=0)
