import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leastwise as lw


@pytest.mark.parametrize(("loss", "penalty"), [("mse", "l2"), ("mse", "l1"), ("logistic", "l2")])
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
