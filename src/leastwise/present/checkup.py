"""How a model does on new rows, for the terminal and as a report."""

import io
from typing import Any

from rich.console import Console

from leastwise.errors import counted
from leastwise.monitoring import Checkup
from leastwise.monitoring.findings import bias_words, linear_scale
from leastwise.present import cells, phrases, terminal
from leastwise.remedy import as_flags
from leastwise.wording import number
lazy from leastwise.present.charts import Sections
lazy from leastwise.present.charts.drift import drift_charts
lazy from leastwise.present.report import offline_page

_MOST_COLUMNS = 15


def _about(checkup: Checkup) -> str:
    read, labelled, name = checkup.rows["read"], checkup.rows["labelled"], checkup.known.target.name
    if not labelled:
        return (
            f'{counted(read, "row")}. There is no column "{name}", or it is empty, so only '
            "their drift is "
            "measured."
        )
    text = (
        f"{counted(read, 'row')}" + f", of which {labelled:,} are scored" * (labelled < read) + "."
    )
    if checkup.bias:
        text += f" {bias_words(checkup.known, checkup.bias)}."
    if found := checkup.coverage:
        text += f" The {found['level']:.0%} intervals hold {found['share']:.1%} of them."
    return text


def _score_cells(checkup: Checkup) -> dict[str, list[str]]:
    if not checkup.scores:
        return {}
    before = {
        f"when fitted: {label}": checkup.fitted_scores.get(part)
        for part, label in phrases.PART_LABELS.items()
    }
    return cells.score_columns(checkup.known, {"these rows": checkup.scores} | before)


def _drift_cells(checkup: Checkup, most: int) -> dict[str, list[str]]:
    *columns, prediction = checkup.drift
    shown = [prediction, *columns[:most]]
    return {
        "column": [each["column"] for each in shown],
        "shift": [f"{each['shift']:.3f}" if each["shift"] is not None else "" for each in shown],
        "flagged": ["yes" * each["flagged"] for each in shown],
        "move": [number(each["move"], 3) for each in shown],
        **({"for": [str(each["class"]) for each in shown]} if "class" in prediction else {}),
        "gaps": [f"{each['gaps']:,}" * bool(each["gaps"]) for each in shown],
        "new levels": [f"{each['new_levels']:,}" * bool(each["new_levels"]) for each in shown],
    }


def _drift_gloss(checkup: Checkup, most: int) -> str:
    rest = len(checkup.drift) - 1 - most
    return (
        "shift is the population stability index; move, the mean change in "
        f"{linear_scale(checkup.known)}"
        + ", without the offset or exposure"
        * bool({"offset", "exposure"} & checkup.known.target.sources.keys())
        + f"; --json has {counted(rest, 'more column')}" * (rest > 0)
    )


def checkup_text(checkup: Checkup) -> str:
    console = Console(
        file=(text := io.StringIO()), width=100, color_system=None, force_jupyter=False
    )
    console.print(terminal.plain(f"The model of {checkup.known.target.name} on {checkup.source}"))
    console.print(terminal.plain(_about(checkup)))
    tables = {
        "Scores": _score_cells(checkup),
        f"Drift  {_drift_gloss(checkup, _MOST_COLUMNS)}": _drift_cells(checkup, _MOST_COLUMNS),
    }
    for heading, columns in tables.items():
        if columns:
            console.print(
                "",
                terminal.plain(heading),
                terminal.text_table(list(columns), zip(*columns.values(), strict=True)),
                sep="\n",
            )
    console.print("\nFindings" if checkup.findings else "\nNone of the checks found anything.")
    console.print(terminal.finding_lines(checkup.findings, "", as_flags))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).rstrip()


def checkup_html(checkup: Checkup) -> str:
    sections, values = checkup_page(checkup)
    return offline_page("checkup.html", sections, **values)


def checkup_page(checkup: Checkup) -> tuple[Sections, dict[str, Any]]:
    """The charts, and the rest of what its template needs."""
    charts = list(drift_charts(checkup))
    return {"Distributions": charts} if charts else {}, {
        "checkup": checkup,
        "about": _about(checkup),
        "scores": _score_cells(checkup),
        "drift": _drift_cells(checkup, 200),
        "gloss": _drift_gloss(checkup, 200),
    }
