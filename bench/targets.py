"""The headline comparisons. Each gives the peer our folds and grid, and checks the answers agree.

Peers get their columns already standardised, outside their time. Ours is `lw.fit(...).to_dict()`.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import outside
import pandas as pd
import statsmodels.api as sm
import synthetic
from sklearn import linear_model as peer
from sklearn.model_selection import PredefinedSplit
from timing import Row, added_megabytes, process, timed

import leastwise as lw

ABALONE = Path(lw.__file__).parent / "examples" / "abalone.csv"
ALONE = {"holdout": 0, "folds": 0}


def ours(X, y, **options):
    def work():
        return lw.fit(X, y, **options).to_dict()

    work()  # loads any compiled kernel, as the peers' imports are not timed either
    return timed(work)


def values(result, name="std_weight"):
    return np.array([term[name] for term in result["terms"]])


def grid_of(result):
    return np.array([row["strength"] for row in result["search"]])[::-1]


def no_worse(objective, our_weights, peer_weights):
    excess = objective(our_weights) / objective(peer_weights) - 1
    if excess > 1e-6:
        raise AssertionError(f"our objective is worse than a peer's by {excess:.2g}")


def weights_of(model):
    return np.append(model.intercept_, model.coef_)


def residuals(Z, y, weights):
    return y - weights[0] - Z @ weights[1:]


def lasso(work, target, make, others=()):
    X, y = make()
    seconds, result = ours(X, y, penalty="l1", holdout=0)
    grid, folds, chosen = grid_of(result), synthetic.our_folds(len(y)), result["strength"]
    memory = added_megabytes(lambda: lw.fit(X, y, penalty="l1", holdout=0).to_dict())
    times, encoding = {}, 0.0
    if isinstance(X, pd.DataFrame):
        encoding, X = timed(lambda: pd.get_dummies(X, drop_first=True).to_numpy(float), 0.1)
    share = X.mean(axis=0)
    rare = (X.min(axis=0) == 0) & (X.max(axis=0) == 1) & (np.minimum(share, 1 - share) < 0.1)
    Z = (X - share) / np.where(rare, 1, X.std(axis=0))
    X = None  # makes room for the peer

    def objective(strength, weights):
        return np.mean(residuals(Z, y, weights) ** 2) / 2 + strength * np.abs(weights[1:]).sum()

    spent, model = timed(
        lambda: peer.LassoCV(alphas=grid, cv=PredefinedSplit(folds)).fit(Z, y), least=2
    )
    times["one-hot + LassoCV" if encoding else "LassoCV"] = spent + encoding
    at_ours = peer.Lasso(chosen, precompute=len(y) > Z.shape[1]).fit(Z, y)
    no_worse(partial(objective, chosen), values(result), weights_of(at_ours))
    best = min(row["score"] for row in result["search"])
    np.testing.assert_allclose(best, np.sqrt(model.mse_path_).mean(axis=1).min(), 0.01)
    for name in others:
        if answer := outside.run(name, Z, y=y, grid=grid, folds=folds, chosen=[chosen]):
            times[name] = answer[0]
            no_worse(partial(objective, chosen), values(result), answer[1])
    return Row(work, seconds, times, target, f"adds {memory:,.0f} MB")


def abalone():
    frame = pd.get_dummies(pd.read_csv(ABALONE), drop_first=True).astype(float)
    y = frame.pop("rings").to_numpy()
    return np.ascontiguousarray(frame), y


def ridge(work):
    X, y = synthetic.numbers(1_000_000, 100)
    seconds, result = ours(X, y, holdout=0)
    Z, chosen = synthetic.standardised(X), result["strength"]
    alphas = 2 * len(y) * np.maximum(grid_of(result), 1e-12)
    # Its default, leave-one-out, is far quicker than giving it our folds.
    spent, _ = timed(lambda: peer.RidgeCV(alphas).fit(Z, y))
    no_worse(
        lambda w: np.mean(residuals(Z, y, w) ** 2) / 2 + chosen * w[1:] @ w[1:],
        values(result),
        weights_of(peer.Ridge(2 * len(y) * chosen).fit(Z, y)),
    )
    return Row(work, seconds, {"RidgeCV": spent}, 60)


def descent(work):
    X, y = abalone()
    rate, grid = 0.0005, np.append(0, np.logspace(-6, 1, 30))
    options = {"solver": "gd", "learning_rate": rate, "epochs": 25_000, "cv_epochs": 5_000}

    def with_history():
        result = lw.fit(X, y, split="ordered", refit=False, strength=grid, **options)
        return result.to_dict(), result.history

    def loop(train, held, strength, epochs, record):
        mean, scale = X[train].mean(axis=0), X[train].std(axis=0)
        Z, new = (np.insert((X[rows] - mean) / scale, 0, 1, axis=1) for rows in (train, held))
        target, weights, decay = y[train], np.zeros(10), 2 * strength * (np.arange(10) > 0)
        errors = []
        for _ in range(epochs):
            misses = Z @ weights - target
            weights -= rate * (misses @ Z / len(Z) + decay * weights)
            if record:
                errors.append((np.mean(misses**2), np.mean((new @ weights - y[held]) ** 2)))
        return weights, np.mean((new @ weights - y[held]) ** 2) ** 0.5

    def by_rows():
        train = np.arange(3341)
        folds = [(np.setdiff1d(train, held), held) for held in np.array_split(train, 5)]
        scores = [sum(loop(*fold, each, 5_000, False)[1] for fold in folds) for each in grid]
        return loop(train, np.arange(3341, len(y)), grid[np.argmin(scores)], 25_000, True)[0]

    seconds, (result, _) = timed(with_history)
    spent, weights = timed(by_rows)
    np.testing.assert_allclose(values(result), weights, atol=1e-9)
    return Row(work, seconds, {"a NumPy loop": spent}, 200, "with the history")


def robust_errors(work):
    X, y = synthetic.numbers(200_000, 50)
    seconds, result = ours(X, y, errors="robust", **ALONE)
    design = sm.add_constant(X)
    spent, errors = timed(lambda: sm.OLS(y, design).fit(cov_type="HC3").bse)
    np.testing.assert_allclose(values(result, "se"), errors, 1e-8)
    return Row(work, seconds, {"statsmodels": spent}, 5)


def logistic(work):
    X, y = synthetic.numbers(200_000, 50)
    y, Z = synthetic.classes(y), synthetic.standardised(X)
    folds = synthetic.our_folds(len(y))
    seconds, result = ours(X, y, holdout=0, fold_column=folds)
    chosen, how = result["strength"], {"solver": "newton-cholesky"}
    search = peer.LogisticRegressionCV(
        Cs=1 / (2 * 0.8 * len(y) * grid_of(result)),
        cv=PredefinedSplit(folds),
        scoring="neg_log_loss",
        l1_ratios=(0,),
        use_legacy_attributes=False,
        **how,
    )
    spent, _ = timed(lambda: search.fit(Z, y))

    def objective(weights):
        fitted = weights[0] + Z @ weights[1:]
        return np.mean(np.logaddexp(0, fitted) - y * fitted) + chosen * weights[1:] @ weights[1:]

    at_ours = peer.LogisticRegression(C=1 / (2 * len(y) * chosen), **how).fit(Z, y)
    no_worse(objective, values(result), weights_of(at_ours))
    return Row(work, seconds, {"LogisticRegressionCV": spent}, 5)


def absolute(work):
    X, y = synthetic.numbers(200_000, 50)
    y, Z = synthetic.heavy_tails(y), synthetic.standardised(X)
    seconds, result = ours(X, y, loss="mae", **ALONE)
    answers = {
        "statsmodels": timed(lambda: sm.QuantReg(y, sm.add_constant(Z)).fit().params),
        "quantreg pfn": outside.run("quantreg pfn", Z, y=y),
    }
    answers = {name: answer for name, answer in answers.items() if answer}
    for _, weights in answers.values():
        no_worse(lambda w: np.abs(residuals(Z, y, w)).mean(), values(result), weights)
    return Row(work, seconds, {name: answer[0] for name, answer in answers.items()}, 2)


def huber(work):
    X, y = synthetic.numbers(200_000, 50)
    y, Z = synthetic.heavy_tails(y), synthetic.standardised(X)
    seconds, result = ours(X, y, loss="huber", **ALONE)
    spent, weights = timed(lambda: sm.RLM(y, sm.add_constant(Z)).fit().params)
    np.testing.assert_allclose(values(result), weights, atol=1e-5)
    times = {
        "statsmodels": spent,
        "HuberRegressor": timed(lambda: peer.HuberRegressor().fit(Z, y))[0],
    }
    return Row(work, seconds, times, 3)


def command(work):
    fit = sys.executable, "-m", "leastwise", "fit", ABALONE, "--target", "rings"
    script = sys.executable, Path(__file__).parent / "peers" / "pandas_script.py", ABALONE
    times = [timed(lambda each=each: process(*each), 4)[0] for each in (fit, script)]
    return Row(work, times[0], {"pandas + GridSearchCV": times[1]}, 2.5)


def _lasso_case(target, make, *others):
    return partial(lasso, target=target, make=make, others=others)


CASES = {
    "Lasso, 100 λ × 5 folds, 1,000,000 × 100": _lasso_case(
        40, partial(synthetic.numbers, 1_000_000, 100), "glmnet"
    ),
    "Lasso, 50,000 × 1,000": _lasso_case(
        5, partial(synthetic.numbers, 50_000, 1_000), "glmnet", "adelie"
    ),
    "Lasso, 4,177 × 9": _lasso_case(10, abalone, "glmnet", "adelie"),
    "Lasso, 500 × 20,000": _lasso_case(
        2, partial(synthetic.numbers, 500, 20_000), "glmnet", "adelie"
    ),
    "Lasso, 500,000 rows, 20 numbers, 4 categories with 365 levels": _lasso_case(
        50, partial(synthetic.with_categories, 500_000, 20, (5, 10, 50, 300))
    ),
    "Ridge, 31 λ, 1,000,000 × 100": ridge,
    "Gradient descent on abalone, 31 λ × 5 folds × 5,000 epochs, then 25,000": descent,
    "Least squares with HC3 errors, 200,000 × 50": robust_errors,
    "Logistic ridge, 30 λ × 5 folds, 200,000 × 50": logistic,
    "MAE, one fit, 200,000 × 50": absolute,
    "Huber, one fit, 200,000 × 50": huber,
    "`leastwise fit` on abalone, whole process": command,
}
