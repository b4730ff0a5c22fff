"""An outcome as one HTML file that works offline, and as a notebook cell."""

import base64
import contextlib
import hashlib
from collections.abc import Callable
from typing import Any

lazy from plotly.offline import get_plotlyjs

from leastwise.errors import InputError
from leastwise.exporting.rating import rating_columns
from leastwise.fitting import Outcome
from leastwise.present.charts import Sections, is_small_model, report_sections, specs
from leastwise.present.pages import render, static_text
from leastwise.tables import csv_text
lazy from leastwise.exporting.statement import select_statement


def report_html(outcome: Outcome) -> str:
    return offline_page(
        "report.html", report_sections(outcome), outcome=outcome, exports=_exports(outcome)
    )


def _exports(outcome: Outcome) -> dict[str, tuple[str, str]]:
    """By label, the name and the base64 text of each file that the model can be written as."""
    if not is_small_model(outcome):
        return {}
    writers: dict[tuple[str, str], Callable[[], str]] = {
        ("SQL", "model.sql"): lambda: select_statement(outcome.model, "data", "duckdb") + ";\n",
        ("Rating table", "rating-table.csv"): lambda: csv_text(
            rating_columns(outcome.model.parameters)
        ),
    }
    exports = {}
    for (label, name), write in writers.items():
        with contextlib.suppress(InputError):
            exports[label] = name, base64.b64encode(write().encode()).decode()
    return exports


def offline_page(template: str, sections: Sections, **values: Any) -> str:
    plotly, script = get_plotlyjs(), static_text("plots.js", "copy.js", "report.js")
    return render(
        template,
        **values,
        sections=sections,
        specs=specs(sections),
        style=static_text("theme.css", "summary.css", "results.css", "print.css"),
        plotly=plotly,
        script=script,
        # The browser is told to run these two scripts and no other, and to fetch nothing.
        digests=[
            base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
            for text in (plotly, script)
        ],
    )


def notebook_html(outcome: Outcome) -> str:
    """The summary, with no script: Plotly's would add megabytes to every cell."""
    return render("notebook.html", "keywords", outcome=outcome, style=static_text("summary.css"))
