import os
from datetime import datetime
from types import SimpleNamespace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from support import column, messy, quietly
from tables.reading import cells, contents, messages, read, roles

import leastwise as lw
from leastwise.errors import InputError
from leastwise.tables import parts, store
from leastwise.tables.sources import parquet


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pq.write_table(pa.table(columns), file)


@pytest.fixture
def hive(tmp_path):
    root = tmp_path / "hive"
    write(root / "year=2023/town=Old%20Elm/part-0.parquet", x=[1.5, 2.5])
    write(root / "year=2023/town=__HIVE_DEFAULT_PARTITION__/000000_0", x=[3.5])
    write(tmp_path / "elsewhere/town=a%3Db/part-0.parquet", x=[4.5])
    (root / "year=2024").symlink_to(tmp_path / "elsewhere")
    write(root / "_temporary/year=2025/town=Ash/part-0.parquet", x=[9.5])
    (root / "year=2023/town=Old%20Elm/_SUCCESS").touch()
    return root


@pytest.mark.parametrize("pattern", ["", "*/*/*", "**", "year=*", "*/town=*/"])
def test_a_partitioned_folder_holds_what_arrow_finds_there(hive, pattern):
    expected = ds.dataset(hive, partitioning="hive").to_table().sort_by("x")
    assert len(expected) == 4
    assert contents(read(hive / pattern)) == expected.to_pydict()


def test_a_folder_may_hold_notes_but_no_part_that_is_lost(hive):
    (hive / "README").write_text("About these files")
    assert read(hive).rows == 4
    (hive / "year=2022").symlink_to(hive / "unmounted")
    with pytest.raises(InputError, match=r"year=2022.: No such file"):
        read(hive)


@pytest.mark.parametrize("pattern", ["", "data", "data/*.parquet"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/0", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(tmp_path, pattern, log, kind):
    write(tmp_path / "data/part-0.parquet", x=[1.5])
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    with pytest.raises(InputError, match=kind):
        read(tmp_path / pattern)
    assert read(tmp_path / "data/part-0.parquet").rows == 1


def test_a_name_need_not_be_utf8(tmp_path):
    path = tmp_path / "in" / os.fsdecode(b"caf\xe9.parquet")
    write(path, x=np.arange(20.0), y=np.arange(20.0) ** 2)
    assert read(path.parent).rows == 20
    lw.fit(path, "y").report(tmp_path / "report.html")
    assert "caf?.parquet" in (tmp_path / "report.html").read_text()


def test_int96_dates_far_from_today_keep_their_value(tmp_path):
    days = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2020, 5, 17, 12)]
    pq.write_table(pa.table({"day": days}), tmp_path / "t", use_deprecated_int96_timestamps=True)
    expected = [(day - datetime(1970, 1, 1)).total_seconds() / 86_400 for day in days]
    assert cells(read(tmp_path / "t", literal=("9999-12-31",)), "day") == expected


def test_columns_of_one_name_are_told_apart(tmp_path):
    table = pa.table([[1.5], [2.5], [3.5]], names=["a", "b", "a"])
    pq.write_table(table, tmp_path / "t")
    assert contents(read(tmp_path / "t")) == {"a": [1.5], "b": [2.5], "a_2": [3.5]}
    assert contents(read(tmp_path / "t", features=("a_2",))) == {"a_2": [3.5]}


SAVERS = {
    "pandas": lambda frame, path: frame.to_parquet(path) or path,
    "dask": lambda frame, path: dd.from_pandas(frame, 2).to_parquet(path) or path,
    "arrow": lambda frame, _: pa.table(frame),
}


@pytest.mark.parametrize("name", [None, "stamp"])
@pytest.mark.parametrize("saver", SAVERS)
def test_a_stored_index_is_left_out_unless_it_is_named(tmp_path, saver, name):
    index = pd.Index([1, 1, 2, 5], name=name)
    data = SAVERS[saver](pd.DataFrame({"x": [1.5, 2, 3, 4]}, index), tmp_path / "t")
    table = read(data, seeks_dates=True)
    [stored] = roles(table).keys() - {"x"}
    assert list(contents(table)) == ["x"]
    assert f'"{stored}" is left out' in messages(table)
    assert cells(read(data, features=(stored,)), stored) == [1, 1, 2, 5]


