"""Changing the fit in a browser."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from present.driving import (
    TAG,
    assert_names_are_as_typed,
    button,
    command,
    download,
    drawn_charts,
    enter,
    field,
    open_table,
    settle,
    type_into,
)

import leastwise as lw
from leastwise.cli import main
from leastwise.losses.scores import MAE, R2, RMSE
from leastwise.present.cells import score_text
from leastwise.wording import number

STALE = re.compile("stale")


@pytest.mark.charts
def test_upload_search_slide_download_and_predict(bench, awkward_csv, tmp_path, capsys):
    bench.set_input_files("#file", awkward_csv)
    expect(bench.locator("#table-name")).to_have_text(awkward_csv.name)
    bench.get_by_label("Role of -dash").select_option("exclude")
    searched = drawn_charts(bench)
    assert_names_are_as_typed(bench)
    bench.locator("#slider").fill("149")
    bench.locator("#slider").press("ArrowRight")
    assert drawn_charts(bench) == searched

    _, _, name, *options = shlex.split(command(bench))
    assert name == awkward_csv.name
    assert main(["fit", str(awkward_csv), *options, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["strength"] == float(bench.input_value("#strength-value")) == 0.174
    assert "-dash" not in [term["name"] for term in printed["terms"]]
    bars = bench.locator("[data-chart=weights]").evaluate("plot => plot.data[0].x")
    assert bars == pytest.approx([term["std_weight"] for term in printed["terms"][1:]])
    for part in ("train", "cv", "holdout"):
        for score in (RMSE, MAE, R2):
            cell = bench.locator(f"[data-score={part}_{score.name}]")
            assert cell.text_content() == score_text(score, printed["scores"][part][score.name])

    model = lw.load(download(bench, "Model", tmp_path))
    assert "λ = 0.174" in download(bench, "Report", tmp_path).read_text()
    button(bench, "Try a prediction").click()
    row = {TAG: 1.5, 'it\'s "$HOME"': -1}
    for column, value in row.items():
        bench.locator("#row").get_by_label(column).fill(str(value))
    bench.locator("#row select").select_option("</script>")
    [expected] = model.predict([row | {"kind": "</script>"}])
    expect(bench.locator("#answer b")).to_have_text(number(expected))
    assert drawn_charts(bench) == ["waterfall"]
    button(bench, "The data").click()
    assert f"column:{TAG}" in drawn_charts(bench)
    assert bench.locator("img").count() == 0


@pytest.mark.charts
def test_the_slow_descent_preset_reaches_the_known_scores(bench):
    button(bench, "Example").click()
    button(bench, "Slow gradient descent").click()
    expect(bench.locator("[data-chart=r2_by_epoch]")).to_be_visible()
    assert {"rmse_by_epoch", "search"} <= set(drawn_charts(bench))
    cells = bench.locator("[data-score$=_rmse], [data-score$=_r2]").all_text_contents()
    assert cells[:2] + cells[4:6] == ["2.296", "0.526", "2.019", "0.437"]


def test_a_reload_gives_back_the_table_the_settings_and_the_typed_row(bench, homes_csv):
    open_table(bench, homes_csv)
    field(bench, "target").select_option("sold")
    bench.get_by_label("Role of price").select_option("exclude")
    enter(bench, "strength", "0.3")
    before = command(bench)
    assert before.endswith("--target sold --exclude price --strength 0.3")
    button(bench, "Try a prediction").click()
    bench.get_by_label("area", exact=True).fill("77")
    settle(bench)
    answer, fits = bench.locator("#answer").inner_text(), bench.locator("#fit-count").inner_text()
    bench.reload()
    assert command(bench) == before
    expect(bench.get_by_label("area", exact=True)).to_have_value("77")
    assert bench.locator("#answer").inner_text() == answer
    assert bench.locator("#fit-count").inner_text() == fits


def test_what_is_stale_looks_stale_and_cancel_goes_back(bench, homes_csv, tmp_path):
    open_table(bench, homes_csv)
    button(bench, "Try a prediction").click()
    field(bench, "loss").select_option("logistic")
    expect(bench.locator("#error")).to_contain_text("Loss: logistic needs a target with two values")
    bench.get_by_label("area", exact=True).fill("60")
    expect(bench.locator("#answer b")).to_have_css("opacity", "0.45")
    expect(bench.locator("#results")).to_have_class(STALE)
    expect(button(bench, "Model")).to_be_disabled()
    button(bench, "Go back to the last fit").click()
    expect(bench.locator("#answer b")).to_have_css("opacity", "1")

    field(bench, "solver").select_option("gd")
    enter(bench, "epochs", "50")
    field(bench, "loss").select_option("mae")
    before = command(bench)
    enter(bench, "epochs", "1,000,000")
    expect(bench.locator("#task")).to_contain_text("epochs")
    expect(bench.locator("#results")).to_have_class(STALE)
    button(bench, "Cancel").click()
    expect(bench.locator("#notice")).to_contain_text("Stopped")
    expect(field(bench, "epochs")).to_have_value("50")
    expect(bench.locator("#results")).not_to_have_class(STALE)
    assert command(bench) == before
    assert lw.load(download(bench, "Model", tmp_path)).parameters.loss.name == "mae"


@pytest.mark.parametrize("page", ["de-DE", "en-US"], indirect=True)
def test_a_typed_number_is_the_one_meant_or_is_refused(bench, homes_csv, tmp_path):
    open_table(bench, homes_csv)
    # The click that ends the typing is the one that asks for the file.
    type_into(bench, "strength", "0,01")
    model = lw.load(download(bench, "Model", tmp_path))
    assert model.parameters.strength == 0.01
    for text, reason in (("much", "is not a number"), ("1,500", "two ways")):
        enter(bench, "strength", text)
        expect(bench.locator("#notice")).to_contain_text(reason)
        expect(field(bench, "strength")).to_have_value("0.01")
    button(bench, "Try a prediction").click()
    answer, area = bench.locator("#answer"), bench.get_by_label("area", exact=True)
    area.fill("95.5")
    settle(bench)
    expected = answer.inner_text()
    area.fill("95,5,")
    expect(answer).to_contain_text("not a number")
    area.fill("95,5")
    expect(answer).to_have_text(expected, use_inner_text=True)
    read = """async (texts) => {
      const { readNumber } = await import("./static/numbers.js");
      return texts.map((text) => { try { return readNumber(text) } catch { return "refused" } });
    }"""
    pointed = "refused" if bench.evaluate("(0.5).toLocaleString()") == "0,5" else 1.234
    meant = {"1.234,5": 1234.5, "1,234.5": 1234.5, "1 234": 1234, "−,5": -0.5, "1e-3": 0.001}
    meant |= {"0,174": 0.174, "1,234": "refused", "1.234": pointed, "1,2,3": "refused"}
    assert bench.evaluate(read, list(meant)) == list(meant.values())


def test_the_typed_row_starts_typical_and_outlives_a_change_of_roles(bench, homes, tmp_path):
    noise = np.random.default_rng(1).normal(size=(len(homes), 60)).round(2)
    pd.DataFrame(noise).add_prefix("n").join(homes).to_csv(tmp_path / "wide.csv", index=False)
    open_table(bench, tmp_path / "wide.csv")
    button(bench, "Try a prediction").click()
    cells = bench.locator("[data-cell]")
    row = dict(cells.evaluate_all("cells => cells.map((each) => [each.dataset.cell, each.value])"))
    assert next(iter(row)) == "area"
    assert (row["pool"], row["shed"], row["year"]) == ("0", "", "2008")
    bench.locator("#others summary").click()
    cells.first.fill("111")
    cells.last.fill("1")
    expect(bench.locator("#answer b")).to_be_in_viewport()
    bench.get_by_label("Role of n3", exact=True).select_option("exclude")
    expect(cells).to_have_count(len(row) - 1)
    expect(bench.get_by_label("area", exact=True)).to_have_value("111")


def test_a_stray_cell_is_named_with_a_button_that_cures_it(bench, homes, tmp_path):
    homes = homes.drop(columns="price").astype({"area": object})
    homes.loc[5, "area"], homes.loc[9, "area"], homes.loc[7, "sold"] = "unknown", "not known", "Yes"
    homes.to_csv(tmp_path / "slips.csv", index=False)
    open_table(bench, tmp_path / "slips.csv")
    error = bench.locator("#error")
    expect(error).to_contain_text('Column "area" is mostly numbers, but has "unknown" in row 6')
    expect(field(bench, "target")).to_have_value("sold")
    assert "--" not in error.inner_text()
    expect(button(bench, 'Leave "area" out')).to_be_visible()
    error.get_by_role("link", name="Also missing").click()
    bench.keyboard.type("unknown, not known\n")
    expect(error).to_contain_text('except for "Yes" in row 8')
    error.locator("[data-remedy]").click()
    expect(bench.locator(".lw-terms th", has_text="area:missing")).to_have_count(1)
    assert command(bench).endswith("--na unknown 'not known' sold=Yes")
    expect(field(bench, "na")).to_have_value("unknown; not known; sold=Yes")


def test_numbered_classes_with_a_word_among_them_can_be_predicted(bench, homes, tmp_path):
    rooms = (homes.area // 25).astype(int).astype(str).mask(homes.pool > 0, "villa")
    homes[["area", "pool"]].assign(rooms=rooms).to_csv(tmp_path / "rooms.csv", index=False)
    open_table(bench, tmp_path / "rooms.csv")
    field(bench, "target").select_option("rooms")
    button(bench, "Predict its values as classes").click()
    expect(bench.get_by_role("region", name="Classes")).to_contain_text("villa")


def test_a_remedy_shows_the_score_before_and_after_and_fits_can_be_returned_to(bench, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"zip": rng.integers(0, 20, 400), "size": rng.normal(size=400).round(3)})
    frame["y"] = 3 * rng.normal(size=20)[frame.zip] + frame["size"] + rng.normal(size=400)
    frame.to_csv(path := tmp_path / "zips.csv", index=False)
    open_table(bench, path)
    bench.get_by_role("button", name="Read it as a category").click()
    before, after = (
        number(lw.fit(path, "y", categorical=each).scores["cv"]["rmse"]) for each in (None, ["zip"])
    )
    expect(bench.locator("#remedied")).to_contain_text(f"RMSE: {before} before, {after} now.")
    expect(bench.get_by_label("Role of zip")).to_have_value("categorical")
    bench.get_by_role("button", name="Fits").click()
    expect(bench.locator("#fit-list tr")).to_contain_text([f"RMSE {after}", f"RMSE {before}"])
    button(bench, "Return to fit 1").click()
    expect(bench.get_by_label("Role of zip")).to_have_value("")
    assert command(bench).endswith("--target y")


def test_the_panel_follows_a_formula_and_presets_keep_it(bench, homes_csv):
    open_table(bench, homes_csv)
    bench.get_by_label("Role of pool").select_option("exclude")
    enter(bench, "formula", "log(area) ~ price + pool | year")
    expect(field(bench, "target")).to_have_value("area")
    roles = {"area": "target", "price": "number", "pool": "number", "year": "fixed effect"}
    for name, role in (roles | {"sold": "not used"}).items():
        expect(bench.get_by_label(f"Role of {name}").locator(":checked")).to_have_text(role)
    expect(bench.get_by_role("region", name="Analysis of variance")).to_contain_text("price")
    expect(button(bench, "Search and train")).to_be_hidden()
    button(bench, "Defaults").click()
    assert "log(area) ~ price + pool | year" in command(bench)


def test_controls_for_curves_counts_signs_and_the_threshold(bench, homes, homes_csv):
    open_table(bench, homes_csv)
    field(bench, "penalty").select_option("l1")
    bench.get_by_label("Role of area").select_option("increasing")
    field(bench, "flexible").check()
    assert command(bench).endswith("--flexible --increasing area")
    field(bench, "flexible").uncheck()
    field(bench, "loss").select_option("gamma")
    field(bench, "exposure").select_option("area")
    assert command(bench).endswith("--exposure area --loss gamma --penalty l1")
    field(bench, "loss").select_option("")
    field(bench, "target").select_option("sold")
    settle(bench)
    bench.locator("#threshold-slider").fill("0.2")
    assert "--threshold 0.2" in command(bench)
    scores = lw.fit(homes, "sold", penalty="l1", increasing="area", threshold=0.2).scores["cv"]
    expect(bench.locator("#threshold-scores")).to_contain_text(
        f"Precision {scores['precision']:.0%}, recall {scores['recall']:.0%}"
    )


@pytest.mark.charts
def test_the_page_works_by_keyboard_alone_in_a_narrow_window(bench):
    def tab_to(target):
        for _ in range(80):
            bench.keyboard.press("Tab")
            if target.evaluate("each => each === document.activeElement"):
                return
        pytest.fail("it cannot be reached")

    def has_no_overflow():
        return bench.evaluate("document.documentElement.scrollWidth") <= 380

    bench.set_viewport_size({"width": 380, "height": 640})
    tab_to(button(bench, "Example"))
    bench.keyboard.press("Enter")
    settle(bench)
    tab_to(field(bench, "loss"))
    bench.keyboard.type("logistic")
    expect(bench.locator("#error")).to_be_in_viewport(ratio=1)
    tab_to(button(bench, "Go back to the last fit"))
    bench.keyboard.press("Enter")
    settle(bench)
    assert has_no_overflow()
    for name in ("The data", "Try a prediction"):
        tab_to(button(bench, name))
        bench.keyboard.press("Space")
        assert drawn_charts(bench) and has_no_overflow()
    before = bench.locator("#answer b").inner_text()
    tab_to(bench.locator("#row input").last)
    bench.keyboard.type("0.9")
    expect(bench.locator("#answer b")).not_to_have_text(before)
    expect(bench.locator("#answer b")).to_be_in_viewport()
