"""A target that is given apart from its table meets the right rows, or is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from support import PLAIN, by_term

import leastwise as lw
from leastwise.sklearn import LinearRegressor

random = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": random.normal(size=600), "k": random.integers(0, 9, 600)})
FRAME["y"] = 3 * FRAME.x
LAZY = dd.from_pandas(FRAME, npartitions=4)
SHUFFLES = {
    "shuffle": lambda: LAZY.shuffle("k", ignore_index=True),
    "sort": lambda: LAZY.sort_values("k"),
    "index": lambda: LAZY.set_index("k"),
}


def slope(X, y):
    return by_term(lw.fit(X, y, **PLAIN))["x"]


@pytest.mark.parametrize(
    "fit",
    [
        slope,
        LinearRegressor().fit,
        lambda X, y: lw.fit({"x": X.x, "y": y}, "y"),
        lambda X, y: lw.fit(X, FRAME.y, weights=y.abs()),
        lambda X, y: lw.fit(X, FRAME.y, test=(X, y)),
        lambda X, y: slope(dd.from_pandas(X, 3), y),
        lambda X, y: slope(dd.from_pandas(X, 3), dd.from_pandas(y, 2, sort=False)),
        lambda X, y: slope(dd.from_pandas(X, 3), dd.from_pandas(y, 3, sort=False)),
    ],
)
def test_an_index_in_another_order_is_refused(fit):
    with pytest.raises(lw.InputError, match=r"index.*one frame"):
        fit(FRAME[["x"]], FRAME.y.sort_values())


def test_indexes_that_agree_or_are_unrelated_pair_by_position():
    rows = FRAME.sample(300, random_state=0)
    assert slope(rows[["x"]], rows.y) == pytest.approx(3)
    assert slope(rows[["x"]].reset_index(drop=True), rows.y) == pytest.approx(3)
    assert slope(LAZY[["x"]], FRAME.y) == pytest.approx(3)


@pytest.mark.parametrize("kind", SHUFFLES)
def test_columns_of_one_shuffled_dask_frame_stay_together(kind):
    shuffled = SHUFFLES[kind]()
    assert slope(shuffled[["x"]], shuffled.y) == pytest.approx(3)


def test_columns_that_dask_would_shuffle_apart_are_refused():
    shuffled = SHUFFLES["shuffle"]()
    for X, y in [
        (shuffled[["x"]].values, shuffled.y.values),
        (shuffled[["x"]], shuffled.y.compute().to_numpy()),
    ]:
        with pytest.raises(lw.InputError, match="same order"):
            slope(X, y)


def test_a_shuffle_is_done_once_and_predictions_follow_its_rows(tmp_path):
    visits = []
    counted = LAZY.map_partitions(lambda rows: visits.append(1) or rows, meta=FRAME[:0])
    model = lw.fit(FRAME[["x", "y"]], "y", **PLAIN).model
    model.write_predictions(counted.shuffle("k"), tmp_path / "out.csv", keep=["y"])
    written = pd.read_csv(tmp_path / "out.csv")
    assert len(visits) == LAZY.npartitions
    np.testing.assert_allclose(written.prediction, written.y, atol=1e-12)
    persisted = LAZY.shuffle("k").persist()
    np.testing.assert_allclose(model.predict(persisted), persisted.y.compute(), atol=1e-12)
