import dask.array as da
import dask.dataframe as dd
import families
import numpy as np
import psutil
import pytest

import leastwise as lw
from leastwise.progress import watched_by
from leastwise.tables import parts, store
from leastwise.tables.sources import delimited

OPTIONS = [{}, {"penalty": "l1", "split": "ordered"}, {"penalty": "none", "errors": "robust"}]


def assert_same_fit(result, expected):
    found, expected = result.to_dict(), expected.to_dict()
    assert found["rows"] == expected["rows"]
    assert found["strength"] == pytest.approx(expected["strength"], rel=1e-9)
    for term, other in zip(found["terms"], expected["terms"], strict=True):
        assert term["name"] == other["name"]
        for key in ("weight", "fold_weights", "se"):
            np.testing.assert_allclose(np.float64(term[key]), np.float64(other[key]), 1e-9, 1e-12)


def partitioned(frame, edges):
    pieces = [frame[start:stop] for start, stop in zip([0, *edges], [*edges, None], strict=True)]
    return dd.from_map(lambda index: pieces[index], range(len(pieces)), meta=frame[:0])


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("edges", [[], [0, 1, 5_000, 5_000, 11_970]])
@pytest.mark.sampled(2)
def test_any_partitioning_gives_the_fit_in_memory(client, frame, edges, options):
    assert_same_fit(
        lw.fit(partitioned(frame, edges), "y", **options), lw.fit(frame, "y", **options)
    )


@pytest.mark.parametrize("case", families.CASES)
@pytest.mark.sampled(4)
def test_every_loss_gives_the_same_fit_on_a_cluster(client, case):
    frame, options = families.policies(), families.options(case, strength=0.01, folds=2, holdout=0)
    assert_same_fit(lw.fit(partitioned(frame, [170]), **options), lw.fit(frame, **options))


def test_a_dask_array_gives_the_fit_in_memory(client, frame):
    matrix, y = frame[["x", "z"]].to_numpy(), frame["y"].to_numpy()
    assert_same_fit(lw.fit(da.from_array(matrix, 5_000), da.from_array(y, 700)), lw.fit(matrix, y))


def test_a_file_gives_the_same_fit_streamed_and_on_workers(cluster, frame, tmp_path, monkeypatch):
    expected, path = lw.fit(frame, "y"), tmp_path / "table.csv"
    frame.to_csv(path, index=False)
    monkeypatch.setattr(delimited, "SHARE_BYTES", 100_000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 50_000)
    monkeypatch.setattr(parts, "PART_CELLS", 7_000)
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    assert_same_fit(lw.fit(path, "y"), expected)
    assert_same_fit(lw.fit(path, "y", scheduler=cluster.scheduler_address), expected)


def test_a_killed_worker_changes_nothing(cluster, client, frame):
    victims = [psutil.Process(cluster.workers[0].pid)]

    def kill_once_the_table_is_read(task, *_):
        if task != "Reading" and victims:
            victims.pop().kill()

    with watched_by(kill_once_the_table_is_read):
        result = lw.fit(partitioned(frame, range(1_000, 12_000, 1_000)), "y")
    assert not victims
    assert_same_fit(result, lw.fit(frame, "y"))


@pytest.mark.parametrize(
    "options",
    [
        {"splines": True, "weights": "w"},
        {"loss": "huber", "folds": 2, "group": "site"},
        {"cluster": "site", "folds": 2},
        {"solver": "gd", "epochs": 5, "loss": "mae", "fold_column": "site"},
    ],
)
def test_every_kind_of_scan_can_travel(client, frame, options):
    rows = np.arange(len(frame))
    # The near copy calls for the scans that check the rank, factor and refine.
    frame = frame.assign(w=1 + rows % 3, site=rows % 4, near=frame["x"] + 1e-5 * np.sin(rows))
    found, expected = (
        lw.fit(each, "y", **options) for each in (partitioned(frame, [7_000]), frame)
    )
    assert found.scores["cv"] == pytest.approx(expected.scores["cv"], rel=1e-6)
    assert len(found.diagnostics()) == len(expected.diagnostics())
    assert found.history is None or len(found.history) == 6


def test_columns_of_one_sorted_frame_stay_together(client, frame):
    lazy = dd.from_pandas(frame, npartitions=4).sort_values("town")
    options = {"penalty": "none", "holdout": 0, "folds": 0}
    assert_same_fit(
        lw.fit(lazy[["x"]], lazy.y, **options), lw.fit(frame[["x"]], frame.y, **options)
    )
