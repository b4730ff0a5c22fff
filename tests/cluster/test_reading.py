from operator import add

import cloudpickle
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from tables.reading import cells, contents, like, read

from leastwise.errors import InputError
from leastwise.scan import Threads
from leastwise.scan.cluster import Cluster
from leastwise.tables import write_rows
from leastwise.tables.sources import delimited, parquet


def assert_same(table, frame):
    local = read(frame)
    assert table.columns == local.columns
    assert contents(table) == contents(local)


def test_workers_read_their_own_stretches_of_a_text_file(cluster, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "SHARE_BYTES", 99_991)
    (tmp_path / "t.csv").write_text("A title\n" + frame.to_csv(index=False) + "1,2,Total,3\n")
    table = read(tmp_path / "t.csv", scheduler=cluster.scheduler_address)
    assert len(table.parts) > 3
    assert_same(table, frame)


def test_workers_read_their_own_row_groups(cluster, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "SHARE_CELLS", 10_000)
    frame[:0].to_parquet(tmp_path / "0.parquet")
    frame.to_parquet(tmp_path / "1.parquet", row_group_size=1_000)
    table = read(tmp_path, scheduler=cluster.scheduler_address)
    assert len(table.parts) == 6
    assert_same(table, frame)


def test_a_refusal_on_a_worker_names_the_row_of_the_whole_table(cluster, tmp_path):
    (tmp_path / "1.csv").write_text("a,b\n" + "".join(f"{row},1\n" for row in range(40)))
    (tmp_path / "2.csv").write_text("a,b\n1,2\n3,4\noops,5\n6,7\n8,9\n")
    with pytest.raises(InputError, match='"oops" in row 43'):
        read(tmp_path / "*.csv", scheduler=cluster.scheduler_address)


def test_a_dask_frame_is_read_on_the_current_client(client, frame):
    lazy = dd.from_pandas(frame, npartitions=5)
    table = read(lazy[["x", "z", "town"]], attached={"y": lazy["y"]})
    assert isinstance(table.executor, Cluster)
    assert_same(table, frame)
    assert table.scan("Counting", lambda _, index: [index], add) == list(range(5))


def test_a_dask_frame_without_a_client_is_streamed_here(frame):
    table = read(dd.from_pandas(frame, npartitions=3))
    assert isinstance(table.executor, Threads)
    assert_same(table, frame)


def test_a_dask_array_takes_lazy_and_local_arrays_beside_it(client):
    matrix = np.arange(300.0).reshape(100, 3)
    attached = {"w": ["a", "b"] * 50, "y": da.from_array(-matrix[:, 0], chunks=7)}
    table = read(da.from_array(matrix, chunks=(30, 2)), attached=attached)
    assert cells(table, "x2") == matrix[:, 2].tolist()
    assert cells(table, "y") == (-matrix[:, 0]).tolist()
    assert cells(table, "w") == attached["w"]


def test_workers_write_partitioned_parquet(client, frame, tmp_path):
    table = like(dd.from_pandas(frame, npartitions=12), read(frame[["x"]]), keep=("town",))

    def copy(batch, _):
        return {"prediction": batch.numbers(np.array([0]))[:, 0]}, batch.size

    assert write_rows(table, copy, add, tmp_path / "out.parquet") == len(frame)
    assert len(list((tmp_path / "out.parquet").iterdir())) == 12
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert written.to_numpy().tolist() == frame[["town", "x"]].to_numpy().tolist()


def test_a_table_in_memory_is_not_sent_to_a_scheduler(cluster, frame):
    with pytest.raises(InputError, match="cannot reach the table"):
        read(frame, scheduler=cluster.scheduler_address)


@pytest.mark.parametrize("version", [None, "0.0.1"])
def test_a_worker_without_this_version_is_named(cluster, client, frame, version):
    def disguise():
        import sys
        import types

        sys.modules["hidden"] = __import__("leastwise")
        sys.modules["leastwise"] = version and types.SimpleNamespace(__version__=version)

    def restore():
        import sys

        sys.modules["leastwise"] = sys.modules.pop("hidden")

    address = min(client.nthreads())
    client.run(disguise, workers=[address])
    try:
        with pytest.raises(InputError, match=f"but the worker {address} has .*{version or 'none'}"):
            read(dd.from_pandas(frame, npartitions=2))
    finally:
        client.run(restore, workers=[address])


def test_no_task_is_sent_all_the_levels(client, monkeypatch):
    firms = [f"firm {row * 7 % 6_000}" for row in range(12_000)]
    lazy, sent, submit = dd.from_pandas(pd.DataFrame({"firm": firms}), 24), [], Cluster.submit

    def weighing(self, function, *arguments):
        sent.append(len(cloudpickle.dumps(function)))
        return submit(self, function, *arguments)

    monkeypatch.setattr(Cluster, "submit", weighing)
    assert cells(read(lazy, categorical=("firm",)), "firm") == firms
    assert max(sent) < 6_000
