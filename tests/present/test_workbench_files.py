"""Files that come into the workbench and go out of it, in a browser."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect
from present.driving import (
    button,
    command,
    download,
    drawn_charts,
    drop,
    field,
    is_firefox,
    open_table,
    serving,
    settle,
)

import leastwise as lw
from leastwise.wording import number

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "report.png"


@pytest.mark.filterwarnings("ignore::leastwise.PredictionWarning")
@pytest.mark.charts
def test_a_second_table_is_predicted_scored_or_opened_as_the_user_chooses(bench, homes, tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    for path, rows in ((train, homes[:120]), (test, homes[120:])):
        rows.to_csv(path, index=False, sep=";", decimal=",")
    drop(bench, test, train)
    expect(bench.locator("#table-name")).to_have_text("train.csv")
    model = lw.fit(train, "price").model
    written = pd.read_csv(download(bench, "Predict these rows", tmp_path))
    assert list(written) == ["Id", "row", "price", "prediction", "low", "high"]
    assert list(written.Id) == list(homes.Id[120:]) and list(written.row) == list(range(1, 41))
    assert list(written.price) == list(homes.price[120:])
    assert list(written.prediction) == pytest.approx(model.predict(test))
    assert len(pd.read_csv(download(bench, "Predictions", tmp_path))) == 120
    button(bench, "Score on them").click()
    expect(bench.locator("#checkup")).to_contain_text(number(model.score(test).scores["rmse"]))
    assert "drift:area" in drawn_charts(bench)
    button(bench, "Open as a new table").click()
    expect(bench.locator("#table-size")).to_contain_text("40 rows")


def test_a_picture_or_a_folder_is_refused_and_the_work_stays(bench, homes_csv, tmp_path):
    open_table(bench, homes_csv)
    field(bench, "penalty").select_option("l1")
    before = command(bench)
    drop(bench, PICTURE)
    expect(bench.locator(".notices")).to_contain_text('"report.png" is not a table')
    drop(bench, shutil.copy(PICTURE, tmp_path / "picture.csv"))
    expect(bench.locator("#offers")).to_contain_text('"picture.csv" is not text')
    button(bench, "Close").click()
    button(bench, "Example").click()
    expect(bench.locator("#offers")).to_contain_text("Opening it closes homes.csv and its fits")
    if not is_firefox(bench):
        data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
        session = bench.context.new_cdp_session(bench)
        for kind in ("dragEnter", "dragOver", "drop"):
            session.send(
                "Input.dispatchDragEvent", {"type": kind, "x": 700, "y": 600, "data": data}
            )
        expect(bench.locator("#notice")).to_contain_text("is a folder")
    assert lw.load(download(bench, "Model", tmp_path)).parameters.penalty == "l1"
    assert command(bench) == before


def test_a_workbooks_sheets_are_listed(bench, homes, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Sales of homes", "Draft"]}).to_excel(
            book, sheet_name="Cover", index=False
        )
        homes.to_excel(book, sheet_name="All", index=False)
        homes[["area", "year"]].to_excel(book, sheet_name="Sizes", index=False)
    open_table(bench, tmp_path / "book.xlsx")
    assert command(bench).endswith("--target price --sheet All")
    expect(field(bench, "sheet").locator("option")).to_have_text(["Cover", "All", "Sizes"])
    field(bench, "sheet").select_option("Cover")
    expect(bench.locator("#error")).to_be_visible()
    field(bench, "sheet").select_option("Sizes")
    assert command(bench).endswith("--target year --sheet Sizes")


def test_a_served_file_is_read_again_once_it_has_changed(page, homes, homes_csv, tmp_path):
    with serving(tmp_path, homes_csv) as url:
        page.goto(url)
        settle(page)
        homes[:100].to_csv(homes_csv, index=False)
        button(page, "Train").click()
        expect(page.locator("#table-size")).to_contain_text("100 rows")
        expect(page.locator("#results .summary")).to_contain_text("100 rows (80 train")
        expect(page.locator("#fit-list tr").last).to_contain_text("before the file changed")


def test_a_saved_model_opens_beside_the_work(bench, homes, homes_csv, tmp_path):
    model = lw.fit(homes, formula="price ~ area").model
    model.save(tmp_path / "mine.json")
    open_table(bench, homes_csv)
    before = command(bench)
    open_table(bench, tmp_path / "mine.json")
    expect(bench.get_by_role("region", name="Rating table")).to_contain_text("area")
    button(bench, "More").click()
    bench.get_by_label("Dialect of SQL").select_option("sqlite")
    assert download(bench, "SQL", tmp_path).read_text() == model.to_sql("data", "sqlite") + ";\n"
    rating = pd.read_csv(download(bench, "Rating table", tmp_path))
    assert list(rating.effect) == pytest.approx(model.rating_table()["effect"].to_pylist())
    bench.keyboard.press("Escape")
    button(bench, "Try a prediction").click()
    bench.get_by_label("area", exact=True).fill("80")
    expect(bench.locator("#answer b")).to_have_text(number(model.predict({"area": [80]})[0]))
    button(bench, "The model").click()
    button(bench, "Close the model").click()
    assert command(bench) == before
