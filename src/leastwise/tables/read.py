"""Reading a table whose roles are yet to be found."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from os import PathLike
from typing import Any

from leastwise.errors import InputError
from leastwise.finding import Finding
from leastwise.tables.assembly import Reading
from leastwise.tables.cells import Form
from leastwise.tables.conventions import Conventions
from leastwise.tables.gaps import Gaps, gaps_by_column
from leastwise.tables.missing_codes import find_missing_codes
from leastwise.tables.names import find_column, has_column
from leastwise.tables.profile import Profile
from leastwise.tables.replay import remember_gaps
from leastwise.tables.request import ReadSettings, Wanted
from leastwise.tables.roles import (
    Candidate,
    Decision,
    Duty,
    empty_column,
    infinity_error,
    is_named_like_id,
    left_out,
)
from leastwise.tables.runs import Plan
from leastwise.tables.sources import open_source
from leastwise.tables.sources.source import Source
from leastwise.tables.table import ARRAY_WIDTH, Column, Table


def read_table(data: Any, settings: ReadSettings, wanted: Wanted) -> Table:
    """Read a file, frame or array, and give each column its role from all of its values."""
    return read_deciding(data, settings, wanted, Candidate.decide)


def read_deciding(
    data: Any, settings: ReadSettings, wanted: Wanted, decide: Callable[[Candidate], Decision]
) -> Table:
    if isinstance(data, str | PathLike):
        sought = (wanted.target, *(wanted.features or ()))
        settings = replace(settings, sought=tuple(filter(None, sought)))
    source, attached = open_source(data, settings, wanted.attached)
    names = [*source.names, *attached]
    try:
        duties = _duties(names, wanted, source)
    except InputError as error:
        is_guessed = "header" in source.details and settings.header is None and not settings.names
        if not is_guessed or "Choose from" not in str(error):
            raise
        raise InputError(
            f"{error} If the names are on another line, give its number as --header, or delete "
            "what stands above the table."
        ) from None
    gaps = gaps_by_column(settings, names)
    plan = Plan(_forms(source, names, duties, gaps, settings.unreadable == "gap"))
    reading = Reading(source, attached, plan, settings)
    if reading.rows == 0:
        raise InputError(
            f"There are no rows of data in {source.label}. Give a table that has some."
        )

    aside = _side_notes(source, reading)

    def rule(position: int, profile: Profile, conventions: Conventions) -> Decision:
        duty = duties[position]
        assert duty is not None
        if duty == "optional" and position in aside:
            reason = "it has no name, and blank columns part it from the table."
            return left_out(names[position], profile.blanks, "reading", reason)
        return decide(Candidate(names[position], profile, duty, plan.forms[position], conventions))

    decisions = reading.decide(rule)
    columns = [
        Column(name, "number" if duty else "unused")
        for name, duty in zip(names, duties, strict=True)
    ]
    decided = dict(decisions)
    if source.matrix is not None:
        decided = _flawed_columns(reading, names, duties) | decided
    origins = list(range(len(names)))
    findings = _index_findings(source, duties, wanted)
    for position, (column, notes, *_) in sorted(decided.items()):
        if (
            position in source.unnamed
            and column.role == "unused"
            and column.missing == reading.rows
        ):
            origins.remove(position)  # the trace of a trailing separator, or a spacer
            continue
        columns[position] = remember_gaps(column, gaps[position])
        findings += notes
    if source.bare:
        columns = _noting_array_width(columns, duties[: len(source.names)], wanted)
    table = reading.table([columns[at] for at in origins], origins, decisions, findings)
    # A row weight is never a gap, so it has no codes.
    examined = [
        at
        for at, origin in enumerate(origins)
        if columns[origin].role in ("number", "date") and duties[origin] != "number"
    ]
    return find_missing_codes(table, examined, settings.literal)


def _side_notes(source: Source, reading: Reading) -> range:
    """The columns past the last name that lie beyond an empty one."""
    start = width = len(source.names)
    for at in takewhile(source.unnamed.__contains__, reversed(range(width))):
        if at in reading.profiles and reading.profiles[at].blanks == reading.rows:
            start = at
    return range(start, width)


def _index_findings(source: Source, duties: Sequence[Duty | None], wanted: Wanted) -> list[Finding]:
    unused = (source.names[at] for at in sorted(source.index) if duties[at] is None)
    reason = "it is a frame's index, saved with it. To use it, name it in --features."
    return [
        Finding("identifier", (name,), f'Column "{name}" is left out: {reason}')
        for name in unused
        if wanted.features is None and name not in wanted.exclude
    ]


def _noting_array_width(
    columns: list[Column], own_duties: Sequence[Duty | None], wanted: Wanted
) -> list[Column]:
    """If a model will not have an array's columns all and in order, it must know such an array."""
    if (
        wanted.features is None
        and set(own_duties) <= {"optional", "category"}
        and all(column.role != "unused" for column in columns)
    ):
        return columns
    noted = {ARRAY_WIDTH: str(len(own_duties))}
    return [column._replace(spelling={**(column.spelling or {}), **noted}) for column in columns]


