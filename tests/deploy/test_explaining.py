"""Effects add up to the prediction; and each row's prediction by a model that did not see it."""

import io

import numpy as np
import pandas as pd
import pytest
from deployed import FEATURES, MODELS, awkward, fitted, rows
from numpy.testing import assert_allclose
from scipy import sparse, special
from support import quietly

import leastwise as lw
from leastwise.cli import main

UNDONE = {
    "splines": lambda total, correction: np.exp(total) * correction,
    "products": lambda total, correction: np.maximum(total, 0) ** 2 + correction,
    "expressions": lambda total, correction: np.exp(total) * correction - 1,
    **dict.fromkeys(("poisson", "negbin", "gamma", "flexible log"), lambda total, _: np.exp(total)),
    **dict.fromkeys(("trials", "two classes"), lambda total, _: special.expit(total)),
}


@pytest.mark.parametrize("name", MODELS)
def test_effects_add_up_to_the_prediction(name):
    model, frame = fitted(name).model, awkward(seed=2)
    table, answers = quietly(model.explain, frame).to_pandas(), quietly(model.answers, frame)
    total = table.to_numpy().sum(axis=1)
    if name == "three classes":
        scores = table.to_numpy().reshape(len(frame), 3, -1).sum(axis=2)
        assert_allclose(special.softmax(scores, axis=1), quietly(model.predict_proba, frame), 1e-9)
    elif name == "dates":
        assert (np.rint(total) == answers["prediction"].astype(np.int64)).all()
    else:
        total = UNDONE.get(name, lambda total, _: total)(total, model.parameters.target.correction)
        assert_allclose(total, answers.get("probability", answers["prediction"]), 1e-9, 1e-12)
    assert quietly(model.waterfall, frame, 5).layout.yaxis.ticktext[0] == "baseline"


@pytest.mark.parametrize("name", ["ridge", "splines", "flexible", "three classes"])
def test_effects_average_nothing_over_the_training_rows(name):
    table = quietly(fitted(name).model.explain, rows(1200, 0)).to_pandas()
    assert_allclose(table.filter(regex="^(?!.*baseline)").mean(), 0, atol=1e-9)


def test_an_effect_is_its_own_columns_doing():
    model, frame = fitted("splines").model, rows(50, 3)
    before, after = (
        quietly(model.explain, each).to_pandas() for each in (frame, frame.assign(x=frame.x + 1))
    )
    assert list(before.columns[(before != after).any()]) == ["x", "x × kind"]


def test_a_wide_sparse_lasso_lists_the_columns_that_it_kept():
    X = sparse.random_array((400, 1500), density=0.02, rng=0, format="csr")
    model = lw.fit(X, X[:, :70].sum(axis=1), penalty="l1", strength=1e-4, folds=0).model
    table = quietly(model.explain, X).to_pandas()
    assert table.shape[1] < 1000
    assert_allclose(table.sum(axis=1), quietly(model.predict, X), atol=1e-9)


def test_the_waterfall_of_a_rate_reads_as_factors():
    model, frame = fitted("poisson").model, rows(20, 4).dropna()
    _, bars, ends = quietly(model.waterfall, frame).data
    assert all(text.startswith("× ") for text in bars.text)
    assert ends.x[1] == pytest.approx(quietly(model.predict, frame)[0])


def test_a_column_named_like_an_output_keeps_its_effect():
    frame = rows(80, 8).rename(columns={"n": "reason1", "years": "baseline"})
    model = lw.fit(frame, "y", features=["reason1", "baseline"]).model
    table = model.explain(frame, reasons=1).to_pandas()
    assert_allclose(table.drop(columns="reason1").sum(axis=1), model.predict(frame))


def test_the_command_gives_effects_and_reasons(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fitted("ridge").model.save("m.json")
    rows(30, 5).to_csv("new.csv", index=False)
    assert main(["predict", "m.json", "new.csv", "--explain", "--reasons", "2"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    effects = table.filter(like="effect:").rename(columns=lambda name: name[7:])
    assert_allclose(table.baseline + effects.sum(axis=1), table.prediction)
    assert (table.reason1.str[:-4] == effects.abs().idxmax(axis=1)).all()


@pytest.mark.parametrize("name", ["ridge", "splines", "poisson", "trials", "three classes"])
def test_out_of_fold_predictions_are_those_of_a_fit_without_the_fold(name):
    frame = rows(300, 6).assign(fold=np.arange(300) % 3, size=lambda each: each["size"].abs())
    options = MODELS[name] | {"penalty": "l2", "strength": 0.01, "holdout": 0}
    found = lw.fit(frame, **options, fold_column="fold").out_of_fold().to_pandas()
    without = lw.fit(frame[frame.fold != 1], **options, folds=0).model
    assert found.row.tolist() == list(range(1, 301))
    expected = pd.DataFrame(quietly(without.answers, frame[frame.fold == 1]))
    own = found[frame.fold == 1].reset_index(drop=True)
    pd.testing.assert_frame_equal(own[expected.columns], expected, rtol=1e-4, check_dtype=False)
    pd.testing.assert_series_equal(
        found.actual,
        frame[without.parameters.target.name],
        check_names=False,
        check_dtype=False,
        check_exact=True,
    )


def test_the_command_writes_out_of_fold_rows_with_the_holdout(tmp_path):
    rows(100, 7).to_csv(tmp_path / "t.csv", index=False)
    asked = ["--target", "sold", "--features", *FEATURES["features"]]
    assert (
        main(["fit", str(tmp_path / "t.csv"), *asked, "--out-of-fold", str(tmp_path / "o.csv")])
        == 0
    )
    table = pd.read_csv(tmp_path / "o.csv")
    assert list(table) == ["row", "actual", "prediction", "probability"] and len(table) == 100
