"""Several classes, and the positive class and threshold of two."""

import numpy as np
import pandas as pd
import pytest
from families import FEATURES, options, policies
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics
from support import ALONE, PLAIN, codes, column, findings

import leastwise as lw
from leastwise.cli import main

FRAME = policies()


def test_the_confusion_matrix_and_class_scores_equal_scikit_learns():
    new = policies(300, seed=1)
    result = lw.fit(FRAME, **options("multinomial", test=new))
    named, found = result.model.predict(new), result.to_dict()
    assert found["confusion"]["holdout"] == metrics.confusion_matrix(new.kind, named).tolist()
    ours = pd.DataFrame(found["class_scores"]["holdout"])[["precision", "recall", "f1", "rows"]]
    assert_allclose(ours.T, metrics.precision_recall_fscore_support(new.kind, named, average=None))
    assert found["scores"]["holdout"] == pytest.approx(
        {
            "log_loss": metrics.log_loss(new.kind, result.model.predict_proba(new)),
            "accuracy": metrics.accuracy_score(new.kind, named),
            "balanced_accuracy": metrics.balanced_accuracy_score(new.kind, named),
        }
    )
    assert {"confusion", "classes", "weights", "search"} <= result.figures.keys()


@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_under_a_penalty_the_names_of_the_classes_do_not_matter(penalty):
    given = options("multinomial", penalty=penalty, strength=0.01, **ALONE)
    first, second = (lw.fit(each, **given) for each in (FRAME, FRAME.replace("cat", "yak")))
    assert second.classes == ("dog", "eel", "yak")
    assert_allclose(
        second.model.predict_proba(FRAME), first.model.predict_proba(FRAME)[:, [1, 2, 0]], 1e-6
    )


def test_every_fold_has_its_share_of_every_class():
    frame = FRAME.assign(kind=np.repeat(["a", "b", "c"], [350, 25, 25]))
    result = lw.fit(frame, **options("multinomial", strength=1e6))
    assert [sum(row) for row in result.to_dict()["confusion"]["holdout"]] == [70, 5, 5]
    assert {each["accuracy"] for each in result.fold_scores} == {56 / 64}


@pytest.mark.parametrize("more", [{}, {"penalty": "l1"}, {"penalty": "none"}, {"split": "ordered"}])
def test_a_class_too_rare_for_the_folds_is_fitted_and_named(more):
    frame = FRAME.copy()
    frame.loc[[7], "kind"], frame.loc[[390, 395], "kind"] = "ant", "yak"
    result = lw.fit(frame, **options("multinomial", loss="multinomial", **more))
    assert '"ant" (1 row) and "yak" (2 rows)' in findings(result, "few_rows")[0].claim
    assert result.scores["cv"]["log_loss"] < (1.3 if result.strength else np.inf)
    assert_allclose(result.model.predict_proba(frame).sum(axis=1), 1)


@pytest.mark.parametrize("more", [{}, PLAIN])
def test_a_separated_class_is_named(more):
    frame = FRAME.assign(a=FRAME.a + 20 * (FRAME.kind == "eel"))
    result = lw.fit(frame, **options("multinomial", **more))
    assert "separation" in codes(result)
    assert np.isfinite(column(result)).all()
    assert (result.model.predict(frame) == "eel").tolist() == (frame.kind == "eel").tolist()


def test_a_column_that_gives_every_class_away_is_a_leak():
    frame = FRAME.assign(code=FRAME.kind.str.upper())
    [finding] = findings(lw.fit(frame, "kind", features=[*FEATURES, "code"]), "leak")
    assert finding.columns == ("code",)


def test_what_matters_most_is_what_the_classes_depend_on():
    frame = policies(2000).assign(noise=np.random.default_rng(1).normal(size=2000))
    ranking = lw.fit(frame, "kind", features=["noise", *FEATURES]).importance
    shares = {entry["columns"][0]: entry["share"] for entry in ranking}
    assert list(shares)[:2] == ["b", "a"]
    assert shares["noise"] < 0.01
    assert sum(shares.values()) == pytest.approx(1)


