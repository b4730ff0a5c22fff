"""R's figures for textbook analyses, the size of each kind of test, and a long fuzz of formulas."""

import numpy as np
import pandas as pd
import pytest
from design.test_expressions import fuzz
from numpy.testing import assert_allclose
from public_tables import from_r
from support import ALONE, by_term

import leastwise as lw

WAGES = "log(wage) ~ educ + exper + I(exper^2) + tenure + female * married"
BIRTHS = "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui"
DEATHS = "I(10000 * fatal / pop) ~ beertax"
EVENTS = "Rate ~ factor(Quarter_Num) * (State == 'California') | State + Quarter_Num"
# R 4.5.3, fixest 0.14.2, sandwich 3.1.3 and lmtest 0.9.40: one term's weight and error.
FROM_R = [
    (
        "wooldridge/wage1",
        WAGES,
        {"errors": "hc1"},
        "I(exper^2)",
        -0.00059185769506,
        0.00010088343366,
    ),
    (
        "wooldridge/wage1",
        WAGES,
        {"errors": "hc2"},
        "female:married",
        -0.30764450575,
        0.073429686915,
    ),
    (
        "wooldridge/wage1",
        "lwage ~ educ + exper",
        {"where": "female == 1"},
        "educ",
        0.082314048123,
        0.010457842986,
    ),
    ("MASS/anorexia", "Postwt - Prewt ~ Treat", {}, "Treat=FT", 4.2578093306, 2.2996435165),
    ("AER/Fatalities", DEATHS, {}, "beertax", 0.36460544037, 0.062169833297),
    (
        "datasets/mtcars",
        "mpg ~ log(hp + 1) + scale(wt) + I(qsec > 18) + factor(cyl)",
        {"reference": {"cyl": "8"}},
        "scale(wt)",
        -2.7771694581,
        0.72163303539,
    ),
    (
        "AER/Fatalities",
        f"{DEATHS} | state + year",
        {"cluster": "state"},
        "beertax",
        -0.63997998571,
        0.35707834555,
    ),
    (
        "AER/Fatalities",
        f"{DEATHS} | state + year",
        {"cluster": ["state", "year"]},
        "beertax",
        -0.63997998571,
        0.32002094949,
    ),
    (
        "wooldridge/wagepan",
        "lwage ~ educ + black + expersq + married + union | nr + year",
        {"cluster": "nr"},
        "union",
        0.080001855349,
        0.022743100001,
    ),
    (
        "causaldata/organ_donations",
        EVENTS,
        {"cluster": "State", "reference": {"Quarter_Num": "3"}},
        "Quarter_Num=5:(State == 'California')",
        -0.020292307692,
        0.0044733350517,
    ),
    (
        "wooldridge/prminwge",
        "lprepop ~ lmincov + lusgnp + lprgnp + t",
        {"errors": "newey-west", "lags": 2},
        "lmincov",
        -0.21226124283,
        0.045718673743,
    ),
    (
        "MASS/Insurance",
        "Claims ~ factor(District) + Group + Age + offset(log(Holders))",
        {"loss": "poisson"},
        "District=4",
        0.23420532798,
        0.061673277229,
    ),
    (
        "datasets/UCBAdmissions",
        "Admit == 'Rejected' ~ Gender + Dept",
        {"weights": "Freq", "weights_are": "counts", "errors": "hc3"},
        "Gender=Male",
        0.099870088159,
        0.080453991707,
    ),
    (
        "wooldridge/card",
        "educ > 12 ~ nearc2 + black",
        {"weights": "weight"},
        "black",
        -1.0431695852,
        0.11386590903,
    ),
]


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-7)


@pytest.mark.parametrize(("table", "formula", "options", "term", "weight", "error"), FROM_R)
def test_terms_equal_rs(table, formula, options, term, weight, error):
    result = lw.fit(from_r(table), formula=formula, **options)
    close([by_term(result)[term], by_term(result, "se")[term]], [weight, error])


def test_the_wage_equations_tests_equal_rs():
    for errors, statistic, p, se in [
        ("classical", 16.915333324, 7.6506330218e-08, 0.045932769419),
        ("hc1", 18.65656468, 1.4999641398e-08, 0.045800012348),
    ]:
        result = lw.fit(from_r("wooldridge/wage1"), formula=WAGES, errors=errors)
        joint, gap = (
            result.test("exper = 0", "I(exper^2) = 0"),
            result.test("female + female:married = 0"),
        )
        close(
            [joint["statistic"], joint["p"], gap["estimate"], gap["se"]],
            [statistic, p, -0.41465301804, se],
        )


