"""A usual code that stands apart from its column is a gap, and nothing else is."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import ALONE, assert_close, codes, column, findings, quietly, sums

import leastwise as lw
from leastwise.cli import main
from leastwise.tables import parts


def gaps_in(values, **options):
    values = np.tile(np.array(values, dtype=float), 3)
    result = lw.fit(
        {"x": values, "y": np.arange(len(values)) / 7}, "y", missing="impute", **options
    )
    return result.to_dict()["columns"][0]["missing"] // 3


@pytest.mark.parametrize(
    ("values", "gaps"),
    [
        ([-999, 1, 2, 3], 1),
        ([-999, -5, 2, 3], 1),
        ([-9, 0, 500, 90_000], 1),
        ([-99.9, -20.5, 3, 14], 1),
        ([-9999, -99, 0, 5000, 70_000], 2),
        ([-999, 1, 2, 3, 9999], 2),
        ([-200, 0.1, 5, 63], 1),
        ([-1, 0.1, 0.5, 0.9], 1),
        ([1, 2, 5, 99], 1),
        ([18, 45, 90, 999], 1),
        ([9, 19, 29, 99], 0),
        ([18, 45, 90, 99], 0),
        ([-1, 1, -1, 1], 0),
        ([-1, 0, 1, 2], 0),
        ([-1, 0.2, 0.5, 1], 0),
        ([-9, -4, 3, 20], 0),
        ([-200, 1, 50, 400], 0),
        ([-200, -2, 5, 40], 0),
        ([-999, 0, 1], 1),
        ([-999, 0, 5], 0),
        ([-999, -998, -990, -950], 0),
        ([1, 2, 3, 500], 0),
    ],
)
def test_which_values_are_codes(values, gaps):
    assert gaps_in(values) == gaps


def test_a_code_that_is_not_usual_must_repeat():
    frame = sums(100).abs()
    frame.loc[3, "x0"] = -200
    assert "missing_code" not in codes(lw.fit(frame, "y"))


def coded(name, code=-999, rows=600):
    frame = sums(rows).round(2)
    hit = np.arange(rows) % 33 == 7
    return frame.assign(**{name: frame[name].mask(hit, code)}), frame[name].mask(hit), hit


@pytest.mark.parametrize("name", ["x1", "y"])
@pytest.mark.parametrize("door", ["frame", "csv", "comma", "parquet", "array", "single", "batches"])
def test_a_code_gives_the_fit_that_gaps_give(door, name, tmp_path, monkeypatch):
    dirty, with_gaps, hit = coded(name, -99.9)
    expected = lw.fit(dirty.assign(**{name: with_gaps}), "y")
    data, target, path = dirty, "y", tmp_path / "table"
    if door in ("csv", "comma", "parquet"):
        style = {"sep": ";", "decimal": ","} if door == "comma" else {}
        (dirty.to_parquet if door == "parquet" else dirty.to_csv)(path, index=False, **style)
        data = path
    elif door in ("array", "single"):
        array = dirty.to_numpy(np.float32 if door == "single" else float)
        array.flags.writeable = False
        data, target = array[:, :-1], array[:, -1]
    elif door == "batches":
        monkeypatch.setattr(parts, "PART_CELLS", 400)
    result = lw.fit(data, target)
    assert_allclose(column(result), column(expected), 1e-4 if door == "single" else 1e-10)
    assert result.rows == expected.rows
    first = result.findings[0]
    assert first.code == "missing_code" and len(first.columns) == 1
    assert "-99.9 " in first.message and f"({hit.sum()} rows, first row 8)" in first.message
    assert str(result).index("missing_code") < str(result).index("Scores")


def test_one_column_establishes_a_code_for_the_others():
    frame = sums(300).round(2)
    frame["x0"], frame["flag"], frame["sign"] = (
        frame.x0.abs(),
        frame.x2 > 0,
        np.sign(frame.x3 + 1e-9),
    )
    frame = frame.astype(float).assign(balance=frame.x2 * 70)
    frame.loc[:9, ["x0", "x1", "flag"]] = -200
    frame.loc[0, "balance"] = -200
    [finding] = findings(lw.fit(frame, "y"), "missing_code")
    assert finding.columns == ("x0", "x1", "flag")


def test_the_last_day_is_a_gap():
    frame = sums(90).assign(end=(np.datetime64("2020-01-01") + np.arange(90)).astype(str))
    frame.loc[::9, "end"] = "9999-12-31"
    result = lw.fit(frame, "y")
    assert "9999-12-31" in result.findings[0].message
    gaps = frame.assign(end=frame.end.mask(frame.end > "9"))
    assert_allclose(
        quietly(result.model.predict, frame), quietly(lw.fit(gaps, "y").model.predict, gaps)
    )
    assert "missing_code" not in codes(lw.fit(frame, "y", literal="9999-12-31"))


def test_a_saved_model_remembers_the_code_even_for_one_row(tmp_path):
    frame = sums(200).assign(income=np.arange(200.0) * 500)
    frame.loc[::20, "income"] = -9
    lw.fit(frame, "y").model.save(tmp_path / "model.json")
    model, row = lw.load(tmp_path / "model.json"), frame.iloc[:1]
    with pytest.warns(lw.PredictionWarning) as caught:
        predicted = model.predict(row)
    assert "-9 stands apart" in str(caught[0].message)
    assert predicted == quietly(model.predict, row.assign(income=np.nan))
    assert predicted != quietly(lambda: model.predict(row, literal="-9"))


def test_new_rows_may_bring_a_code_that_training_lacked():
    frame = sums(200).assign(degrees=np.linspace(5, 30, 200))
    frame["y"] += frame.degrees
    model, row = lw.fit(frame, "y").model, frame.iloc[[0] * 4]
    asked = row.assign(degrees=[-999, np.nan, -9, -8])
    for data in (asked, asked[model.features].to_numpy()):
        code, gap, colder, cold = quietly(model.predict, data)
        assert code == gap and cold - colder == pytest.approx(1, abs=0.1)


def test_a_test_table_is_read_as_new_rows_are():
    test, with_gaps, _ = coded("x1", rows=100)
    test.loc[0, "y"] = -999
    clean = test.assign(x1=with_gaps).iloc[1:]
    assert_close(*(lw.fit(sums(300), "y", test=each).scores for each in (test, clean)), 1e-10)


def test_literal_keeps_a_code_a_number_in_the_model_too():
    dirty, _, _ = coded("x1")
    result = lw.fit(dirty, "y", literal=[-999], penalty="none", **ALONE)
    design = np.column_stack([np.ones(len(dirty)), dirty.drop(columns="y")])
    weights = np.linalg.lstsq(design, dirty.y)[0]
    assert_allclose(result.model.predict(dirty), design @ weights)
    assert not codes(result) & {"missing_code", "reading"}


def test_literal_keeps_a_word_a_level():
    frame = sums(90).assign(region=["NA", "EU", "AS"] * 30)
    frame["y"] += 5 * (frame.region == "NA")
    model = lw.fit(frame, "y", literal="NA", penalty="none").model
    assert (model.predict(frame) - frame.y).abs().max() < 4


@pytest.mark.parametrize("na", ["x0=0", {"X0": 0}])
def test_a_spelling_can_be_for_one_column(na):
    frame = sums(100).round()
    result = lw.fit(frame, "y", na=na)
    missing = [each["missing"] for each in result.to_dict()["columns"]]
    assert missing == [(frame.x0 == 0).sum(), 0, 0, 0, 0]
    gaps = frame.assign(x0=frame.x0.mask(frame.x0 == 0))
    assert_allclose(*(quietly(result.model.predict, each) for each in (frame, gaps)))
    with pytest.raises(lw.InputError, match='no column "x9"'):
        lw.fit(frame, "y", na="x9=0")


@pytest.mark.parametrize("name", ["x1", "y"])
def test_a_repeated_far_value_that_is_no_code_is_only_pointed_out(name):
    dirty, _, hit = coded(name, 500, rows=30_000)
    result = lw.fit(dirty, "y")
    [note] = findings(result, "reading")
    assert f"holds 500 in {hit.sum()} rows" in note.message and f"--na {name}=500" in note.message
    assert "missing_code" not in codes(result) and result.rows["dropped"] == 0


def test_air_quality(data_dir, capsys):
    path = data_dir / "tables" / "AirQualityUCI.csv"
    found, told = (lw.fit(path, "C6H6(GT)", **options) for options in ({}, {"na": "-200"}))
    assert_allclose(column(found), column(told), 1e-10)
    assert len(found.findings[0].columns) == 13 and found.rows["dropped"] == 366
    assert main(["inspect", str(path), "--json"]) == 0
    account = json.loads(capsys.readouterr().out)
    [temperature] = [each for each in account["columns"] if each["name"] == "T"]
    assert (temperature["missing"], temperature["low"]) == (366, -1.9)
    assert account["findings"][0]["code"] == "missing_code"


@pytest.mark.parametrize("code", [-999, -9, 99])
def test_a_code_in_a_flag_is_a_gap(code):
    frame = sums(400).assign(
        flag=lambda frame: (frame.x0 > 0) * 1.0, y=lambda frame: (frame.y > 0) * 1.0
    )
    dirty, gappy = frame.copy(), frame.copy()
    for table, value in ((dirty, code), (gappy, np.nan)):
        table.loc[::20, "flag"] = table.loc[7::20, "y"] = value
    result = lw.fit(dirty, "y")
    assert result.findings[0].columns == ("y", "flag") and result.classes == (0, 1)
    assert result.scores == lw.fit(gappy, "y").scores


@pytest.mark.parametrize("pair", [(999, 998), (-999, -998), (-9, -8), (9999, 9997)])
def test_the_steps_before_a_code_are_codes_too(pair):
    frame = sums(400).assign(x0=lambda frame: frame.x0.abs())
    dirty, gappy = frame.copy(), frame.copy()
    dirty.loc[::20, "x0"], dirty.loc[3, "x0"] = pair
    gappy.loc[[*range(0, 400, 20), 3], "x0"] = np.nan
    assert lw.fit(dirty, "y").scores == lw.fit(gappy, "y").scores


def test_a_long_negative_code_in_new_rows_is_a_gap_where_training_had_no_negative():
    frame = sums(200).assign(x0=lambda frame: 3000 + 500 * frame.x0)
    model, row = lw.fit(frame, "y").model, frame.head(1)
    with pytest.warns(lw.PredictionWarning) as caught:
        assert model.predict(row.assign(x0=-99)) == model.predict(row.assign(x0=np.nan))
    assert "-99" in str(caught[0].message)


def test_literal_for_one_column_is_refused():
    with pytest.raises(lw.InputError, match="every column"):
        lw.fit(sums(100), "y", literal=["x0=-999"])
