"""Robust, clustered and weighted standard errors, against formulas written out on the rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from support import ALONE, PLAIN, by_term, codes, column, findings, linear, two_classes

import leastwise as lw

LOSSES = [{"loss": name} for name in ("mse", "logistic", "huber", "mae")]
LOSSES.append({"loss": "quantile", "quantile": 0.3})
each_loss = pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss["loss"])


def table(loss, rows=301):
    X, y = linear(rows, 2)
    return X, two_classes(y) if loss["loss"] == "logistic" else y


def hall_sheather(share, rows):
    point = stats.norm.ppf(share)
    shape = 1.5 * stats.norm.pdf(point) ** 2 / (2 * point**2 + 1)
    return (stats.norm.ppf(0.975) ** 2 * shape / rows) ** (1 / 3)


def derivatives(loss, y, fitted):
    residuals, share = y - fitted, loss.get("quantile", 0.5)
    if loss["loss"] == "mse":
        return residuals, np.ones(len(y))
    if loss["loss"] == "logistic":
        chances = 1 / (1 + np.exp(-fitted))
        return y - chances, chances * (1 - chances)
    if loss["loss"] == "huber":
        edge = 1.345 * np.median(np.abs(residuals)) / 0.6745
        return residuals.clip(-edge, edge), 1.0 * (np.abs(residuals) <= edge)
    reach = hall_sheather(share, len(y))
    width = min(y.std(), stats.iqr(residuals) / 1.34)
    width *= stats.norm.ppf(share + reach) - stats.norm.ppf(share - reach)
    return share - (residuals < 1e-7), np.maximum(0.75 * (1 - (residuals / width) ** 2), 0) / width


@each_loss
@pytest.mark.parametrize("kind", ["robust", "cluster"])
def test_sandwiches_equal_their_formulas(loss, kind):
    X, y = table(loss)
    sites, design = np.arange(301) % 23, sm.add_constant(X)
    how = {"cluster": sites} if kind == "cluster" else {"errors": kind}
    result = lw.fit(X, y, **loss, **how, **ALONE)
    gradients, curvatures = derivatives(loss, y, design @ column(result))
    bread, scores = np.linalg.inv(design.T * curvatures @ design), design * gradients[:, None]
    if kind == "cluster":
        scores = pd.DataFrame(scores).groupby(sites).sum().to_numpy() * (23 / 22 * 300 / 298) ** 0.5
    else:
        scores /= 1 - (curvatures * np.vecdot(design @ bread, design))[:, None]
    errors = np.linalg.norm(scores @ bread, axis=0)
    assert_allclose(column(result, "se"), errors, 1e-6)
    if kind == "cluster":
        assert_allclose(column(result, "p"), 2 * stats.t.sf(abs(column(result) / errors), 22), 1e-5)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_quantile_errors_equal_quantregs_nid(share):
    engel = sm.datasets.engel.load_pandas().data
    result = lw.fit(engel, "foodexp", loss="quantile", quantile=share)
    from_r = {0.1: [29.397678798, 0.040240167669], 0.5: [19.250660252, 0.028277209684]}
    assert_allclose(column(result, "se"), from_r[share], 1e-7)
    assert "heteroscedastic" in codes(result)


@each_loss
@pytest.mark.parametrize(
    "how", [{}, {"errors": "classical"}, {"errors": "robust"}, {"cluster": "site"}]
)
def test_counts_give_the_errors_of_repeated_rows(loss, how):
    X, y = table(loss)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(y=y, site=np.arange(301) % 23)
    frame["n"] = np.random.default_rng(0).integers(1, 4, 301)
    options = {"features": ["a", "b"], **loss, **how, **PLAIN}
    counted = lw.fit(frame, "y", weights="n", weights_are="counts", **options)
    repeated = lw.fit(frame.loc[frame.index.repeat(frame.n)], "y", **options)
    assert np.isfinite(column(counted, "p")).all()
    for name in ("se", "p"):
        assert_allclose(column(counted, name), column(repeated, name), 1e-5)
    assert counted.inference == pytest.approx(repeated.inference | {"weights_are": "counts"})


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("meaning", [None, "precision"])
def test_logistic_weights_that_are_no_counts_have_no_scale(meaning):
    X, y = table({"loss": "logistic"})
    weights = np.random.default_rng(0).uniform(500, 3000, 301)
    peer = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), var_weights=weights)
    how = {"scale": "X2"} if meaning else {"cov_type": "HC0"}
    expected = peer.fit(tol=1e-13, **how).bse * (1 if meaning else (301 / 300) ** 0.5)
    result = lw.fit(X, y, weights=weights, weights_are=meaning, **PLAIN)
    assert_allclose(column(result, "se"), expected, 1e-6)
    assert ("inverse variances" if meaning else "sampling weights") in " ".join(str(result).split())


def test_logistic_leverage_and_distance_equal_statsmodels():
    X, y = table({"loss": "logistic"})
    peer = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit(tol=1e-13).get_influence()
    ours = lw.fit(X, y, **PLAIN).diagnostics()
    assert_allclose(ours["leverage"], peer.hat_matrix_diag, 1e-6)
    assert_allclose(ours["cooks_distance"], peer.cooks_distance[0], 1e-6)


@each_loss
def test_clusters_that_the_fit_passes_through_give_no_p_value(loss):
    X, y = table(loss, 400)
    frame = pd.DataFrame({"x": X[:, 0], "y": y, "firm": np.arange(400) // 50})
    frame["treated"] = 1 * (frame.firm == 0)
    for terms, withheld in (("x + C(firm)", "firm=3"), ("x + treated", "treated")):
        result = lw.fit(frame, formula=f"y ~ {terms}", cluster="firm", **loss, **ALONE)
        assert by_term(result, "p")[withheld] is None and by_term(result, "p")["x"] is not None
        assert "no standard error" in findings(result, "few_clusters")[0].message


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_tied_targets_give_no_p_value(loss):
    rng = np.random.default_rng(0)
    for _ in range(10):
        X, shares = rng.normal(size=(300, 2)), [0.1, 0.4, 0.5] if loss == "mae" else [0.8, 0.1, 0.1]
        result = lw.fit(X, rng.choice(3, 300, p=shares), loss=loss, **ALONE)
        assert np.isnan(column(result, "p")).all() and "ties" in codes(result)


@pytest.mark.parametrize("options", [{}, {"errors": "robust"}, {"loss": "mae"}, {"loss": "huber"}])
def test_an_exact_fit_gives_no_p_value(options):
    X, _ = linear(50, 3)
    result = lw.fit(X, 0.3 + 0.7 * X[:, 0], **options, **PLAIN)
    assert np.isnan(column(result, "p")).all() and result.inference["f_p"] is None
