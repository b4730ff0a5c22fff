import contextlib

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline
from support import ALONE, PLAIN, by_term, column, linear, messy, quietly, sums

import leastwise as lw


def same_fit(frame, ours, theirs=None):
    result, peer = lw.fit(frame, formula=ours, **PLAIN), smf.ols(theirs or ours, frame).fit()
    assert_allclose(np.sort(column(result)), np.sort(peer.params), 1e-7, 1e-10)
    assert_allclose(np.sort(column(result, "se")), np.sort(peer.bse), 1e-7)
    return result, peer


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("y ~ a * kind + b", None),
        ("y ~ a + a:kind", None),
        ("y ~ kind * C(w)", None),
        ("y ~ kind + a - 1", None),
        ("y ~ a * b - a", None),
        ("y ~ . - C", "y ~ a + b + kind + w"),
        ("y ~ . - c - b + log(B)", "y ~ a + np.log(b) + kind + w"),
        ("y ~ (. - c - kind)^2", "y ~ (a + b + w)**2"),
        ("y ~ a %in% kind", "y ~ a:kind"),
        ("y ~ kind / a", None),
        ("y ~ a + (0 + b)", "y ~ a + b - 1"),
        ("y ~ -1 + a + b + w - (w - 1)", "y ~ a + b"),
        ("y ~ (a + b) * (a + w) + b:a", "y ~ a + b + w + a:w + a:b + b:w"),
        ("y ~ . - c", "y ~ a + b + kind + w"),
        ("y ~ poly(b, 3) + a", "y ~ b + I(b**2) + I(b**3) + a"),
        ("y ~ log(a) + sqrt(b):kind + log1p(w)", "y ~ np.log(a) + np.sqrt(b):kind + np.log1p(w)"),
    ],
)
def test_formulas_give_statsmodels_fit(ours, theirs):
    frame = messy(400, outlier=False).query("kind not in ['aardvark', 'zebra']").dropna()
    result, peer = same_fit(frame, ours, theirs)
    assert_allclose(result.model.predict(frame), peer.fittedvalues, 1e-9)


def test_diamonds_and_credit(data_dir):
    diamonds, credit = (
        pd.read_csv(data_dir / "tables" / name) for name in ("diamonds.csv", "Credit.csv")
    )
    same_fit(
        diamonds,
        "log(price) ~ log(carat) * cut + color + clarity",
        "np.log(price) ~ np.log(carat) * cut + color + clarity",
    )
    same_fit(
        credit,
        "Balance ~ Income * Student + poly(Age, 2) + C(Cards)",
        "Balance ~ Income * Student + Age + I(Age**2) + C(Cards)",
    )


def test_quoted_names_and_term_names():
    frame = messy(outlier=False).dropna().rename(columns={"a": "floor area", "b": "b-2"})
    result = lw.fit(
        frame, formula='y ~ `floor area` + log(`b-2`) + Q("b-2"):w + poly(w, 2)', **PLAIN
    )
    assert result.term_names == ["(intercept)", "floor area", "log(b-2)", "w", "w^2", "b-2:w"]


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ a + open('{}', 'w')",
        "y ~ log(open('{}', 'w'))",
        "y ~ {{open('{}', 'w')}}",
        "y a",
        "~ a",
        "y ~ 2:a",
        "y ~ (",
        "y ~ " + "*".join("abcdefghijklmnopqrstuvwxyz"),
    ],
)
def test_what_is_not_a_formula_is_refused_and_never_run(formula, tmp_path):
    with pytest.raises(lw.InputError):
        lw.fit(messy(), formula=formula.format(tmp_path / "ran"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ . - kidn", 'no column "kidn". Did you mean "kind"'),
        ("y ~ a - b", 'minus removes a term, but "b" is not among'),
        ("y ~ a * a", r"Write I\(a\^2\)"),
        ("y ~ a / b", "would not divide"),
        ("y ~ C(w) + a:w", r"Write C\(w\) in every term"),
        ("y ~ a + log(b", r'"\(" at character 12 .* never closed'),
        ("y ~ a + b)", r'"\)" at character 10 .* closes nothing'),
        ("y ~ `a + b", "quote ` at character 5 .* never closed"),
        ("y ~ floor area", 'no column "floor area".*Join terms with'),
        ("y ~ a +", "ends where a column should follow"),
        ("y ~ " + "(" * 500 + "a" + ")" * 500, "nest more than"),
    ],
)
def test_what_would_fit_another_model_is_refused_with_the_way_to_write_it(formula, words):
    with pytest.raises(lw.InputError, match=words):
        lw.fit(messy(), formula=formula)


