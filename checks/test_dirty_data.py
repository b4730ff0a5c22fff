"""On many real tables, wild cells cost little, and the guards against them cost nothing."""

import numpy as np
import pytest
from public_tables import NAMES, from_r, load
from support import by_term, codes
from wild import shortfall

import leastwise as lw


# With more terms than rows, eyedata has no unpenalised fit to compare with.
@pytest.mark.parametrize("name", [name for name in NAMES if name != "eyedata.csv"])
def test_wild_cells_cost_about_what_they_do_with_no_penalty(name):
    frame, target = load(name)
    # On the rows that it was fitted to, a rightly strong ridge lags even with no wild cell.
    allowed = 1 + max(shortfall(frame, target, 0, 0), 0)
    shortfalls = np.array(
        [
            shortfall(frame, target, cells, 10 * cells + run)
            for cells in (1, 3, 10)
            for run in range(6)
        ]
    )
    assert shortfalls[:6].max() < allowed
    # A wild target, or a cell that only the refit sees, can leave the unpenalised fit lucky.
    assert np.count_nonzero(shortfalls > allowed) <= 2


@pytest.mark.parametrize("name", NAMES)
def test_clean_tables_keep_their_values_and_their_scores(name):
    frame, target = load(name)
    for seed in range(4):
        result = lw.fit(frame, target, seed=seed)
        assert "missing_code" not in codes(result)
        search = {key: np.array(values) for key, values in result.search.to_pydict().items()}
        usual = (search["strength"] == 0) | (search["strength"] > 0.99e-6)
        best_mean = search["strength"][usual][search["score"][usual].argmin()]
        plain = lw.fit(frame, target, seed=seed, strength=best_mean)
        ours, theirs = (each.scores["holdout"][result.score] for each in (result, plain))
        assert ours < theirs + plain.spread["holdout"]


EXTRAPOLATES = pytest.mark.xfail(
    strict=True, reason="the 1% that the latest fold allows grows to 2.4% on the holdout"
)


@pytest.mark.parametrize("categorical", [pytest.param(None, marks=EXTRAPOLATES), "month"])
def test_daily_births(categorical):
    options = {"features": ["date", "wday", "month"], "categorical": categorical, "split": "time"}
    births = from_r("mosaicData/Births")[::-1]
    ours, plain = (lw.fit(births, "births", **options, **each) for each in ({}, {"strength": 0}))
    assert ours.scores["holdout"]["rmse"] < 1.02 * plain.scores["holdout"]["rmse"]


def test_job_training():
    result = lw.fit(from_r("wooldridge/jtrain2"), formula="re78 ~ train")
    assert by_term(result)["train"] == pytest.approx(1.794, abs=1e-3)


def test_meats_needs_a_weaker_ridge_than_the_usual_grid_has():
    ours, usual = (
        lw.fit(*load("modeldata/meats"), **each) for each in ({}, {"grid": [1e-6, 10, 30]})
    )
    assert 0 < ours.strength < 1e-6
    assert ours.scores["cv"]["rmse"] < 0.9 * usual.scores["cv"]["rmse"]
