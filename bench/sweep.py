"""Shapes, types and interfaces that the headline cases miss, beside the peer a user would pick."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
import synthetic
from checking import ALONE
from sklearn import linear_model as peer
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler
from synthetic import numbers, thin
from targets import ABALONE
from timing import Row, on_both_cores, process, timed, warmed

import leastwise as lw
from leastwise.sklearn import LinearRegressor, LogisticClassifier

ALPHAS = np.logspace(-3, 6, 31)
MEDIUM = partial(numbers, 100_000, 30)


def scaled(model, *before):
    return make_pipeline(*before, StandardScaler(), model)


def ridge_cv(*before):
    return scaled(peer.RidgeCV(ALPHAS), *before)


def one_hot():
    coder = OneHotEncoder(drop="first", sparse_output=False), make_column_selector("^c")
    return make_column_transformer(coder, remainder=SimpleImputer(add_indicator=True))


def race(work, ours, name, theirs, check):
    """`check` takes what each side returned."""
    ours()
    (seconds, our_answer), (spent, their_answer) = warmed(ours, 0.7), warmed(theirs, 0.7)
    check(our_answer, their_answer)
    return Row(work, seconds, {name: spent}, 1)


def agree(ours, theirs, y, terms):
    """Each side picks its own λ and folds, so predictions may differ by their sampling error."""
    allowed = min(0.01 + (terms / len(y)) ** 0.5, 0.7) * np.std(y)
    if (difference := np.sqrt(np.mean((ours - theirs) ** 2))) > allowed:
        raise AssertionError(f"our predictions differ from the peer's by {difference:.2g}")


def predictions(model, X):
    """Of ours or a peer's: numbers, or the second class's probability."""
    if getattr(model, "classes", None) or hasattr(model, "classes_"):
        return model.predict_proba(X).reshape(X.shape[0], -1)[:, -1]
    return model.predict(X)


def whole_fit(X, y, **options):
    result = lw.fit(X, y, **options)
    result.to_dict()
    return result


def against(work, ours, model, X, y, fitted=lambda result: result.model):
    """`ours()` beside a scikit-learn model or pipeline."""
    ours()
    (seconds, result), (spent, _) = warmed(ours, 0.7), on_both_cores(model, X, y, 0.7)
    terms = len(getattr(result, "result_", result).term_names)
    agree(predictions(fitted(result), X), predictions(model, X), y, terms)
    return Row(
        work, seconds, {type(model[-1] if hasattr(model, "steps") else model).__name__: spent}, 1
    )


def fit(make, model, **options):
    def case(work):
        X, y = make()
        return against(work, partial(whole_fit, X, y, **options), model, X, y)

    return case


def changed(make, change_X=None, change_y=None):
    def made():
        X, y = make()
        return change_X(X) if change_X else X, change_y(y) if change_y else y

    return made


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)


def nullable(frame):
    as_text = frame.astype(dict.fromkeys(frame.select_dtypes("category"), str))
    return as_text.assign(x0=frame.x0.round().mask(frame.x1 > 5)).convert_dtypes()


def weighted(work):
    X, y = MEDIUM()
    weights = np.linspace(1, 3, len(y))

    def check(result, model):
        agree(result.model.predict(X), model.predict(X), y, X.shape[1])

    theirs = partial(peer.RidgeCV(ALPHAS).fit, X, y, weights)
    return race(work, partial(whole_fit, X, y, weights=weights), "RidgeCV", theirs, check)


def grouped(work):
    X, y = MEDIUM()
    groups = np.arange(len(y)) % 5000
    theirs = peer.LassoCV(cv=list(GroupKFold().split(X, y, groups)))
    return against(work, partial(whole_fit, X, y, group=groups, penalty="l1"), theirs, X, y)


def same_errors(result, errors):
    np.testing.assert_allclose(np.sort(result.term_values["se"]), np.sort(errors), 1e-8)


def table_of_errors(work, make):
    X, y = make()

    def theirs():
        fitted = sm.OLS(y, sm.add_constant(X)).fit()
        fitted.summary()
        return fitted.bse

    return race(
        work, partial(whole_fit, X, y, penalty="none", **ALONE), "statsmodels", theirs, same_errors
    )


def formula(work):
    frame, y = synthetic.with_categories(100_000, 4, (5, 10))
    frame, text = frame.assign(y=y), "y ~ x0 * c0 + x1:x2 + x3 + c1"
    ours = partial(whole_fit, frame, None, formula=text)
    return race(work, ours, "statsmodels", lambda: smf.ols(text, frame).fit().bse, same_errors)


def own_model(work):
    X, y = MEDIUM()

    def check(validation, scores):
        np.testing.assert_allclose(validation.scores["cv"]["r2"], scores.mean(), 0.01)

    theirs = partial(cross_val_score, scaled(peer.Ridge()), X, y)
    return race(work, lambda: lw.cross_validate(peer.Ridge, X, y), "cross_val_score", theirs, check)


def predict(work, make, rows, before=(), estimator=False):
    X, y = make()
    model = LinearRegressor().fit(X, y) if estimator else lw.fit(X, y).model
    theirs, check = scaled(peer.Ridge(), *before).fit(X, y), partial(agree, y=y, terms=X.shape[1])
    return race(
        work,
        partial(model.predict, X[:rows]),
        "a pipeline",
        partial(theirs.predict, X[:rows]),
        check,
    )


def estimator(work, make, ours, theirs):
    X, y = make()
    return against(work, partial(ours.fit, X, y), theirs, X, y, fitted=lambda model: model)


def first_run(work, penalty, columns):
    """With nothing in Numba's cache."""
    with tempfile.TemporaryDirectory() as folder:
        X, y = numbers(2000, columns)
        path = Path(folder, "table.csv")
        pd.DataFrame(X).add_prefix("x").assign(rings=y).to_csv(path, index=False)
        options = "--target", "rings", "--penalty", penalty
        ours = partial(
            process,
            sys.executable,
            "-m",
            "leastwise",
            "fit",
            path,
            *options,
            NUMBA_CACHE_DIR=folder,
        )
        script = Path(__file__).parent / "peers" / "pandas_script.py"
        spent, done = warmed(partial(process, sys.executable, script, path, penalty), 0.1)
        theirs = {f"pandas + {'LassoCV' if penalty == 'l1' else 'GridSearchCV'}": spent}
        for when in ("first run after install", "later runs"):
            yield Row(f"{work}, {when}", timed(ours, 0)[0], theirs, 1)
        holdout = lw.fit(path, "rings", penalty=penalty).scores["holdout"]
        np.testing.assert_allclose(holdout["r2"], float(done.stdout), 0.1)


