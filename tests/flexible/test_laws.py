import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.interpolate import RegularGridInterpolator
from support import ALONE, messy, quietly, sums, two_classes

import leastwise as lw
from leastwise.flexible import products, training
from leastwise.sklearn import LinearRegressor, LogisticClassifier
from leastwise.tables import parts


def table(kind, rows=600):
    frame = messy(rows)
    frame["y"] += np.cos(frame.a.fillna(50) / 5) * (1 + 2 * (frame.kind == "south"))
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) * 7 % 900, "D")
    y = frame.y.to_numpy()
    return frame.assign(y={"mse": y - 10, "log": np.exp(y / 2), "logistic": two_classes(y)}[kind])


each_kind = pytest.mark.parametrize("kind", ["mse", "log", "logistic"])


def predicted(model, frame):
    return quietly(model.predict_proba if model.classes else model.predict, frame)


@each_kind
def test_a_folds_predictions_are_those_of_a_fresh_fit_without_it(kind):
    frame = table(kind).assign(fold=np.arange(600) % 3)
    options = {"flexible": True, "weights": "w"}
    result = lw.fit(frame, "y", fold_column="fold", holdout=0, **options)
    assert result.flexible.link == {"mse": "identity", "logistic": "logit"}.get(kind, kind)
    for fold in range(3):
        fresh = lw.fit(frame[frame.fold != fold], "y", exclude="fold", **options, **ALONE).model
        assert_allclose(result.points.unseen[fold::3], predicted(fresh, frame[fold::3]), 1e-6)


@each_kind
@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.sampled(3)
def test_batches_and_threads_change_nothing(kind, sampled, monkeypatch):
    frame = table(kind, 1200)
    if sampled:
        monkeypatch.setattr(training, "_SAMPLE_ROWS", (500, 500))
    whole = lw.fit(frame, "y", flexible=True, folds=2, threads=1)
    monkeypatch.setattr(parts, "MOST_ROWS", 170)
    cut = lw.fit(frame, "y", flexible=True, folds=2, threads=2)
    assert cut.scores["cv"] == pytest.approx(whole.scores["cv"], rel=1e-7)
    assert_allclose(predicted(cut.model, frame), predicted(whole.model, frame), 1e-6)


@pytest.mark.parametrize("has_classes", [False, True])
def test_rows_outside_the_sample_sharpen_the_model(has_classes, monkeypatch):
    frame, new = sums(20_000, 3), sums(5000, 3, seed=1)
    frame["y"] = np.sin(2 * frame.x0) + frame.x1 + np.random.default_rng(2).logistic(size=20_000)
    frame["y"] = frame.y > 0 if has_classes else frame.y
    monkeypatch.setattr(training, "_SAMPLE_ROWS", (1000, 1000))
    truth, misses = np.sin(2 * new.x0) + new.x1, []
    for rows in (frame, frame[:1000]):
        values = predicted(lw.fit(rows, "y", flexible=True, **ALONE).model, new)
        misses.append(np.std(truth - (np.log(values / (1 - values)) if has_classes else values)))
    assert misses[0] < 0.6 * misses[1]


def test_histograms_give_the_products_of_the_written_out_design(monkeypatch):
    frame, found = table("mse"), []
    for seconds in (1e9, 0):
        monkeypatch.setattr(products, "_PRODUCT", seconds)
        found.append(predicted(lw.fit(frame, "y", flexible=True, **ALONE).model, frame))
    assert_allclose(*found, 1e-8)


@each_kind
def test_a_saved_or_pickled_model_predicts_the_same(kind, tmp_path):
    frame = table(kind)
    result = lw.fit(frame[:500], "y", flexible=True, folds=2, refit=False)
    result.model.save(tmp_path / "m.json")
    new = frame.assign(kind=frame.kind.replace("west", "new"), b=frame.b.mask(frame.b > 5))
    for model in (lw.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(result)).model):
        assert_allclose(predicted(model, new), predicted(result.model, new), 1e-12)
    trained = result.diagnostics().to_pandas()
    assert_allclose(predicted(result.model, frame.iloc[trained.row - 1]), trained.fitted, 1e-9)


