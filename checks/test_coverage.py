"""Intervals cover what they claim, over many simulated tables."""

import numpy as np
import pytest
from support import PLAIN

import leastwise as lw


@pytest.mark.filterwarnings("ignore::leastwise.PredictionWarning")
@pytest.mark.parametrize("options", [PLAIN, {"strength": 0.01}])
def test_intervals_cover_what_they_claim(options):
    rng, covered, slopes_covered = np.random.default_rng(0), [], []
    for _ in range(400):
        X = rng.normal(size=(400, 40))
        y = X.sum(axis=1) + rng.normal(size=400)
        result = lw.fit(X[:300], y[:300], **options)
        low, high = result.model.predict_interval(X[300:]).T
        covered.append(np.mean((low < y[300:]) & (y[300:] < high)))
        slopes_covered += list(
            (result.term_values["low"][1:] < 1) & (result.term_values["high"][1:] > 1)
        )
    assert 0.94 <= np.mean(covered) <= 0.96
    assert options is not PLAIN or 0.94 <= np.mean(slopes_covered) <= 0.96
