"""The headline comparisons. Each gives the peer our folds and grid, and checks the answers agree.

Peers get their columns already standardised, outside their time. Ours is `lw.fit(...).to_dict()`.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import outside
import pandas as pd
import statsmodels.api as sm
import synthetic
from checking import ALONE, grid_of, no_worse, ours, residuals, values, weights_of
from sklearn import linear_model as peer
from sklearn.model_selection import PredefinedSplit
from timing import Row, added_megabytes, on_both_cores, process, timed, warmed

import leastwise as lw

ABALONE = Path(lw.__file__).parent / "examples" / "abalone.csv"


def lasso(work, target, make, others=(), first_fit=False):
    X, y = make()
    seconds, result = ours(X, y, penalty="l1", holdout=0)
    grid, folds, chosen = grid_of(result), synthetic.our_folds(len(y)), result["strength"]
    memory = added_megabytes(lambda: lw.fit(X, y, penalty="l1", holdout=0).to_dict())
    first = first_of_a_process(X, y) if first_fit else None
    Z, X = synthetic.standardised(X), None  # which makes room for the peer

    def objective(strength, weights):
        return np.mean(residuals(Z, y, weights) ** 2) / 2 + strength * np.abs(weights[1:]).sum()

    spent, model = on_both_cores(peer.LassoCV(alphas=grid, cv=PredefinedSplit(folds)), Z, y)
    times = {"LassoCV": spent}
    at_ours = peer.Lasso(chosen, precompute=len(y) > Z.shape[1]).fit(Z, y)
    no_worse(partial(objective, chosen), values(result), weights_of(at_ours))
    best = min(row["score"] for row in result["search"])
    np.testing.assert_allclose(best, np.sqrt(model.mse_path_).mean(axis=1).min(), 0.01)
    for name in others:
        if answer := outside.run(name, Z, y=y, grid=grid, folds=folds, chosen=[chosen]):
            times[name] = answer[0]
            no_worse(partial(objective, chosen), values(result), answer[1])
    yield Row(
        work, seconds, times, None if first else target, f"{len(grid)} λ; adds {memory:,.0f} MB"
    )
    if first:
        yield Row(f"{work}, the first fit of a process", first, times, target)


def first_of_a_process(X, y):
    script = (
        "import sys, time, numpy, leastwise; X, y = numpy.load(sys.argv[1]).values();"
        "start = time.perf_counter(); leastwise.fit(X, y, penalty='l1', holdout=0).to_dict();"
        "print(time.perf_counter() - start)"
    )
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "table.npz"), X, y)
        return min(float(process(sys.executable, "-c", script, path).stdout) for _ in range(5))


def one_pass(work):
    X, y = synthetic.numbers(1_000_000, 100)
    bare = {"one bare `X.T @ X`": warmed(lambda: X.T @ X)[0]}
    for name, penalty in (("Ridge", "l2"), ("Lasso", "l1")):
        yield Row(f"{name} search, {work}", ours(X, y, penalty=penalty, holdout=0)[0], bare, 0.75)


def abalone():
    frame = pd.get_dummies(pd.read_csv(ABALONE), drop_first=True).astype(float)
    y = frame.pop("rings").to_numpy()
    return np.ascontiguousarray(frame), y


def ridge(work):
    X, y = synthetic.numbers(1_000_000, 100)
    seconds, result = ours(X, y, holdout=0)
    folds, ridges = synthetic.our_folds(len(y)), 2 * grid_of(result)
    searches = {"a plain Gram loop": gram_loop}
    if outside.module("cvmatrix"):
        searches["cvmatrix"] = cvmatrix_loop
    times = {}
    for name, search in searches.items():
        times[name], scores = warmed(partial(search, X, y, folds, ridges))
        np.testing.assert_allclose([row["score"] for row in result["search"]][::-1], scores, 1e-8)
    return Row(work, seconds, times, 1, "the peers give only the search's scores")


def ridge_slopes(gram, cross, ridges):
    values, vectors = np.linalg.eigh(gram)
    return (cross @ vectors / (values + ridges[:, None])) @ vectors.T


def gram_loop(X, y, folds, ridges):
    """Mean held-out RMSE at each ridge, from each fold's cross-products."""
    blocks = []
    for fold in range(5):
        rows = np.column_stack([X[folds == fold], y[folds == fold], np.ones(np.sum(folds == fold))])
        blocks.append(rows.T @ rows)
    scores = []
    for held in blocks:
        train = sum(blocks) - held
        mean = train[-1, :-1] / train[-1, -1]
        covariance = train[:-1, :-1] / train[-1, -1] - np.outer(mean, mean)
        scale = covariance.diagonal()[:-1] ** -0.5
        gram = covariance[:-1, :-1] * scale * scale[:, None]
        slopes = ridge_slopes(gram, covariance[-1, :-1] * scale, ridges) * scale
        errors = np.column_stack([slopes, -np.ones(len(ridges)), mean[-1] - slopes @ mean[:-1]])
        scores.append(np.sqrt(np.vecdot(errors @ held, errors) / held[-1, -1]))
    return np.mean(scores, axis=0)


