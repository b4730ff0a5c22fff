"""Weka's ARFF: declarations over delimited text. SciPy's reader has no strings and no Unicode."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import pyarrow.compute as pc

from leastwise.errors import InputError
from leastwise.tables import arrow
from leastwise.tables.arrow_cells import in_declared_order
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.delimited import TextReader, sample_of
from leastwise.tables.sources.dialect import Dialect
from leastwise.tables.sources.file import File
from leastwise.tables.sources.layout import Layout
from leastwise.tables.sources.source import RawRows, Source, named_source

_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(.*)""")


def open_arff(file: File, settings: ReadSettings) -> Source:
    with file.unpacked() as (content, _):
        found = (
            n for n, line in enumerate(content, 1) if line.strip().lower().startswith(b"@data")
        )
        declared_lines = next(found, 0)
    sample = sample_of(file, settings, declared_lines)
    *lines, body = sample.text.split("\n", declared_lines)
    attributes = _ATTRIBUTE.findall("\n".join(lines))
    if not attributes:
        raise InputError(f"{file.label} begins as ARFF, but lacks @attribute or @data. Add them.")
    if re.search(r"(?m)^\s*\{", body) or any(
        each[3].startswith("relational") for each in attributes
    ):
        raise InputError(
            f"{file.label} is sparse or relational ARFF, which cannot be read. Save it as CSV."
        )
    quoted = re.search(r"(?m)^(?!%)[^'\"\n]*(['\"])", body)
    dialect = Dialect(",", quoted[1] if quoted else "'", "\\")
    levels = {
        position: _levels(kind.strip()[1:].rpartition("}")[0])
        for position, (*_, kind) in enumerate(attributes)
        if kind.startswith("{")
    }
    layout = Layout(len(attributes), None, 0, comment_mark="%")
    reader = TextReader(file, sample.encoding, dialect, layout, declared_lines)

    def share(needed: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
        return (partial(_with_levels, job, levels) for job in reader(needed))

    source = named_source(file.label, ["".join(name) for *name, _ in attributes], settings)
    source.shares, source.details, source.separator = lambda _: [share], {"format": "ARFF"}, ","
    source.findings = [*source.findings, *sample.findings]
    return source


def _levels(listed: str) -> list[str]:
    quote = re.search("['\"]", listed)
    return [cell.strip() for cell in Dialect(",", quote[0] if quote else "'", "\\").cells(listed)]


def _with_levels(job: Callable[[], RawRows], levels: Mapping[int, list[str]]) -> RawRows:
    raw = job()
    columns = dict(raw.columns)
    for position in columns.keys() & levels:
        cells = pc.utf8_trim_whitespace(columns[position])
        cells = arrow.without(cells, pc.match_substring_regex(cells, r"^\?$"))
        columns[position] = in_declared_order(cells, levels[position])
    return raw._replace(columns=columns)
