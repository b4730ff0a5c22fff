"""The report, in a browser and on paper."""

import base64
import io
import unicodedata

import duckdb
import pandas as pd
import pypdf
import pytest
from playwright.sync_api import expect
from present.driving import TAG, assert_names_are_as_typed, drawn_charts, is_firefox

import leastwise as lw

# Where each box lies on the page, and the colours and cells that could be lost on paper.
_ON_PAPER = """() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const box = (each) => each.getBoundingClientRect();
  const spills = (figure) => box(figure.querySelector("svg")).right > box(figure).right
    || box(figure.querySelector("svg")).bottom > box(figure.querySelector(".lw-note")).top + 1;
  return {
    spilling: all("figure").filter(spills).length,
    right: Math.max(...all("td, figure, pre").map((each) => box(each).right)),
    grounds: [...new Set(all(".plot").map((plot) => plot.layout.paper_bgcolor))],
    legends: [...new Set(all(".legend .bg").map((each) => each.style.fillOpacity))],
    bars: getComputedStyle(document.querySelector(".lw-ranking i")).printColorAdjust,
  };
}"""


def test_a_report_draws_offline_and_shows_names_as_typed(page, awkward_csv, tmp_path):
    result = lw.fit(awkward_csv, "=price")
    result.report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert drawn_charts(page) == list(result.figures)
    assert_names_are_as_typed(page)
    weights = page.locator("[data-chart=weights]")
    weights.locator(".point").first.hover(force=True)
    expect(weights.locator(".hovertext")).to_contain_text(TAG)

    sql, rating = (
        base64.b64decode(page.get_by_role("link", name=name).get_attribute("href").split(",")[1])
        for name in ("SQL", "Rating table")
    )
    database = duckdb.connect()
    database.register("data", pd.read_csv(awkward_csv))
    assert list(database.sql(sql.decode()).df().prediction) == pytest.approx(
        result.model.predict(awkward_csv)
    )
    assert len(pd.read_csv(io.BytesIO(rating))) == len(result.model.rating_table())


def test_a_logistic_report_with_curves_fits_a_narrow_dark_window(page, tmp_path):
    rows = {"long name " * 20: range(200), "passed": [at % 7 < at / 30 for at in range(200)]}
    lw.fit(rows, "passed", splines=True).report(tmp_path / "report.html")
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto((tmp_path / "report.html").as_uri())
    kinds = {name.partition(":")[0] for name in drawn_charts(page)}
    assert {"roc", "calibration", "curve"} <= kinds
    # Firefox's scroll bar takes its width from the page.
    width = page.evaluate("document.documentElement.clientWidth") if is_firefox(page) else 360
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert (
        page.locator(".small figure").evaluate("each => getComputedStyle(each).display")
        == "inline-block"
    )


def test_a_printed_report_is_a_clean_document(page, data_dir, tmp_path):
    lw.fit(data_dir / "tables" / "ames-train.csv", "SalePrice").report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    drawn_charts(page)
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        found = page.evaluate(_ON_PAPER)
        assert found.pop("right") <= 688  # A4, less its margins
        assert found == {"spilling": 0, "grounds": ["#ffffff"], "legends": ["0"], "bars": "exact"}
        page.evaluate("document.documentElement.classList.remove('printing')")
    if is_firefox(page):
        return

    def squeezed(text):
        return "".join(unicodedata.normalize("NFKC", text).split())

    document = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4")))
    sheets = [squeezed(sheet.extract_text()) for sheet in document.pages[:10]]
    for figure in page.locator("figure").all():
        parts = figure.locator("h3, .xtitle, .lw-note").all_text_contents()
        assert any(all(squeezed(part)[:12] in sheet for part in parts) for sheet in sheets), parts
    assert any("VIF" in sheet for sheet in sheets)
