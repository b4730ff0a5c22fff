import csv
import shutil

import numpy as np
import pytest
from conftest import unavailable
from playwright.sync_api import sync_playwright
from present.driving import TAG, serving


@pytest.fixture(scope="session")
def awkward_csv(tmp_path_factory):
    """A table whose names and levels mean something to HTML, Plotly, a shell or a spreadsheet."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(120, 3))
    kinds = random.choice(["!", "</script>", "$a$ %{x} &amp;"], 120)
    y = numbers @ [3, -2, 1] + 2 * (kinds == "</script>") + random.normal(size=120)
    path = tmp_path_factory.mktemp("awkward") / "it's <b>here.csv"
    with path.open("w", newline="") as file:
        rows = zip(*numbers.T, kinds, y, strict=True)
        csv.writer(file).writerows([[TAG, "-dash", 'it\'s "$HOME"', "kind", "=price"], *rows])
    return path


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("install chromium to run the browser tests")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, a dialog or a request to another origin."""
    context = browser.new_context(viewport={"width": 1300, "height": 900})
    page, faults, requests = context.new_page(), [], []
    page.console_errors = []
    page.on("console", lambda line: line.type == "error" and page.console_errors.append(line.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    home = page.url.partition("#")[0]
    context.close()
    assert faults + page.console_errors == []
    assert [url for url in requests if not url.startswith((home, "data:", "blob:"))] == []


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as address:
        yield address
