"""Small, skewed and grouped tables, on which a rule for large ones would mislead."""

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import TimeSeriesSplit

import leastwise as lw
from leastwise.sklearn import LinearRegressor, LogisticClassifier


def test_zeros_at_small_exposures_leave_a_large_count_its_own_interval(tmp_path):
    rng = np.random.default_rng(0)
    x, years = rng.normal(size=200), np.exp(rng.uniform(-3, 7, 200))
    table = {"x": x, "years": years, "claims": rng.poisson(years * np.exp(0.1 * x))}
    lw.fit(table, "claims", exposure="years").model.save(tmp_path / "model.json")
    new = {"x": [0.0, 0.0], "years": [0.1, 1000.0]}
    small, large = lw.load(tmp_path / "model.json").predict_interval(new, 0.9)
    assert small[0] == 0
    assert large == pytest.approx(stats.poisson.interval(0.9, 1000), rel=0.03)


def test_a_far_out_cell_does_not_unleash_separable_classes():
    rng = np.random.default_rng(1)
    kinds = np.arange(90) % 9
    x = rng.normal(size=(9, 8))[kinds] + rng.normal(size=(90, 8))
    x[5, 0] = 500
    result = lw.fit(x, np.array(list("abcdefghi"))[kinds], holdout=0)
    assert result.strength > 1e-3


@pytest.mark.parametrize("loss", ["gamma", "negbin"])
def test_a_curve_does_not_overshoot_the_long_tail_of_a_short_table(loss):
    rng = np.random.default_rng(2)
    body = np.append(np.exp(rng.uniform(-4, 6, 58)), [2500, 6600])
    brain = np.ceil(8 * body**0.75 * rng.gamma(4, 1 / 4, 60))
    model = lw.fit({"body": body, "brain": brain}, "brain", loss=loss, flexible=True).model
    assert model.predict({"body": [2500, 6600, 9000]}).max() < 3 * brain.max()


def test_a_number_that_is_constant_within_groups_is_not_taken_for_labels():
    rng = np.random.default_rng(3)
    subject = np.arange(400) // 8
    base = rng.integers(0, 60, 50)[subject]
    y = 0.05 * base + rng.normal(size=50)[subject] + 0.3 * rng.normal(size=400)
    table = {"subject": subject, "base": base, "y": y}
    assert "codes" in [each.code for each in lw.fit(table, "y", features=["base"]).findings]
    assert "codes" not in [each.code for each in lw.fit(table, "y", group="subject").findings]


def test_an_estimator_with_an_exposure_is_poisson():
    rng = np.random.default_rng(4)
    x = np.column_stack([rng.normal(size=100), rng.uniform(1, 5, 100)])
    fitted = LinearRegressor(exposure="x1").fit(x, rng.poisson(x[:, 1]))
    assert fitted.result_.to_dict()["loss"] == "poisson"


def test_a_split_with_one_class_is_named():
    x, y = np.random.default_rng(5).normal(size=(90, 2)), np.repeat(list("abc"), 30)
    with pytest.raises(lw.InputError, match="Split 1 of cv trains on 1 of the 3 classes"):
        LogisticClassifier(cv=TimeSeriesSplit(3)).fit(x, y)
