"""How long the workbench and the report take, in a real browser: python bench/workbench.py"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from playwright.sync_api import sync_playwright

import leastwise as lw

ROWS, COLUMNS = 1_000_000, 10
SLIDER_PLACES = (150, 60, 170, 90, 190, 120, 160)

# Seconds from now until the page reaches a state and has painted it.
_CLOCK = """window.secondsUntil = (state) => {
  const start = performance.now();
  return new Promise((resolve) => new MutationObserver((_, observer) => {
    if (document.body.dataset.state !== state) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1e3)));
  }).observe(document.body, {attributes: true}));
}"""
_SLIDE = """(slider, place) => {
  const seconds = secondsUntil("previewed");
  slider.value = place;
  slider.dispatchEvent(new Event("input"));
  return seconds;
}"""
_CLICK = """(button) => {
  const seconds = secondsUntil("drawn");
  button.click();
  return seconds;
}"""
_TYPE = """(input, value) => new Promise((resolve) => {
  const start = performance.now();
  new MutationObserver(() => resolve((performance.now() - start) / 1e3))
    .observe(document.querySelector("#answer b"), {childList: true});
  input.value = value;
  input.dispatchEvent(new Event("input", {bubbles: true}));
})"""


@contextmanager
def workbench_url():
    command = [sys.executable, "-m", "leastwise", "serve", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def _write_large_csv(path):
    random = np.random.default_rng(0)
    X = random.normal(size=(COLUMNS, ROWS))
    columns = {f"x{at}": column for at, column in enumerate(X)}
    columns["y"] = random.normal(size=COLUMNS) @ X + random.normal(size=ROWS)
    pyarrow.csv.write_csv(pa.table({name: each.round(4) for name, each in columns.items()}), path)


def _settle(page):
    page.wait_for_selector("body[data-state=drawn]")


def _table_times(page, url, name, path):
    page.goto(url)
    page.wait_for_selector("body[data-state=empty], body[data-state=drawn]")
    is_open, start = page.locator("#side").is_visible(), time.perf_counter()
    page.set_input_files("#file", path)
    if is_open:
        page.get_by_role("button", name="Open as a new table").click()
    page.locator("#table-name", has_text=path.name).wait_for()
    _settle(page)
    yield f"Upload to every chart drawn, {name}", time.perf_counter() - start, None
    moves = []
    for place in SLIDER_PLACES:
        moves.append(page.locator("#slider").evaluate(_SLIDE, place))
        _settle(page)
    yield f"λ moved to weights and scores redrawn, {name}", statistics.median(moves), 0.15
    page.get_by_role("button", name="Try a prediction").click()
    _settle(page)
    field = page.locator("#row input").first
    answers = [field.evaluate(_TYPE, tenths / 10) for tenths in range(5)]
    yield f"One typed row to its prediction, {name}", statistics.median(answers), None
    look = page.get_by_role("button", name="The data").evaluate(_CLICK)
    yield f"The data's charts, {name}", look, None
    page.get_by_role("button", name="The model", exact=True).click()
    _settle(page)


def _preset_times(page):
    descents, curves = [], []
    for _ in range(3):
        for runs, control in (
            (descents, page.get_by_role("button", name="Slow gradient descent")),
            (curves, page.locator("[name=flexible]")),
        ):
            # The server would answer a request that it has seen from memory.
            page.get_by_role("button", name="Example", exact=True).click()
            page.get_by_role("button", name="Open as a new table").click()
            page.get_by_role("button", name="Fits 1", exact=True).wait_for()
            _settle(page)
            runs.append(control.evaluate(_CLICK))
    work = "31 λ × 5 folds × 5,000 epochs, then 25,000, to every chart drawn, abalone"
    yield work, statistics.median(descents), 1.0
    yield "Flexible switched on, to every chart drawn, abalone", statistics.median(curves), 2.0


def _report_times(page, data, path):
    result = lw.fit(data, "y")
    start = time.perf_counter()
    result.report(path)
    written = time.perf_counter()
    yield (
        f"Report of {ROWS:,} rows written ({path.stat().st_size / 1e6:.1f} MB)",
        written - start,
        None,
    )
    page.goto(path.as_uri())
    _settle(page)
    yield "That report opened, to every chart drawn", time.perf_counter() - written, None


def measure() -> list[tuple[str, float, float | None]]:
    """Each piece of work, its seconds, and the most seconds that it should take."""
    with (
        tempfile.TemporaryDirectory() as folder,
        workbench_url() as url,
        sync_playwright() as playwright,
    ):
        large = Path(folder) / "large.csv"
        _write_large_csv(large)
        small = Path(str(files("leastwise") / "examples" / "abalone.csv"))
        size = f"{ROWS:,} × {COLUMNS} ({large.stat().st_size / 1e6:.0f} MB)"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(_CLOCK)
        return [
            *_table_times(page, url, "abalone", small),
            *_preset_times(page),
            *_table_times(page, url, size, large),
            *_report_times(page, large, Path(folder) / "report.html"),
        ]


if __name__ == "__main__":
    for work, seconds, target in measure():
        print(f"{seconds:7.3f} s  {work}" + (f" (target {target:g} s)" if target else ""))
