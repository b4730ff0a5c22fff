"""On simulated tables, the flexible model finds what is there and nothing else."""

import numpy as np
import pandas as pd
import pytest
from support import ALONE, quietly, sums

import leastwise as lw

FLEXIBLE = {"flexible": True, **ALONE}
CURVES = {
    "wave": lambda x: np.sin(2 * x),
    "line": lambda x: 0.5 * x,
    "plateau": lambda x: np.minimum(x, 0),
    "step": lambda x: 1.0 * (x > 0.4),
    "hill": lambda x: -0.4 * x**2,
    "nothing": lambda x: 0 * x,
}


def additive(rows, seed, noise=0.5):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.uniform(-2, 2, rows) for name in CURVES})
    signal = sum(curve(frame[name]) for name, curve in CURVES.items())
    return frame.assign(y=signal + noise * rng.normal(size=rows))


def shapes(result):
    found = result.to_dict()["flexible"]
    return {each["name"]: each for each in found["curves"] + found["pairs"]}


def truth_at_knots(shape, frame):
    name, has_rows = shape["name"], np.array(shape["rows"]) > 0
    knots = np.array(shape["axes"][0]["knots"])[has_rows[:-1]]
    return CURVES[name](knots) - CURVES[name](frame[name]).mean(), has_rows


def test_curves_and_a_step_are_recovered_and_put_in_words():
    frame = additive(4000, 0)
    found = shapes(lw.fit(frame, "y", **FLEXIBLE))
    for name in found.keys() - {"nothing"}:
        truth, has_rows = truth_at_knots(found[name], frame)
        misses = (np.array(found[name]["values"])[has_rows] - truth) ** 2
        assert np.average(misses, weights=np.array(found[name]["rows"])[has_rows]) < 0.05**2, name
    words = {name: each["shape"] for name, each in found.items()}
    assert words.pop("nothing", "no clear effect").startswith("no clear effect")
    assert words["line"] == "rises steadily"
    assert words["wave"].startswith("goes up and down")
    for name, start, place in (
        ("step", "steps up above ", 0.4),
        ("plateau", "rises, then levels off above ", -0.1),
        ("hill", "rises to a peak at ", 0),
    ):
        assert words[name].startswith(start)
        assert float(words[name][len(start) :].split(",")[0]) == pytest.approx(place, abs=0.25)


def test_bands_cover_and_additive_tables_get_no_pair():
    covered, paired = [], 0
    for seed in range(30):
        frame = additive(800, seed)
        found = shapes(lw.fit(frame, "y", **FLEXIBLE))
        paired += any("×" in name for name in found)
        for name in ("wave", "line", "plateau", "hill"):
            truth, has_rows = truth_at_knots(found[name], frame)
            low, high = (np.array(found[name][end])[has_rows] for end in ("low", "high"))
            covered.append(np.mean((low <= truth) & (truth <= high)))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)
    assert paired <= 3


@pytest.mark.parametrize("has_classes", [False, True])
def test_pairs_of_every_kind_are_found_and_hold_only_what_curves_cannot(has_classes):
    frame, rng = sums(6000, 5), np.random.default_rng(1)
    frame["x1"] += 0.7 * frame.x0
    frame = frame.assign(f=rng.choice(list("abc"), 6000), g=rng.choice(list("uv"), 6000))
    signal = np.tanh(frame.x0) * frame.x1 + (frame.f == "a") * (frame.x2 + 2 * (frame.g == "u"))
    frame["y"] = signal + rng.logistic(size=6000) > 0 if has_classes else signal + frame.x4 / 9
    result = lw.fit(frame.drop(columns="x4"), "y", **FLEXIBLE)
    by_size = sorted(result.flexible.shapes, key=lambda shape: -shape.spread)
    pairs = [shape for shape in by_size if len(shape.rulers) == 2]
    assert {shape.name for shape in pairs[:3]} == {"x0 × x1", "x2 × f", "f × g"}
    levels = next(shape for shape in pairs if shape.name == "f × g")
    for side in (0, 1):
        assert np.abs((levels.values * levels.masses).sum(axis=side)).max() < 1e-9
    assert all(abs((shape.values * shape.masses).sum()) < 1e-9 for shape in by_size)
    for most in (0, 1):
        few = lw.fit(frame.drop(columns="x4"), "y", pairs=most, **FLEXIBLE)
        assert len(few.to_dict()["flexible"]["pairs"]) == most


