"""Figures computed independently, each to one unit of its last digit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import ALONE, PLAIN, column, findings

import leastwise as lw

# The article drops the first level under a penalty too.
AS_PUBLISHED = {"reference": {"sex": "F"}}
SLOW = {"solver": "gd", "learning_rate": 0.0005}
FIRST_ROWS = {"split": "ordered", "refit": False, "penalty": "none"}
POUNDS = [3.5, 3.69, 3.44, 3.43, 4.34, 4.42, 2.37]
MILES = [18, 15, 18, 16, 15, 14, 24]


def abalone(**options):
    return lw.fit("example:abalone", "rings", **options)


@pytest.mark.parametrize(
    ("options", "scores", "weights"),
    [
        (
            {**SLOW, "epochs": 25000},
            [0.526064, 2.296324, 0.436827, 2.018634],
            [10.0401, -0.4807, -0.0360, 0.2889, 0.7198, 0.5202, 0.3456, -2.0364, -0.3498, 2.2593],
        ),
        (
            {},
            [0.548520, 2.241263, 0.449963, 1.994952],
            [10.0401, -0.3987, 0.0048, -0.2242, 1.3168, 0.3906, 4.5238, -4.4599, -1.1926, 1.2838],
        ),
    ],
)
def test_abalone_on_its_first_rows(options, scores, weights):
    result = abalone(**FIRST_ROWS, **options)
    found = [result.scores[part][name] for part in ("train", "holdout") for name in ("r2", "rmse")]
    assert result.rows == {"read": 4177, "dropped": 0, "train": 3341, "holdout": 836}
    assert_allclose(found, scores, atol=1e-6, rtol=0)
    assert_allclose(column(result, "std_weight"), weights, atol=1e-4, rtol=0)
    assert result.converged == (not options)


def test_slow_descent_reports_its_distance_and_its_history():
    result = abalone(**FIRST_ROWS, **SLOW, epochs=25000)
    [finding] = findings(result, "not_converged")
    assert finding.columns == ("whole_weight",)
    assert "0.346" in finding.message and "4.52" in finding.message
    history = result.history.to_pydict()
    assert history["epoch"] == list(range(25001))
    assert history["train_r2"][0] == pytest.approx(-9.06, abs=0.01)
    assert history["holdout_rmse"][-1] == pytest.approx(2.018634, abs=1e-6)
    assert result.descent.optimum["train_rmse"] == pytest.approx(2.241263, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({**SLOW, "epochs": 5000}, [2.512163, 2.512460, 2.515119, 2.539706, 2.659685, 2.995903]),
        (
            {**SLOW, "epochs": 9, "cv_epochs": 5000},
            [2.512163, 2.512460, 2.515119, 2.539706, 2.659685, 2.995903],
        ),
        ({}, [2.241679, 2.239779, 2.263290, 2.422665, 2.650386, 2.975232]),
    ],
)
def test_abalone_search(options, expected):
    strengths = [0, 0.001, 0.01, 0.1, 1, 10]
    result = abalone(holdout=0, split="ordered", strength=strengths, **AS_PUBLISHED, **options)
    assert_allclose(result.search["score"].to_pylist(), expected, atol=1e-6, rtol=0)


def test_the_search_sees_training_rows_only():
    result = abalone(split="ordered", **AS_PUBLISHED, **SLOW, epochs=5000)
    assert result.search["score"][0].as_py() == pytest.approx(2.60, abs=0.01)


def test_abalone_least_squares():
    result = abalone(penalty="none")
    expected = [3.894641, -0.824876, 0.057716, -0.458335, 11.075103, 10.761537, 8.975445]
    assert_allclose(
        column(result), [*expected, -19.786867, -10.581827, 8.741806], atol=1e-6, rtol=0
    )
    assert column(result, "se")[0] == pytest.approx(0.291566, abs=1e-6)
    assert result.inference["r2"] == pytest.approx(0.537884, abs=1e-6)


@pytest.mark.parametrize("solver", ["auto", "gd"])
@pytest.mark.parametrize(
    ("penalty", "strength", "expected"),
    [
        ("l1", 0.05, [-0.38725, 0, 0, 0.76950, 0.42943, 0, -2.01490, 0, 2.49210]),
        (
            "l2",
            0.01,
            [-0.41977, 0.01152, 0.17682, 0.78219, 0.49573, 1.07583, -2.53439, -0.40733, 2.05647],
        ),
    ],
)
def test_abalone_penalised(penalty, strength, expected, solver):
    result = abalone(penalty=penalty, strength=strength, solver=solver, **AS_PUBLISHED, **ALONE)
    weights = column(result, "std_weight")[1:]
    assert_allclose(weights, expected, atol=1e-5, rtol=0)
    assert (weights == 0).tolist() == [each == 0 for each in expected]
    assert result.converged


def test_seven_cars_epoch_by_epoch():
    options = {"standardize": False, "solver": "gd", "learning_rate": 0.02, "epochs": 5}
    history = lw.fit(POUNDS, MILES, **PLAIN, **options).history.to_pydict()
    expected = {
        "x0": [0, 1.197171, 2.050010, 2.657151, 3.088976, 3.395704],
        "(intercept)": [0, 0.342857, 0.592695, 0.776156, 0.912251, 1.014545],
        "train_mse": [303.714286, 170.843118, 103.174023, 68.702784, 51.134357, 42.172069],
    }
    for name, values in expected.items():
        assert_allclose(history[name], values, atol=1e-6, rtol=0)
    assert history["holdout_mse"] == [None] * 6


@pytest.mark.parametrize("options", [{}, {"standardize": False, "solver": "gd", **PLAIN}])
def test_seven_cars_optimum(options):
    result = lw.fit(np.array(POUNDS), np.array(MILES), **options)
    assert_allclose(column(result), [33.585124, -4.569110], atol=1e-6, rtol=0)
    assert result.scores["train"]["mse"] == pytest.approx(1.469669, abs=1e-6)
    assert result.rows["train"] == 7
    assert np.isfinite(column(result, "se")).all()
