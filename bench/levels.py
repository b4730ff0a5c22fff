"""Categories of many levels beside sparse peers, and how the cost grows with levels and columns."""

from functools import partial

import numpy as np
import outside
import pandas as pd
import synthetic
from checking import ALONE, grid_of, no_worse, ours, residuals, values, weights_of
from scipy import sparse
from sklearn import linear_model as peer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from timing import Row, added_megabytes, on_both_cores, timed

import leastwise as lw

OPTIONS = {"ridge": {}, "lasso": {"penalty": "l1"}, "logistic ridge": {}}


def table(model, rows, columns, levels):
    frame, y = synthetic.with_categories(rows, columns, levels)
    return frame, synthetic.classes(y - y.mean()) if model == "logistic ridge" else y


def encoded(frame):
    """The standardised numbers, the scaled indicators, and what takes our weights to theirs."""
    numbers = frame.select_dtypes("number").to_numpy()
    indicators = sparse.csr_array(
        pd.get_dummies(frame.select_dtypes("category"), sparse=True, dtype=float).sparse.to_coo()
    )
    shares = indicators.mean(axis=0)
    scales = np.maximum(np.sqrt(shares * (1 - shares)), 0.3)
    means, factors = numbers.mean(axis=0), np.append(numbers.std(axis=0), scales)

    def converted(weights):
        return np.append(weights[0] + weights[1 : 1 + len(means)] @ means, weights[1:] * factors)

    return synthetic.standardised(numbers), (indicators / scales).tocoo(), converted


def objective_of(model, Z, y, strength):
    def objective(weights):
        errors, slopes = residuals(Z, y, weights), weights[1:]
        if model == "logistic ridge":
            return (
                np.mean(np.logaddexp(0, y - errors) - y * (y - errors)) + strength * slopes @ slopes
            )
        return np.mean(errors**2) / 2 + strength * (
            np.abs(slopes).sum() if model == "lasso" else slopes @ slopes
        )

    return objective


def scikit_learn(model, grid, folds, chosen):
    """Its search, and its single fit at our λ."""
    cv, rows = PredefinedSplit(folds), len(folds)
    if model == "lasso":
        return peer.LassoCV(alphas=grid, cv=cv), peer.Lasso(chosen)
    if model == "ridge":
        return GridSearchCV(peer.Ridge(), {"alpha": 1.6 * rows * grid}, cv=cv), peer.Ridge(
            2 * rows * chosen
        )
    how = {"scoring": "neg_log_loss", "l1_ratios": (0,), "use_legacy_attributes": False}
    search = peer.LogisticRegressionCV(alphas=1.6 * rows * np.sort(grid)[::-1], cv=cv, **how)
    return search, peer.LogisticRegression(alpha=2 * rows * chosen)


def race(work, model, target, rows, columns, levels):
    frame, y = table(model, rows, columns, levels)
    folds = synthetic.our_folds(rows)
    seconds, result = ours(frame, y, holdout=0, fold_column=folds, **OPTIONS[model])
    grid, chosen = grid_of(result), result["strength"]
    numbers, indicators, converted = encoded(frame)
    Z = sparse.hstack([numbers, indicators], format="csc" if model == "lasso" else "csr")
    check = partial(
        no_worse, objective_of(model, Z, y, chosen), converted(values(result, "weight"))
    )
    search, single = scikit_learn(model, grid[grid > 0], folds, chosen)
    times = {}
    unit = {"lasso": 1, "ridge": 2 * y.std(), "logistic ridge": 2}[model]
    cells = {"rows": indicators.row, "columns": indicators.col, "cells": indicators.data}
    strengths = {"grid": unit * grid, "chosen": [unit * chosen], "alpha": [model == "lasso"]}
    if answer := outside.run("sparse glmnet", numbers, y=y, folds=folds, **cells, **strengths):
        times["sparse glmnet"] = answer[0]
        check(answer[1])
    # LassoCV takes many minutes here, so it runs only where glmnet cannot.
    if model != "lasso" or not times:
        times[f"sparse {type(search).__name__}"] = on_both_cores(search, Z, y)[0]
        check(weights_of(single.fit(Z, y)))
    yield Row(work, seconds, times, target, f"{len(grid)} λ")
    if outside.has_glum():
        # One fit takes it seconds on thousands of levels, and a search is 150 or more.
        settings = {
            "alpha": chosen if model == "lasso" else 2 * chosen,
            "l1_ratio": float(model == "lasso"),
            "family": "binomial" if model == "logistic ridge" else "normal",
        }
        spent, theirs = outside.glum(settings, X=sparse.csc_matrix(Z), y=y)
        check(theirs)
        seconds, _ = ours(frame, y, strength=chosen, **ALONE, **OPTIONS[model])
        yield Row("The same, one fit", seconds, {"glum": spent})


def growth(work, sizes, make, **options):
    """A size may take at most twice the time, or the memory, of any larger one."""
    costs = []
    for size in sizes:
        fit = partial(lw.fit, *make(size), **options)
        if not costs:
            fit(), fit()
        costs.append([timed(fit, 1)[0], added_megabytes(fit)])
    costs = np.array(costs)
    is_cliff = (costs > 2 * np.minimum.accumulate(costs[::-1])[::-1]).any(axis=1)
    for size, (seconds, memory), cliff in zip(sizes, costs, is_cliff, strict=True):
        yield Row(
            work.format(f"{size:,}"),
            seconds,
            {},
            note=f"adds {memory:,.0f} MB" + " **cliff**" * bool(cliff),
        )


def by_levels(model):
    def make(levels):
        return table(model, max(50_000, 3 * levels), 3, [levels])

    return partial(
        growth, sizes=(100, 300, 1_000, 10_000, 100_000, 1_000_000), make=make, **OPTIONS[model]
    )


def by_columns(model):
    def make(columns):
        return synthetic.thin(20_000, columns, 20 / columns)

    return partial(
        growth, sizes=(500, 1_000, 3_000, 5_000, 10_000, 50_000), make=make, **OPTIONS[model]
    )


MANY = {"rows": 200_000, "columns": 10, "levels": [5_000]}
CASES = {
    "Ridge search, 200,000 rows, 10 numbers, 5,000 levels": partial(
        race, model="ridge", target=10, **MANY
    ),
    "Lasso search on that table": partial(race, model="lasso", target=3, **MANY),
    "Logistic ridge search on that table": partial(race, model="logistic ridge", target=3, **MANY),
    "Lasso search, 500,000 rows, 20 numbers, 4 categories with 365 levels": partial(
        race, model="lasso", target=None, rows=500_000, columns=20, levels=(5, 10, 50, 300)
    ),
    **{f"Growth, {model}, {{}} levels": by_levels(model) for model in OPTIONS},
    **{f"Growth, {model}, {{}} sparse columns": by_columns(model) for model in ("ridge", "lasso")},
}
