import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn import metrics
from statsmodels.stats.outliers_influence import variance_inflation_factor
from support import ALONE, PLAIN, column, linear, messy, two_classes

import leastwise as lw


@pytest.fixture(scope="module")
def frame():
    frame = messy(300, outlier=False).query("kind not in ['aardvark', 'zebra']").dropna()
    return frame.assign(site=np.arange(len(frame)) % 17).drop(columns="c")


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["classical", "robust", "cluster"])
def test_least_squares_equals_statsmodels(frame, kind, weighted, intercept):
    how = {
        "classical": {},
        "robust": {"cov_type": "HC3"},
        "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": frame.site}},
    }[kind]
    formula = "y ~ kind + a + b" if intercept else "y ~ kind + a + b - 1"
    model = smf.wls(formula, frame, weights=frame.w if weighted else 1, hasconst=intercept)
    peer = model.fit(use_t=True, **how)
    options = {"cluster": "site"} if kind == "cluster" else {"errors": kind}
    result = lw.fit(frame, formula=formula, weights="w" if weighted else None, **options)
    low, high = peer.conf_int().T.to_numpy()
    theirs = {
        "weight": peer.params,
        "se": peer.bse,
        "t": peer.tvalues,
        "p": peer.pvalues,
        "low": low,
        "high": high,
    }
    for name, values in theirs.items():
        assert_allclose(column(result, name), values, 1e-8, err_msg=name)
    overall = {
        "r2": peer.rsquared,
        "adjusted_r2": peer.rsquared_adj,
        "f": peer.fvalue,
        "f_p": peer.f_pvalue,
    }
    for name, value in (overall | {"aic": peer.aic, "bic": peer.bic, "rows": peer.nobs}).items():
        assert_allclose(result.inference[name], value, 1e-8, err_msg=name)


@pytest.mark.parametrize("cluster", [None, "site"])
def test_logistic_equals_statsmodels(frame, cluster):
    frame = frame.assign(y=two_classes(frame.y.to_numpy()))
    how = {"cov_type": "cluster", "cov_kwds": {"groups": frame.site}} if cluster else {}
    peer = smf.logit("y ~ kind + a + b", frame).fit(disp=0, tol=1e-12, use_t=bool(cluster), **how)
    result = lw.fit(frame, formula="y ~ kind + a + b", penalty="none", cluster=cluster)
    assert_allclose(column(result), peer.params, 1e-8)
    assert_allclose(column(result, "se"), peer.bse, 1e-8)
    assert_allclose(column(result, "p"), peer.pvalues, 1e-7)
    assert_allclose([result.inference["aic"], result.inference["bic"]], [peer.aic, peer.bic], 1e-10)


@pytest.mark.parametrize("quantile", [0.5, 0.8])
def test_quantile_errors_equal_statsmodels_iid_form(quantile):
    X, y = linear(401, 3)
    peer = sm.QuantReg(y, sm.add_constant(X)).fit(quantile, vcov="iid", p_tol=1e-10, max_iter=5000)
    result = lw.fit(X, y, loss="quantile", quantile=quantile, errors="classical")
    assert_allclose(column(result, "se"), peer.bse, 1e-4)


def test_a_search_that_picks_zero_gives_no_p_values():
    result = lw.fit(*linear(200, 3, noise=0))
    assert result.strength == 0 and result.inference is None
    assert np.isnan(column(result, "p")).all()
    assert "--penalty none" in str(result)


def test_variance_inflation_is_always_given():
    X, y = linear(100, 4)
    X[:, 0] += 2 * X[:, 1]
    expected = [variance_inflation_factor(sm.add_constant(X), at) for at in range(1, 5)]
    assert_allclose(column(lw.fit(X, y, penalty="l1"), "vif")[1:], expected, 1e-9)


