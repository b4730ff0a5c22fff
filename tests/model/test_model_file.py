import copy
import json

import numpy as np
import pytest
from support import linear, messy, quietly, two_classes

import leastwise as lw
from leastwise import limits


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y"},
        {"target": "y", "penalty": "l1", "strength": 0.3},
        {"target": "y", "penalty": "none"},
        {"target": "y", "splines": True, "loss": "quantile", "quantile": 0.9},
        {"formula": "log(a) ~ spline(b) * kind + poly(y, 2)"},
        {"target": "sold"},
    ],
)
def test_a_loaded_model_predicts_identically(options, tmp_path):
    frame = messy(outlier=False)
    frame["sold"] = np.where(two_classes(frame.y.to_numpy()), "yes", "no")
    frame["day"] = np.datetime64("2024-01-01") + np.arange(120) * 7 % 365
    model = lw.fit(frame, **options).model
    model.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    frame.loc[0, "kind"], frame.loc[1, "b"] = "new", np.nan
    interval = None if model.classes else 0.9
    np.testing.assert_equal(*(quietly(each.answers, frame, interval) for each in (model, loaded)))
    assert loaded.to_json() == model.to_json()


@pytest.fixture(scope="module")
def document():
    return json.loads(lw.fit(messy(), "y", splines=True, penalty="none").model.to_json())


def places(value, path=()):
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[:4])
        if isinstance(value, list)
        else ()
    )
    for key, each in inner:
        yield (*path, key)
        yield from places(each, (*path, key))


def test_any_damage_is_refused_or_harmless(document, tmp_path):
    path, refused, rows = tmp_path / "model.json", 0, messy().head(3)
    for *parents, last in places(document):
        for damage in (None, "x", [], -7, float("nan"), ...):
            damaged = owner = copy.deepcopy(document)
            for key in parents:
                owner = owner[key]
            owner[last] = damage
            if damage is ...:
                del owner[last]
            path.write_text(json.dumps(damaged))
            try:
                assert np.isfinite(quietly(lw.load(path).predict_interval, rows)).all()
            except lw.InputError:
                refused += 1
    assert refused > 500


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "a,b\n1,2\n", "not a leastwise model"),
        (lambda text: "[" * 100_000, "not a leastwise model"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "Upgrade leastwise"),
        (lambda text: text.replace('"spline"', '"__import__"'), "bad function"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(change, words, document, tmp_path):
    (tmp_path / "model.json").write_text(change(json.dumps(document)))
    with pytest.raises(lw.InputError, match=words):
        lw.load(tmp_path / "model.json")


def test_an_oversized_file_is_refused(tmp_path):
    with (tmp_path / "model.json").open("wb") as file:
        file.truncate(limits.MODEL_FILE_BYTES + 1)
    with pytest.raises(lw.InputError, match="limit"):
        lw.load(tmp_path / "model.json")


def test_a_model_is_never_saved_over_its_data(tmp_path):
    messy().to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(lw.InputError, match="it is an input"):
        lw.fit(tmp_path / "data.csv", "y").model.save(tmp_path / "data.csv")


def test_predict_answers_every_row_and_counts_what_was_odd():
    frame = messy().dropna().drop(columns="w")
    model = lw.fit(frame.query("b < 100"), "y").model
    new = frame.head(4).assign(
        a=[np.nan, np.nan, 50, 50], b=[1, 1, 1, 1e3], kind=["north", "x", "y", "z"]
    )
    with pytest.warns(lw.PredictionWarning) as caught:
        predictions = model.predict(new)
    assert [str(each.message).split(": ")[1] for each in caught] == [
        '"a" (2 rows).',
        '"kind" (3 rows).',
        '"b" (1 row).',
    ]
    filled = new.assign(a=frame.query("b < 100").a.mean())
    np.testing.assert_allclose(predictions[:2], quietly(model.predict, filled)[:2], 1e-10)


def test_a_lasso_needs_only_the_columns_that_it_kept():
    X, _ = linear(100, 3)
    model = lw.fit(X, 3 * X[:, 1], penalty="l1", strength=0.5).model
    np.testing.assert_allclose(model.predict({"x1": X[:, 1]}), model.predict(X), 1e-12)
