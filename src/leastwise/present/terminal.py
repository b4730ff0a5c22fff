"""The summary that the command prints."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from leastwise.errors import counted, printable
from leastwise.explain.findings import NOTES
from leastwise.finding import Finding
from leastwise.fitting import Outcome
from leastwise.present import cells, phrases
from leastwise.present.shown import shown_terms
from leastwise.remedy import Remedy, as_flags, as_keywords
from leastwise.wording import number

_MOST_TERMS = 25
_MOST_IMPORTANT = 5
_LEADING_FINDINGS = 4
_BAR = 10
# A finding with this much at stake is shown however many others there are.
_HIGH_STAKE = 0.3
Spelling = Callable[[Remedy], str]


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def print_summary(outcome: Outcome, console: Console, spell: Spelling = as_flags) -> None:
    with console.capture() as captured:
        for section in _sections(outcome, spell):
            console.print(section)
    lines = (line.rstrip() for line in captured.get().splitlines())
    console.file.write("\n".join(lines) + "\n")


def summary_text(outcome: Outcome) -> str:
    """For Python, where a remedy is a keyword."""
    text = io.StringIO()
    console = Console(file=text, width=100, color_system=None, force_jupyter=False)
    print_summary(outcome, console, as_keywords)
    return text.getvalue().rstrip()


def _sections(outcome: Outcome, spell: Spelling) -> Iterator[RenderableType]:
    alarms, later = outcome.findings[: outcome.alarm_count], outcome.findings[outcome.alarm_count :]
    notes = [finding for finding in later if finding.code in NOTES]
    others = [finding for finding in later if finding.code not in NOTES]
    yield plain(f"Predicting {outcome.scale} from {outcome.source}", "bold")
    about = [("Data", phrases.data_sentence(outcome)), ("Model", phrases.model_sentence(outcome))]
    yield _labelled(
        [*about, *([("Defaults", " ".join(outcome.notes))] if outcome.notes else [])], "dim"
    )
    if alarms:
        yield ""
        yield finding_lines(alarms, "bold red", spell)
    if outcome.leads_with_inference:
        yield from _weights(outcome)
        yield ""
        yield _labelled([("Scores", phrases.validation_sentence(outcome))], "dim")
    else:
        yield from _predictions(outcome)
        yield from _shapes(outcome) if outcome.flexible else _weights(outcome)
    first_of_each = {finding.code: finding for finding in reversed(others)}.values()
    distinct = [finding for finding in others if finding in first_of_each]
    leading = [
        finding
        for at, finding in enumerate(distinct)
        if at < _LEADING_FINDINGS or finding.stake >= _HIGH_STAKE
    ]
    if others or notes:
        yield from _heading("Findings", "")
        yield finding_lines(leading + notes, "yellow", spell)
    if rest := [finding for finding in others if finding not in leading]:
        codes = ", ".join(dict.fromkeys(finding.code for finding in rest))
        yield plain(
            f"{counted(len(rest), 'more finding')} ({codes}): see --report or --json.", "dim"
        )


def _predictions(outcome: Outcome) -> Iterator[RenderableType]:
    yield from _heading(
        "Scores", "" if outcome.scale == outcome.target else f"on the scale of {outcome.scale}"
    )
    yield _scores(outcome)
    yield plain(phrases.verdict(outcome))
    if outcome.term_classes is not None:
        yield from _classes(outcome)
    if not outcome.flexible and (entries := phrases.importance_entries(outcome, _MOST_IMPORTANT)):
        label = outcome.settings.loss.searched.label
        yield from _heading(
            "What matters most", f"share of the gain; rise in cross-validated {label} without it"
        )
        yield _importance(entries)


def _heading(title: str, gloss: str) -> Iterator[RenderableType]:
    yield ""
    yield plain(title, "bold") + plain(f"  {gloss}" if gloss else "", "dim not bold")


def _labelled(rows: Iterable[tuple[str, str]], style: str) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style=style, no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def finding_lines(findings: Iterable[Finding], style: str, spell: Spelling) -> Table:
    return _labelled(((finding.code, finding.worded(spell)) for finding in findings), style)


def text_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(headers[0], overflow="fold", max_width=48)
    for header in headers[1:]:
        table.add_column(header, justify="left" if header == "shape" else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def _scores(outcome: Outcome) -> Table:
    searched, *others = (score.label for score in outcome.settings.loss.shown)
    rows = []
    for row in cells.score_rows(outcome):
        first, *rest = row.cells.values()
        rows.append([row.label, first, row.spread, *rest])
    return text_table(["", searched, "", *others], rows)


def _bar(share: float) -> str:
    return "█" * round(_BAR * share) if share > 0 else ""


def _importance(entries: Sequence[Mapping[str, Any]]) -> Table:
    largest = max(entry["share"] for entry in entries)
    rows = [
        [
            phrases.importance_label(entry),
            f"{entry['share']:.0%}",
            _bar(entry["share"] / largest),
            number(entry["rise"], 3),
        ]
        for entry in entries
    ]
    table = Table.grid(padding=(0, 2))
    table.add_column(overflow="fold", max_width=60)
    table.add_column(justify="right")
    table.add_column(style="cyan")
    table.add_column(justify="right")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def _classes(outcome: Outcome) -> Iterator[RenderableType]:
    columns, count = cells.class_cells(outcome, _MOST_TERMS), len(outcome.classes or ())
    yield from _heading("Classes", phrases.class_gloss(cells.class_part(outcome)))
    yield text_table(list(columns), zip(*columns.values(), strict=True))
    if (shown := len(columns["class"])) < count:
        yield plain(f"The {shown} commonest of {count} classes; --json lists them all.", "dim")


def _shapes(outcome: Outcome) -> Iterator[RenderableType]:
    columns, count = cells.shape_cells(outcome, _MOST_TERMS), len(outcome.term_names) - 1
    if not count:
        yield plain("\nNo column has an effect that the rows can show.")
        return
    gloss = f"size is the standard deviation of the effect on {phrases.linear_scale(outcome)}"
    yield from _heading("What matters most", "share of the gain; " * ("share" in columns) + gloss)
    yield text_table(list(columns), zip(*columns.values(), strict=True))
    if (shown := len(columns["term"])) < count:
        yield plain(f"{shown} of {count:,} curves and pairs; --json lists them all.", "dim")
    yield plain(f"{phrases.inference_sentence(outcome)} --report draws them.", "dim")


def _weights(outcome: Outcome) -> Iterator[RenderableType]:
    shown = shown_terms(outcome, _MOST_TERMS)
    columns, gloss = (
        cells.term_cells(outcome, shown),
        f"change in {phrases.linear_scale(outcome)} per unit",
    )
    if "standardised" in columns:
        scaled = "standardised and across folds" if "across folds" in columns else "standardised"
        gloss += f"; {scaled}, per standard deviation"
    title = "Estimates" if outcome.leads_with_inference else "Weights"
    yield from _heading(title, gloss + phrases.ratio_gloss(outcome) * ("ratio" in columns))
    yield text_table(list(columns), zip(*columns.values(), strict=True))
    if which := shown.sentence(len(outcome.term_names)):
        zero = np.count_nonzero(outcome.term_values["weight"] == 0)
        zeros = f" ({zero:,} are 0)" if zero and shown.omitted else ""
        yield plain(f"{which}{zeros}; --json lists them all.", "dim")
    sentences = phrases.reference_sentence(outcome), phrases.inference_sentence(outcome)
    yield plain(" ".join(filter(None, sentences)), "" if outcome.leads_with_inference else "dim")
    for sentence in (phrases.category_sentence(outcome), phrases.hypothesis_sentence(outcome)):
        if sentence:
            yield plain(sentence)
