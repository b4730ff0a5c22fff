"""Defaults that depend on the data, which give way rather than cause a refusal."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import ALONE, by_term, codes, column, linear, quietly, sums

import leastwise as lw


@pytest.mark.parametrize("seed", range(2))
def test_a_formula_that_lists_its_terms_is_least_squares_on_every_row(seed):
    frame = sums(445).assign(treated=np.arange(445) % 3 == 0)
    result = lw.fit(frame, formula="y ~ treated", seed=seed)
    difference = frame.y[frame.treated].mean() - frame.y[~frame.treated].mean()
    assert by_term(result)["treated=True"] == pytest.approx(difference, rel=1e-12)
    assert result.inference and "no penalty" in result.notes[0]


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y ~ ."},
        {"formula": "y ~ x0 + x1", "penalty": "l2"},
        {"formula": "y ~ x0 + x1", "select": "1se"},
        {"formula": "y ~ x0 + x1", "strength": 0.1},
    ],
)
def test_a_dot_or_any_word_on_the_penalty_keeps_ridge(options):
    assert lw.fit(sums(100), **options).to_dict()["penalty"] == "l2"


def gappy():
    frame = sums(300)
    frame.loc[:170, "x0"], frame.loc[140:, "x1"] = np.nan, np.nan
    return frame


def test_a_formula_with_too_many_gaps_or_terms_stays_ridge_and_says_so():
    result = lw.fit(gappy(), formula="y ~ x0 + x1 + x2")
    assert (result.to_dict()["penalty"], result.rows["dropped"]) == ("l2", 0)
    assert "Only 0 of 300 rows are complete" in result.notes[0] and "ridge" in result.notes[0]
    crowded = sums(60, 70)
    result = lw.fit(crowded, formula="y ~ " + " + ".join(crowded.columns[:-1]))
    assert result.to_dict()["penalty"] == "l2" and "70 terms are too many" in result.notes[0]


@pytest.mark.parametrize(
    "options", [{"loss": "huber"}, {"loss": "mae"}, {"penalty": "none"}, {"errors": "robust"}]
)
def test_gaps_are_filled_where_dropping_would_leave_too_little(options):
    result, told = (lw.fit(gappy(), "y", **options, **each) for each in ({}, {"missing": "impute"}))
    assert_allclose(column(result), column(told))
    assert "gaps are filled" in result.notes[0]
    with pytest.raises(lw.InputError, match="Too few rows"):
        lw.fit(gappy(), "y", missing="drop", **options)


def test_huber_fits_ames(data_dir):
    result = lw.fit(data_dir / "tables" / "ames-train.csv", "SalePrice", loss="huber", folds=0)
    assert result.rows["dropped"] == 0 and result.scores["holdout"]["mae"] < 20_000


def test_a_robust_loss_on_a_wide_table_gets_a_penalty():
    assert lw.fit(*linear(30, 700), loss="huber", folds=2).to_dict()["penalty"] == "l2"


@pytest.mark.parametrize(
    "options",
    [
        {"folds": 60},
        {"group": np.arange(60) % 2},
        {"fold_column": np.arange(60) // 10, "split": "ordered"},
    ],
)
def test_the_default_holdout_gives_way_but_one_that_was_asked_for_does_not(options):
    frame = sums(60)
    result = lw.fit(frame, "y", **options)
    assert result.rows["holdout"] == 0 and "cannot spare a holdout" in result.notes[0]
    with pytest.raises(lw.InputError):
        lw.fit(frame, "y", holdout=0.2, **options)


def test_the_ridge_grid_grows_down_while_its_weakest_value_is_best():
    rng = np.random.default_rng(0)
    # As in a spectrum, the signal lies in directions that the columns hardly vary in.
    latent, spreads = rng.normal(size=(1120, 90)), np.geomspace(1, 1e-8, 90)
    X = latent * spreads @ np.linalg.qr(rng.normal(size=(90, 90)))[0]
    y = latent[:, 36:46].sum(axis=1) + 0.5 * rng.normal(size=1120)
    data = {"data": X[:120], "target": y[:120], "test": (X[120:], y[120:])}
    result, usual = lw.fit(**data), lw.fit(**data, grid=[1e-6, 10, 30])
    assert 0 < result.strength < 1e-7
    assert result.scores["holdout"]["rmse"] < 0.85 * usual.scores["holdout"]["rmse"]
    assert (np.diff(result.search["strength"]) > 0).all()


def test_the_grid_stays_as_it_is_where_no_penalty_is_best():
    X, y = linear(200, 3, noise=1e-7)
    assert len(lw.fit(X, y).search) == 31


@pytest.mark.parametrize("loss", ["mse", "huber"])
@pytest.mark.parametrize("options", [{"penalty": "none"}, {"strength": 0}])
def test_descent_on_a_wide_table_says_whether_it_converged(options, loss):
    X, y = linear(40, 700)
    early = lw.fit(X, y, loss=loss, solver="gd", epochs=1, **ALONE, **options)
    assert not early.converged and "not_converged" in codes(early)
    if loss == "mse":
        finished = lw.fit(X, y, solver="gd", **ALONE, **options)
        assert finished.converged and finished.inference is None
        assert_allclose(finished.model.predict(X), y, atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_a_vanishing_lasso_on_classes_that_separate_stays_finite(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.exponential(1.5, 49), "lone": np.nan, "y": np.arange(49) < 2})
    frame.loc[46, "lone"] = 1.5
    result = lw.fit(frame, formula="y ~ spline(x) + log(x) + x:lone", penalty="l1", strength=1e-12)
    assert np.isfinite(quietly(result.model.predict_proba, frame)).all()
    assert result.scores["train"]["log_loss"] < -np.log(47 / 49) + 2 / 49 * np.log(47 / 2)


def test_huge_unscaled_columns_leave_a_logistic_fit_finite():
    X = np.random.default_rng(0).normal(size=(6, 3)) * [1e40, 1e-40, 100]
    result = lw.fit(X, [0, 1, 1, 1, 1, 1], penalty="l2", standardize=False)
    assert np.isfinite(result.model.predict_proba(X)).all()


def test_huber_converges_where_most_targets_tie():
    X, _ = linear(12, 5)
    y = np.array([1.7, 1.1, 0, 0, 0, 2.4, 2.0, 0, 0, 0, 0, 0])
    result = lw.fit(X, y, loss="huber", penalty="elastic", l1_ratio=1e-6, strength=1000, **ALONE)
    assert result.converged
    assert_allclose(result.model.predict(X), 0, atol=1e-6)
