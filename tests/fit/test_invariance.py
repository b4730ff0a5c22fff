"""Results do not depend on how rows are stored, cut up or shared among threads."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from support import assert_close, column, linear, messy, two_classes

import leastwise as lw
from leastwise.tables import parts


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "w"},
        {"penalty": "l1", "split": "time"},
        {"errors": "robust", "group": "w", "folds": 2, "holdout": 0},
        {"splines": True},
        {"loss": "logistic", "strength": [0.001, 0.1]},
    ],
)
@pytest.mark.sampled(2)
def test_batch_size_and_threads_change_nothing(options, monkeypatch):
    frame = messy(10_000)
    if options.get("loss"):
        frame["y"] = two_classes(frame.y.to_numpy())
    whole = lw.fit(frame, "y", threads=1, **options).to_dict()
    for cells, threads in ((5_000, 1), (17_000, 3)):
        monkeypatch.setattr(parts, "PART_CELLS", cells)
        assert_close(lw.fit(frame, "y", threads=threads, **options).to_dict(), whole, 1e-9)


def test_every_kind_of_table_gives_the_same_result(tmp_path):
    frame = messy()
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    expected = lw.fit(frame, "y").to_dict()
    for table in (
        tmp_path / "t.csv",
        tmp_path / "t.parquet",
        pl.from_pandas(frame),
        pa.table(frame),
    ):
        assert_close(lw.fit(table, "y").to_dict(), expected, 1e-9)


@pytest.mark.parametrize("loss", ["mse", "logistic", "huber", "mae"])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("shape", [(200, 12), (70, 700)])
@pytest.mark.sampled(4)
def test_sparse_equals_dense(shape, penalty, loss):
    X, _ = linear(*shape)
    X[np.random.default_rng(0).random(shape) < 0.7] = 0
    y = X[:, :3] @ [1, -2, 1] + np.random.default_rng(1).normal(size=len(X))
    y = two_classes(y) if loss == "logistic" else y
    options = {"loss": loss, "penalty": penalty, "strength": [0.05, 0.2], "folds": 2}
    dense, thin = (lw.fit(each, y, **options) for each in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(column(thin), column(dense), atol=1e-6)
    assert_close(thin.scores, dense.scores, 1e-6)
    np.testing.assert_allclose(
        thin.model.predict(sparse.csr_array(X)), dense.model.predict(X), atol=1e-5
    )


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(300, 4), (40, 650)])
@pytest.mark.parametrize("options", [{}, {"loss": "huber", "strength": 0.1}, {"splines": True}])
@pytest.mark.sampled(3)
def test_inputs_are_never_written_to(options, shape, order):
    X, y = linear(*shape)
    X[3, 1] = np.nan
    arrays = np.array(X, order=order), y, np.arange(1.0, len(y) + 1)
    for each in arrays:
        each.flags.writeable = False
    result = lw.fit(arrays[0], y, weights=arrays[2], **options)
    assert np.isfinite(result.model.predict(arrays[0][4:])).all()
    np.testing.assert_array_equal(arrays[0], X)


def test_a_result_survives_pickling():
    frame = messy().dropna()
    result = lw.fit(frame, "y", solver="gd", epochs=20)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict()
    assert copy.history.equals(result.history)
    np.testing.assert_array_equal(copy.model.predict(frame), result.model.predict(frame))
