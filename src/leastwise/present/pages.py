"""Filling the HTML templates. Everything that goes into one is escaped."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from leastwise.errors import counted
from leastwise.present import cells, controls, phrases, reproduce
from leastwise.present.shown import shown_terms
from leastwise.remedy import as_flags, as_keywords
from leastwise.version import __version__

STATIC = Path(__file__).with_name("static")

_TEMPLATES = Environment(
    loader=PackageLoader("leastwise.present"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    shown_terms=shown_terms,
    cells=cells,
    phrases=phrases,
    reproduce=reproduce,
    counted=counted,
    version=__version__,
)
_TEMPLATES.globals.update(
    naming_controls=controls.naming_controls, remedy_text=controls.remedy_text
)
_TEMPLATES.globals["spellings"] = {"flags": as_flags, "keywords": as_keywords}
# Text alternating with the options that it names, such as --splines.
_TEMPLATES.filters["split_flags"] = re.compile(r"(?<= )(--[a-z][a-z-]*)").split


def render(template: str, form: str = "flags", **values: Any) -> str:
    """`form` is how options are spoken of: as "flags", "keywords", or the workbench's "button"."""
    return _TEMPLATES.get_template(template).render(values, form=form)


def static_text(*names: str) -> str:
    return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)