def cvmatrix_loop(X, y, folds, ridges):
    from cvmatrix.cvmatrix import CVMatrix

    products, scores = CVMatrix(scale_Y=False, ddof=0, copy=False), []
    products.fit(X, y)
    for fold in range(5):
        held = np.flatnonzero(folds == fold)
        (gram, cross), (mean, spread, level, _) = products.training_XTX_XTY(held)
        rows = len(y) - len(held)
        slopes = ridge_slopes(gram / rows, cross[:, 0] / rows, ridges) / spread
        errors = slopes @ X[held].T + (level - slopes @ mean.T) - y[held]
        scores.append(np.sqrt(np.mean(errors**2, axis=1)))
    return np.mean(scores, axis=0)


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
    spent, errors = warmed(lambda: sm.OLS(y, design).fit(cov_type="HC3").bse)
    np.testing.assert_allclose(values(result, "se"), errors, 1e-8)
    return Row(work, seconds, {"statsmodels": spent}, 5)


def logistic(work):
    X, y = synthetic.numbers(200_000, 50)
    y, Z = synthetic.classes(y), synthetic.standardised(X)
    folds = synthetic.our_folds(len(y))
    seconds, result = ours(X, y, holdout=0, fold_column=folds)
    chosen, how = result["strength"], {"solver": "newton-cholesky"}
    search = peer.LogisticRegressionCV(
        alphas=2 * 0.8 * len(y) * np.sort(grid_of(result))[::-1],
        cv=PredefinedSplit(folds),
        scoring="neg_log_loss",
        l1_ratios=(0,),
        use_legacy_attributes=False,
        **how,
    )
    spent, _ = on_both_cores(search, Z, y)

    def objective(weights):
        fitted = weights[0] + Z @ weights[1:]
        return np.mean(np.logaddexp(0, fitted) - y * fitted) + chosen * weights[1:] @ weights[1:]

    at_ours = peer.LogisticRegression(alpha=2 * len(y) * chosen, **how).fit(Z, y)
    no_worse(objective, values(result), weights_of(at_ours))
    return Row(work, seconds, {"LogisticRegressionCV": spent}, 5)


def absolute(work):
    X, y = synthetic.numbers(200_000, 50)
    y, Z = synthetic.heavy_tails(y), synthetic.standardised(X)
    seconds, result = ours(X, y, loss="mae", **ALONE)
    answers = {
        "statsmodels": warmed(lambda: sm.QuantReg(y, sm.add_constant(Z)).fit().params),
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
    spent, weights = warmed(lambda: sm.RLM(y, sm.add_constant(Z)).fit().params)
    np.testing.assert_allclose(values(result), weights, atol=1e-5)
    times = {
        "statsmodels": spent,
        "HuberRegressor": warmed(lambda: peer.HuberRegressor().fit(Z, y))[0],
    }
    return Row(work, seconds, times, 3)


def command(work):
    fit = sys.executable, "-m", "leastwise", "fit", ABALONE, "--target", "rings"
    script = sys.executable, Path(__file__).parent / "peers" / "pandas_script.py", ABALONE
    times = [timed(lambda each=each: process(*each), 4)[0] for each in (fit, script)]
    return Row(work, times[0], {"pandas + GridSearchCV": times[1]}, 2.5)


def _lasso_case(target, make, *others, **more):
    return partial(lasso, target=target, make=make, others=others, **more)


CASES = {
    "1,000,000 × 100, against one pass": one_pass,
    "Lasso, 1,000,000 × 100": _lasso_case(
        None, partial(synthetic.numbers, 1_000_000, 100), "glmnet"
    ),
    "Lasso, 50,000 × 1,000": _lasso_case(
        6, partial(synthetic.numbers, 50_000, 1_000), "glmnet", "adelie"
    ),
    "Lasso, 4,177 × 9": _lasso_case(8, abalone, "glmnet", "adelie", first_fit=True),
    "Lasso, 500 × 20,000": _lasso_case(
        2, partial(synthetic.numbers, 500, 20_000), "glmnet", "adelie"
    ),
    "Ridge, 31 λ, 1,000,000 × 100": ridge,
    "Gradient descent on abalone, 31 λ × 5 folds × 5,000 epochs, then 25,000": descent,
    "Least squares with HC3 errors, 200,000 × 50": robust_errors,
    "Logistic ridge, 30 λ × 5 folds, 200,000 × 50": logistic,
    "MAE, one fit, 200,000 × 50": absolute,
    "Huber, one fit, 200,000 × 50": huber,
    "`leastwise fit` on abalone, whole process": command,
}