def test_anyone_can_read_the_file_by_interpolation():
    frame = sums(1500, 3)
    frame["y"] += frame.x0 * frame.x1
    model = lw.fit(frame, "y", flexible=True, **ALONE).model
    saved, new = json.loads(model.to_json()), 2 * sums(50, 3, seed=1)
    total = saved["baseline"]
    for entry in saved["tables"]:
        knots = [axis["knots"] for axis in entry["axes"]]
        at = [
            new[f"x{axis['column']}"].clip(*np.take(axis["knots"], [0, -1]))
            for axis in entry["axes"]
        ]
        values = np.array(entry["values"])[(slice(-1),) * len(knots)]
        total += RegularGridInterpolator(knots, values)(np.transpose(at))
    assert "x0 × x1" in [entry["name"] for entry in saved["tables"]]
    assert_allclose(total, quietly(model.predict, new), 1e-12)


@pytest.mark.parametrize("damage", [{"part": "hour"}, {"knots": [2, 1]}, {"column": 9}])
def test_a_damaged_table_is_refused(damage, tmp_path):
    saved = json.loads(lw.fit(sums(100), "y", flexible=True, **ALONE).model.to_json())
    saved["tables"][0]["axes"][0] |= damage
    (tmp_path / "m.json").write_text(json.dumps(saved))
    with pytest.raises(lw.InputError, match="damaged"):
        lw.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"penalty": "l1", "intercept": False}, "no effect with --flexible"),
        ({"loss": "mae", "pairs": 2}, "--splines"),
        ({"formula": "y ~ x0 * x1"}, "only list columns"),
        ({"flexible": None, "pairs": 3}, "without --flexible"),
    ],
)
def test_what_it_cannot_honour_is_refused_with_a_remedy(options, words):
    options = {"target": "y", "flexible": True} | options
    with pytest.raises(lw.InputError, match=words) as refusal:
        lw.fit(sums(100), **options)
    assert lw.fit(sums(100), **options | refusal.value.remedy).scores["cv"]
    with pytest.raises(lw.InputError, match="sparse"):
        lw.fit(sparse.random_array((90, 9), density=0.3), np.arange(90), flexible=True)


@pytest.mark.parametrize(
    "options",
    [{"formula": "log(y) ~ ."}, {"split": "time"}, {"group": "site"}, {"missing": "drop"}],
)
def test_it_goes_with_the_other_options(options):
    frame = table("log").assign(site=np.arange(600) // 6)
    result = lw.fit(frame, "y", flexible=True, exclude="c", folds=3, **options)
    assert result.scores["cv"]["rmse"] < 0.9 * result.flexible.straight["cv"]["rmse"]
    assert "straight lines (holdout)" in str(result) and "curve:a" in result.figures
    low, high = quietly(result.model.predict_interval, frame, 0.9).T
    assert np.mean((low <= frame.y) & (frame.y <= high)) > 0.85


def test_the_straight_model_stays_where_it_is_better():
    frame = sums(150)
    result = lw.fit(frame.assign(y=frame.x0**3 + frame.x1, x0=frame.x0**3), "y", flexible=True)
    assert result.flexible is None and "straight-line model" in result.notes[-1]
    assert result.scores["cv"]["rmse"] < 1e-9


def test_the_estimators_take_it():
    X = np.random.default_rng(0).uniform(-2, 2, (500, 2))
    y = X[:, 0] ** 2 + X[:, 1]
    assert LinearRegressor(flexible=True).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.99
    classifier = LogisticClassifier(flexible=True, cv=0).fit(X[:400], y[:400] > 1)
    assert classifier.score(X[400:], y[400:] > 1) > 0.93


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.sampled(5)
def test_small_and_degenerate_tables_end_in_a_finite_model(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([6, 12, 30, 90]))
    makers = {
        "plain": rng.normal(size=rows),
        "flag": 1.0 * (rng.random(rows) < 0.1),
        "same": np.ones(rows),
        "gappy": np.where(rng.random(rows) < 0.8, np.nan, 3.0),
        "huge": rng.lognormal(30, 8, rows),
        "kind": rng.choice(["a", "b", None], rows, p=[0.8, 0.1, 0.1]),
        "day": pd.to_datetime(rng.integers(0, 2000, rows), unit="D"),
    }
    frame = pd.DataFrame(makers).sample(int(rng.integers(1, 8)), axis=1, random_state=seed)
    targets = [makers["plain"], np.arange(rows) % 2, makers["huge"], np.arange(rows) // 5 * 3.5]
    frame["y"] = targets[seed % 4]
    try:
        result = lw.fit(frame, "y", flexible=True, folds=[None, 0][seed // 4 % 2], loss=None)
    except lw.InputError:
        return
    assert np.isfinite(predicted(result.model, frame)).all()
    assert json.dumps(result.to_dict(), allow_nan=False) and str(result) and result.figures
