import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator
from support import column, linear, messy, two_classes

import leastwise as lw
from leastwise.sklearn import LinearRegressor, LogisticClassifier

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.PredictionWarning")


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegressor(),
        pytest.param(LinearRegressor(loss="poisson"), marks=pytest.mark.long),
        pytest.param(LogisticClassifier(), marks=pytest.mark.long),
        LogisticClassifier(strength=0.01),
    ],
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    # scikit-learn skips that one itself unless SciPy was started in its array API mode.
    others = [each for each in results if each["check_name"] != "check_array_api_input"]
    assert len(others) > 40
    assert [
        (each["check_name"], each["exception"]) for each in others if each["status"] != "passed"
    ] == []


def test_an_estimator_is_the_same_engine_on_every_row(tmp_path):
    frame = messy()
    X = frame.drop(columns=["y", "w"])
    estimator = LinearRegressor(penalty="l1").fit(X, frame.y, sample_weight=frame.w)
    result = lw.fit(frame, "y", penalty="l1", weights="w", holdout=0)
    assert_allclose([estimator.intercept_, *estimator.coef_], column(result), 1e-10)
    assert list(estimator.feature_names_in_) == list(X)
    assert estimator.result_.rows["train"] == 120
    joblib.dump(estimator, tmp_path / "estimator")
    assert_allclose(joblib.load(tmp_path / "estimator").predict(X), result.model.predict(X), 1e-10)


@pytest.mark.parametrize(
    "cv", [KFold(4), GroupKFold(3), TimeSeriesSplit(3), ShuffleSplit(3, random_state=0)]
)
@pytest.mark.parametrize("classifies", [False, True])
def test_the_search_equals_a_grid_search_on_the_same_splits(classifies, cv):
    X, y = linear(150, 8, noise=5)
    kind, scoring = (
        (LogisticClassifier, "neg_log_loss")
        if classifies
        else (LinearRegressor, "neg_root_mean_squared_error")
    )
    y, groups, values = two_classes(y) if classifies else y, np.arange(150) % 7, [0.001, 0.03, 1]
    splits = list(cv.split(X, y, groups if isinstance(cv, GroupKFold) else None))
    ours = kind(strength=values, cv=splits).fit(X, y)
    theirs = GridSearchCV(kind(cv=0), {"strength": values}, cv=splits, scoring=scoring).fit(X, y)
    assert_allclose(ours.result_.search["score"], -theirs.cv_results_["mean_test_score"], 1e-6)
    assert_allclose(ours.coef_, theirs.best_estimator_.coef_, 1e-6)


def test_a_classifier_in_a_pipeline():
    X, _ = linear(400, 2)
    labels = np.where(two_classes(X[:, 0] * X[:, 1]), "yes", "no")
    pipeline = clone(
        make_pipeline(PolynomialFeatures(include_bias=False), LogisticClassifier(cv=KFold(3)))
    )
    assert pipeline.fit(X, labels).score(X, labels) > 0.7
    assert set(pipeline.predict(X)) == {"yes", "no"}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("has_text", [False, True])
@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["x1", "x0", "x2"], {}),
        (["a", "b", "c"], {"features": ["c", "b", "a"]}),
        (["a", "b", "c"], {"features": np.array(["c", "a"])}),
        (["a", "b", "c"], {"exclude": ["b"]}),
    ],
)
def test_predictions_use_the_columns_that_were_fitted(names, options, has_text):
    X = pd.DataFrame(linear(60, 3)[0], columns=names)
    y = X[names[0]] - 5 * X[names[2]]
    if has_text:
        X["kind"] = ["p", "q"] * 30
    estimator = LinearRegressor(penalty="none", cv=0, **options).fit(X, y)
    assert_allclose(estimator.predict(X), y, atol=1e-10)
    assert_allclose(estimator.predict(X.to_numpy()), y, atol=1e-10)
    slopes = dict(zip(estimator.term_names_, estimator.coef_, strict=True))
    assert_allclose([slopes[names[0]], slopes[names[2]]], [1, -5])


def test_blank_names_and_integer_labels_are_columns_like_any_other():
    X = np.random.default_rng(0).normal(size=(30, 2))
    y = X @ [2.0, 0.0]
    blank = LinearRegressor(penalty="none").fit(pd.DataFrame(X, columns=["", "b"]), y)
    np.testing.assert_allclose(blank.coef_, [2, 0], atol=1e-9)
    frame = pd.DataFrame(X, columns=[1, 0])
    picked = LinearRegressor(penalty="none", features=[1]).fit(frame, y)
    np.testing.assert_allclose(picked.predict(frame), y, atol=1e-9)
