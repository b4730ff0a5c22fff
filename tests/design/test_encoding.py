import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from support import ALONE, PLAIN, by_term, column, messy, quietly

import leastwise as lw


@pytest.mark.parametrize("levels", [0, 60])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_encoding_equals_one_made_by_hand(weighted, levels):
    frame = messy(300)
    frame["site"] = [f"s{row % (levels or 1):02}" for row in range(300)]
    weights = frame.w if weighted else np.ones(300)
    made = {}
    for name in "abc":
        seen = frame[name].notna()
        made[name] = frame[name].fillna(np.average(frame[name][seen], weights=weights[seen]))
        made |= {} if seen.all() else {f"{name}:missing": ~seen}
    made |= {f"kind={level}": frame.kind == level for level in sorted(set(frame.kind.dropna()))}
    made["kind:missing"] = frame.kind.isna()
    made |= {f"site={level}": frame.site == level for level in sorted(set(frame.site)) if levels}
    X = pd.DataFrame(made).astype(float)
    mean = np.average(X, axis=0, weights=weights)
    spread = np.sqrt(np.average((X - mean) ** 2, axis=0, weights=weights))
    scale = np.where(X.columns.isin(list("abc")), spread, np.maximum(spread, 0.3))
    peer = Ridge(2 * weights.sum() * 0.02).fit((X - mean) / scale, frame.y, weights)
    options = {"weights": "w"} if weighted else {"exclude": ["w"]}
    result = lw.fit(frame, "y", strength=0.02, **ALONE, **options)
    assert result.term_names == ["(intercept)", *X.columns]
    expected = [peer.intercept_, *(peer.coef_ / scale * spread)]
    assert_allclose(column(result, "std_weight"), expected, atol=1e-8)
    weights = column(result)
    assert_allclose(quietly(result.model.predict, frame), weights[0] + X @ weights[1:], atol=1e-8)


def test_the_reference_level_can_be_chosen_and_changes_no_prediction():
    frame = messy().dropna()
    default, chosen = (
        lw.fit(frame, "y", **PLAIN, reference=each) for each in (None, {"kind": "south"})
    )
    assert "kind=south" not in chosen.term_names and "kind=aardvark" not in default.term_names
    assert_allclose(chosen.model.predict(frame), default.model.predict(frame), 1e-8)


def test_without_an_intercept_the_first_category_keeps_every_level():
    frame = pd.DataFrame({"kind": list("abc") * 4, "y": np.arange(12.0)})
    assert by_term(lw.fit(frame, "y", intercept=False)) == pytest.approx(
        {"kind=a": 4.5, "kind=b": 5.5, "kind=c": 6.5}
    )


def test_numeric_codes_can_be_categories():
    result = lw.fit(messy(), "y", categorical=["w"], features=["w"])
    assert result.term_names == ["(intercept)", "w=1", "w=2", "w=3"]


def test_a_category_with_5000_levels():
    rng = np.random.default_rng(0)
    codes, effects = rng.permutation(60_000) % 5000, rng.normal(size=5000)
    table = {
        "shop": [f"s{code}" for code in codes],
        "y": effects[codes] + 0.1 * rng.normal(size=60_000),
    }
    result = lw.fit(table, "y", strength=1e-6, folds=0)
    assert len(result.term_names) == 5001
    assert result.scores["holdout"]["rmse"] < 0.12
