"""Each sentence is a claim. The long checks measure how often each finding is right."""

import shlex

import numpy as np
import pandas as pd
import pytest
from support import PLAIN, by_term, codes, findings, linear, sums

import leastwise as lw
from leastwise.cli import main
from leastwise.remedy import as_flags


def flat(result):
    return " ".join(str(result).split())


def followed(frame, code, **options):
    """The fits before and after a finding's remedy."""
    before = lw.fit(frame, **options)
    [finding] = findings(before, code)
    assert finding.remedy
    return before, lw.fit(frame, **options | finding.remedy)


@pytest.fixture
def faulty():
    frame, rng = sums(600), np.random.default_rng(1)
    frame["zip code"] = rng.integers(0, 30, 600) * 37 + 10_000
    frame["y"] += 2 * rng.normal(size=30)[(frame["zip code"] - 10_000) // 37]
    frame["y"] += 1.5 * frame.x0 * frame.x1 + frame.x2**2
    return frame.assign(copy=2 * frame.x3, same=1.0)


@pytest.mark.parametrize("code", ["codes", "nonlinear", "aliased", "constant"])
@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "exclude": ["x3"], "features": None},
        {"target": "y", "features": ["x0", "x1", "x2", "x3", "copy", "same", "zip code"]},
        {"formula": "y ~ ."},
        {"formula": "y ~ x0 + x1 + x2 + x3 + copy + same + `zip code`", "errors": "robust"},
    ],
)
def test_a_remedy_cures_its_finding_whatever_options_were_given(faulty, code, options):
    before, after = followed(faulty.assign(x4=faulty.x3), code, **options)
    assert not {each.columns for each in findings(before, code)} & {
        each.columns for each in findings(after, code)
    }
    assert after.scores["cv"]["rmse"] < 1.01 * before.scores["cv"]["rmse"]


def test_a_remedy_is_flags_in_the_terminal_and_keywords_in_python(faulty, tmp_path, capsys):
    faulty.to_csv(path := tmp_path / "t.csv", index=False)
    result, command = lw.fit(path, "y"), ["fit", str(path), "--target", "y"]
    assert "categorical=['zip code']" in flat(result)
    assert main(command) == 0
    assert "--categorical 'zip code'" in " ".join(capsys.readouterr().out.split())
    for finding in [finding for finding in result.findings if finding.remedy]:
        assert main([*command, *shlex.split(as_flags(finding.remedy))]) == 0


@pytest.mark.parametrize(
    "options",
    [
        {"quantile": 0.9},
        {"errors": "robust", "penalty": "l1", "select": "1se"},
        {"epochs": 10},
        {"weights_are": "counts"},
        {"folds": 0, "penalty": "l2"},
        {"solver": "gd", "learning_rate": 50},
        {"formula": "y ~ x0", "features": ["x1"]},
        {"formula": "x0 ~ x1"},
    ],
)
def test_an_error_carries_a_remedy_that_is_accepted(options):
    options = {"target": "y", **options}
    with pytest.raises(lw.InputError) as refusal:
        lw.fit(sums(80), **options)
    assert refusal.value.__notes__[0].startswith("In Python: ")
    assert lw.fit(sums(80), **options | refusal.value.remedy).scores["train"]


@pytest.mark.parametrize("options", [{}, {"penalty": "none"}, {"loss": "huber"}])
def test_the_largest_stable_rate_is_accepted(options):
    options = {"solver": "gd", "epochs": 20, **options}
    with pytest.raises(lw.InputError) as refusal:
        lw.fit("example:abalone", "rings", learning_rate=5, **options)
    rate = float(str(refusal.value).split("here is ")[1].split(". ")[0])
    assert lw.fit("example:abalone", "rings", learning_rate=rate, **options).descent.rate == rate
    with pytest.raises(lw.InputError):
        lw.fit("example:abalone", "rings", learning_rate=1.02 * rate, **options)


@pytest.mark.parametrize(("rate", "blamed"), [(2, "too high"), (1e-4, "more epochs.")])
def test_descent_on_a_kink_blames_the_right_option(rate, blamed):
    options = {"target": "y", "loss": "mae", "solver": "gd", "learning_rate": rate, "epochs": 2000}
    before, after = followed(sums(200), "not_converged", **options, **PLAIN)
    assert blamed in before.findings[0].message
    assert after.scores["train"]["mae"] < before.scores["train"]["mae"]


def test_a_linear_logit_with_rare_positives_is_not_called_curved():
    rng = np.random.default_rng(0)
    for _ in range(10):
        X = rng.normal(size=(5000, 5))
        y = rng.logistic(size=5000) < 1.5 * X[:, 0] + X[:, 1] - 5
        assert "nonlinear" not in codes(lw.fit(X, y, strength=1e-5))


