"""An outcome as one HTML file that works offline, and as a notebook cell."""

import base64
import hashlib

from leastwise.fitting import Outcome
from leastwise.present.charts import chart_sections, specs
from leastwise.present.pages import render, static_text


def report_html(outcome: Outcome) -> str:
    from plotly.offline import get_plotlyjs

    sections = chart_sections(outcome)
    plotly, script = get_plotlyjs(), static_text("plots.js", "copy.js", "report.js")
    return render(
        "report.html",
        outcome=outcome,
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
