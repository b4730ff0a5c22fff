"""Each fold scores as a fresh fit on its training rows would, and nothing sees the holdout."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ALONE, assert_close, column, linear, messy, quietly, two_classes

import leastwise as lw

FOLDS = 3


def fresh_score(frame, fold, loss, **options):
    train, held = (
        frame[rows].drop(columns="fold") for rows in (frame.fold != fold, frame.fold == fold)
    )
    model = lw.fit(train, loss=loss, **ALONE, **options).model
    weights = held.w if options.get("weights") else None
    if loss == "logistic":
        chance = quietly(model.predict_proba, held)
        return np.average(-np.log(np.where(held.y == 1, chance, 1 - chance)), weights=weights)
    errors = held.y - quietly(model.predict, held)
    if loss == "mse":
        return np.average(errors**2, weights=weights) ** 0.5
    pinball = np.maximum(0.3 * errors, -0.7 * errors)
    return np.average(pinball if loss == "quantile" else np.abs(errors), weights=weights)


def check_law(frame, loss, strengths, tolerance, **options):
    frame = frame.assign(fold=np.arange(len(frame)) % FOLDS)
    if loss == "logistic":
        frame["y"] = two_classes(frame.y.to_numpy())
    options |= {"quantile": 0.3} if loss == "quantile" else {}
    options |= {} if "formula" in options else {"target": "y"}
    result = lw.fit(frame, loss=loss, strength=strengths, fold_column="fold", holdout=0, **options)
    fresh = {
        strength: [
            fresh_score(frame, at, loss, strength=strength, **options) for at in range(FOLDS)
        ]
        for strength in strengths
    }
    assert_allclose(result.search["score"], [np.mean(each) for each in fresh.values()], tolerance)
    assert_allclose(
        [fold[result.score] for fold in result.fold_scores], fresh[result.strength], tolerance
    )


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 10_000),
    penalty=st.sampled_from(["l2", "l1", "elastic"]),
    weights=st.sampled_from([None, "w"]),
    standardize=st.booleans(),
    reference=st.sampled_from([None, {"kind": "south"}]),
)
def test_squared_loss_obeys_the_law(seed, penalty, weights, standardize, reference):
    options = {"weights": weights, "standardize": standardize, "reference": reference}
    check_law(messy(seed=seed), "mse", [0, 0.003, 0.3], 1e-8, penalty=penalty, **options)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("splines", [False, True])
@pytest.mark.parametrize("penalty", ["l2", "l1", "elastic"])
@pytest.mark.parametrize("loss", ["mse", "mae", "quantile", "huber", "logistic"])
@pytest.mark.sampled(4)
def test_every_loss_obeys_the_law(loss, penalty, splines, seed):
    frame = messy(seed=seed, outlier=loss != "logistic")
    # Uneven weights make the optimum of a kinked loss unique.
    frame["w"] *= np.random.default_rng(seed).uniform(0.5, 1.5, len(frame))
    check_law(frame, loss, [0.01, 0.05], 1e-6, penalty=penalty, splines=splines, weights="w")


@pytest.mark.parametrize(
    "options",
    [
        {"intercept": False, "exclude": ["c"]},
        {"solver": "gd", "epochs": 40},
        {"solver": "gd", "epochs": 40, "penalty": "l1"},
        {"formula": "y ~ a * kind + log(b) + a:b + poly(a, 2)"},
    ],
)
def test_options_obey_the_law(options):
    check_law(messy(), "mse", [0.01, 0.1], 1e-9, **options)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_a_wide_table_obeys_the_law(penalty):
    frame = messy(60).join(pd.DataFrame(linear(60, 700)[0]).add_prefix("x"))
    check_law(frame, "mse", [0.05, 0.3], 1e-8, penalty=penalty, weights="w")


@pytest.mark.parametrize("size", [1e6, 1e12])
def test_one_huge_outlier_stays_in_its_fold(size):
    frame = messy(outlier=False)
    frame.loc[7, "b"] = size
    check_law(frame, "mse", [0, 0.01], 1e-8)


def test_a_nearly_perfect_fit_keeps_its_digits():
    X, y = linear(90, 3, noise=1e-8)
    check_law(pd.DataFrame(X).add_prefix("x").assign(y=y), "mse", [0, 1e-9], 1e-6)


@pytest.mark.parametrize("split", ["ordered", "time"])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_the_search_equals_a_refitted_pipeline(penalty, split):
    X, y = linear(204, 6)
    strengths = [0.001, 0.03, 1]
    result = lw.fit(X, y, penalty=penalty, strength=strengths, holdout=0, split=split)
    folds = list((KFold(5) if split == "ordered" else TimeSeriesSplit(5)).split(X))

    def score(strength, fold):
        peer = Ridge(2 * len(fold[0]) * strength) if penalty == "l2" else Lasso(strength, tol=1e-14)
        pipeline = make_pipeline(StandardScaler(), peer)
        return -cross_val_score(pipeline, X, y, cv=[fold], scoring="neg_root_mean_squared_error")[0]

    scores = np.array([[score(strength, fold) for strength in strengths] for fold in folds])
    assert_allclose(result.search["score"], scores.mean(axis=0), 1e-10)
    assert_allclose(result.search["se"], scores.std(axis=0, ddof=1) / 5**0.5, 1e-8)


@pytest.mark.parametrize(
    "options", [{}, {"penalty": "l1"}, {"splines": True}, {"loss": "huber", "strength": 0.1}]
)
def test_changing_the_holdout_changes_nothing_that_was_trained(options):
    frame = messy(150)
    changed = frame.copy()
    changed.loc[120:, ["a", "b", "y"]] *= 1000
    changed.loc[125, "kind"], changed.loc[126, "b"] = "AAA", np.nan
    before, after = (
        lw.fit(each, "y", split="ordered", refit=False, **options) for each in (frame, changed)
    )
    assert before.strength == pytest.approx(after.strength, rel=1e-12)
    assert before.term_names == after.term_names
    assert_allclose(column(before), column(after), 1e-9, 1e-12)
    assert_allclose(before.search["score"], after.search["score"], 1e-10)
    assert_allclose(*(quietly(each.model.predict, changed) for each in (before, after)), 1e-9)
    assert after.scores["holdout"]["rmse"] > 10 * before.scores["holdout"]["rmse"]
    files = [json.loads(each.model.to_json()) for each in (before, after)]
    for file in files:
        del file["record"]["scores"]["holdout"], file["record"]["spread"]["holdout"]
    assert_close(*files, 1e-8)


def test_no_model_is_fitted_to_a_test_table():
    train, test = messy(seed=1), messy(60, seed=2)
    test.loc[0, "kind"], test.loc[1, "b"] = "new", np.nan
    result, alone = (
        lw.fit(train, "y", test=test, weights="w"),
        lw.fit(train, "y", holdout=0, weights="w"),
    )
    assert_allclose(column(result), column(alone), 1e-10)
    errors = test.y - quietly(alone.model.predict, test)
    assert result.scores["holdout"]["mae"] == pytest.approx(np.average(abs(errors), weights=test.w))
    assert result.rows == {"read": 120, "dropped": 0, "train": 120, "holdout": 60}
