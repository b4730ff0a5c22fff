"""Copies of a row stay on one side of a split, and a time split follows the time."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import assert_close, codes, findings, sums, two_classes

import leastwise as lw
from leastwise.data import census, copies
from leastwise.tables import parts


def noise(rows, columns):
    frame = sums(rows, columns + 1).drop(columns="y")
    return frame.rename(columns={f"x{columns}": "y"})


@pytest.mark.parametrize("is_logistic", [False, True])
def test_a_repeated_table_is_split_and_scored_as_the_table_itself(is_logistic, monkeypatch):
    frame = sums(80).assign(kind=list("abcd") * 20)
    frame.loc[3, "x0"] = np.nan
    if is_logistic:
        frame["y"] = two_classes(frame.y.to_numpy())
    once = lw.fit(frame, "y")
    monkeypatch.setattr(parts, "PART_CELLS", 500)
    thrice = lw.fit(pd.concat([frame] * 3), "y")
    assert thrice.strength == once.strength
    for part in ("cv", "holdout"):
        assert thrice.scores[part][once.score] == pytest.approx(once.scores[part][once.score])
    assert "160 of 240 rows (67%)" in findings(thrice, "duplicates")[0].message


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_copies_of_noise_do_not_score(is_sparse, is_listed, monkeypatch):
    if not is_listed:
        monkeypatch.setattr(copies, "_LISTED_ROWS", 300)
    frame = pd.concat([noise(150, 100)] * 4).sample(frac=1, random_state=0)
    y, X = frame.pop("y").to_numpy(), frame.to_numpy()
    result = lw.fit(sparse.csr_array(X) if is_sparse else X, y)
    assert max(result.scores["cv"]["r2"], result.scores["holdout"]["r2"]) < 0.1
    assert "75%" in findings(result, "duplicates")[0].message
    assert result.rows["holdout"] % 4 == 0


def test_a_few_copies_in_a_long_table_are_found():
    frame = sums(200_000).round(3)
    result = lw.fit(pd.concat([frame, frame.iloc[:6000]]), "y")
    assert "6,000 of 206,000" in findings(result, "duplicates")[0].message


def test_a_split_that_parts_copies_says_so():
    result = lw.fit(pd.concat([sums(50)] * 2), "y", split="ordered")
    assert "both sides" in findings(result, "duplicates")[0].message


@pytest.mark.parametrize("rows", [60, 400, 20_000])
@pytest.mark.parametrize("target", ["class", "rare class", "rating", "tariff", "amount"])
def test_rows_that_repeat_by_nature_are_left_alone(target, rows):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        levels = rng.integers(0, [2, 3, 5], (rows, 3))
        score = levels @ [1, 3.5, 0.7]
        y = {
            "class": score + rng.normal(size=rows) > 5,
            "rare class": np.arange(rows) % 29 == 0,
            "rating": np.round(score + rng.normal(size=rows)),
            "tariff": score,
            "amount": np.round(30 * score + rng.normal(size=rows), 1),
        }[target]
        frame = pd.DataFrame(levels).add_prefix("c").assign(twin=levels[:, 2], y=y)
        result = lw.fit(frame, "y", categorical=list(frame)[:4], strength=0.1)
        assert "duplicates" not in codes(result)


def test_a_few_categories_with_a_measured_target_can_still_be_copied():
    frame = pd.DataFrame({"kind": list("abc") * 400, "y": sums(1200).y})
    assert "duplicates" in codes(lw.fit(pd.concat([frame] * 2), "y"))


def daily(rows=123):
    frame = sums(rows, 2).assign(day=np.datetime64("2020-01-01") + np.arange(rows))
    return frame.assign(y=frame.y + np.maximum(np.arange(rows) - 80, 0) / 2)


@pytest.mark.parametrize("order", ["newest first", "shuffled"])
@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "exclude": "day"},
        {"target": "y", "features": ["x0", "x1"]},
        {"formula": "y ~ x0 + x1", "penalty": "l2"},
        {"formula": "y ~ . - day"},
        {"target": "y", "exclude": "day", "time": "day"},
    ],
)
def test_a_time_split_follows_the_date_even_if_that_is_no_feature(options, order):
    frame = daily()
    by_position = lw.fit(frame.drop(columns="day"), "y", split="time")
    mixed = frame[::-1] if order == "newest first" else frame.sample(frac=1, random_state=0)
    result = lw.fit(mixed, split="time", **options)
    assert_close(result.scores, by_position.scores, 1e-9)
    assert result.model.features == ["x0", "x1"]
    assert ('follows "day"' in " ".join(result.notes)) == ("time" not in options)


@pytest.mark.parametrize("how", ["number", "array", "category"])
def test_time_may_be_a_number(how):
    frame = daily().assign(day=np.arange(123) - 7)
    mixed = frame.sample(frac=1, random_state=0)
    options = {"categorical": "day"} if how == "category" else {}
    time = mixed.day.to_numpy() if how == "array" else "day"
    result = lw.fit(mixed, "y", split="time", time=time, **options)
    assert result.model.features == ["x0", "x1", "day"]
    assert sorted(mixed.day.iloc[result.points.row[result.points.holdout] - 1]) == [*range(91, 116)]


@pytest.mark.parametrize("timed_rows", [10**6, 200])
def test_rows_of_one_time_stay_together(timed_rows, monkeypatch):
    monkeypatch.setattr(census, "_TIMED_ROWS", timed_rows)
    frame = sums(700).assign(year=np.random.default_rng(0).integers(2000, 2015, 700))
    points = lw.fit(frame, "y", split="time", time="year").points
    assert frame.year[points.holdout].min() == frame.year[~points.holdout].max() + 1 == 2012


def test_groups_are_ordered_by_their_earliest_time():
    frame = daily(120).assign(visit=np.arange(120) // 4)[::-1]
    points = lw.fit(frame, "y", split="time", group="visit").points
    assert frame.visit[points.holdout].min() == 24


def test_rows_with_no_time_are_dropped_and_two_dates_leave_the_row_order():
    frame = daily()
    frame.loc[5, "day"] = None
    assert "1 with no time" in findings(lw.fit(frame, "y", split="time"), "dropped_rows")[0].message
    result = lw.fit(frame.assign(paid=frame.day[::-1].to_numpy()), "y", split="time")
    assert "row order" in result.notes[0] and result.rows["dropped"] == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [({"time": "day"}, "without --split time"), ({"time": "kind", "split": "time"}, "holds text")],
)
def test_a_time_that_cannot_order_the_rows_is_refused(options, words):
    with pytest.raises(lw.InputError, match=words):
        lw.fit(daily().assign(kind=list("abc") * 41), "y", **options)


def test_early_folds_that_extrapolate_a_trend_do_not_decide():
    days = np.arange(3000)
    weekday = np.array([0, 10, 11, 11, 10, 9, 1])[days % 7]
    # A boom and a bust, and then a steady rise.
    trend = np.interp(days, [0, 400, 800, 3000], [-20, 20, 0, 10])
    frame = pd.DataFrame({"day": days, "weekday": (days % 7).astype(str).astype(object) + "th"})
    frame["y"] = weekday + trend + np.random.default_rng(0).normal(size=3000)
    result = lw.fit(frame, "y", split="time")
    best_mean = min(result.search.to_pylist(), key=lambda row: row["score"])["strength"]
    plain = lw.fit(frame, "y", split="time", strength=best_mean)
    assert result.scores["holdout"]["rmse"] < 0.85 * plain.scores["holdout"]["rmse"]
    assert "latest fold" in " ".join(result.notes)


def test_a_newest_first_table_is_never_split_by_its_row_order():
    days = np.datetime64("2020-01-01") + np.arange(200)[::-1]
    frame = sums(200).assign(day=days.astype(str))
    with pytest.raises(lw.InputError, match="newest rows seem to come first"):
        lw.fit(frame.assign(paid=(days + np.timedelta64(3, "D")).astype(str)), "y", split="time")
    frame.loc[50, "day"] = "2020-13-01"
    with pytest.raises(lw.InputError, match=r"2020-13-01.*row 51"):
        lw.fit(frame, formula="y ~ x0", split="time")


def test_a_doubled_table_of_few_values_is_found_out():
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(300, 5))).add_prefix("x")
    assert not findings(lw.fit(frame, "x0"), "duplicates")
    assert findings(lw.fit(pd.concat([frame, frame]), "x0"), "duplicates")
