import itertools

import numpy as np
import pytest
from support import sums, two_classes

import leastwise as lw


def shares(result):
    return {", ".join(entry["columns"]): entry["share"] for entry in result.importance}


def test_shares_are_near_the_shapley_values_of_r2():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 4)) + 1.2 * rng.normal(size=(20_000, 1)) * [1, 1, 0, 0.5]
    y = X @ [1, 0.05, 1, 0.5] + rng.normal(size=20_000)

    def explained(columns):
        return np.var(X[:, columns] @ np.linalg.lstsq(X[:, columns], y)[0])

    shapley = np.zeros(4)
    for order in map(list, itertools.permutations(range(4))):
        shapley[order] += np.diff([0, *(explained(order[:count]) for count in range(1, 5))])
    found = shares(lw.fit(X, y))
    assert [found[f"x{at}"] for at in range(4)] == pytest.approx(shapley / shapley.sum(), abs=0.02)
    assert list(found.values()) == sorted(found.values(), reverse=True)


@pytest.mark.parametrize("loss", ["mse", "logistic", "huber", "mae"])
def test_many_useless_levels_earn_nothing(loss):
    frame = sums(1500, 2)
    frame["noise"] = np.random.default_rng(1).integers(0, 100, 1500).astype(str)
    frame["y"] = two_classes(frame.y.to_numpy()) if loss == "logistic" else frame.y
    found = shares(lw.fit(frame, "y", loss=loss, categorical="noise"))
    assert found["noise"] < 0.02 and found["x0"] == pytest.approx(0.5, abs=0.1)


def test_twin_categories_count_as_one():
    frame, which = sums(200, 1), np.arange(200) % 10
    frame = frame.assign(country=[f"Land {at}" for at in which], code=[f"L-{at}x" for at in which])
    frame["y"] += 10 * np.random.default_rng(1).normal(size=10)[which]
    result = lw.fit(frame, "y", categorical=["country", "code"])
    without = lw.fit(frame, "y", features="x0", strength=result.strength)
    rise = without.scores["cv"]["rmse"] - result.scores["cv"]["rmse"]
    assert result.importance[0]["columns"] == ["country", "code"]
    assert result.importance[0]["rise"] == pytest.approx(rise, rel=0.02)


def test_a_product_is_shared_by_its_columns():
    frame = sums(3000, 3)
    frame["y"] = frame.x0 * frame.x1 + frame.x2
    found = shares(lw.fit(frame, formula="y ~ x0 * x1 + x2"))
    assert found == pytest.approx({"x2": 0.5, "x0": 0.25, "x1": 0.25}, abs=0.04)


def test_the_columns_that_are_not_listed_keep_their_share():
    found = lw.fit(sums(5000, 100), "y").importance
    [rest] = [entry for entry in found if entry.get("rest")]
    assert len(rest["columns"]) == 50 and rest["share"] == pytest.approx(0.5, abs=0.05)


def test_no_rise_is_more_than_the_gain_over_guessing():
    frame = sums(60).assign(kind=list("pq") * 30)
    result = lw.fit(frame.assign(y=frame.y + 100), formula="y ~ kind + x0 - 1")
    gain = result.baseline["cv"]["rmse"] - result.scores["cv"]["rmse"]
    assert max(entry["rise"] for entry in result.importance) == pytest.approx(gain)