def test_a_hundred_classes_are_fitted_and_more_are_refused():
    rng = np.random.default_rng(0)
    y = rng.integers(101, size=1500)
    X = rng.normal(size=(101, 6))[y] + 0.3 * rng.normal(size=(1500, 6))
    labels = np.char.add("k", y.astype(str))
    with pytest.raises(lw.InputError, match="at most 100 classes"):
        lw.fit(X, labels)
    result = lw.fit(X[y < 100], labels[y < 100], strength=1e-4, folds=0)
    assert result.converged
    assert result.scores["holdout"]["accuracy"] > 0.8


def test_a_model_of_your_own_is_scored_on_the_same_folds():
    given = options("multinomial", holdout=0)
    own = lw.cross_validate(
        lambda: linear_model.LogisticRegression(alpha=0, tol=1e-10), FRAME, **given
    )
    assert own.scores["cv"] == pytest.approx(
        lw.fit(FRAME, penalty="none", **given).scores["cv"], 1e-5
    )


def test_the_command_writes_a_probability_for_each_class(tmp_path):
    data, model, out = (str(tmp_path / name) for name in ("in.csv", "model.json", "out.csv"))
    FRAME[[*FEATURES, "kind"]].to_csv(data, index=False)
    assert main(["fit", data, "--target", "kind", "--save", model]) == 0
    assert main(["predict", model, data, "--out", out]) == 0
    written = pd.read_csv(out)
    assert list(written) == ["prediction", "probability:cat", "probability:dog", "probability:eel"]
    assert (
        written.iloc[:, 1:].idxmax(axis=1).tolist()
        == ("probability:" + written.prediction).tolist()
    )


@pytest.mark.parametrize(
    ("values", "positive"), [(["no", "yes"], "no"), ([0, 1], 0), ([False, True], False)]
)
def test_the_other_positive_class_gives_the_mirror_image(values, positive):
    frame = FRAME.assign(churn=np.array(values)[1 * (FRAME.churn == "yes")])
    usual, other = (
        lw.fit(frame, **options("logistic", offset=None, positive=each))
        for each in (None, positive)
    )
    assert other.classes == usual.classes[::-1]
    assert_allclose(column(other), -column(usual), 1e-6, 1e-9)
    assert other.scores["cv"]["log_loss"] == pytest.approx(usual.scores["cv"]["log_loss"])
    assert other.model.predict(frame).tolist() == usual.model.predict(frame).tolist()


def test_the_threshold_decides_the_class_and_its_scores_and_is_saved(tmp_path):
    new = policies(300, seed=1)
    result = lw.fit(FRAME, **options("logistic", threshold=0.3, test=new))
    result.model.save(tmp_path / "model.json")
    model, truth = lw.load(tmp_path / "model.json"), new.churn == "yes"
    named = model.predict(new) == "yes"
    assert named.tolist() == (model.predict_proba(new) >= 0.3).tolist()
    scores = result.scores["holdout"]
    assert scores["precision"] == pytest.approx(truth[named].mean())
    assert scores["recall"] == pytest.approx(named[truth].mean())
    assert f"finds {named[truth].mean():.0%} of" in " ".join(str(result).split())


def test_the_threshold_and_lift_charts_are_of_unseen_rows():
    result = lw.fit(FRAME, **options("logistic", threshold=0.3))
    precision, recall, _ = result.figures["threshold"].data
    at = precision.x.index(0.3)
    assert [precision.y[at], recall.y[at]] == pytest.approx(
        [result.scores["cv"][name] for name in ("precision", "recall")]
    )
    points, lift = result.points, result.figures["lift"].data[0]
    actual = points.actual[~points.holdout][np.argsort(-points.unseen[~points.holdout])]
    assert lift.y[lift.x.index(0.1)] == pytest.approx(actual[:32].mean() / actual.mean())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"target": "churn", "positive": "yess"}, 'Did you mean "yes"'),
        ({"target": "kind", "positive": "cat"}, "two classes"),
        ({"target": "level", "threshold": 0.2}, "two classes"),
        ({"target": "churn", "threshold": 1}, "between 0 and 1"),
        ({"target": "kind", "increasing": ["a"]}, "cannot be used with --loss multinomial"),
        ({"target": "kind", "loss": "poisson"}, "is text with 3 values"),
        ({"target": "level", "loss": "multinomial"}, "too many values"),
    ],
)
def test_options_that_do_not_suit_the_classes_are_refused(given, message):
    with pytest.raises(lw.InputError, match=message):
        lw.fit(FRAME, features=FEATURES, **given)
