import csv
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from present.driving import TAG, drawn_charts

import leastwise as lw
from leastwise.cli import main
from leastwise.losses.scores import MAE, R2, RMSE
from leastwise.present.cells import score_text


def download(page, button, folder):
    with page.expect_download() as pending:
        page.get_by_role("button", name=button, exact=True).click()
    path = folder / pending.value.suggested_filename
    pending.value.save_as(path)
    return path


def assert_names_are_as_typed(page):
    names = {TAG, "kind=</script>", "kind=$a$ %{x} &amp;"}
    assert names <= set(page.locator("[data-chart=weights] .ytick").all_text_contents())
    assert names <= set(page.locator(".lw-terms th").all_text_contents())
    assert page.locator("img").count() == 0


def open_example(page, url):
    page.goto(url)
    page.get_by_role("button", name="Example", exact=True).click()
    return drawn_charts(page)


def test_upload_search_slide_download_and_predict(page, url, awkward_csv, tmp_path, capsys):
    page.goto(url)
    page.set_input_files("#file", awkward_csv)
    expect(page.locator("#table-name")).to_have_text(awkward_csv.name)
    drawn_charts(page)
    page.get_by_label("Role of -dash").select_option("unused")
    page.get_by_role("button", name="Search and train").click()
    searched = drawn_charts(page)
    assert_names_are_as_typed(page)
    page.locator("#slider").fill("149")
    page.locator("#slider").press("ArrowRight")
    assert drawn_charts(page) == searched

    _, _, name, *options = shlex.split(page.locator("pre").first.text_content())
    assert name == awkward_csv.name
    assert main(["fit", str(awkward_csv), *options, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["strength"] == float(page.input_value("#strength-value")) == 0.174
    assert "-dash" not in [term["name"] for term in printed["terms"]]
    bars = page.locator("[data-chart=weights]").evaluate("plot => plot.data[0].x")
    assert bars == pytest.approx([term["std_weight"] for term in printed["terms"][1:]])
    for part in ("train", "cv", "holdout"):
        for score in (RMSE, MAE, R2):
            cell = page.locator(f"[data-score={part}_{score.name}]")
            assert cell.text_content() == score_text(score, printed["scores"][part][score.name])

    model = lw.load(download(page, "Model", tmp_path))
    with download(page, "Predictions", tmp_path).open() as file:
        written = [float(row["prediction"]) for row in csv.DictReader(file)]
    assert written == pytest.approx(model.predict(awkward_csv))
    row = {TAG: 1.5, 'it\'s "$HOME"': -1}
    for column, value in row.items():
        page.locator("#row").get_by_label(column).fill(str(value))
    page.locator("#row select").select_option("</script>")
    [expected] = model.predict([row | {"kind": "</script>"}])
    expect(page.locator("#answer b")).to_have_text(f"{expected:#.4g}")
    assert "λ = 0.174" in download(page, "Report", tmp_path).read_text()


def test_the_slow_descent_preset_reaches_the_known_scores(page, url):
    open_example(page, url)
    page.get_by_role("button", name="Slow gradient descent").click()
    assert {"r2_by_epoch", "rmse_by_epoch", "search"} <= set(drawn_charts(page))
    cells = page.locator("[data-score$=_rmse], [data-score$=_r2]").all_text_contents()
    assert cells[:2] + cells[4:6] == ["2.296", "0.526", "2.019", "0.437"]


def test_a_refusal_and_a_cancelled_fit_show_in_the_page(page, url):
    open_example(page, url)
    page.select_option("[name=loss]", "logistic")
    expect(page.get_by_role("alert")).to_contain_text("needs a target with two values")
    assert "400" in page.console_errors.pop()
    expect(page.get_by_role("button", name="Model", exact=True)).to_be_disabled()
    page.select_option("[name=solver]", "gd")
    page.fill("[name=epochs]", "1000000")
    page.press("[name=epochs]", "Tab")
    page.wait_for_selector("body[data-state=failed]")
    page.select_option("[name=loss]", "mae")
    expect(page.locator("#task")).to_contain_text("epochs")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Stopped")
    page.get_by_role("button", name="Defaults").click()
    assert "weights" in drawn_charts(page)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.console_errors[:] = [line for line in page.console_errors if "status of 4" not in line]


def test_a_report_draws_offline_and_shows_names_as_typed(page, awkward_csv, tmp_path):
    result = lw.fit(awkward_csv, "=price")
    result.report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert drawn_charts(page) == list(result.figures)
    assert_names_are_as_typed(page)
    weights = page.locator("[data-chart=weights]")
    weights.locator(".point").first.hover(force=True)
    expect(weights.locator(".hovertext")).to_contain_text(TAG)


def test_a_logistic_report_with_curves_fits_a_narrow_dark_window(page, tmp_path):
    rows = {"long name " * 20: range(200), "passed": [at % 7 < at / 30 for at in range(200)]}
    lw.fit(rows, "passed", splines=True).report(tmp_path / "report.html")
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto((tmp_path / "report.html").as_uri())
    kinds = {name.partition(":")[0] for name in drawn_charts(page)}
    assert {"roc", "calibration", "curve"} <= kinds
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_buttons_apply_the_remedies_of_an_error_and_a_finding(page, url, tmp_path):
    rng = np.random.default_rng(0)
    zips, size = rng.integers(0, 20, 400), rng.normal(size=400).round(3)
    frame = pd.DataFrame({"zip": zips, "size": size.astype(object)})
    frame["y"] = 3 * rng.normal(size=20)[zips] + size + rng.normal(size=400)
    frame.loc[5, "size"] = "unknown"
    frame.to_csv(tmp_path / "zips.csv", index=False)
    page.goto(url)
    page.set_input_files("#file", tmp_path / "zips.csv")
    drawn_charts(page)
    page.get_by_role("button", name="Read it as a category").click()
    expect(page.get_by_label("Role of zip")).to_have_value("category")
    expect(page.locator(".lw-terms th", has_text="zip=19")).to_have_count(1)
    page.get_by_label("Role of size").select_option("feature")
    page.get_by_role("button", name="Fix it and fit again").click()
    expect(page.locator(".lw-terms th", has_text="size:missing")).to_have_count(1)
    page.console_errors.clear()  # the refusal