def predict_command(work):
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder, "model.json"), lw.fit(ABALONE, "rings").model
        model.save(path)

        def check(done, _):
            np.testing.assert_allclose(
                np.array(done.stdout.split()[1:], float), model.predict(ABALONE)
            )

        ours = partial(process, sys.executable, "-m", "leastwise", "predict", path, ABALONE)
        theirs = partial(process, sys.executable, "-c", "import pandas, sklearn.linear_model")
        return race(work, ours, "only importing pandas and scikit-learn", theirs, check)


FRAME = partial(synthetic.with_categories, 100_000, 10, (4, 30))
CLASSES = changed(MEDIUM, change_y=synthetic.classes)
SMALL_CLASSES = changed(partial(numbers, 500, 10), change_y=synthetic.classes)
TAILS = changed(partial(numbers, 500, 10), change_y=synthetic.heavy_tails)
LOGISTIC_CV = scaled(peer.LogisticRegressionCV(alphas=30, scoring="neg_log_loss"))
CASES = {
    "50 × 5": fit(partial(numbers, 50, 5), ridge_cv()),
    "50 × 5, lasso": fit(partial(numbers, 50, 5), scaled(peer.LassoCV()), penalty="l1"),
    "50 × 5, a table of errors": partial(table_of_errors, make=partial(numbers, 50, 5)),
    "1,000,000 × 1": fit(partial(numbers, 1_000_000, 1), ridge_cv()),
    "100,000 × 30": fit(MEDIUM, ridge_cv()),
    "100,000 × 30, float32": fit(changed(MEDIUM, np.float32), ridge_cv()),
    "100,000 × 30, column-major": fit(changed(MEDIUM, np.asfortranarray), ridge_cv()),
    "100,000 × 30, strided": fit(
        changed(partial(numbers, 100_000, 60), lambda X: X[:, ::2]), ridge_cv()
    ),
    "100,000 × 30, 30% gaps": fit(
        changed(MEDIUM, with_gaps), ridge_cv(SimpleImputer(add_indicator=True))
    ),
    "100,000 × 30, weights": weighted,
    "100,000 × 30, lasso, 5,000 groups": grouped,
    "100,000 × 30, lasso, 20 folds": fit(
        MEDIUM, scaled(peer.LassoCV(cv=20)), penalty="l1", folds=20
    ),
    "100,000 × 30, one ridge fit": fit(MEDIUM, scaled(peer.Ridge()), strength=0.01, **ALONE),
    "100,000 × 30, one lasso fit": fit(
        MEDIUM, scaled(peer.Lasso(0.01)), penalty="l1", strength=0.01, **ALONE
    ),
    "100,000 × 30, a table of errors": partial(table_of_errors, make=MEDIUM),
    "100,000 × 30, splines": fit(MEDIUM, ridge_cv(SplineTransformer(3)), splines=True),
    "100,000 × 30, a model of your own": own_model,
    "100,000 × 30, logistic": fit(CLASSES, LOGISTIC_CV),
    "100,000 × 30, one logistic fit": fit(
        CLASSES, scaled(peer.LogisticRegression()), strength=1e-5, **ALONE
    ),
    "100,000 rows, pandas with strings and nullable types": fit(
        changed(FRAME, nullable), ridge_cv(one_hot())
    ),
    "100,000 rows, a formula": formula,
    "5,000 × 300, correlated 0.99, lasso": fit(
        partial(numbers, 5000, 300, 0.99), scaled(peer.LassoCV()), penalty="l1"
    ),
    "5,000 × 300, correlated 0.99, elastic net": fit(
        partial(numbers, 5000, 300, 0.99), scaled(peer.ElasticNetCV()), penalty="elastic"
    ),
    "10,000 × 1,000": fit(partial(numbers, 10_000, 1000), ridge_cv()),
    "300 × 10,000": fit(partial(numbers, 300, 10_000), ridge_cv()),
    "500 × 10, logistic": fit(SMALL_CLASSES, LOGISTIC_CV),
    "500 × 10, logistic lasso": fit(
        SMALL_CLASSES,
        scaled(peer.LogisticRegressionCV(alphas=30, l1_ratios=(1,), solver="liblinear")),
        penalty="l1",
    ),
    "500 × 10, MAE": fit(TAILS, scaled(peer.QuantileRegressor(alpha=0)), loss="mae", **ALONE),
    "500 × 10, Huber": fit(TAILS, scaled(peer.HuberRegressor()), loss="huber", **ALONE),
    "500 × 10, Huber search": fit(
        TAILS,
        GridSearchCV(scaled(peer.HuberRegressor()), {"huberregressor__alpha": ALPHAS}),
        loss="huber",
        penalty="l2",
    ),
    "Sparse 10,000 × 20,000, lasso": fit(
        partial(thin, 10_000, 20_000, 0.002), peer.LassoCV(eps=0.01), penalty="l1"
    ),
    "Sparse 10,000 × 20,000, ridge": fit(
        partial(thin, 10_000, 20_000, 0.002), GridSearchCV(peer.Ridge(), {"alpha": ALPHAS})
    ),
    "Sparse 200,000 × 500, lasso": fit(
        partial(thin, 200_000, 500, 0.01), peer.LassoCV(), penalty="l1"
    ),
    "Predict one row of an array": partial(predict, make=MEDIUM, rows=1),
    "Predict one row of a frame": partial(predict, make=FRAME, rows=1, before=[one_hot()]),
    "Predict 100,000 rows of an array": partial(predict, make=MEDIUM, rows=None),
    "Predict 100,000 rows of a frame": partial(predict, make=FRAME, rows=None, before=[one_hot()]),
    "Estimator, 50 × 5": partial(
        estimator, make=partial(numbers, 50, 5), ours=LinearRegressor(), theirs=ridge_cv()
    ),
    "Estimator, 100,000 × 30": partial(
        estimator, make=MEDIUM, ours=LinearRegressor(), theirs=ridge_cv()
    ),
    "Estimator, 500 × 10, logistic": partial(
        estimator, make=SMALL_CLASSES, ours=LogisticClassifier(), theirs=LOGISTIC_CV
    ),
    "Estimator, predict one row": partial(predict, make=MEDIUM, rows=1, estimator=True),
    "Command, ridge on 2,000 × 60": partial(first_run, penalty="l2", columns=60),
    "Command, lasso on 2,000 × 60": partial(first_run, penalty="l1", columns=60),
    "Command, predict abalone": predict_command,
}