def test_a_pair_is_found(data_dir):
    path = data_dir / "tables" / "Advertising.csv"
    before, after = followed(path, "nonlinear", target="Sales")
    assert set(findings(before, "nonlinear")[0].columns) == {"TV", "Radio"}
    assert after.scores["holdout"]["rmse"] < 0.5 * before.scores["holdout"]["rmse"]


def test_codes_are_told_from_a_smooth_curve_and_from_a_date():
    rng = np.random.default_rng(0)
    mpg, noise = rng.integers(11, 50, 2000), rng.normal(0, 5, 2000)
    assert codes(lw.fit({"mpg": mpg}, 6500 / mpg + noise)) & {"codes", "nonlinear"} == {"nonlinear"}
    effects = 20 * rng.normal(size=200)
    assert "codes" not in codes(lw.fit({"day": mpg.astype("datetime64[D]")}, effects[mpg] + noise))
    which = rng.integers(0, 200, 2000)
    assert "codes" in codes(lw.fit({"post": 10_000 + 431 * which}, effects[which] + noise))


def test_sets_of_collinear_columns_are_kept_apart():
    frame, rng = sums(500, 5), np.random.default_rng(1)
    for at in range(5):
        frame[f"twin{at}"] = frame[f"x{at}"] + rng.normal(0, 10.0 ** -(1 + at / 2), 500)
    found = findings(lw.fit(frame, "y"), "collinear")
    assert sorted(each.columns for each in found) == [(f"x{at}", f"twin{at}") for at in range(5)]
    assert not any(each.remedy for each in found)


@pytest.mark.parametrize("penalty", ["none", "l2"])
def test_a_clear_but_weak_effect_is_not_denied(penalty):
    rng = np.random.default_rng(0)
    treated, noise = np.arange(400) % 2, rng.normal(size=400)
    noise -= np.where(treated, noise[1::2].mean(), noise[::2].mean())
    assert "no_signal" not in codes(lw.fit({"t": treated}, 0.28 * treated + noise, penalty=penalty))
    assert "no_signal" in codes(lw.fit({"t": treated}, noise, penalty=penalty))


def test_time_order_needs_more_than_a_sorted_table():
    frame = sums(400)
    assert "time_order" not in codes(lw.fit(frame.sort_values("y"), "y"))
    assert "time_order" not in codes(lw.fit(frame.assign(y=frame.x0**2).sort_values("x0"), "y"))
    drift = np.random.default_rng(1).normal(size=400).cumsum()
    series = frame.assign(y=frame.y + drift, year=1600 + np.arange(400))
    before, after = followed(series, "time_order", target="y", penalty="none")
    assert "shuffled" in findings(before, "time_order")[0].message
    [left] = findings(after, "time_order")
    assert "standard errors" in left.message and "shuffled" not in left.message


def test_a_rare_flag_is_no_typing_error():
    frame = sums(200).assign(flag=0)
    frame.loc[[3, 4], ["flag", "y"]] = [[1, 9], [1, -9]]
    [finding] = findings(lw.fit(frame, "y", penalty="none"), "influential")
    assert finding.columns == ("flag",) and "typing" not in finding.message


def test_only_gaps_that_were_filled_are_counted():
    frame = sums(80)
    frame.loc[:4, ["x0", "x1", "y"]] = frame.loc[10:11, "x1"] = np.nan
    [finding] = findings(lw.fit(frame, "y"), "missing")
    assert finding.columns == ("x1",) and "(2 rows)" in finding.message


def test_numbered_labels_are_not_called_numbers():
    labels = ["1. Never Married", "2. Married", "2. Married", "2. Married", "3. Widowed"]
    assert "reading" not in codes(lw.fit(sums(100).assign(status=labels * 20), "y"))


def test_robust_errors_are_advised_once():
    frame = sums(500)
    frame["y"] += np.exp(frame.x0) * np.random.default_rng(1).normal(size=500)
    _, after = followed(frame, "heteroscedastic", formula="y ~ x0 + x1")
    assert after.inference["errors"] == "robust"
    assert "errors robust" not in findings(after, "heteroscedastic")[0].message


def test_a_table_of_counts_keeps_its_effects():
    cells = pd.MultiIndex.from_product([list("abc"), list("uv"), [0, 1]], names=["f", "g", "y"])
    frame = cells.to_frame(index=False).assign(n=[90, 10, 80, 20, 50, 50, 40, 60, 20, 80, 10, 90])
    result = lw.fit(frame, "y", weights="n")
    repeated = lw.fit(frame.loc[frame.index.repeat(frame.n)], "y", features=["f", "g"], **PLAIN)
    assert by_term(result) == pytest.approx(by_term(repeated))
    assert not codes(result) & {"overfit", "no_signal", "unstable"}


def test_a_curve_of_the_target_is_a_leak():
    frame = sums(300)
    _, after = followed(frame.assign(late=np.exp(frame.y / 2)), "leak", target="y")
    assert "late" not in after.model.features


