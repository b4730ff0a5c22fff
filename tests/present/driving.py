import base64
import mimetypes
import os
import re
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

TAG = "<img src=x onerror=alert(1)>"
_DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, content, type] of files) {
    dataTransfer.items.add(new File([Uint8Array.fromBase64(content)], name, {type}));
  }
  // Firefox leaves the files out of an event that a script makes.
  dispatchEvent(Object.assign(new Event("drop", {cancelable: true}), {dataTransfer}));
}"""
# Playwright does not see Firefox's downloads, so this takes the file as the page hands it over.
_CATCH_FILE = """() => {
  window.caught = new Promise((resolve) => (URL.createObjectURL = (blob) => {
    resolve(blob.text());
    return "data:,";
  }));
}"""


@contextmanager
def serving(temporary, *arguments):
    command = [sys.executable, "-m", "leastwise", "serve", "--no-browser", *arguments]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def is_firefox(page):
    return page.context.browser.browser_type.name == "firefox"


def settle(page):
    page.wait_for_selector("body[data-state=drawn]", state="attached")


def drawn_charts(page):
    """Wait for the page to settle, and name the charts that have something drawn in them."""
    settle(page)
    drawn = page.locator("[data-chart]:visible:has(.trace path, .hm image)")
    assert drawn.count() == page.locator("[data-chart]:visible").count()
    return drawn.evaluate_all("plots => plots.map(plot => plot.dataset.chart)")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def drop(page, *paths):
    def dropped(path):
        content = base64.b64encode(path.read_bytes()).decode()
        return path.name, content, mimetypes.guess_file_type(path)[0] or ""

    page.evaluate(_DROP, list(map(dropped, paths)))


def open_table(page, path):
    drop(page, path)
    expect(page.locator("#table-name")).to_have_text(path.name)
    page.wait_for_selector("body[data-state=drawn], body[data-state=failed]")


def field(page, name):
    """A setting's field, with its section open."""
    found = page.locator(f"[name={name}]")
    found.evaluate("field => field.closest('details')?.setAttribute('open', '')")
    return found


def enter(page, name, text):
    type_into(page, name, text + "\n")


def type_into(page, name, text):
    """Key by key, since Firefox tells of no change that a script has made."""
    field(page, name).press("Control+a")
    page.keyboard.type(text)


def command(page):
    """The options of the fit that is shown, as flags."""
    settle(page)
    return page.locator("#results pre").first.text_content()


def download(page, name, folder):
    if is_firefox(page):
        page.evaluate(_CATCH_FILE)
        button(page, name).click()
        (folder / "download").write_text(page.evaluate("caught"))
        return folder / "download"
    with page.expect_download() as pending:
        button(page, name).click()
    path = folder / pending.value.suggested_filename
    pending.value.save_as(path)
    return path


def assert_names_are_as_typed(page):
    names = {TAG, "kind=</script>", "kind=$a$ %{x} &amp;"}
    assert names <= set(page.locator("[data-chart=weights] .ytick").all_text_contents())
    assert names <= set(page.locator(".lw-terms th").all_text_contents())
    assert page.locator("img").count() == 0
