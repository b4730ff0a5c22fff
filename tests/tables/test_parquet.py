import os
from datetime import datetime

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from tables.reading import cells, contents, messages, read, roles

import leastwise as lw
from leastwise.errors import InputError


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
