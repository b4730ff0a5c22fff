"""Tests of hypotheses, ANOVA, marginal effects, adjusted means and the band for the mean."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from panels import panel
from support import ALONE, by_term

import leastwise as lw
from leastwise.cli import main

ROWS = panel().dropna().reset_index(drop=True)


def close(ours, theirs, tolerance=1e-7):
    assert_allclose(ours, theirs, rtol=tolerance, atol=1e-11)


def fit(formula, **options):
    return lw.fit(ROWS, formula=formula, **ALONE | options)


def keyed(table, value):
    return dict(zip(table[0].to_pylist(), table[value].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["x = 0", "z = 0"], "x = 0, z = 0"),
        (["x = z = 0"], "x = 0, z = 0"),
        (["2 * x + z:x = 1 - z / 4"], "2 * x + x:z + 0.25 * z = 1"),
        (["`kind=b` = `kind=c`"], "kind[T.b] = kind[T.c]"),
        (["x = 0", "2 * x = 0"], "x = 0"),
    ],
)
def test_hypotheses_equal_statsmodels(ours, theirs):
    found = fit("y ~ x * z + kind", errors="hc1").test(*ours)
    expected = smf.ols("y ~ x * z + kind", ROWS).fit(cov_type="HC1").f_test(theirs)
    close([found["statistic"], found["p"]], [expected.fvalue, expected.pvalue])
    assert found["df"] == expected.df_num


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["xx = 0"], 'not a term. Did you mean "x"'),
        (["x * z = 0"], "not linear"),
        (["x > 0"], "Use ="),
        (["x = 0", "x = 1"], "contradict"),
        (["1 = 1"], "must depend on a term"),
        ([], "one or more"),
    ],
)
def test_a_hypothesis_that_cannot_be_tested_is_refused(texts, words):
    with pytest.raises(lw.InputError, match=words):
        fit("y ~ x + z").test(*texts)


def test_anova_is_of_type_two():
    formula = "y ~ kind * C(year) + x * z"
    theirs = sm.stats.anova_lm(smf.ols(formula, ROWS).fit(), typ=2).F.dropna()
    names = [name.replace("C(year)", "year") for name in theirs.index]
    ours = keyed(fit(formula).anova, "statistic")
    close([ours[name] for name in names], theirs)


@pytest.mark.parametrize(
    ("target", "loss", "family"),
    [("flag", "logistic", sm.families.Binomial), ("count", "poisson", sm.families.Poisson)],
)
def test_anova_under_a_link_is_by_likelihood_ratio(target, loss, family):
    def deviance(terms):
        return smf.glm(f"{target} ~ {terms}", ROWS, family=family()).fit(tol=1e-13).deviance

    ours = keyed(fit(f"{target} ~ kind * x", loss=loss).anova, "statistic")
    close(ours["kind"], deviance("x") - deviance("kind + x"))
    close(ours["kind:x"], deviance("kind + x") - deviance("kind * x"))


def test_marginal_effects_equal_statsmodels():
    theirs = smf.logit("flag ~ x + z", ROWS).fit(disp=0, tol=1e-13).get_margeff()
    ours = fit("flag ~ x + z").effects
    close(ours["effect"], theirs.margeff)
    close(ours["se"], theirs.margeff_se)


def test_marginal_effects_of_several_classes_equal_statsmodels():
    codes = ROWS.kind.map({"a": 0, "b": 1, "c": 2})
    model = sm.MNLogit(codes, sm.add_constant(ROWS[["x", "z"]]))
    theirs, result = model.fit(disp=0, tol=1e-13).get_margeff(), fit("kind ~ x + z")
    close(result.effects["effect"], theirs.margeff.ravel())
    close(result.effects["se"], theirs.margeff_se.ravel(), 1e-6)
    assert result.anova["df"].to_pylist() == [2, 2]


def test_what_depends_on_an_absorbed_or_aliased_term_is_null():
    effects = keyed(fit("y ~ x * schooling | worker").effects, "effect")
    assert effects["schooling"] is None and effects["x"] is not None
    for absent in ("a", "c"):
        rows = ROWS[(ROWS.kind != absent) | (ROWS.flag == 0)]
        means = keyed(lw.fit(rows, formula="y ~ kind * flag").means("kind"), "mean")
        assert [level for level, mean in means.items() if mean is None] == [absent]


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_anova_of_confounded_terms_equals_dropping_each():
    rows = ROWS.assign(late=ROWS.year >= 4, era=ROWS.year // 2)
    rows = rows[(rows.kind != "a") | (rows.era > 0)]

    def fitted(terms):
        return smf.ols(f"y ~ {terms}", rows).fit()

    whole = fitted("late + kind * C(era)")
    table = lw.fit(rows, formula="y ~ late + kind * C(era)").anova.to_pandas().set_index("source")
    for source, fewer, more in [
        ("late", "kind * C(era)", "late + kind * C(era)"),
        ("era", "late + kind", "late + kind + C(era)"),
        ("kind:era", "late + kind + C(era)", "late + kind * C(era)"),
    ]:
        df = fitted(fewer).df_resid - fitted(more).df_resid
        assert table.df[source] == df
        if df:
            close(
                table.statistic[source], (fitted(fewer).ssr - fitted(more).ssr) / df / whole.scale
            )


def test_an_effect_goes_through_every_term_of_its_column():
    result = fit("y ~ z + I(z^2) + x:z + (z > 2)")
    weight = by_term(result)
    expected = weight["z"] + 2 * weight["I(z^2)"] * ROWS.z.mean() + weight["x:z"] * ROWS.x.mean()
    close(keyed(result.effects, "effect")["z"], expected)


def test_effects_and_means_of_a_transformed_target_are_in_its_own_units():
    result = fit("log(z) ~ kind + x")
    predicted = [result.model.predict(ROWS.assign(kind=level)).mean() for level in "abc"]
    close(result.means("kind")["mean"], predicted)
    close(keyed(result.effects, "effect")["kind=c"], predicted[2] - predicted[0])


@pytest.mark.parametrize("loss", ["mse", "huber", "mae", "poisson", "negbin", "tweedie"])
def test_every_loss_with_errors_has_every_analysis(loss):
    result = fit("z ~ kind + x", loss=loss)
    errors = np.array(result.terms["se"])
    close(np.sqrt(result.covariance.diagonal()), errors)
    close(result.test("x = 0")["p"], by_term(result, "p")["x"])
    for values in (result.anova["p"], result.effects["se"], result.means("kind")["se"]):
        assert (np.array(values) > 0).all()


@pytest.mark.parametrize("errors", ["classical", "hc1"])
def test_the_band_for_the_mean_equals_statsmodels(errors, tmp_path):
    fit("y ~ x + kind", errors=errors).model.save(tmp_path / "model.json")
    theirs = smf.ols("y ~ x + kind", ROWS).fit(
        cov_type="HC1" if errors == "hc1" else "nonrobust", use_t=True
    )
    band = lw.load(tmp_path / "model.json").predict_interval(ROWS, 0.9, of="mean")
    close(band, theirs.get_prediction(ROWS).conf_int(alpha=0.1))


def test_the_band_of_a_rate_follows_its_offset():
    result = fit("count ~ x + offset(log(w))", loss="poisson")
    model = smf.glm("count ~ x", ROWS, family=sm.families.Poisson(), offset=np.log(ROWS.w))
    theirs = model.fit(tol=1e-13).get_prediction(ROWS, offset=np.log(ROWS.w)).conf_int()
    close(result.model.predict_interval(ROWS, of="mean"), theirs)


def test_a_penalised_or_pickled_result_says_what_it_lacks():
    with pytest.raises(lw.InputError, match='penalty="none"'):
        _ = lw.fit(ROWS, "y", features=["x"]).covariance
    result = fit("y ~ x + kind")
    copy = pickle.loads(pickle.dumps(result))
    assert copy.anova == result.anova and copy.test("x = 0") == result.test("x = 0")
    with pytest.raises(lw.InputError, match="no longer has its data"):
        _ = copy.effects


def test_a_named_column_is_shown_and_many_levels_fold(tmp_path):
    result = lw.fit(ROWS, formula="y ~ C(worker) + I(w / 1000) + kind")
    text = str(result)
    assert text.index("I(w / 1000)") < text.index("Scores") and "worker (79 terms)" in text
    assert "worker=5" not in text and "kind F(2, " in text
    assert "I(w / 1000)" in result.figures["weights"].layout.yaxis.ticktext
    penalised = lw.fit(ROWS, "y", features=["worker", "w"], categorical=["worker"])
    assert "\nw  " in str(penalised)


def test_the_command_line_tests_clusters_and_bands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("t.csv", index=False)
    asked = ["--formula", "y ~ x + z", "--cluster", "worker", "firm", "--hypothesis", "x = z"]
    assert main(["fit", "t.csv", *asked, "--save", "m.json", "--report", "r.html"]) == 0
    assert "Test of x = z: F(1, 11)" in capsys.readouterr().out
    assert main(["predict", "m.json", "t.csv", "--interval", "0.9", "--of", "mean"]) == 0
    assert capsys.readouterr().out.startswith("prediction,low,high")
