"""LIBSVM's format: on each line a label, and then index:value for each feature that is not 0."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from leastwise import limits
from leastwise.errors import InputError
from leastwise.tables import arrow
from leastwise.tables.levels import excerpt
from leastwise.tables.parts import part_bounds
from leastwise.tables.request import ReadSettings
from leastwise.tables.sources.file import File
from leastwise.tables.sources.source import RawRows, Source, check_width, named_source, note, ready

_NUMBER = r"(?i:[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan)"
_LINE = rf"^{_NUMBER}(?:\s+\d{{1,9}}:{_NUMBER})*$"
# Sparse input has no splines and no gaps, so a table that is small enough is made dense.
_MOST_DENSE_CELLS = 20_000_000


def open_libsvm(file: File, settings: ReadSettings) -> Source:
    limits.require_memory(10 * file.size, f"Reading {file.label}", "Save it as Parquet.")
    tokens = _tokens(file)
    starts = arrow.to_numpy(tokens.offsets, np.int32, 0)
    # A label stands where the index -1 would.
    pairs = pc.split_pattern(pc.replace_substring_regex(tokens.flatten(), "^[^:]*$", r"-1:\0"), ":")
    indices, values = arrow.floats(pairs.flatten()).reshape(-1, 2).T
    # A feature that is 0 in every new row is not in their file, but the model still asks for it.
    asked = [int(name[1:]) for name in settings.sought if re.fullmatch(r"x\d{1,9}", name)]
    first = 0 if 0 in asked or (indices == 0).any() else 1
    last = max([int(indices.max()), *asked, len(settings.names or ()) - 2 + first])
    check_width(last - first + 2, file.label)
    names = ["column1", *(f"x{index}" for index in range(first, last + 1))]
    source = named_source(file.label, names, settings)
    positions = np.maximum(indices.astype(np.int32) - first + 1, 0)
    matrix = csr_array((values, positions, starts.copy()), shape=(len(tokens), len(names)))
    matrix.sum_duplicates()
    if len(tokens) * len(names) > _MOST_DENSE_CELLS and settings.scheduler is None:
        source.matrix = matrix

    def share(needed: Sequence[int]) -> Iterator[Callable[[], RawRows]]:
        for rows in part_bounds(len(tokens), len(names)):
            block = matrix[rows].toarray(order="F")
            yield ready(len(block), ((position, block[:, position]) for position in needed))

    if settings.names is None and not asked:
        message = (
            "This is a LIBSVM file. Its label is called column1, and its feature 7 would be x7."
        )
        source.findings = [note(message)]
    source.shares, source.details = lambda _: [share], {"format": "LIBSVM"}
    return source


def _tokens(file: File) -> Any:
    """For each row, its label and its pairs."""
    with file.unpacked() as (content, _):
        lines = arrow.text_array(content.read().decode("utf-8-sig", "replace").splitlines())
    lines = pc.utf8_trim_whitespace(pc.replace_substring_regex(lines, r"#.*|\sqid:\d+", ""))
    lines = arrow.select(lines, arrow.matching(lines, "."))
    if not (fits := arrow.matching(lines, _LINE)).all():
        row = int(fits.argmin())
        raise InputError(
            f"Row {row + 1:,} of {file.label} is not a LIBSVM label and index:value pairs: "
            f"{excerpt(lines[row].as_py())}. Correct it; for other text, give --separator."
        )
    return pc.ascii_split_whitespace(lines)
