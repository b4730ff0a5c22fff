"""Reading new rows as the columns of a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from leastwise.errors import InputError, counted, listed
from leastwise.tables.assembly import Reading
from leastwise.tables.cells import Form
from leastwise.tables.centuries import LAST_YEAR
from leastwise.tables.conventions import Conventions
from leastwise.tables.gaps import gaps_by_column
from leastwise.tables.names import find_column, has_column
from leastwise.tables.profile import Profile
from leastwise.tables.replay import form_like, replay
from leastwise.tables.request import ReadSettings
from leastwise.tables.roles import Candidate, Decision, infinity_error
from leastwise.tables.runs import Plan
from leastwise.tables.sources import open_source
from leastwise.tables.sources.source import Source
from leastwise.tables.table import ARRAY_WIDTH, Column, Table


def read_like(
    data: Any,
    columns: Sequence[Column],
    settings: ReadSettings,
    keep: Sequence[str] = (),
    attached: Mapping[str, Any] | None = None,
    optional: Sequence[Column] = (),
) -> Table:
    """Read `data` into `columns`, by their roles, levels and spelling.

    An attached array stands for the column of its name, or else follows `columns`. The cells of
    the columns named in `keep` are carried along for `write_rows`. Those of the `optional`
    columns that the data has follow `columns`.
    """
    attached = attached or {}
    own = [column for column in columns if column.name not in attached]
    if isinstance(data, np.ndarray) and data.shape == (len(own),) and not data.dtype.names:
        data = data[np.newaxis]  # as one column it could not match, so it is one row
    if isinstance(data, str | PathLike):
        sought = tuple(column.name for column in own if column.role != "unused")
        settings = replace(settings, sought=sought, new_rows=True)
    source, apart = open_source(data, settings, attached)
    width = len(source.names) + len(apart) - len(attached)
    if optional and not source.bare:
        named = {name: position for position, name in enumerate(source.names[:width])}
        present = [column for column in optional if has_column(column.name, named)]
        own, columns = [*own, *present], [*columns, *present]
    places = _match(source, source.names[:width], own)
    places.update(
        zip([*source.names[width:], *apart], range(width, width + len(attached)), strict=True)
    )
    used = {places[column.name]: column for column in columns if column.role != "unused"}
    extra = {places[name]: name for name in attached if places[name] not in used}
    plain = source.matrix is not None and not settings.na
    # By the model's names where it has any, since a bare array has none of its own.
    names = [*source.names, *apart]
    for name, position in places.items() if settings.na else ():
        names[position] = name
    spelled = gaps_by_column(settings, names)
    forms = {
        position: form_like(column, spelled[position], settings.unreadable)
        for position, column in used.items()
        if not plain or position >= width or column.role == "category" or _is_spelled(column)
    }
    forms |= {position: Form(gaps=spelled[position]) for position in extra}
    kept = []
    if keep:
        positions = {name: position for position, name in enumerate(source.names[:width])}
        kept = list(dict.fromkeys(find_column(name, positions) for name in keep))
    reading = Reading(source, apart, Plan(forms, kept), settings)

    def rule(position: int, profile: Profile, conventions: Conventions) -> Decision:
        if position in extra:
            return Candidate(
                extra[position], profile, "target", forms[position], conventions
            ).decide()
        return replay(used[position], profile, forms[position], conventions, source.bare)

    decisions = reading.decide(rule) if forms else {}
    gaps: Mapping[int, int] = {}
    if source.matrix is not None:
        gaps = reading.matrix_profile.gaps
        for position, row in reading.matrix_profile.first_infinite.items():
            if position in used:
                raise infinity_error(used[position].name, row)
    origins = [places.get(column.name, -1) for column in columns]
    read = []
    for position, column in zip(origins, columns, strict=True):
        if position in decisions:
            read.append(decisions[position].column)
        else:
            missing = gaps.get(position, 0)
            read.append(column if column.missing == missing else column._replace(missing=missing))
    read += [decisions[position].column for position in extra]
    findings = [note for at, each in decisions.items() if at in used for note in each.findings]
    return reading.table(read, [*origins, *extra], decisions, findings)


def _is_spelled(column: Column) -> bool:
    return bool(column.spelling and column.spelling.keys() - {ARRAY_WIDTH, LAST_YEAR})


def _names_decide(source: Source, positions: Mapping[str, int], columns: Sequence[Column]) -> bool:
    """An array's invented names mean something only to a model that picked columns by them."""
    if not source.bare:
        return True
    is_as_wide = len(positions) == len(columns)
    if is_as_wide and not all(column.name in positions for column in columns):
        return False
    if "x0" not in positions:
        return True  # a frame, whose names are numbers
    trained = {column.spelling.get(ARRAY_WIDTH) for column in columns if column.spelling} - {None}
    return str(len(positions)) in trained or bool(trained and not is_as_wide)


def _match(source: Source, names: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    """Where each column that is used lies in the source."""
    positions = dict(zip(names, range(len(names)), strict=True))
    used = [column.name for column in columns if column.role != "unused"]
    if all(map(positions.__contains__, used)) and _names_decide(source, positions, columns):
        return {name: positions[name] for name in used}
    if source.bare:
        for order in ([column.name for column in columns], used):
            if len(order) == len(names):
                return dict(zip(order, range(len(order)), strict=True))
        raise InputError(
            f"The model needs {counted(len(used), 'column')} ({listed(used)}), "
            f"but the array has {len(names):,}. Give them in that order, or as a table with names."
        )
    if absent := [name for name in used if not has_column(name, positions)]:
        raise InputError(
            f"The model needs {listed(absent)}, which {source.label} does not have. "
            f"Its columns are {listed(names, 12)}. Add or rename what is missing."
        )
    places = {name: find_column(name, positions) for name in used}
    if len(set(places.values())) < len(places):
        inexact = [name for name in used if name not in positions]
        raise InputError(
            f"The model needs {listed(inexact)}, spelled exactly so. Add or rename it."
        )
    return places
