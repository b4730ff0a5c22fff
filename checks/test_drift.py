"""How often drift is flagged, on rows like the training rows and on spoilt ones."""

import pytest
from deployed import FEATURES, rows

import leastwise as lw


def flagged(model, frame):
    return {entry["column"] for entry in model.score(frame).drift if entry["flagged"]}


@pytest.mark.parametrize(("count", "runs"), [(100, 400), (1_000_000, 20)])
def test_fresh_rows_are_flagged_in_at_most_one_run_of_twenty(count, runs):
    models = [lw.fit(rows(size, 0), "y", **FEATURES).model for size in (150, 5000)]
    frames = (rows(count, seed)[FEATURES["features"]] for seed in range(1, runs + 1))
    alarms = [[bool(flagged(model, frame)) for model in models] for frame in frames]
    shares = [sum(each) / runs for each in zip(*alarms, strict=True)]
    print(count, shares)
    assert max(shares) <= 0.05


@pytest.mark.parametrize("factor", [0.5, 0])
@pytest.mark.parametrize("column", ["x", "size", "n"])
def test_a_spoilt_column_is_flagged_in_a_hundred_rows(column, factor):
    model, found = lw.fit(rows(5000, 0), "y", **FEATURES).model, 0
    for seed in range(1, 101):
        frame = rows(100, seed)
        frame[column] = frame[column].mask(frame[column] != -999, frame[column] * factor)
        found += column in flagged(model, frame)
    print(column, factor, found)
    assert found >= 90