def test_names_may_hold_dots_and_be_keywords():
    names = {"y": "price.usd", "a": "yield", "w": "class", "b": "1stFlr"}
    frame = messy(outlier=False).dropna().drop(columns=["c", "kind"]).rename(columns=names)
    result = lw.fit(frame, formula="log(price.usd) ~ .")
    assert result.model.features == ["yield", "1stFlr", "class"]
    result = lw.fit(frame, formula="price.usd ~ log(yield) + C(class) + 1stFlr")
    assert result.term_names[1:] == ["log(yield)", "class=2", "class=3", "1stFlr"]


def test_a_column_taken_out_of_the_dot_is_not_examined():
    frame = sums(50).assign(dirty=[*map(str, range(49)), "oops"])
    assert len(lw.fit(frame, formula="y ~ . - Dirty").model.features) == 4


def test_any_run_of_tokens_is_fitted_or_refused():
    pieces = [*"ab.01+-*:/^()~`, ", "kind", "2", "log(", "poly(", "C(", "%in%", "a", "+", "b"]
    rng, frame, fitted = np.random.default_rng(0), messy(60, outlier=False), 0
    for _ in range(1500):
        with contextlib.suppress(lw.InputError):
            lw.fit(frame, formula="y ~ " + " ".join(rng.choice(pieces, rng.integers(1, 6))))
            fitted += 1
    assert fitted > 50


@pytest.mark.parametrize("formula", ["y ~ log(b)", "log(b) ~ a"])
def test_the_log_of_zero_names_its_column_and_row(formula):
    frame = messy()
    frame.loc[41, "b"], frame.loc[3, "y"] = 0, np.nan
    with pytest.raises(lw.InputError, match='"b" holds 0 in row 42'):
        lw.fit(frame, formula=formula)


@pytest.mark.parametrize(
    ("transform", "undo"), [("log", np.exp), ("log1p", np.expm1), ("sqrt", np.square)]
)
def test_a_transformed_target_comes_back_as_a_mean_in_its_own_units(transform, undo):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 20_000)
    table = {"x": x, "y": undo(4 + x + 0.7 * rng.normal(size=len(x)))}
    middle, formula = {"x": [0.5]}, f"{transform}(y) ~ x"
    result = lw.fit(table, formula=formula, penalty="none")
    assert result.to_dict()["scale"] == f"{transform}(y)" and f"scale of {transform}(y)" in str(
        result
    )
    assert result.model.predict(table).mean() == pytest.approx(table["y"].mean(), rel=0.004)
    assert_allclose(
        result.model.predict_interval(middle)[0], undo(4.5 + 0.7 * np.array([-1.96, 1.96])), 0.02
    )
    median = lw.fit(table, formula=formula, loss="mae", **ALONE).model
    assert median.predict(middle)[0] == pytest.approx(undo(4.5), rel=0.02)


@pytest.mark.parametrize("loss", ["mse", "huber"])
def test_splines_are_natural_cubics_with_knots_at_quantiles(loss):
    X, _ = linear(1001, 2)
    knots = np.quantile(X[:, 0], [0.05, 0.275, 0.5, 0.725, 0.95], method="inverted_cdf")
    spline = CubicSpline(knots, [0, 2, -1, 1, 3], bc_type="natural")

    def truth(X):
        inside = np.clip(X[:, 0], knots[0], knots[-1])
        return spline(inside) + spline(inside, 1) * (X[:, 0] - inside) + X[:, 1]

    result = lw.fit(X, truth(X), splines=True, loss=loss, **PLAIN)
    assert_allclose(quietly(result.model.predict, 10 * X), truth(10 * X), atol=1e-8)


def test_a_column_with_few_values_does_not_bend():
    assert "spline(w)[1]" not in by_term(lw.fit(messy(), "y", splines=True))


def test_splines_improve_abalone():
    straight, bent = (
        lw.fit("example:abalone", "rings", holdout=0, splines=each) for each in (False, True)
    )
    assert straight.scores["cv"]["rmse"] == pytest.approx(2.22, abs=0.015)
    assert bent.scores["cv"]["rmse"] <= 2.13
