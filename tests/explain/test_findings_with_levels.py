"""Findings on tables with many levels, which must not depend on the form or on any order."""

import numpy as np
import pandas as pd
import pytest
from support import codes, findings

import leastwise as lw
from leastwise.solvers import choose
from leastwise.solvers.forms import Form


@pytest.fixture(params=[Form.DENSE, Form.BLOCKS])
def either_form(request, monkeypatch):
    monkeypatch.setattr(choose, "_costs", lambda shape, task: {request.param: 0.0})


def pupils(schools=120, each=8, seed=0):
    rng = np.random.default_rng(seed)
    school = np.arange(schools).repeat(each)
    frame = pd.DataFrame({"school": np.char.add("s", school.astype(str))})
    frame["funds"] = rng.normal(size=schools)[school]
    frame["town"] = np.char.add("t", (school // 10).astype(str))
    frame["hours"] = rng.normal(size=len(school))
    frame["y"] = frame.funds + frame.hours + rng.normal(size=len(school))
    return frame


@pytest.mark.parametrize("nested", ["funds", "town"])
@pytest.mark.parametrize("step", [1, -1])
def test_what_is_constant_within_a_level_is_aliased_with_it(either_form, nested, step):
    result = lw.fit(pupils()[["school", nested, "hours", "y"][::step]], "y")
    assert [set(each.columns) for each in findings(result, "aliased")] == [{"school", nested}]
    assert "collinear" not in codes(result)
    inflation = dict(zip(result.term_names, result.term_values["vif"], strict=True))
    assert {name for name, value in inflation.items() if value > 0} <= {"hours"}


@pytest.mark.parametrize("reference", [None, {"school": "s3"}])
def test_a_large_category_that_gives_the_target_is_a_leak(either_form, reference):
    frame = pupils(schools=600, each=5)[["school", "hours", "funds"]]
    [leak] = findings(lw.fit(frame, "funds", reference=reference), "leak")
    assert leak.columns == ("school",) and "exactly" in leak.message
    frame["funds"] += 0.1 * np.random.default_rng(1).normal(size=len(frame))
    assert "leak" not in codes(lw.fit(frame, "funds", reference=reference))


def test_a_slope_for_each_level_is_neither_wild_nor_collinear():
    frame = pupils(schools=150, each=12)
    # Within its school, this is an ordinary value beside very small ones.
    frame.loc[:11, "hours"] = [
        0.01,
        -0.02,
        0.01,
        0.03,
        -0.01,
        0.02,
        0.02,
        0.01,
        0.03,
        0.02,
        0.01,
        2,
    ]
    result = lw.fit(frame, formula="y ~ school * hours", penalty="l2")
    assert not any("is far out:" in each.message for each in result.findings)
    assert "collinear" not in codes(result)


def test_in_a_column_of_zeros_most_other_values_cannot_be_wild():
    rng = np.random.default_rng(0)
    x, rare = rng.normal(size=7000), np.zeros(7000)
    rare[:25] = np.append([0.01, 0.02, 0.02, 0.03, 0.03, 0.04], rng.uniform(0.5, 2, 19))
    table = {"x": x, "rare": rare, "y": x + rng.normal(size=7000)}
    assert "influential" not in codes(lw.fit(table, "y", holdout=0))
    rare[24] = 900
    assert findings(lw.fit(table, "y", holdout=0), "influential")[0].message.startswith("Row 25 is")


def test_gaps_that_left_with_their_rows_are_not_said_to_be_filled():
    frame = pupils()[["hours", "funds", "town", "y"]]
    frame.loc[:20, ["hours", "town", "y"]] = np.nan
    assert "missing" not in codes(lw.fit(frame, "y"))
    frame.loc[50, "funds"] = np.nan
    assert findings(lw.fit(frame, "y"), "missing")[0].columns == ("funds",)
