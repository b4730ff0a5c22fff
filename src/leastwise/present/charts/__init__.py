"""Each chart is defined once, as plain values, for the report, the workbench and notebooks."""

from typing import Any

lazy from plotly.graph_objects import Figure

from leastwise.fitting import Outcome
from leastwise.losses.links import IDENTITY
from leastwise.present.charts import counts, rows
from leastwise.present.charts.chart import Chart, Spec, escaped
from leastwise.present.charts.classes import class_charts
from leastwise.present.charts.confusion import confusion_charts
from leastwise.present.charts.curves import curve_charts
from leastwise.present.charts.data import correlation_chart, target_chart
from leastwise.present.charts.effects import effect_sections
from leastwise.present.charts.epochs import epoch_charts
from leastwise.present.charts.search import path_chart, search_chart
from leastwise.present.charts.waterfall import waterfall_charts
from leastwise.present.charts.weights import fold_weights_chart, slopes, weights_chart
from leastwise.present.shown import named_rows
from leastwise.present.typical import typical_row

Sections = dict[str, list[Chart]]

_TITLE_HEIGHT = 60
_SMALL_TERMS = 500


def chart_sections(outcome: Outcome, searched: Outcome | None = None) -> Sections:
    """The charts that apply, under their headings.

    `searched` is an earlier fit that differs only in λ, whose search is shown beside this one.
    """
    numeric = [rows.predicted_chart, rows.residuals_chart, rows.quantile_chart]
    if outcome.settings.loss.link is not IDENTITY:
        numeric = [counts.tenths_chart, counts.pearson_chart]
    sections = {
        **(effect_sections(outcome) if outcome.flexible else _line_sections(outcome, searched)),
        "Gradient descent": [*epoch_charts(outcome)],
        "The predictions": [
            *class_charts(outcome),
            *confusion_charts(outcome),
            *(chart for make in numeric if not outcome.classes for chart in make(outcome)),
            *rows.influence_chart(outcome),
        ],
        "The data": [*target_chart(outcome), *correlation_chart(outcome)],
    }
    return {heading: charts for heading, charts in sections.items() if charts}


def report_sections(outcome: Outcome) -> Sections:
    """With one prediction explained, which the workbench does for the row that is typed."""
    sections = chart_sections(outcome)
    if is_small_model(outcome):
        row = {name: [each] for name, each in typical_row(outcome.model.parameters).items()}
        sections["A typical row"] = [*waterfall_charts(outcome.model, row)] if row else []
    return {heading: charts for heading, charts in sections.items() if charts}


def is_small_model(outcome: Outcome) -> bool:
    """Whether a report can explain and export it in little time and space."""
    return len(outcome.term_names) <= _SMALL_TERMS


def _line_sections(outcome: Outcome, searched: Outcome | None) -> Sections:
    named = {outcome.term_names[at] for at in named_rows(outcome)}
    return {
        "The model": [
            *weights_chart(slopes(outcome), outcome.settings.standardize, searched, named),
            *search_chart(searched or outcome, outcome.strength),
            *fold_weights_chart(outcome),
            *path_chart(searched or outcome, outcome.strength),
        ],
        "Curves": [*curve_charts(outcome)],
    }


def specs(sections: Sections) -> dict[str, Spec]:
    return {chart.name: chart.figure for charts in sections.values() for chart in charts}


def figures(outcome: Outcome) -> dict[str, Any]:
    """Every chart as a Plotly figure, by name."""
    sections = report_sections(outcome)
    return {chart.name: as_figure(chart) for charts in sections.values() for chart in charts}


def as_figure(chart: Chart) -> Any:
    return Figure(chart.figure).update_layout(
        template="plotly_white",
        title={"text": escaped(chart.title), "yref": "container", "y": 0.96, "x": 0.01},
        margin={"t": chart.figure["layout"]["margin"]["t"] + _TITLE_HEIGHT},
        height=chart.figure["layout"]["height"] + _TITLE_HEIGHT,
    )