ROWS = 900
LONG = {
    "x": [row / 8 if row % 7 else None for row in range(ROWS)],
    "count": list(range(ROWS)),
    "digits": [f"{row}.25" for row in range(ROWS)],
    "kind": pa.chunked_array(
        [pa.array([name, "z"] * 225).dictionary_encode() for name in ("p", "q")]
    ),
}
LONG_CELLS = {
    **LONG,
    "digits": [row + 0.25 for row in range(ROWS)],
    "kind": LONG["kind"].to_pylist(),
}


def save(table, path, group_rows=None):
    pq.write_table(table, path, group_rows, compression=None)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("group_rows", [7, 60, 400, ROWS])
def test_row_groups_of_any_length_are_read_again_and_need_no_disk(
    tmp_path, in_small_pieces, monkeypatch, group_rows, threads
):
    table = pa.table(LONG)
    save(table[:100], tmp_path / "1.parquet", group_rows)
    save(table[100:].select([3, 2, 1, 0]), tmp_path / "2.parquet", group_rows)
    monkeypatch.setattr(store, "MEMORY_BYTES", 12_000)
    monkeypatch.setattr(store, "nameless_file", None)
    found = read(tmp_path, threads=threads)
    assert contents(found) == contents(found) == LONG_CELLS


def test_a_long_row_group_gives_its_batches_in_any_order(tmp_path, in_small_pieces):
    save(pa.table(LONG), tmp_path / "t")
    table = read(tmp_path / "t")
    starts = np.cumsum([0, *table.sizes])
    for part in np.random.default_rng(0).integers(len(table.parts), size=40):
        counts = table.parts[part].load().numbers(np.array([1]))
        assert counts[:, 0].tolist() == list(range(starts[part], starts[part + 1]))


def test_a_fit_and_its_predictions_are_the_same_when_read_again(tmp_path, in_small_pieces):
    frame = messy(400)
    frame.to_parquet(tmp_path / "t", row_group_size=150, compression=None)
    result, expected = lw.fit(tmp_path / "t", "y"), lw.fit(frame, "y")
    np.testing.assert_allclose(column(result), column(expected), 1e-9)
    quietly(result.model.write_predictions, tmp_path / "t", tmp_path / "p.parquet", ["kind", "y"])
    written = pd.read_parquet(tmp_path / "p.parquet")
    pd.testing.assert_frame_equal(written[["kind", "y"]], frame[["kind", "y"]])
    np.testing.assert_allclose(written.prediction, quietly(expected.model.predict, frame), 1e-9)


@pytest.mark.parametrize("group_rows", [40, ROWS])
def test_a_file_that_changes_between_scans_is_refused(tmp_path, in_small_pieces, group_rows):
    save(pa.table(LONG), tmp_path / "t", group_rows)
    table = read(tmp_path / "t")
    save(pa.table(LONG)[1:], tmp_path / "t", group_rows)
    with pytest.raises(InputError, match="changed while it was being read"):
        contents(table)


@pytest.mark.parametrize(
    ("threads", "scans", "free", "is_spilled"),
    [(2, 1, 1e12, True), (4, 5, 1e12, False), (4, 15, 1e12, True), (2, 15, 1e6, False)],
)
def test_compressed_numbers_are_spilled_where_that_is_quicker_and_there_is_room(
    tmp_path, in_small_pieces, monkeypatch, threads, scans, free, is_spilled
):
    values, opened, nameless_file = [1.5, 2.5] * ROWS, [], store.nameless_file
    pq.write_table(pa.table({"x": values}), tmp_path / "t", use_dictionary=False)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free))
    monkeypatch.setattr(store, "nameless_file", lambda by: opened.append(by) or nameless_file(by))
    table = read(tmp_path / "t", threads=threads)
    assert all(cells(table, "x") == values for _ in range(scans))
    assert bool(opened) == is_spilled


def test_the_batches_held_of_a_long_row_group_are_those_that_save_decoding(tmp_path, monkeypatch):
    save(pa.table({"x": np.arange(8_000.0)}), tmp_path / "t")
    monkeypatch.setattr(parts, "MOST_ROWS", 1_000)
    monkeypatch.setattr(store, "MEMORY_BYTES", 40_000)  # for three of the eight
    table, decoded, columns = read(tmp_path / "t", threads=1), [], parquet._Reader._columns
    monkeypatch.setattr(
        parquet._Reader, "_columns", lambda *given: decoded.append(1) or columns(*given)
    )
    assert cells(table, "x") == list(range(8_000))
    assert len(decoded) == 5
