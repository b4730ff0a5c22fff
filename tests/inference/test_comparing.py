"""Models side by side."""

import csv
import io

import numpy as np
import pytest
from panels import panel
from support import by_term

import leastwise as lw
from leastwise.cli import main

ROWS = panel().dropna().reset_index(drop=True)


def cells(comparison):
    rows = csv.DictReader(io.StringIO(comparison.format("csv")))
    return {(row["model"], row["name"], row["kind"]): row["number"] or row["text"] for row in rows}


def test_saved_models_show_what_their_results_did(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    results = {
        "pooled": lw.fit(ROWS, formula="y ~ x + schooling", errors="hc1"),
        "within": lw.fit(ROWS, formula="y ~ x + schooling | worker", cluster="worker"),
        "ridge": lw.fit(ROWS, "y", features=["x", "kind"]),
    }
    for name, result in results.items():
        result.model.save(f"{name}.json")
    assert main(["compare", *(f"{name}.json" for name in results)]) == 0
    assert capsys.readouterr().out == f"{lw.compare(results)}\n"
    found = cells(lw.compare(results))
    assert found["within", "schooling", "value"] == "absorbed"
    assert float(found["within", "x", "se"]) == by_term(results["within"], "se")["x"]
    for name, weight in by_term(results["ridge"]).items():
        assert float(found["ridge", name, "value"]) == pytest.approx(weight)


def test_scores_are_in_the_targets_units_on_the_same_rows():
    results = [lw.fit(ROWS, formula=each) for each in ("z ~ x", "log(z) ~ y + kind")]
    new = panel(seed=1).dropna()
    new.loc[new.index[:9], "z"] = np.nan
    first, second = lw.compare(results, new).scores.values()
    known = new.dropna()
    squares = np.array([(known.z - each.model.predict(known)) ** 2 for each in results])
    assert second["rows"] == len(known)
    assert [first["rmse"], second["rmse"]] == pytest.approx(squares.mean(axis=1) ** 0.5)
    drawn = np.random.default_rng(0).integers(0, len(known), (2000, len(known)))
    differences = np.diff(squares[:, drawn].mean(axis=2) ** 0.5, axis=0)
    assert second["se"] == pytest.approx(differences.std(), rel=0.08)


@pytest.mark.parametrize("target", ["kind", "flag", "I(y > 1)"])
def test_classes_are_scored_by_log_loss(target):
    result = lw.fit(ROWS, formula=f"{target} ~ x + z", holdout=0)
    [scores] = lw.compare([result], ROWS).scores.values()
    for name in ("log_loss", "accuracy"):
        assert scores[name] == pytest.approx(result.scores["train"][name])


def test_a_code_for_missing_in_the_target_is_not_scored():
    dirty = ROWS.assign(y=ROWS.y.mask(ROWS.index < 12, -999))
    [scores] = lw.compare([lw.fit(dirty, formula="y ~ x")], dirty).scores.values()
    assert scores["rows"] == len(ROWS) - 12


def test_different_targets_are_not_scored():
    with pytest.raises(lw.InputError, match="different targets"):
        lw.compare([lw.fit(ROWS, formula="y ~ x"), lw.fit(ROWS, formula="z ~ x")], ROWS)


def test_names_stay_text_in_every_format():
    name = r"=a|b_$\input{x}<i>&%"
    comparison = lw.compare({name: lw.fit(ROWS.rename(columns={"x": name}), "y", features=[name])})
    assert r"=a\|b\_\$\\input{x}\<i\>\&%" in comparison.format("markdown")
    latex = comparison.format("latex")
    assert r"\input" not in latex and r"b\_\$\textbackslash{}input\{x\}" in latex
    assert not any(cell.startswith("=") for key in cells(comparison) for cell in key)
