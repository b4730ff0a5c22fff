"""A part of the page as the server sends it: its HTML, and the charts to draw into that."""

from typing import Any

from leastwise.present.charts import Sections, specs
from leastwise.present.pages import render
from leastwise.remedy import Remedy


def pane(template: str, sections: Sections, **values: Any) -> dict[str, Any]:
    html = render(template, form="button", sections=sections, **values)
    return {"html": html, "specs": specs(sections)}


def message(text: str, remedy: Remedy | None = None) -> str:
    """As HTML that names the page's controls, with a button for any remedy."""
    return render("message.html", form="button", text=text, remedy=remedy)
