"""A saved model on new rows: scores, bias, coverage and drift."""

import json
from pathlib import Path

import numpy as np
import pytest
from deployed import MODELS, fitted, rows
from support import codes, linear, quietly

import leastwise as lw
from leastwise.cli import main
from leastwise.tables import parts


def flagged(found):
    return [entry["column"] for entry in found.drift if entry["flagged"]]


@pytest.mark.parametrize("name", MODELS)
def test_its_own_rows_score_as_they_did_and_have_not_drifted(name, tmp_path):
    result, frame = fitted(name), rows(1200, 0)
    if result.rows["dropped"]:
        frame = frame.iloc[np.array(result.diagnostics()["row"]) - 1]
    result.model.save(tmp_path / "model.json")
    found = lw.load(tmp_path / "model.json").score(frame)
    assert found.scores == pytest.approx(result.scores["train"], rel=1e-4, abs=1e-9)
    assert found.fitted_scores == result.scores and not codes(found) - {"missing_code"}
    assert json.dumps(found.to_dict(), allow_nan=False) and "these rows" in str(found)


def test_fresh_rows_are_seldom_flagged():
    model = fitted("ridge").model
    checks = [model.score(rows(100, seed)) for seed in range(100, 140)]
    assert sum(bool(codes(each) - {"missing_code"}) for each in checks) <= 2


@pytest.mark.parametrize("factor", [0.5, 0])
@pytest.mark.parametrize("column", ["x", "size", "n"])
def test_a_halved_or_zeroed_column_is_flagged(column, factor):
    frame = rows(200, 1)
    frame[column] = frame[column].mask(frame[column] != -999, frame[column] * factor)
    assert set(flagged(fitted("ridge").model.score(frame))) - {"(prediction)"} == {column}


def test_a_model_that_runs_high_is_told_so_in_plain_words():
    frame = rows(4000, 2)
    frame["claims"] = np.random.default_rng(0).binomial(frame.claims, 1 / 1.3)
    model = fitted("poisson").model
    found, excess = model.score(frame), quietly(model.predict, frame).sum() / frame.claims.sum() - 1
    [biased] = [each for each in found.findings if each.code == "biased"]
    assert biased.message.startswith(f"Predictions run {excess:.1%} high") and not flagged(found)


def test_noisier_rows_score_worse_and_escape_their_intervals():
    frame = rows(1000, 3)
    frame["y"] += np.random.default_rng(0).normal(0, 2, 1000)
    model = fitted("ridge").model
    found, (low, high) = model.score(frame), quietly(model.predict_interval, frame, 0.9).T
    assert codes(found) >= {"worse", "coverage"}
    assert found.coverage["share"] == frame.y.between(low, high).mean()


def test_unlabelled_rows_get_drift_with_gaps_and_new_levels(monkeypatch):
    frame = rows(400, 4).drop(columns="y")
    frame.loc[:199, "kind"], frame.loc[:99, "n"] = "new", np.nan
    model = fitted("ridge").model
    found = model.score(frame)
    entries = {each["column"]: each for each in found.drift}
    assert found.scores is None and {"kind", "n"} <= set(flagged(found))
    assert entries["kind"]["new_levels"] == 200 and entries["n"]["gaps"] == 100
    assert entries["x"]["move"] == pytest.approx(np.mean(quietly(model.explain, frame)["x"]))
    monkeypatch.setattr(parts, "MOST_ROWS", 70)
    assert model.score(frame).drift == [pytest.approx(each) for each in found.drift]


def test_arrays_and_weights_are_scored():
    X, y = linear(300, 4)
    result = lw.fit(X, y, holdout=0)
    assert result.model.score(X, y).scores == pytest.approx(result.scores["train"])
    frame = rows(300, 5)
    result = lw.fit(frame, "y", features=["x"], weights="years", holdout=0)
    assert result.model.score(frame).scores == pytest.approx(result.scores["train"])
    assert codes(result.model.score(frame.drop(columns="years"))) == {"not_recorded"}
    with pytest.raises(lw.InputError, match="Every weight"):
        result.model.score(frame.assign(years=0))


def test_of_several_classes_the_one_that_is_moved_most_is_named():
    frame = rows(400, 7)
    entry, *_ = fitted("three classes").model.score(frame.assign(open=True)).drift
    assert entry["column"] == "open" and (entry["move"] > 0) == (entry["class"] == "hi")


def test_a_file_of_format_one_explains_exports_and_says_what_it_lacks():
    for path in (Path(__file__).parents[1] / "model" / "format1").glob("*.json"):
        if json.loads(path.read_text()).get("format") != "leastwise-model":
            continue
        model = lw.load(path)
        row = {
            column.name: [column.levels[0] if column.levels else stats.mean]
            for column, stats in zip(model.parameters.columns, model.parameters.stats, strict=True)
        }
        row |= {
            each.name: ["2020-01-01"] for each in model.parameters.columns if each.role == "date"
        }
        assert quietly(model.explain, row).num_rows == 1 and 'AS "prediction"' in model.to_sql("t")
        assert "format 1" in str(model.score(row))


def test_the_command_prints_json_and_writes_a_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = rows(300, 6).rename(columns={"x": "<b>x"})
    lw.fit(frame, "grade", features=["<b>x", "kind", "day"]).model.save("m.json")
    frame.to_csv("new.csv", index=False)
    assert main(["score", "m.json", "new.csv", "--json", "--report", "r.html"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == {"read": 300, "labelled": 300}
    assert "<b>x" not in Path("r.html").read_text()
    assert main(["score", "m.json", "new.csv", "--report", "m.json"]) == 2
