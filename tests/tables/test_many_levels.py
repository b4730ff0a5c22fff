from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables.reading import cells, column, like, read

from leastwise import limits
from leastwise.tables import labels, parts, store
from leastwise.tables.labels import Coding, LabelCounts, as_list
from leastwise.tables.sources import delimited

ROWS, LEVELS = 60_000, 20_000
CODES = np.random.default_rng(0).permutation(ROWS) % LEVELS * 3 - 50
KINDS = {
    "integers": lambda frame, _: frame,
    "floats": lambda frame, _: frame.astype(float),
    "text": lambda frame, _: frame.astype(str),
    "declared": lambda frame, _: frame.astype("category"),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=500) or path,
    "csv": lambda frame, path: frame.to_csv(path, index=False) or path,
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_work_on_levels_does_not_grow_with_the_parts(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LEVELS", LEVELS)
    monkeypatch.setattr(parts, "MOST_ROWS", 1_000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 10_000)
    monkeypatch.setattr(store, "MEMORY_BYTES", 50_000)
    hashed, united = [], labels._united
    monkeypatch.setattr(
        labels, "_united", lambda pieces: hashed.extend(map(len, pieces)) or united(pieces)
    )
    data = KINDS[kind](pd.DataFrame({"firm": CODES}), tmp_path / "table")
    table = read(data, categorical=("firm",))
    assert len(table.parts) >= 60
    assert column(table, "firm").levels == tuple(str(code * 3 - 50) for code in range(LEVELS))
    assert cells(table, "firm") == list(map(str, CODES))
    assert sum(hashed) < 3 * ROWS
    assert cells(like({"firm": ["-47", "0", None]}, table), "firm") == ["-47", "<unseen>", None]


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (np.array([127, -128, 127], np.int8), ["127", "-128", "127"]),
        (np.array([2**64 - 1, 2**64 - 2], np.uint64), [str(2**64 - 1), str(2**64 - 2)]),
        (np.array([2**61 + 1, -(2**61)]), [str(2**61 + 1), str(-(2**61))]),
        (np.array([-0.0, np.nan, 7, 0, -99]), ["0", None, "7", "0", None]),
        (np.array([1.5, 2], np.float32), ["1.5", "2"]),
    ],
)
def test_numbers_name_their_levels_exactly(values, levels):
    assert cells(read({"a": values}, categorical=("a",), na=("-99.0",)), "a") == levels


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.lists(st.text("abé", max_size=2)), st.booleans()), min_size=1))
def test_labels_in_any_pieces_are_counted_and_found(runs):
    counted = [Counter(texts) for texts, _ in runs]
    pieces = [
        pa.array(list(counts), pa.large_string()) if in_arrow else list(counts)
        for counts, (_, in_arrow) in zip(counted, runs, strict=True)
    ]
    total = LabelCounts([], np.zeros(0, int))
    for piece, counts in zip(pieces, counted, strict=True):
        total.extend(LabelCounts(piece, np.array(list(counts.values()), int)))
    merged, counts = total.merged()
    assert list(zip(as_list(merged), counts, strict=True)) == list(sum(counted, Counter()).items())
    found = Coding(merged, np.arange(len(merged))).look_up(pieces)
    assert [[as_list(merged)[code] for code in codes] for codes in found] == list(
        map(list, counted)
    )
