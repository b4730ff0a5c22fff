"""The summary that the command prints."""

import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from leastwise.errors import counted, printable
from leastwise.finding import Finding
from leastwise.fitting import Outcome
from leastwise.present import cells, phrases
from leastwise.wording import number

_MOST_TERMS = 25
_MOST_IMPORTANT = 5
_LEADING_FINDINGS = 4
_BAR = 10
# Codes that only tell what was done with the data, and must never be cut short.
_NOTES = ("reading", "identifier", "dropped_rows", "missing", "constant")


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def print_summary(outcome: Outcome, console: Console) -> None:
    with console.capture() as captured:
        for section in _sections(outcome):
            console.print(section)
    lines = (line.rstrip() for line in captured.get().splitlines())
    console.file.write("\n".join(lines) + "\n")


def summary_text(outcome: Outcome) -> str:
    text = io.StringIO()
    print_summary(outcome, Console(file=text, width=100, color_system=None, force_jupyter=False))
    return text.getvalue().rstrip()


def _sections(outcome: Outcome) -> Iterator[RenderableType]:
    alarms, later = outcome.findings[: outcome.alarm_count], outcome.findings[outcome.alarm_count :]
    notes = [finding for finding in later if finding.code in _NOTES]
    others = [finding for finding in later if finding.code not in _NOTES]
    yield plain(f"Predicting {outcome.scale} from {outcome.source}", "bold")
    about = [("Data", phrases.data_sentence(outcome)), ("Model", phrases.model_sentence(outcome))]
    yield _labelled(
        [*about, *([("Defaults", " ".join(outcome.notes))] if outcome.notes else [])], "dim"
    )
    if alarms:
        yield ""
        yield _findings(alarms, "bold red")
    yield from _heading(
        "Scores", "" if outcome.scale == outcome.target else f"on the scale of {outcome.scale}"
    )
    yield _scores(outcome)
    yield plain(phrases.verdict(outcome))
    if len(outcome.importance) > 1:
        yield from _heading(
            "What matters most",
            f"rise in cross-validated {outcome.settings.loss.searched.label} without it",
        )
        yield _importance(outcome)
    yield from _weights(outcome)
    first_of_each = {finding.code: finding for finding in reversed(others)}.values()
    leading = [finding for finding in others if finding in first_of_each][:_LEADING_FINDINGS]
    if others or notes:
        yield from _heading("Findings", "")
        yield _findings(leading + notes, "yellow")
    if rest := [finding for finding in others if finding not in leading]:
        codes = ", ".join(dict.fromkeys(finding.code for finding in rest))
        yield plain(
            f"{counted(len(rest), 'more finding')} ({codes}): see --report or --json.", "dim"
        )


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


def _findings(findings: Iterable[Finding], style: str) -> Table:
    return _labelled(((finding.code, finding.message) for finding in findings), style)


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(headers[0], overflow="fold", max_width=48)
    for header in headers[1:]:
        table.add_column(header, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def _scores(outcome: Outcome) -> Table:
    searched, *others = (score.label for score in outcome.settings.loss.shown)
    rows = []
    for row in cells.score_rows(outcome):
        first, *rest = row.cells.values()
        rows.append([row.label, first, row.spread, *rest])
    return _table(["", searched, "", *others], rows)


def _bar(share: float) -> str:
    return "█" * round(_BAR * share) if share > 0 else ""


def _importance(outcome: Outcome) -> Table:
    entries = outcome.importance[:_MOST_IMPORTANT]
    largest = max(entries[0]["rise"], 1e-300)
    rows = []
    for entry in entries:
        names = entry["columns"]
        label = ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")
        rows.append([label, number(entry["rise"], 3), _bar(entry["rise"] / largest)])
    table = Table.grid(padding=(0, 2))
    table.add_column(overflow="fold", max_width=60)
    table.add_column(justify="right")
    table.add_column(style="cyan")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def _weights(outcome: Outcome) -> Iterator[RenderableType]:
    columns, count = cells.term_cells(outcome, _MOST_TERMS), len(outcome.term_names)
    unit = phrases.linear_scale(outcome)
    scaled = "standardised and across folds" if "across folds" in columns else "standardised"
    yield from _heading("Weights", f"change in {unit} per unit; {scaled}, per standard deviation")
    yield _table(list(columns), zip(*columns.values(), strict=True))
    if (shown := len(columns["term"])) < count:
        zero = np.count_nonzero(outcome.term_values["weight"] == 0)
        zeros = f" ({zero:,} are 0)" if zero else ""
        yield plain(f"The {shown} largest of {count:,} terms{zeros}; --json lists them all.", "dim")
    yield plain(phrases.inference_sentence(outcome), "dim")
