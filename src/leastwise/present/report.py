"""An outcome as one HTML file that works offline, and as a notebook cell."""

import base64
import hashlib
from typing import Any

lazy from plotly.offline import get_plotlyjs

from leastwise.fitting import Outcome
from leastwise.present.charts import Sections, chart_sections, specs
from leastwise.present.pages import render, static_text


def report_html(outcome: Outcome) -> str:
    return offline_page("report.html", chart_sections(outcome), outcome=outcome)


def offline_page(template: str, sections: Sections, **values: Any) -> str:
    plotly, script = get_plotlyjs(), static_text("plots.js", "copy.js", "report.js")
    return render(
        template,
        **values,
        sections=sections,
        specs=specs(sections),
        style=static_text("theme.css", "summary.css", "results.css"),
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
    return render("notebook.html", outcome=outcome, style=static_text("summary.css"))
