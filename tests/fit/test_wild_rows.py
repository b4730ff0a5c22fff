"""No few cells decide λ or a correction, and the rows that hold them are named."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit
from support import ABALONE, ALONE, by_term, codes, findings, linear, quietly, sums, two_classes
from wild import error, shortfall

import leastwise as lw
from leastwise.sklearn import LinearRegressor
from leastwise.tables import parts


@pytest.fixture(scope="module")
def abalone():
    return pd.read_csv(ABALONE)


@pytest.mark.parametrize("cells", [1, 3, 10])
@pytest.mark.parametrize("is_logistic", [False, True])
@pytest.mark.sampled(3)
def test_wild_cells_cost_no_more_than_they_do_with_no_penalty(abalone, is_logistic, cells):
    frame = abalone.assign(rings=abalone.rings > 9) if is_logistic else abalone
    assert max(shortfall(frame, "rings", cells, seed) for seed in range(4)) < 1


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("seed", range(4))
def test_the_row_is_named_first_and_the_scores_include_it(abalone, seed, penalty):
    row, dirty = np.random.default_rng(seed).integers(len(abalone)), abalone.copy()
    dirty.loc[row, "diameter"] = -999
    result = lw.fit(dirty, "rings", literal="-999", holdout=0, penalty=penalty)
    first = result.findings[0]
    assert (first.code, first.columns) == ("influential", ("diameter",))
    assert f"Row {row + 1:,} " in first.message and "-999" in first.message
    others = abalone.diameter.drop(row)
    assert f"{(others.mean() + 999) / others.std(ddof=0):,.0f} standard" in first.message
    assert not codes(result) & {"no_signal", "overfit"}
    assert 1 - error(result.model, abalone.drop(row), "rings") > 0.52
    assert result.scores["cv"]["r2"] < -100
    assert f"without row {row + 1:,}" in " ".join(result.notes)
    assert "the best of" not in str(result)
    assert str(result).index("influential") < str(result).index("Scores")
    assert "shucked_weight" in result.importance[0]["columns"]


def test_following_the_advice_restores_the_model():
    frame = sums(400)
    frame.loc[9, "x1"] = 123.456789
    cured = lw.fit(frame, "y", **lw.fit(frame, "y").findings[0].remedy)
    assert by_term(cured)["x1"] == pytest.approx(1, abs=0.15) and "influential" not in codes(cured)


@pytest.mark.parametrize("rows", [60, 3000, 60_000])
def test_a_value_a_hundred_deviations_out_is_named_even_in_a_useless_column(rows):
    frame = sums(rows).assign(noise=np.random.default_rng(1).normal(size=rows))
    frame.loc[41, "noise"] = 100
    first = lw.fit(frame, "y").findings[0]
    assert first.columns == ("noise",) and "Row 42 " in first.message


@pytest.mark.parametrize("options", [{}, {"refit": False}, {"loss": "huber"}, {"penalty": "none"}])
@pytest.mark.parametrize("row", [3, 2999])
def test_a_wild_target_is_named_in_training_and_in_the_holdout(row, options):
    frame = sums(3000)
    frame.loc[row, "y"] = 7654
    first = lw.fit(frame, "y", split="ordered", **options).findings[0]
    assert (first.code, first.columns) == ("influential", ("y",))
    assert f"Row {row + 1:,} " in first.message


def test_a_wild_row_of_a_test_table_is_named_as_such():
    test = sums(200, seed=1)
    test.loc[4, "x2"] = 4321
    first = lw.fit(sums(500), "y", test=test).findings[0]
    assert first.columns == ("x2",) and "Row 5 of the test table" in first.message


def test_long_tails_and_rare_amounts_are_not_wild():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        frame = sums(1500, seed=seed).assign(
            skewed=rng.lognormal(size=1500),
            rare=np.where(rng.random(1500) < 0.017, rng.uniform(50, 600, 1500), 0),
        )
        result = lw.fit(frame, "y")
        assert not result.alarm_count and not result.notes


def test_wild_rows_are_judged_alike_in_any_batches(monkeypatch):
    frame = sums(4000)
    frame.loc[[5, 2000], "x0"], frame.loc[3999, "x3"] = [1e12, -300], 1e4
    whole = lw.fit(frame, "y", holdout=0)
    monkeypatch.setattr(parts, "PART_CELLS", 700)
    cut = lw.fit(frame, "y", holdout=0)
    assert (cut.strength, cut.notes, cut.findings[0]) == (
        whole.strength,
        whole.notes,
        whole.findings[0],
    )
    assert "without row 6, row 2,001 and row 4,000" in whole.notes[0]


def test_every_search_is_guarded():
    frame = sums(600)
    frame.loc[7, "x0"] = 5000
    X, y = frame.drop(columns="y"), frame.y
    assert lw.grid_search(Ridge, [0.01, 1e6], X, y, holdout=0).best == 0.01
    assert (
        LinearRegressor(cv=ShuffleSplit(8, test_size=0.5, random_state=0)).fit(X, y).strength_ < 0.1
    )


@pytest.mark.parametrize("row", [3, 999])
def test_a_wild_cell_on_the_right_side_leaves_a_logistic_column_its_weight(row):
    frame = sums(1000)
    frame["y"] = two_classes(frame.y.to_numpy())
    clean = by_term(lw.fit(frame, "y", split="ordered"))["x0"]
    frame.loc[row, ["x0", "y"]] = 1e6, 1
    assert by_term(lw.fit(frame, "y", split="ordered"))["x0"] == pytest.approx(clean, rel=0.1)


def log_normal(noise, seed=0):
    frame = sums(500, 3, seed)
    rng = np.random.default_rng(seed + 1)
    return frame.assign(y=np.exp(10 + 0.3 * (frame.x0 + frame.x1) + noise * rng.normal(size=500)))


@pytest.mark.parametrize("loss", ["mse", "huber"])
@pytest.mark.parametrize(
    ("transform", "noise"), [("log", 0.2), ("log", 1.2), ("log1p", 0.2), ("sqrt", 0.2)]
)
def test_one_mistyped_target_does_not_move_the_correction(transform, noise, loss):
    clean = log_normal(noise)
    dirty = clean.copy()
    dirty.loc[3, "y"] *= 1000
    before, after = (
        lw.fit(each, formula=f"{transform}(y) ~ .", loss=loss) for each in (clean, dirty)
    )
    ratio = np.median(after.model.predict(clean) / before.model.predict(clean))
    # A least-squares fit of the root is itself moved by the row.
    assert ratio == pytest.approx(1, abs=0.15 if (transform, loss) == ("sqrt", "mse") else 0.05)
    assert noise > 1 or "Row 4 " in after.findings[0].message


@pytest.mark.parametrize("noise", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_with_no_wild_row_the_correction_is_duans(noise, seed):
    result = lw.fit(log_normal(noise, seed), formula="log(y) ~ x0 + x1")
    residuals = result.diagnostics()["residual"].to_numpy()
    assert_allclose(result.model.parameters.target.correction, np.exp(residuals).mean(), 1e-12)


@pytest.mark.parametrize("stray", [9, 2, -7])
def test_a_stray_class_is_refused_with_its_row_and_a_cure(stray):
    frame = sums(2000)
    frame["y"] = (frame.y > 0) * 1
    frame.loc[5, "y"] = stray
    with pytest.raises(lw.InputError, match=f'for {stray} in row 6. .* --na "y={stray}"'):
        lw.fit(frame, "y")
    assert lw.fit(frame, "y", na=f"y={stray}", strength=1).classes == (0, 1)
    assert lw.fit(frame, "y", loss="mse").rows["dropped"] == 0


def test_a_stray_word_among_two_classes_is_named():
    X, y = linear(200, 2)
    labels = np.where(y > np.median(y), "yes", "no")
    labels[11] = "Yes"
    with pytest.raises(lw.InputError, match='"Yes" in row 12'):
        lw.fit(X, labels)


@pytest.mark.parametrize("rate", [0.02, 0.05, 0.1, 0.3])
def test_rare_counts_are_not_stray_classes(rate):
    X, _ = linear(3000, 1)
    for seed in range(10):
        y = np.random.default_rng(seed).poisson(rate, 3000)
        assert (lw.fit(X, y, strength=1, **ALONE).classes is None) == (y.max() > 1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("options", [{}, {"penalty": "none"}, {"splines": True}, {"loss": "mae"}])
def test_a_column_that_is_constant_up_to_round_off_is_constant(options, dtype):
    price = np.random.default_rng(0).uniform(5, 500, 1000).round(2).astype(dtype)
    frame = sums(1000).assign(rate=price * dtype(0.2) / price)
    assert frame.rate.nunique() > 1
    result = lw.fit(frame, "y", **options)
    assert by_term(result)["rate"] == 0
    assert options.get("splines") or findings(result, "constant")[0].columns == ("rate",)
    with pytest.raises(lw.InputError, match="is constant"):
        lw.fit(frame, "rate")


def test_large_whole_numbers_are_not_round_off():
    steps = np.arange(60) % 4
    assert by_term(lw.fit(1e15 + steps, 2.0 * steps, penalty="none"))["x0"] == pytest.approx(2)


@pytest.mark.parametrize("jitter", [0, 1e-12, 1e-9])
def test_knots_that_nearly_tie_are_one_knot(jitter):
    rng = np.random.default_rng(0)
    price = rng.uniform(5, 500, 2000).round(2)
    x = price * np.where(rng.random(2000) < 0.6, 0.2, rng.uniform(0, 0.5, 2000)) / price
    x += jitter * rng.normal(size=2000)
    result = lw.fit(x, 10 * x + 20 * x * x + 0.1 * rng.normal(size=2000), splines=True)
    grid = np.linspace(0.05, 0.45, 9)
    assert_allclose(quietly(result.model.predict, grid), 10 * grid + 20 * grid**2, atol=0.1)


def test_each_wild_row_is_named_with_its_own_cell():
    frame = sums(300)
    frame.loc[4, "x0"], frame.loc[9, "x2"] = 5000, -700
    message = lw.fit(frame, "y").findings[0].message
    assert 'Row 5 is far out: its "x0" of 5000' in message and 'row 10 ("x2" of -700)' in message


def test_a_wild_weight_is_blamed_and_not_the_target():
    frame = sums(300).assign(w=1.0)
    frame.loc[2, "w"] = 9999
    [finding] = findings(lw.fit(frame, "y", weights="w"), "influential")
    assert finding.columns == ("w",) and "Row 3 " in finding.message


def test_one_value_beside_two_classes_is_noted_where_it_may_be_a_count():
    frame = sums(100).assign(y=lambda frame: (frame.y > 1) * 1.0)
    frame.loc[6, "y"] = 2
    assert "except for 2 in 1 row (first, row 7)" in lw.fit(frame, "y").notes[0]