def test_a_date_gives_its_trend_weekday_season_and_hour():
    rng = np.random.default_rng(0)
    when = pd.Series(
        pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(0, 35_000, 9000), "h")
    )
    clock = when.dt
    signal = clock.year / 2 - (clock.day_of_week == 6) + np.cos((clock.day_of_year - 200) / 58.1)
    y = signal - 1010 + np.cos((clock.hour - 15) / 3.82) + rng.normal(0, 0.3, 9000)
    result = lw.fit({"when": when}, y, flexible=True, folds=0)
    words = {name: each["shape"] for name, each in shapes(result).items()}
    assert words["weekday(when)"].endswith("lowest on Sunday")
    assert words["hour(when)"] == "highest at 15:00, lowest at 03:00"
    assert "July, lowest" in words["season(when)"] and words["when"].startswith("rises")
    assert result.scores["holdout"]["rmse"] < 0.33


def test_a_product_of_effects_gets_a_log_link_and_does_not_run_away():
    frame = sums(2000, 3)
    frame["y"] = np.exp(frame.x0 / 2 + frame.x1 / 2) * np.random.default_rng(1).gamma(
        50, 1 / 50, 2000
    )
    result = lw.fit(frame, "y", flexible=True, split="ordered", refit=False)
    assert result.flexible.link == "log"
    misses = frame.y[1600:] - result.model.predict(frame[1600:])
    assert result.scores["holdout"]["rmse"] == pytest.approx(np.mean(misses**2) ** 0.5)
    assert result.scores["cv"]["rmse"] < 0.6 * result.flexible.straight["cv"]["rmse"]
    assert quietly(result.model.predict, frame * 1e6).max() <= 3 * frame.y.max()
    assert lw.fit(sums(2000, 3) + 20, "y", **FLEXIBLE).flexible.link == "identity"


def test_many_levels_get_their_own_shrinkage():
    frame, rng = sums(9000, 2), np.random.default_rng(1)
    for name, spread in (("shop", 1.0), ("noise", 0.0)):
        which = rng.integers(0, 600, 9000)
        frame[name], frame["y"] = which, frame.y + rng.normal(0, spread, 600)[which]
    result = lw.fit(frame, "y", categorical=["shop", "noise"], flexible=True, folds=2)
    shares = {entry["columns"][0]: entry["share"] for entry in result.importance}
    assert shares == pytest.approx({"x0": 0.34, "x1": 0.34, "shop": 0.32, "noise": 0}, abs=0.05)
    assert result.scores["holdout"]["rmse"] < result.flexible.straight["holdout"]["rmse"]


def test_a_rise_is_about_that_of_a_refit():
    frame = additive(2000, 0)
    frame["twin"] = frame.hill + np.random.default_rng(1).normal(0, 0.4, 2000)
    result = lw.fit(frame, "y", flexible=True)
    [entry] = [entry for entry in result.importance if entry["columns"] == ["wave"]]
    without = lw.fit(frame, "y", flexible=True, exclude="wave")
    rise = without.scores["cv"]["rmse"] - result.scores["cv"]["rmse"]
    assert entry["rise"] == pytest.approx(rise, rel=0.05)


def test_a_steady_trend_goes_on_and_a_monthly_season_is_read_at_its_own_days():
    when = pd.date_range("2000-01-01", periods=240, freq="MS")
    y = 100 + np.arange(240) - 9 * (when.month == 2) + np.random.default_rng(0).normal(size=240)
    result = lw.fit({"when": when[:200]}, y[:200], **FLEXIBLE)
    assert np.abs(result.model.predict({"when": when[200:]}) - y[200:]).mean() < 8
    assert shapes(result)["season(when)"]["shape"].endswith("lowest about 1 February")


def test_a_prediction_that_meets_the_ceiling_is_told_of():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(size=(1500, 8))).add_prefix("x")
    model = lw.fit(frame, np.exp(frame.sum(axis=1)), **FLEXIBLE).model
    with pytest.warns(lw.PredictionWarning, match="ceiling in 1 row"):
        assert model.predict([[1] * 8, [0.5] * 8])[0] == model.parameters.log.ceiling