def test_within_r2_and_p_equal_fixests():
    result = lw.fit(
        from_r("AER/Fatalities"), formula=f"{DEATHS} | state + year", cluster=["state", "year"]
    )
    close(
        [result.inference["within_r2"], by_term(result, "p")["beertax"]],
        [0.036064690407, 0.092451092552],
    )


def test_the_logistic_models_analyses_equal_rs():
    result = lw.fit(from_r("MASS/birthwt"), formula=BIRTHS)
    close(
        [by_term(result, name)["ht"] for name in ("ratio", "ratio_low", "ratio_high")],
        [6.2569672941, 1.6126057478, 24.277254234],
    )
    close(
        result.anova.to_pandas().set_index("source").loc["race"], [2, 7.3441050149, 0.025424232929]
    )
    close(result.to_dict()["category_tests"][0]["statistic"], 7.0057010735)
    effects = result.effects.to_pandas().set_index("name").loc[["lwt", "smoke"], ["effect", "se"]]
    close(effects, [[-0.0027064690045, 0.0011834722003], [0.17046512404, 0.072957156216]])


def test_anova_and_means_equal_rs():
    teeth = lw.fit(from_r("datasets/ToothGrowth"), formula="len ~ supp * factor(dose)")
    close(teeth.anova["statistic"], [15.571979452, 91.999964893, 4.106991094])
    moore = lw.fit(from_r("carData/Moore"), formula="conformity ~ fcategory * partner.status")
    close(moore.anova["p"], [0.75956447355, 0.0028742299108, 0.022572441792])
    means = lw.fit(from_r("MASS/anorexia"), formula="Postwt ~ Prewt + Treat").means("Treat")
    close(means["mean"], [85.574328314, 81.477262786, 90.137390967])
    close(means["low"], [82.986984992, 78.732724102, 86.749834107])


def test_bands_equal_rs():
    runs = from_r("datasets/DNase").assign(w=lambda rows: 1 / rows.conc)
    model = lw.fit(runs, formula="density ~ conc", where="Run == 1 and conc < 2", weights="w").model
    new = {"conc": [0.5], "w": [2.0]}
    close(model.predict_interval(new, of="mean"), [[0.19675296604, 0.25453692369]])
    close(model.predict_interval(new), [[0.12249010596, 0.32879978377]])
    model = lw.fit(from_r("datasets/Formaldehyde"), formula="optden ~ carb").model
    close(model.predict_interval({"carb": [0.5]}, of="mean"), [[0.43340546665, 0.4530516762]])


def drifting(rng, shape):
    """Each step keeps half of the one before."""
    values = rng.normal(size=shape)
    for step in range(1, shape[0]):
        values[step] += 0.5 * values[step - 1]
    return values


def null_table(dependence, rng):
    """y owes nothing to x or z. There are 50 units in each of 40 periods."""
    period, unit = np.divmod(np.arange(2000), 50)
    parts = {
        "none": lambda: rng.normal(size=2000),
        "units": lambda: rng.normal(size=2000) + rng.normal(size=50)[unit],
        "both": lambda: (
            rng.normal(size=2000) + rng.normal(size=50)[unit] + rng.normal(size=40)[period]
        ),
        "rows": lambda: drifting(rng, (2000,)),
        "within units": lambda: (drifting(rng, (40, 50)) + rng.normal(size=50)).ravel(),
    }
    x, z, y = (parts.get(dependence, parts["none"])() for _ in range(3))
    y = y * (0.2 + np.abs(x)) if dependence == "variance" else y
    return pd.DataFrame({"x": x, "z": z, "y": y, "unit": unit, "period": period})


@pytest.mark.parametrize(
    ("dependence", "options"),
    [
        ("none", {}),
        *(("variance", {"errors": kind}) for kind in ("hc0", "hc1", "hc2", "hc3")),
        ("units", {"cluster": "unit"}),
        ("both", {"cluster": ["unit", "period"]}),
        ("rows", {"errors": "newey-west"}),
        ("within units", {"cluster": "unit", "absorb": ["unit", "period"]}),
    ],
    ids=str,
)
def test_a_test_at_five_percent_rejects_about_that_share_of_true_nulls(dependence, options):
    rng, chances = np.random.default_rng(0), []
    for _ in range(1000):
        result = lw.fit(null_table(dependence, rng), formula="y ~ x + z", **options, **ALONE)
        chances.append([result.test("x = 0")["p"], result.test("x = 0", "z = 0")["p"]])
    shares = (np.array(chances) < 0.05).mean(axis=0)
    print(dependence, options, shares)
    # Three standard errors of the simulation, and a point for the finite sample.
    assert (np.abs(shares - 0.05) < 0.03).all()


def test_a_long_fuzz_of_expressions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert fuzz(50_000, seed=1) > 1000 and not list(tmp_path.iterdir())
