import os
import re
import subprocess
import sys
from contextlib import contextmanager

TAG = "<img src=x onerror=alert(1)>"


@contextmanager
def serving(temporary, *arguments):
    command = [sys.executable, "-m", "leastwise", "serve", "--no-browser", *arguments]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def drawn_charts(page):
    """Wait for the page to settle, and name the charts that have something drawn in them."""
    page.wait_for_selector("body[data-state=drawn]")
    drawn = page.locator("[data-chart]:has(.trace path, .hm image)")
    assert drawn.count() == page.locator("[data-chart]").count()
    return drawn.evaluate_all("plots => plots.map(plot => plot.dataset.chart)")
