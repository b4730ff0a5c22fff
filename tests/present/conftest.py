import csv
import functools
import os
import shutil

import httpx
import numpy as np
import pandas as pd
import pytest
from conftest import unavailable
from playwright.sync_api import expect, sync_playwright
from present.driving import TAG, serving

expect.set_options(timeout=20_000)
# Loading and drawing charts is most of a workbench test's time, so only marked tests do it.
_NO_PLOTLY = {"body": "Plotly = {react() {}, purge() {}}", "content_type": "text/javascript"}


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


@pytest.fixture
def homes():
    rng, rows = np.random.default_rng(0), 160
    frame = pd.DataFrame(
        {
            "Id": 7001 + np.arange(rows),
            "year": rng.integers(2006, 2011, rows),
            "pool": np.where(rng.random(rows) < 0.06, rng.integers(20, 60, rows), 0),
            "shed": np.where(rng.random(rows) < 0.1, rng.choice(["tin", "oak"], rows), None),
            "area": rng.uniform(50, 200, rows).round(1),
        }
    )
    price = 2 * frame.area + frame.pool + rng.normal(0, 20, rows)
    sold = np.where(price + rng.logistic(0, 40, rows) > 280, "yes", "no")
    return frame.assign(sold=sold, price=price.round(2))


@pytest.fixture
def homes_csv(homes, tmp_path):
    homes.to_csv(tmp_path / "homes.csv", index=False)
    return tmp_path / "homes.csv"


@pytest.fixture(scope="module")
def playwright():
    """For one module, since it keeps an event loop running that other tests would trip on."""
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    """Chromium, or Firefox if LEASTWISE_TEST_FIREFOX names its program."""
    if firefox := os.environ.get("LEASTWISE_TEST_FIREFOX"):
        return playwright.firefox.launch(
            channel="moz-firefox", executable_path=shutil.which(firefox)
        )
    if not (chromium := shutil.which("chromium")):
        unavailable("install chromium to run the browser tests")
    return playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def contexts(browser):
    """One for each locale, so that Plotly's script stays in the cache."""
    size = {"width": 1280, "height": 900}
    return functools.cache(lambda locale: browser.new_context(viewport=size, locale=locale))


@pytest.fixture
def page(contexts, request):
    """A page that fails its test on a script error, a dialog or a request to another origin."""
    locale = getattr(request, "param", os.environ.get("LEASTWISE_TEST_LOCALE", "en-US"))
    page, faults, requests = contexts(locale).new_page(), [], []

    def on_console(line):
        # The page shows a refusal itself.
        if line.type == "error" and "status of 40" not in line.text:
            faults.append(line.text)

    if not request.node.get_closest_marker("charts"):
        page.route("**/plotly.js", lambda route: route.fulfill(**_NO_PLOTLY))
    page.on("console", on_console)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    home = page.url.partition("#")[0]
    page.close()
    assert faults == []
    assert [url for url in requests if not url.startswith((home, "data:", "blob:"))] == []


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as address:
        yield address


@pytest.fixture
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def bench(page, url, client):
    """The page of a workbench with nothing open."""
    found = client.post("resume", json={}).json()
    for kind, name in (("saved", "saved"), ("table", "rows")):
        if found[kind]:
            client.post("close", json={name: found[kind]["id"]})
    client.post("keep", json={"table": "none", "sent": found["kept"].get("sent", 0)})
    page.goto(url)
    page.wait_for_selector("body[data-state=empty]")
    return page
