"""Which column of an input without names is which."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import ALONE, PLAIN

import leastwise as lw

X = np.random.default_rng(0).normal(size=(60, 4))
BARE = [np.asarray, np.ndarray.tolist, sparse.csr_array, pd.DataFrame]


@pytest.mark.parametrize("bare", BARE)
@pytest.mark.parametrize("names", [["x1", "x2", "x3"], ["x1", "x0", "x2"]])
def test_an_array_is_matched_by_position_whatever_the_names(bare, names):
    frame = pd.DataFrame(X[:, :3], columns=names)
    model = lw.fit(frame, 3 * X[:, 0] - X[:, 1], penalty="l1", strength=0.05, **ALONE).model
    assert len(json.loads(model.to_json())["columns"]) == 3
    assert_allclose(model.predict(bare(X[:, :3])), model.predict(frame))
    with pytest.raises(lw.InputError, match="the array has 4"):
        model.predict(bare(X))


@pytest.mark.parametrize("bare", BARE[:3])
@pytest.mark.parametrize("features", [[3, 2, 1, 0], [1, 0], [3, 1]])
def test_a_model_that_picked_from_an_array_reads_that_array(bare, features, tmp_path):
    y = X[:, features] @ np.arange(1, len(features) + 1)
    lw.fit(X, y, features=[f"x{at}" for at in features], **PLAIN).model.save(tmp_path / "m.json")
    model = lw.load(tmp_path / "m.json")
    assert_allclose(model.predict(bare(X)), y, atol=1e-10)
    if len(features) < 4:
        assert_allclose(model.predict(bare(X[:, features])), y, atol=1e-10)


def test_a_target_inside_the_array_may_be_there_or_not():
    table = np.column_stack([X @ [1, 2, 3, 4], X])
    result = lw.fit(table, "x0", penalty="none", folds=0, test=table[:20])
    assert result.scores["holdout"]["rmse"] < 1e-10
    for rows in (table, X):
        assert_allclose(result.model.predict(rows), table[:, 0], atol=1e-10)


def test_a_format_1_model_that_picked_from_an_array_still_reads_it(tmp_path):
    y = X[:, 3] - 2 * X[:, 1]
    saved = json.loads(lw.fit(X, y, exclude=["x0", "x2"], **PLAIN).model.to_json())
    saved |= {"version": 1, "columns": [each | {"spelling": {}} for each in saved["columns"]]}
    del saved["missing_codes"]
    (tmp_path / "m.json").write_text(json.dumps(saved))
    assert_allclose(lw.load(tmp_path / "m.json").predict(X), y, atol=1e-10)