def _duties(names: Sequence[str], wanted: Wanted, source: Source) -> list[Duty | None]:
    """What is needed of each column, or None if nothing is."""
    positions = dict(zip(names, range(len(names)), strict=True))
    if len(positions) < len(names):
        twice = next(name for at, name in enumerate(names) if positions[name] != at)
        raise InputError(
            f'The table already has a column "{twice}", so an array cannot take that name. '
            "Name the column instead of giving an array, or drop it from the table."
        )

    def found(typed: Sequence[str]) -> list[int]:
        return [find_column(name, positions) for name in typed]

    duties: list[Duty | None] = ["optional" if wanted.features is None else None] * len(names)
    for position in source.index.difference(found(wanted.categorical)):
        duties[position] = None
    for position in found(wanted.features or ()):
        duties[position] = "feature"
    for position in found(wanted.exclude):
        duties[position] = None
    for position in found([name for name in wanted.if_present if has_column(name, positions)]):
        duties[position] = duties[position] or "optional"
    for position in found(wanted.consulted):
        duties[position] = "feature"
    for position in found([] if wanted.target is None else [wanted.target]):
        duties[position] = "target"
    for position in found(wanted.categorical):
        duties[position] = duties[position] and "category"
    for position in found(wanted.labels):
        duties[position] = "label"
    if wanted.seeks_dates and source.matrix is None:
        duties = [
            duty or (None if at in source.index else "date") for at, duty in enumerate(duties)
        ]
    for position in found([] if wanted.time is None else [wanted.time]):
        if duties[position] in (None, "optional"):
            duties[position] = "time"
    for position in found(wanted.numeric):
        duties[position] = "number"
    return duties


def _forms(
    source: Source,
    names: Sequence[str],
    duties: Sequence[Duty | None],
    gaps: Sequence[Gaps],
    strays_are_gaps: bool,
) -> dict[int, Form]:
    """How to take each column that needs more than a matrix's check for gaps."""
    in_matrix = 0 if source.matrix is None else len(source.names)
    forms = {}
    for position, duty in enumerate(duties):
        if duty in ("category", "label"):
            forms[position] = Form("levels", gaps=gaps[position], any_level_count=duty == "label")
        elif duty is not None:
            like_id = (
                duty == "optional"
                and not source.bare
                and (position in source.unnamed or is_named_like_id(names[position]))
            )
            if like_id or position >= in_matrix or gaps[position].na:
                forms[position] = Form(
                    "numbers" if duty == "number" else "any",
                    gaps=gaps[position],
                    named_like_id=like_id,
                    strays_are_gaps=strays_are_gaps,
                )
    return forms


def _flawed_columns(
    reading: Reading, names: Sequence[str], duties: Sequence[Duty | None]
) -> dict[int, Decision]:
    for position, row in reading.matrix_profile.first_infinite.items():
        if duties[position]:
            raise infinity_error(names[position], row)
    return {
        position: empty_column(names[position], gaps)
        if gaps == reading.rows and duties[position] == "optional"
        else Decision(Column(names[position], "number", gaps))
        for position, gaps in reading.matrix_profile.gaps.items()
        if duties[position]
    }
