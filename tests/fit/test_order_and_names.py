"""What things are called, and the order that they come in, change no prediction or explanation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import quietly, two_classes

import leastwise as lw

LOSSES = ["mse", "mae", "quantile", "huber", "logistic"]
PENALTIES = ["none", "l2", "l1", "elastic"]


def table(loss, rows=300):
    rng = np.random.default_rng(0)
    shop, region = (
        rng.choice(7, rows, p=[0.25, 0.2, 0.15, 0.1, 0.1, 0.1, 0.1]),
        rng.integers(3, size=rows),
    )
    a, b, is_new = rng.normal(size=rows), rng.normal(size=rows), rng.random(rows) < 0.4
    y = a + a * (region - 1) + np.sin(shop) + is_new * (1 + b) + rng.normal(size=rows)
    return pd.DataFrame(
        {
            "a": a,
            "near_a": a + 0.1 * rng.normal(size=rows),
            "b": b,
            "shop": np.array(list("abcdefg"))[shop],
            "region": np.array(["east", "north", "west"])[region],
            "kind": np.where(is_new, "new", "used"),
            # Uneven weights make the optimum of a kinked loss unique.
            "w": rng.uniform(0.5, 1.5, rows),
            "y": two_classes(y) if loss == "logistic" else y,
        }
    )


def renamed(frame):
    """Every category's sorted order is reversed."""
    flipped = {
        name: frame[name].map(lambda level: chr(219 - ord(level[0])) + level)
        for name in ("shop", "region", "kind")
    }
    return frame.assign(**flipped)


def fitted(frame, loss, penalty, **options):
    strength = None if penalty == "none" else [0.003, 0.03]
    quantile = 0.3 if loss == "quantile" else None
    how = {"loss": loss, "penalty": penalty, "strength": strength, "quantile": quantile}
    result = lw.fit(frame, weights="w", folds=3, **how, **options)
    predict = result.model.predict_proba if result.classes else result.model.predict
    return result, quietly(predict, frame)


def assert_alike(first, second):
    (one, predictions), (other, other_predictions) = first, second
    assert one.strength == other.strength
    assert_allclose(other_predictions, predictions, atol=2e-6)
    rises, other_rises = (
        {frozenset(each["columns"]): each["rise"] for each in result.importance}
        for result in (one, other)
    )
    assert other_rises == pytest.approx(rises, abs=2e-6)
    found, other_found = (
        {(each.code, frozenset(each.columns)) for each in result.findings}
        for result in (one, other)
    )
    assert found == other_found


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.sampled(3)
def test_the_names_of_levels_and_the_order_of_columns_do_not_matter(loss, penalty):
    frame = table(loss)
    plain = fitted(frame, loss, penalty, target="y")
    assert_alike(plain, fitted(renamed(frame), loss, penalty, target="y"))
    assert_alike(plain, fitted(frame.iloc[:, ::-1], loss, penalty, target="y"))


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.sampled(3)
def test_products_depend_on_no_name_or_order(loss, penalty):
    frame = table(loss)
    plain = fitted(frame, loss, penalty, formula="y ~ a * region + b * kind + a:near_a")
    swapped = "y ~ near_a:a + kind * b + region * a"
    assert_alike(plain, fitted(renamed(frame), loss, penalty, formula=swapped))


@pytest.mark.parametrize("name", ["a000", "z000"])
def test_one_shop_among_many_is_predicted_whatever_it_is_called(name):
    rng = np.random.default_rng(0)
    shops = np.array([name, *(f"m{at:03}" for at in range(199))]).repeat(10)
    y = np.append(6, 0.5 * rng.normal(size=199)).repeat(10) + rng.normal(size=2000)
    model = lw.fit({"shop": shops, "y": y}, "y").model
    assert 0.5 < model.predict({"shop": [name]})[0] / y[:10].mean() < 1


def test_the_limit_of_a_search_shares_weight_as_a_vanishing_ridge_does():
    frame = table("mse").assign(copy=lambda frame: frame.a + frame.b)
    zero, tiny = (lw.fit(frame, "y", strength=each).term_values["weight"] for each in (0, 1e-10))
    assert_allclose(zero, tiny, atol=1e-4)


def test_levels_that_add_up_to_one_are_no_finding_and_have_no_inflation():
    result = lw.fit(table("mse"), formula="y ~ a * region + shop + kind", penalty="l2")
    assert "aliased" not in {finding.code for finding in result.findings}
    inflation = dict(zip(result.term_names, result.term_values["vif"], strict=True))
    assert np.isnan(inflation["shop=a"]) and inflation["kind=used"] >= 1
