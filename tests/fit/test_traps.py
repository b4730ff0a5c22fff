"""Inputs on which regression libraries have been known to go wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import ALONE, PLAIN, by_term, codes, column, findings, linear, messy, quietly

import leastwise as lw


def test_columns_of_very_different_sizes_get_exact_weights():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(5e7, 1e7, 200), rng.integers(0, 2, 200)])
    for options in ({}, PLAIN, {"standardize": False}):
        assert_allclose(column(lw.fit(X, X @ [1e-7, 5], **options))[1:], [1e-7, 5], 1e-11)


@pytest.mark.parametrize("options", [{}, PLAIN])
def test_a_large_offset_costs_no_digits(options):
    steps = np.arange(100.0)
    result = lw.fit(1.7e9 + steps, 2 * steps + 1, **options)
    assert_allclose(column(result), [1 - 3.4e9, 2], 1e-14)
    assert_allclose(result.model.predict(1.7e9 + steps), 2 * steps + 1, 1e-12)


def test_units_and_dtype_change_no_prediction_or_p_value():
    X, y = linear(300, 4, noise=20)
    X = X.astype(np.float32)
    wide = X.astype(float)
    base = lw.fit(wide, y, **PLAIN)
    for other in (
        X,
        wide * [1e-8, 1, 1e9, 1],
        np.asfortranarray(X),
        np.repeat(wide, 2, axis=1)[:, ::2],
    ):
        result = lw.fit(other, y, **PLAIN)
        assert_allclose(column(result, "p"), column(base, "p"), 1e-9)
        assert_allclose(result.model.predict(other), base.model.predict(wide), 1e-10)


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_the_later_of_two_aliased_columns_gets_no_weight(offset, loss):
    X, y = linear(100, 2)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] + offset, "y": y})
    result = lw.fit(frame.assign(c=(frame.b + 2) / 3), "y", loss=loss, **PLAIN)
    assert [finding.columns for finding in findings(result, "aliased")] == [("b", "c")]
    assert by_term(result)["c"] == 0 and by_term(result, "p")["c"] is None
    assert_allclose(
        column(result, "se")[:3], column(lw.fit(frame, "y", loss=loss, **PLAIN), "se"), 1e-6
    )


def test_nearly_aliased_columns_are_both_kept():
    X, _ = linear(200, 2)
    X[:, 1] = X[:, 0] + 1e-8 * X[:, 1]
    result = lw.fit(X, X @ [1, 2], **PLAIN)
    assert_allclose(column(result)[1:], [1, 2], 1e-6)
    assert "aliased" not in codes(result)


@pytest.mark.parametrize("penalty", ["none", "l2", "l1"])
def test_a_constant_column_has_no_weight(penalty):
    X, y = linear(100, 3)
    X[:, 0], X[:, 1] = 0.1, 0.3
    X[5, 1] = 7
    result = lw.fit(X, y, penalty=penalty, holdout=0, split="ordered")
    assert by_term(result)["x0"] == 0
    assert by_term(result, "fold_weights")["x1"][0] == 0
    assert findings(result, "constant")[0].columns == ("x0",)


@pytest.mark.parametrize("splines", [False, True])
@pytest.mark.parametrize("penalty", ["l2", "l1", "elastic"])
@pytest.mark.parametrize("loss", ["mse", "huber"])
def test_whole_weights_equal_repeated_rows(loss, penalty, splines):
    frame = messy(outlier=False).assign(fold=np.arange(120) % 3)
    frame.loc[3, "w"] = 0
    options = {
        "penalty": penalty,
        "fold_column": "fold",
        "holdout": 0,
        "loss": loss,
        "splines": splines,
    }
    options |= {"strength": [0.01, 0.1]} if loss == "huber" else {}
    weighted = lw.fit(frame, "y", weights="w", **options)
    repeated = lw.fit(frame.loc[frame.index.repeat(frame.w)].drop(columns="w"), "y", **options)
    assert weighted.rows["dropped"] == 1
    assert_allclose(column(weighted), column(repeated), 1e-6, 1e-9)
    for name in ("strength", "score"):
        assert_allclose(weighted.search[name], repeated.search[name], 1e-7)
    assert weighted.scores["cv"] == pytest.approx(repeated.scores["cv"], rel=1e-7)


@pytest.mark.parametrize("penalty", ["l2", "l1", "elastic"])
@pytest.mark.parametrize("loss", ["mse", "mae", "quantile", "huber"])
@pytest.mark.sampled(3)
def test_shifting_and_scaling_the_target_does_the_same_to_predictions(loss, penalty):
    X, y = linear(61, 4, noise=4)
    options = {"loss": loss, "penalty": penalty, "folds": 2, "holdout": 0}
    base, moved = (lw.fit(X, each, **options).model.predict(X) for each in (y, (y + 100) * 1e6))
    assert_allclose(moved / 1e6 - 100, base, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rows", [100, 5000])
def test_pure_noise_is_called_out(rows, seed):
    noise = np.random.default_rng(seed).normal(size=(rows, 6))
    assert "no_signal" in codes(lw.fit(noise[:, 1:], noise[:, 0]))


def test_the_grid_grows_while_its_last_value_is_best():
    noise = np.random.default_rng(2).normal(size=(100, 6))
    strengths = lw.fit(noise[:, 1:], noise[:, 0]).search["strength"].to_pylist()
    assert len(strengths) > 31 and 10 < strengths[-1] <= 1e4
    assert_allclose(strengths[:31], [0, *np.logspace(-6, 1, 30)])


def test_a_table_sorted_by_its_target_is_shuffled():
    X, y = linear(300, 3)
    assert lw.fit(X[y.argsort()], np.sort(y)).scores["cv"]["r2"] > 0.5


@pytest.mark.parametrize("options", [{}, {"penalty": "l1"}, {"loss": "huber"}])
def test_a_rate_that_diverges_is_refused_with_the_largest_that_does_not(options):
    options = {"solver": "gd", "strength": 0.01, "epochs": 3000, **ALONE, **options}
    X, y = linear(100, 3)
    with pytest.raises(lw.InputError, match="largest stable rate") as error:
        lw.fit(X, y, learning_rate=5, **options)
    rate = float(str(error.value).split("here is ")[1].split(". ")[0])
    assert lw.fit(X, y, learning_rate=rate, **options).scores["train"]["r2"] > 0.5
    with pytest.raises(lw.InputError, match="diverges"):
        lw.fit(X, y, learning_rate=rate * 1.02, **options)


def test_separation_is_named_and_gets_no_p_value():
    result = lw.fit(
        {"x": [0, 0, 0, 0, 1, 1, 1, 1], "y": [0, 1, 0, 1, 1, 1, 1, 1]}, "y", penalty="none"
    )
    assert findings(result, "separation")[0].columns == ("x",)
    assert by_term(result, "p") == {"(intercept)": pytest.approx(1), "x": None}


def test_huber_finds_the_line_that_most_rows_are_on():
    x = np.arange(40.0)
    y = 3 * x + 1
    y[[3, 17, 30, 31]] += [50, -80, 200, 30]
    result = lw.fit(x, y, loss="huber")
    assert_allclose(column(result), [1, 3], 1e-9)
    assert result.converged


def test_a_level_with_one_row_has_no_robust_error():
    frame = messy(outlier=False).dropna()
    result = lw.fit(frame, "y", errors="robust", reference={"kind": "north"})
    unknown = {name for name, error in by_term(result, "se").items() if error is None}
    assert unknown == {"kind=aardvark", "kind=zebra"}
    assert ("kind",) in [finding.columns for finding in findings(result, "influential")]


def test_new_rows_are_matched_by_name_and_an_unseen_level_is_the_average():
    frame = messy(outlier=False).dropna()
    model = lw.fit(frame, "y").model
    assert_allclose(model.predict(frame[frame.columns[::-1]]), model.predict(frame), 1e-14)
    row = frame.iloc[:1]
    with pytest.warns(lw.PredictionWarning, match='unseen.*"kind" \\(1 row\\)'):
        unseen = model.predict(row.assign(kind="new"))
    every_level = pd.concat([row] * len(frame)).assign(kind=frame.kind.to_numpy())
    assert unseen[0] == pytest.approx(quietly(model.predict, every_level).mean())


def test_the_lasso_grid_reaches_down_to_rare_levels():
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=4000), np.arange(4000) % 100
    table = {"x": x, "shop": [f"s{code}" for code in codes]}
    y = 100 * x + rng.normal(size=100)[codes] + 0.1 * rng.normal(size=4000)
    assert lw.fit(table, y, penalty="l1").scores["holdout"]["rmse"] < 0.11


def test_a_reference_for_the_target_is_not_said_to_name_no_column():
    table = {"x": np.arange(20.0), "kind": ["a", "b"] * 10}
    with pytest.raises(lw.InputError, match="For two classes, use --positive"):
        lw.fit(table, "kind", reference={"kind": "a"})
