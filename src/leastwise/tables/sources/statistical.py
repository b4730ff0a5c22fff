"""Stata, SPSS and SAS files. The library turns their declared missing values into gaps."""

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyreadstat

from leastwise import limits
from leastwise.errors import InputError
from leastwise.tables.arrow_cells import in_declared_order
from leastwise.tables.cells import MixedCells, RawColumn, counted_from
from leastwise.tables.gaps import as_number
from leastwise.tables.object_cells import mixed_cells
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.file import File
from leastwise.tables.sources.source import RawRows, Source, named_source, note

# The library gives each cell as a Python object in a list.
_BYTES_A_CELL = 48
# Formats of dates that the library leaves as numbers: what they count from, and in what steps.
_PERIODS = {
    r"Stata %-?tm": ("1960-01", 1),
    r"Stata %-?tq": ("1960-01", 3),
    r"Stata %-?th": ("1960-01", 6),
    r"Stata %-?td": ("1960-01-01", 1),
    r"SPSS (?:MOYR|QYR|WKYR)": ("1582-10-14T00:00:00", 1),
    r"SAS (?:MONYY|YYMON|YYQ|YYMM|MMYY)": ("1960-01-01", 1),
}


def _open(kind: str, parse: Callable[..., Any], file: File, settings: ReadSettings) -> Source:
    with file.unpacked() as (stream, _):
        content = stream.read()

    def parsed(**options: Any) -> Any:
        try:
            return parse(
                io.BytesIO(content), output_format="dict", encoding=settings.encoding, **options
            )
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            ValueError,
            OverflowError,
        ) as error:
            raise InputError(
                f"Cannot read the {kind} file {file.label}: {str(error).rstrip('. ')}. "
                "If its text is at fault, give --encoding; otherwise save it again."
            ) from error

    _, about = parsed(metadataonly=True)
    stored: list[str] = about.column_names
    source = named_source(file.label, stored, settings)
    names = source.names

    def share(needed: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
        size = _BYTES_A_CELL * len(needed) * (about.number_rows or 0)
        limits.require_memory(size, f"Reading {file.label}", "Save it as CSV or Parquet.")
        data, _ = parsed(usecols=[stored[position] for position in needed] or stored[:1])
        rows, columns, findings = len(next(iter(data.values()))), {}, []
        for position in needed:
            shown = f"{kind} {about.original_variable_types.get(stored[position])}"
            if (dates := _periods(data[stored[position]], shown)) is not None:
                columns[position] = dates
                continue
            labels = about.variable_value_labels.get(stored[position], {})
            columns[position], is_partly = _labelled(data.pop(stored[position]), labels)
            if is_partly:
                message = (
                    f'Column "{names[position]}" has labels for only some of its values, so they '
                    "do not make it a category. If it is one, name it in --categorical."
                )
                findings.append(note(message, names[position]))
        yield partial(RawRows, rows, columns, findings)

    source.shares, source.details = lambda _: [share], {"format": kind}
    return source


def _periods(values: list[Any], shown: str) -> RawColumn | None:
    for pattern, (epoch, step) in _PERIODS.items():
        if re.match(pattern, shown) and all(
            isinstance(each, int | float | None) for each in values
        ):
            return counted_from(epoch, step * np.array(values, dtype=np.float64))
    return None


def _labelled(values: list[Any], labels: Mapping[Any, str]) -> tuple[MixedCells, bool]:
    """The cells, as levels in the order of their codes if each has a label; and if only some do."""
    cells = mixed_cells(values)
    present = {value for value in values if value == value} - {None, ""} if labels else set()
    named = sorted(present.intersection(labels))
    # Years of schooling may be labelled "8", "12" and so on.
    if all(as_number(labels[code]) == code for code in named):
        return cells, False
    texts = mixed_cells([labels.get(value, value) for value in values]).texts
    if len(named) < len(present):
        return replace(cells, texts=texts), not isinstance(named[0], str)
    return replace(cells, texts=in_declared_order(texts, [labels[code] for code in named])), False


open_stata = partial(_open, "Stata", pyreadstat.read_dta)
open_spss = partial(_open, "SPSS", pyreadstat.read_sav)
open_sas = partial(_open, "SAS", pyreadstat.read_sas7bdat)
open_sas_transport = partial(_open, "SAS", pyreadstat.read_xport)
