"""Explaining, scoring and a study's analyses give on a cluster what they give in memory."""

import dask.dataframe as dd
import pytest
from deployed import fitted, rows
from numpy.testing import assert_allclose
from panels import panel
from support import quietly

import leastwise as lw


def test_new_rows_are_explained_and_scored_on_workers(client):
    model, frame = fitted("poisson").model, rows(300, 1)
    spread = dd.from_pandas(frame, npartitions=3)
    assert_allclose(*(quietly(model.explain, each).to_pandas() for each in (spread, frame)))
    there, here = model.score(spread), model.score(frame)
    assert there.scores == pytest.approx(here.scores)
    assert there.drift == [pytest.approx(each) for each in here.drift]


def test_fixed_effects_and_two_way_clusters_are_fitted_on_workers(client):
    options = {"formula": "y ~ I(x * z) | worker", "cluster": ["worker", "firm"], "where": "z < 6"}
    there, here = (lw.fit(each, **options) for each in (dd.from_pandas(panel(), 3), panel()))
    assert_allclose(there.covariance, here.covariance)
    assert_allclose(there.effects["se"], here.effects["se"])
