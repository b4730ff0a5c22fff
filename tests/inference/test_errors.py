"""Each kind of standard error, against statsmodels or a written-out sandwich."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from panels import movers, panel
from scipy import sparse
from scipy.sparse.linalg import splu
from support import ALONE, by_term, codes, column, findings, quietly

import leastwise as lw
from leastwise.tables import parts

FORMULA = "y ~ x + z + I(z**2)"


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("kind", ["hc0", "hc1", "hc2", "hc3"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_hc_covariances_equal_statsmodels(kind, weights):
    frame, whole = panel(), panel().dropna()
    ours = lw.fit(frame, formula=FORMULA, errors=kind, weights=weights, **ALONE)
    theirs = smf.wls(FORMULA, whole, weights=whole.w if weights else 1.0).fit(cov_type=kind.upper())
    close(ours.covariance, theirs.cov_params())


def test_hc0_under_a_link_equals_statsmodels():
    frame = panel().dropna()
    ours = lw.fit(frame, formula="count ~ x + z", loss="poisson", errors="hc0", **ALONE)
    theirs = smf.glm("count ~ x + z", frame, family=sm.families.Poisson())
    close(ours.covariance, theirs.fit(cov_type="HC0", tol=1e-13).cov_params())


@pytest.mark.parametrize("lags", [0, 1, 5])
def test_newey_west_equals_statsmodels_in_any_row_order(lags):
    frame = panel().dropna().assign(step=lambda rows: np.arange(len(rows)))
    options = {"maxlags": lags, "use_correction": True}
    theirs = smf.ols(FORMULA, frame).fit(cov_type="HAC", cov_kwds=options).cov_params()
    asked = {"formula": FORMULA, "errors": "newey-west", "lags": lags, **ALONE}
    close(lw.fit(frame, **asked).covariance, theirs)
    close(lw.fit(frame.sample(frac=1, random_state=0), time="step", **asked).covariance, theirs)


def test_rows_of_one_time_are_one_period():
    frame = panel().dropna()
    ours = lw.fit(frame, formula=FORMULA, errors="newey-west", time="year", lags=2, **ALONE)
    options = {"time": frame.year.to_numpy(), "maxlags": 2, "use_correction": "cluster"}
    theirs = smf.ols(FORMULA, frame).fit(cov_type="nw-groupsum", cov_kwds=options)
    close(ours.covariance, theirs.cov_params())
    assert ours.test("x = 0")["residual_df"] == 6 and "few_clusters" in codes(ours)


def test_a_trending_series_is_found_to_follow_time():
    rng = np.random.default_rng(0)
    y = np.arange(300) / 10 + rng.normal(size=300).cumsum() / 3 + 9 * (np.arange(300) > 150)
    y += rng.normal(size=300) / 2
    assert "time_order" in codes(lw.fit({"x": rng.normal(size=300), "y": y}, formula="y ~ x"))


@pytest.mark.parametrize(
    ("formula", "words"),
    [("y ~ kind:year | year", r"I\(year\) for the number"), ("y ~ x | w", "no degree of freedom")],
)
def test_fixed_effects_that_would_fit_another_model_are_refused(formula, words):
    with pytest.raises(lw.InputError, match=words):
        lw.fit(panel(), formula=formula)


def meat(scores, labels):
    sums = scores.groupby(labels).sum().to_numpy()
    return sums.T @ sums


def test_two_way_clusters_are_the_two_ways_less_their_overlap():
    frame = panel(firms=30).dropna()
    ours = lw.fit(frame, formula="y ~ x + z", cluster=["worker", "firm"], **ALONE)
    theirs = smf.ols("y ~ x + z", frame).fit()
    scores = theirs.model.data.orig_exog.mul(theirs.resid, axis=0)
    total = meat(scores, frame.worker) + meat(scores, frame.firm)
    total -= meat(scores, [frame.worker, frame.firm])
    bread, rows = theirs.normalized_cov_params.to_numpy(), len(frame)
    close(ours.covariance, bread @ total @ bread * 30 / 29 * (rows - 1) / (rows - 3))


@pytest.mark.parametrize("errors", ["classical", "hc1", "hc3"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_fixed_effects_equal_written_out_indicators(errors, weights):
    frame, whole = panel(), panel().dropna()
    ours = lw.fit(frame, formula="y ~ x + z | worker + firm + year", errors=errors, weights=weights)
    model = smf.wls(
        "y ~ x + z + C(worker) + C(firm) + C(year)", whole, weights=whole.w if weights else 1.0
    )
    theirs = model.fit(cov_type="nonrobust" if errors == "classical" else errors.upper())
    assert ours.term_names == ["x", "z"] and ours.inference["df"] == theirs.df_resid
    close(column(ours), theirs.params[["x", "z"]])
    close(column(ours, "se"), theirs.bse[["x", "z"]])
    close(ours.inference["r2"], theirs.rsquared)
    assert_allclose(lw.load(saved(ours)).predict(whole), theirs.fittedvalues, atol=1e-7)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(result):
    result.model.save("model.json")
    return "model.json"


def test_effects_nested_in_the_clusters_cost_no_degree_of_freedom():
    frame = panel().dropna()
    ours = lw.fit(frame, "y", features=["x"], absorb=["worker", "year"], cluster="worker")
    model = smf.ols("y ~ x + C(worker) + C(year)", frame)
    options = {"groups": frame.worker, "use_correction": False}
    raw, rows = model.fit(cov_type="cluster", cov_kwds=options).bse["x"], len(frame)
    close(column(ours, "se"), [raw * (80 / 79 * (rows - 1) / (rows - 1 - 7)) ** 0.5])


def test_singletons_change_nothing_but_their_count():
    frame = panel().dropna().reset_index(drop=True)
    extra = frame.reindex([*frame.index, 0, 1, 2]).reset_index(drop=True)
    # The last is alone only once the one before it has gone.
    extra.loc[len(frame) :, ["worker", "firm"]] = [[900, 1], [901, 50], [901, 2]]
    asked = {"formula": "y ~ x | worker + firm", "cluster": "worker"}
    without, found = lw.fit(frame, **asked), lw.fit(extra, **asked)
    assert found.inference.pop("singletons") == 3 and without.inference.pop("singletons") == 0
    assert found.inference == pytest.approx(without.inference)
    close(column(found, "se"), column(without, "se"))


@pytest.mark.parametrize("term", ["schooling", "I(schooling + year)"])
def test_what_the_effects_absorb_is_named_and_has_no_estimate(term):
    result = lw.fit(panel(), formula=f"y ~ {term} + x | worker + year")
    assert by_term(result)[term] is None and by_term(result, "p")[term] is None
    assert term in findings(result, "aliased")[0].message and "absorbed" in str(result)
    close(by_term(result)["x"], column(lw.fit(panel(), formula="y ~ x | worker + year"))[0])
    assert result.figures


def test_a_panel_with_few_movers_is_solved_exactly():
    frame = movers(workers=3000, firms=600, years=8, share=0.1)
    rows, ones = np.arange(len(frame)), np.ones(len(frame))
    workers, firms = (sparse.csc_array((ones, (rows, frame[name]))) for name in ("worker", "firm"))
    design = sparse.hstack([frame[["x"]].to_numpy(), workers, firms], format="csc")
    gram = design.T @ design + 1e-10 * sparse.eye_array(design.shape[1])
    exact = splu(gram.tocsc()).solve(design.T @ frame.y.to_numpy())[0]
    result = lw.fit(frame, formula="y ~ x | worker + firm", cluster="firm")
    close(column(result), [exact])
    assert "not_converged" not in codes(result)


@pytest.mark.parametrize(
    "options",
    [
        {"formula": FORMULA, "errors": "newey-west", "lags": 9},
        {"formula": FORMULA, "errors": "newey-west", "time": "year"},
        {"formula": FORMULA, "cluster": ["worker", "firm"], "where": "kind != 'a' or z > 1"},
        {"formula": "y - z ~ scale(x) | worker + firm", "cluster": ["worker", "year"]},
    ],
)
def test_a_stream_of_small_parts_gives_the_same_errors(options, monkeypatch):
    frame = panel()
    whole = lw.fit(frame, **options, **ALONE)
    monkeypatch.setattr(parts, "MOST_ROWS", 7)
    streamed = lw.fit(frame, **options, **ALONE)
    close(streamed.covariance, whole.covariance)
    close(streamed.effects["se"], whole.effects["se"])


def test_a_new_level_of_a_fixed_effect_is_the_average_one_and_is_warned_of():
    model = lw.fit(panel(), formula="y ~ x | worker").model
    with pytest.warns(lw.PredictionWarning, match='unseen in training.*"worker"'):
        model.predict({"x": [0.0], "worker": [5000]})
    rows = panel().dropna().assign(x=0.0)
    close(quietly(model.predict, {"x": [0.0], "worker": [5000]}), [model.predict(rows).mean()])