def test_a_holdout_of_one_class_is_pointed_out():
    frame = sums(300)
    frame = frame.assign(y=frame.y > 0).sort_values("y")
    before, after = followed(frame, "holdout_differs", target="y", split="ordered")
    assert before.scores["holdout"]["auc"] is None and after.scores["holdout"]["auc"] > 0.9


def test_negative_prices_are_counted():
    frame = sums(1000)
    frame["y"] = np.exp(frame.y / 2)
    result = lw.fit(frame, "y")
    share = np.mean(result.model.predict(frame) < 0)
    assert f"{share:.0%} of the predictions" in findings(result, "impossible")[0].message


def test_the_weightiest_finding_comes_first(faulty):
    assert lw.fit(faulty, "y").findings[0].code in ("codes", "nonlinear")


def test_a_rare_class_is_judged_by_its_ranking():
    X, y = linear(2000, 3, noise=3)
    y = y > np.quantile(y, 0.95)
    result = lw.fit(X, y, split="ordered", refit=False)
    top = result.model.predict_proba(X[1600:]).argsort()[-40:]
    assert f"holds {y[1600:][top].sum() / y[1600:].sum():.0%} of them" in flat(result)


def test_a_quantile_is_judged_against_the_constant_quantile():
    X, y = linear(1000, 3)
    result = lw.fit(X, y, loss="quantile", quantile=0.9, split="ordered", refit=False)
    misses = y[800:] - np.quantile(y[:800], 0.9, method="averaged_inverted_cdf")
    pinball = np.maximum(0.9 * misses, -0.1 * misses).mean()
    assert result.baseline["holdout"]["pinball"] == pytest.approx(pinball)
    below = np.mean(y[800:] <= result.model.predict(X[800:]))
    assert f"below the prediction {below:.1%} of the time" in flat(result)


@pytest.mark.parametrize("function", ["log", "sqrt"])
@pytest.mark.parametrize("loss", ["mse", "mae"])
def test_a_transformed_target_is_also_scored_in_its_own_units(function, loss):
    frame = sums(250)
    frame = frame.assign(y=np.exp(frame.y / 4), fold=np.arange(250) % 2)
    options = {"formula": f"{function}(y) ~ x0 + x1", "loss": loss}

    def scores(train, held):
        misses = held.y - lw.fit(train, **options, **PLAIN).model.predict(held)
        return np.array([np.sqrt(np.mean(misses**2)), np.mean(np.abs(misses))])

    train, test = frame[:200], frame[200:]
    found = lw.fit(train, test=test, fold_column="fold", **options).to_dict()["target_scores"]
    folds = [scores(train[train.fold != at], train[train.fold == at]) for at in (0, 1)]
    assert list(found["cv"].values()) == pytest.approx(np.mean(folds, axis=0))
    assert list(found["holdout"].values()) == pytest.approx(scores(train, test))


def test_reference_levels_and_an_origin_of_zero_are_named():
    frame = sums(60).assign(kind=list("pqr") * 20)
    assert "measured from kind=p." in flat(lw.fit(frame, formula="y ~ kind"))
    assert "R² (measured from 0)" in flat(lw.fit(frame, formula="y ~ kind - 1"))
    assert lw.fit(frame, "y").references == {}


def test_a_panel_is_not_taken_for_a_sorted_table():
    frame, firm = sums(600), np.arange(600) // 30
    frame["x0"] = np.arange(600) % 30 + frame.x0 / 100
    frame["y"] += 3 * np.random.default_rng(1).normal(size=20)[firm]
    for table in (frame, frame.assign(firm=firm)):
        [finding] = findings(lw.fit(table, "y"), "time_order")
        assert "--group" in finding.message and not finding.remedy
    halves = sums(600).pipe(lambda rows: rows.iloc[np.argsort(rows.y > 0, kind="stable")])
    assert "time_order" not in codes(lw.fit(halves, "y", features="x0"))


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_a_constant_fit_shows_no_pattern_and_no_ranking(loss):
    frame = sums(600)
    result = lw.fit(frame.assign(y=np.maximum(frame.y - 3, 0)), "y", loss=loss)
    assert codes(result) - {"influential"} == {"ties", "no_signal"}
    assert "matters most" not in str(result)


def test_a_count_with_a_long_thin_tail_is_not_taken_for_labels():
    """Its common values have effects of their own, but as a category its tail would be lost."""
    rng = np.random.default_rng(0)
    sales = np.rint(rng.lognormal(4, 1.2, 4000)).astype(int)
    own = rng.normal(size=sales.max() + 1)[sales]
    rows = {"sales": sales, "y": sales / 5 + own + rng.normal(size=4000)}
    plain, as_labels = (lw.fit(rows, "y", categorical=each) for each in (None, ["sales"]))
    assert as_labels.scores["cv"]["rmse"] > plain.scores["cv"]["rmse"]
    assert "codes" not in codes(plain)