def test_row_diagnostics_equal_statsmodels(frame):
    peer = smf.ols("y ~ kind + a + b", frame).fit()
    ours = lw.fit(frame, "y", features=["kind", "a", "b"], penalty="none").diagnostics()
    assert_allclose(ours["residual"], peer.resid, atol=1e-10)
    assert_allclose(ours["leverage"], peer.get_influence().hat_matrix_diag, 1e-9)
    assert_allclose(ours["cooks_distance"], peer.get_influence().cooks_distance[0], 1e-8)


def test_exact_intervals_equal_statsmodels_from_the_saved_model(frame, tmp_path):
    peer = (
        smf.ols("y ~ kind + a + b", frame).fit().get_prediction(frame).conf_int(obs=True, alpha=0.1)
    )
    lw.fit(frame, "y", features=["kind", "a", "b"], penalty="none").model.save(tmp_path / "m.json")
    assert_allclose(lw.load(tmp_path / "m.json").predict_interval(frame, 0.9), peer, 1e-9)


@pytest.mark.parametrize("options", [{"strength": 0.05}, {"penalty": "none", "missing": "impute"}])
def test_importance_is_the_rise_in_error_on_refitting_without_the_column(options):
    frame = messy(outlier=False)
    frame["twin"] = frame.b + np.random.default_rng(0).normal(0, 0.3, len(frame))
    result = lw.fit(frame, "y", **options)
    assert sorted(entry["columns"] for entry in result.importance) == [
        ["a"],
        ["b", "twin"],
        ["c"],
        ["kind"],
        ["w"],
    ]
    for entry in result.importance:
        without = lw.fit(frame, "y", exclude=entry["columns"], **options)
        rise = without.scores["cv"]["rmse"] - result.scores["cv"]["rmse"]
        assert entry["rise"] == pytest.approx(rise, abs=1e-7)


def test_scores_equal_scikit_learns():
    X, y = linear(200, 3, noise=3)
    weights = np.linspace(1, 3, 200)
    options = {"split": "ordered", "refit": False, "weights": weights}
    result = lw.fit(X, y, **options)
    for part, rows in (("train", slice(160)), ("holdout", slice(160, None))):
        given = y[rows], result.model.predict(X[rows])
        mse = metrics.mean_squared_error(*given, sample_weight=weights[rows])
        mae = metrics.mean_absolute_error(*given, sample_weight=weights[rows])
        r2, total = metrics.r2_score(*given, sample_weight=weights[rows]), weights[rows].sum()
        expected = {
            "r2": r2,
            "rmse": mse**0.5,
            "mse": mse,
            "mae": mae,
            "sse": mse * total,
            "sae": mae * total,
        }
        assert result.scores[part] == pytest.approx(expected, rel=1e-10)
    guess = np.full(40, np.average(y[:160], weights=weights[:160]))
    assert result.baseline["holdout"]["mae"] == pytest.approx(
        metrics.mean_absolute_error(y[160:], guess, sample_weight=weights[160:])
    )
    pooled = metrics.r2_score(y[:160], result.points.unseen[:160], sample_weight=weights[:160])
    assert result.scores["cv"]["r2"] == pytest.approx(pooled)


def test_logistic_scores_equal_scikit_learns():
    X, y = linear(300, 2)
    X, labels = np.round(X), np.where(two_classes(y), "yes", "no")
    result = lw.fit(X, labels, strength=0.01, **ALONE)
    chance = result.model.predict_proba(X)
    assert result.scores["train"] == pytest.approx(
        {
            "log_loss": metrics.log_loss(labels, chance),
            "precision": metrics.precision_score(labels == "yes", chance >= 0.5),
            "recall": metrics.recall_score(labels == "yes", chance >= 0.5),
            "accuracy": metrics.accuracy_score(labels, result.model.predict(X)),
            "auc": metrics.roc_auc_score(labels, chance),
        }
    )


def test_converged_descent_on_raw_columns_gets_the_same_table():
    X, y = linear(60, 2)
    exact, descended = (
        lw.fit(X, y, standardize=False, solver=each, **PLAIN) for each in ("auto", "gd")
    )
    for name in ("weight", "std_weight", "se", "vif"):
        assert_allclose(column(descended, name), column(exact, name), 1e-7)
