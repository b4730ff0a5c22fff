import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import sums

import leastwise as lw
from leastwise.flexible import training


@pytest.mark.parametrize(("loss", "penalty"), [("mse", "l2"), ("mse", "l1"), ("logistic", "l2")])
@pytest.mark.sampled(2)
def test_thousands_of_levels_give_on_a_cluster_what_they_give_in_memory(client, loss, penalty):
    rng, rows = np.random.default_rng(0), 24_000
    codes = {"worker": rng.integers(6_000, size=rows), "firm": rng.integers(400, size=rows)}
    y = sum(rng.normal(size=6_000)[each] for each in codes.values()) + rng.normal(size=rows)
    frame = pd.DataFrame(
        {name: np.char.add(name, each.astype(str)) for name, each in codes.items()}
    )
    frame["x"] = y + rng.normal(size=rows)
    frame["y"] = y if loss == "mse" else y > 0
    options = {"loss": loss, "penalty": penalty, "strength": [1e-4, 3e-4], "folds": 2}
    here = lw.fit(frame, "y", **options)
    there = lw.fit(dd.from_pandas(frame, 3), "y", **options)
    assert there.strength == here.strength
    assert_allclose(there.term_values["weight"], here.term_values["weight"], atol=1e-5)


@pytest.mark.parametrize("has_classes", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_flexible_model_is_the_same_on_a_cluster(client, has_classes, monkeypatch):
    monkeypatch.setattr(training, "_SAMPLE_ROWS", (1500, 1500))
    frame = sums(4000, 3).assign(shop=[f"s{at}" for at in np.arange(4000) % 300])
    frame["y"] += 2 * frame.x0 * frame.x1
    frame["y"] = frame.y > 0 if has_classes else frame.y
    here, there = (
        lw.fit(each, "y", flexible=True, folds=2) for each in (frame, dd.from_pandas(frame, 3))
    )
    assert there.term_names == here.term_names and "x0 × x1" in here.term_names
    assert there.scores["cv"] == pytest.approx(here.scores["cv"], rel=1e-7)
    assert_allclose(there.points.fitted, here.points.fitted, atol=1e-6)
