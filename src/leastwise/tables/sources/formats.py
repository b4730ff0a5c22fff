"""Choosing a file's reader by its first bytes, since names mislead and pipes have none."""

import re
from importlib import import_module
from typing import NamedTuple

from leastwise.errors import InputError
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.file import File
from leastwise.tables.sources.source import Source, refuse_unused

_START_BYTES = 1 << 16
_LAYOUT_OPTIONS = ("header", "sheet", "separator", "encoding")
_TEXT = ("encoding",)
_LABEL = rb"[-+]?[\d.]+(?:e[-+]?\d+)?"
# A line of pairs. Those before it may show nothing: a row of zeros, or a time as in "7 08:30".
_LIBSVM = (
    rb"(?:\s|#.*|%b(?:[ \t]+\d\d?:[0-5]\d)?[ \t]*\r?\n)*+" % _LABEL
    + rb"%b(?: qid:\d+)?(?:[ \t]+\d+:[-+.\deE]+)++[ \t]*(?:[#\r\n]|\Z)" % _LABEL
)


class _Format(NamedTuple):
    start: bytes  # a pattern
    description: str
    reader: str  # module.function, which is loaded on first need
    options: tuple[str, ...] = ()


_FORMATS = (
    _Format(
        rb"PK\x03\x04|\xd0\xcf\x11\xe0", "a workbook", "workbook.open_workbook", ("header", "sheet")
    ),
    # In UTF-16 too, and after a comment or a code fence, so that these are not misread as text.
    _Format(
        rb'(?:\xef\xbb\xbf|\xff\xfe)?(?:(?:#|//|```).*\n)*[\s\0]*(?:\[[\s\0]*)?\{[\s\0]*"',
        "a JSON file",
        "json_lines.open_json",
    ),
    _Format(
        rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "a Stata file", "statistical.open_stata", _TEXT
    ),
    _Format(rb"\$FL[23]", "an SPSS file", "statistical.open_spss", _TEXT),
    _Format(rb"\0{12}\xc2\xea\x81\x60", "a SAS file", "statistical.open_sas", _TEXT),
    _Format(rb"HEADER RECORD\*{7}LIB", "a SAS file", "statistical.open_sas_transport", _TEXT),
    _Format(
        rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%.*)*+@relation\s", "an ARFF file", "arff.open_arff", _TEXT
    ),
    _Format(_LIBSVM, "a LIBSVM file", "libsvm.open_libsvm"),
    _Format(rb"", "a text file", "delimited.open_delimited", ("header", "separator", "encoding")),
)
_UNREAD = {
    rb"(?:RD[XA][23]\n)?[XA]\n(?:\0\0\0[\x02\x03]\0|[23]\n\d{6}\n\d{6}\n)": (
        "an R data file (.rds or .RData)",
        "In R, save the table with arrow::write_parquet or write.csv.",
    ),
    rb"SQLite format 3\0": ("an SQLite database", "Export the table as CSV."),
    rb"ARROW1\0|FEA1\0": ("a Feather file", "Save it as Parquet."),
    rb"\x93NUMPY": ("a NumPy file", "Load it in Python, and give the array."),
}


def open_by_content(file: File, settings: ReadSettings) -> Source:
    start = file.head(_START_BYTES)
    if len(start) == _START_BYTES and b"\n" in start[_START_BYTES // 2 :]:
        start = start[: start.rindex(b"\n") + 1]  # half a line could look like another format
    for pattern, (description, remedy) in _UNREAD.items():
        if re.match(pattern, start):
            raise InputError(f"{file.label} is {description}, which cannot be read. {remedy}")
    found = next(each for each in _FORMATS if re.match(each.start, start))
    if found.start == _LIBSVM and settings.separator is not None:
        found = _FORMATS[-1]
    unused = (option for option in _LAYOUT_OPTIONS if option not in found.options)
    refuse_unused(settings, found.description, *unused)
    module, function = found.reader.split(".")
    source: Source = getattr(import_module(f"{__package__}.{module}"), function)(file, settings)
    return source
