import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from support import assert_close, linear, messy, two_classes

import leastwise as lw


class ScaledRidge(Ridge):
    def fit(self, X, y, sample_weight=None):
        self.alpha *= 2 * (len(y) if sample_weight is None else sample_weight.sum())
        return super().fit(X, y, sample_weight)


class ScaledLogistic(LogisticRegression):
    def fit(self, X, y):
        self.alpha *= 2 * len(y)
        return super().fit(X, y)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"splines": True, "split": "time"}])
def test_a_peers_ridge_gets_our_folds_encoding_and_scores(options):
    values = [0.001, 0.1, 10]
    ours = lw.fit(messy(), "y", strength=values, **options)
    theirs = lw.grid_search(ScaledRidge, values, messy(), "y", **options)
    assert theirs.best == ours.strength and theirs.rows == ours.rows
    assert_close([row["score"] for row in theirs.search], ours.search["score"].to_pylist(), 1e-8)
    assert_close(theirs.to_dict()["scores"], ours.scores, 1e-8)
    assert_close(theirs.baseline, ours.baseline, 1e-8)


def test_a_classifier_is_scored_by_its_probabilities():
    X, y = linear(200, 3)
    y = two_classes(y)
    theirs = lw.cross_validate(
        lambda: ScaledLogistic(alpha=0.1, solver="newton-cholesky", tol=1e-12), X, y
    )
    assert_close(theirs.scores, lw.fit(X, y, strength=0.1).scores, 1e-7)


def test_a_flexible_model_wins_on_a_curve():
    x = np.linspace(-3, 3, 300)
    assert lw.cross_validate(KNeighborsRegressor, x, x**2).scores["cv"]["r2"] > 0.99


def test_options_of_the_linear_model_are_refused():
    with pytest.raises(lw.InputError, match="--penalty would have no effect"):
        lw.cross_validate(Ridge, messy(), "y", penalty="l1")
