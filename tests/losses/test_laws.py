"""What must hold whatever the loss."""

import json

import numpy as np
import pandas as pd
import pytest
from families import CASES, COUNTED, SMOOTH, options, policies, predicted
from numpy.testing import assert_allclose
from support import ALONE, PLAIN, assert_close, column

import leastwise as lw
from leastwise.tables import parts

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.PredictionWarning")
FRAME = policies()
every_loss = pytest.mark.parametrize("case", CASES)


@every_loss
def test_no_model_sees_the_rows_that_score_it(case):
    given = options(case, split="ordered", refit=False, folds=4)
    other = policies(seed=1)
    other[["a", "b"]] *= 3
    new_holdout, new_fold = (
        pd.concat([FRAME[:320], other[320:]]),
        pd.concat([other[:80], FRAME[80:]]),
    )
    searched = {"penalty": "l2", "strength": [0.003, 0.03]}
    first, second = (lw.fit(each, **given, **searched) for each in (FRAME, new_holdout))
    assert_allclose(column(second), column(first), 1e-9, 1e-12)
    assert_allclose(second.search["score"], first.search["score"], 1e-9)
    first, second = (lw.fit(each, **given, strength=0.01) for each in (FRAME, new_fold))
    assert_allclose(*(column(each, "fold_weights")[:, 0] for each in (first, second)), 1e-6, 1e-8)


@every_loss
@pytest.mark.parametrize("penalty", [PLAIN, {"penalty": "elastic", "strength": 0.02, **ALONE}])
def test_counts_equal_repeated_rows(case, penalty):
    counted = lw.fit(FRAME, **options(case, weights="w", weights_are="counts", **penalty))
    repeated = lw.fit(FRAME.loc[FRAME.index.repeat(FRAME.w)], **options(case, **penalty))
    assert_allclose(column(counted), column(repeated), 1e-6, 1e-8)
    assert_allclose(column(counted, "se"), column(repeated, "se"), 1e-6)
    assert_close(counted.scores, repeated.scores, 1e-6)
    assert_close((counted.inference or {}).get("aic"), (repeated.inference or {}).get("aic"), 1e-8)


@pytest.mark.parametrize("case", COUNTED)
@pytest.mark.parametrize("more", [{}, {"penalty": "l1"}, {"penalty": "none"}, {"flexible": True}])
@pytest.mark.sampled(3)
def test_doubling_every_exposure_halves_the_rate_and_changes_nothing_else(case, more):
    given, doubled = (
        options(case, exposure="years", folds=2, **more),
        FRAME.assign(years=2 * FRAME.years),
    )
    first, second = lw.fit(FRAME, **given), lw.fit(doubled, **given)
    assert_allclose(second.model.predict(FRAME), first.model.predict(FRAME) / 2, 1e-6)
    assert second.strength == pytest.approx(first.strength, 1e-6)
    assert_close(second.scores, first.scores, 1e-6)
    assert_allclose(column(second, "se")[1:], column(first, "se")[1:], 1e-6)
    assert [each.code for each in second.findings] == [each.code for each in first.findings]


@pytest.mark.parametrize("case", ["gamma", "tweedie"])
@pytest.mark.parametrize("penalty", ["l2", "l1", "none"])
@pytest.mark.parametrize("factor", [1e-9, 1e12])
def test_the_unit_of_an_amount_changes_nothing_else(case, penalty, factor):
    given = options(case, penalty=penalty, folds=2)
    first = lw.fit(FRAME, **given)
    second = lw.fit(FRAME.assign(**{first.target: FRAME[first.target] * factor}), **given)
    assert_allclose(second.model.predict(FRAME), first.model.predict(FRAME) * factor, 1e-6)
    assert [each.code for each in second.findings] == [each.code for each in first.findings]


@every_loss
@pytest.mark.parametrize("more", [{"strength": [0.003, 0.03]}, {"penalty": "none"}])
@pytest.mark.sampled(3)
def test_batches_give_the_fit_in_memory(case, more, monkeypatch):
    whole = lw.fit(FRAME, **options(case, folds=2, **more))
    monkeypatch.setattr(parts, "MOST_ROWS", 170)
    cut = lw.fit(FRAME, **options(case, folds=2, **more))
    assert_close(cut.to_dict(), whole.to_dict(), 1e-6)


@pytest.mark.parametrize(
    ("case", "flexible"), [*((case, False) for case in CASES), *((case, True) for case in SMOOTH)]
)
@pytest.mark.sampled(3)
def test_a_saved_model_predicts_the_same(case, flexible, tmp_path):
    result, new = lw.fit(FRAME, **options(case, folds=2, flexible=flexible)), policies(50, seed=2)
    result.model.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    level = None if loaded.classes else 0.8
    expected, found = result.model.answers(new, level), loaded.answers(new, level)
    assert expected.keys() == found.keys()
    for name, values in expected.items():
        assert np.array_equal(found[name], values) or np.allclose(found[name], values, 1e-12, 0)
    assert loaded.to_json() == result.model.to_json()
    json.dumps(
        [result.to_dict(), *(each.to_json() for each in result.figures.values())], allow_nan=False
    )
    assert "nan" not in (str(result) + result._repr_html_()).lower().split()


@every_loss
def test_the_reported_holdout_score_is_that_of_the_predictions(case):
    new = policies(100, seed=3)
    result = lw.fit(FRAME, **options(case, test=new, folds=2))
    scores, truth = result.scores["holdout"], new[result.target]
    if result.classes:
        assert scores["accuracy"] == pytest.approx(np.mean(result.model.predict(new) == truth))
    else:
        misses = np.abs(predicted(result.model, new) - truth)
        assert scores["mae"] == pytest.approx(
            misses.sum() / (new.games.sum() if case == "binomial" else 100)
        )
