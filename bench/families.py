"""Counts, amounts, several classes and signs, beside glum, glmnet, statsmodels and scikit-learn."""

from functools import partial

import numpy as np
import outside
import pandas as pd
import statsmodels.api as sm
import synthetic
from checking import ALONE, grid_of, no_worse, ours, values
from levels import encoded
from scipy import optimize, sparse, special
from sklearn import linear_model as peer
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import PredefinedSplit
from timing import Row, on_both_cores, warmed

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
GLMNET_FAMILIES = ["mse", "poisson", "multinomial", "gamma"]
SIZES = {"4,000 × 12": (4_000, 12), "200,000 × 30": (200_000, 30)}


def drawn(loss, linear):
    """A target with this linear predictor; for classes, with one for each."""
    rng, means = np.random.default_rng(1), np.exp(linear)
    if loss == "multinomial":
        return (linear + rng.gumbel(size=linear.shape)).argmax(axis=1)
    return {
        "mse": lambda: linear + rng.normal(size=len(means)),
        "poisson": lambda: rng.poisson(means),
        "negbin": lambda: rng.poisson(3 * means * rng.gamma(2, 0.5, len(means))),
        "gamma": lambda: means * rng.gamma(2, 0.5, len(means)),
        "tweedie": lambda: rng.gamma(2 * rng.poisson(means**0.5), means**0.5 / 2),
    }[loss]()


def numbers(loss, rows, columns, classes=6):
    rng = np.random.default_rng(0)
    X = synthetic.standardised(rng.normal(size=(rows, columns)) + 0.6 * rng.normal(size=(rows, 1)))
    shape = (columns, classes) if loss == "multinomial" else columns
    slopes = rng.normal(size=shape) * (rng.uniform(size=shape) < 0.6) / columns**0.5
    return X, drawn(loss, X @ slopes * (2 if loss == "multinomial" else 0.7))


def objective_of(loss, X, y, l1, l2, factors=1.0, offset=0.0):
    def objective(weights):
        coef = np.reshape(weights, (X.shape[1] + 1, -1))
        linear, slopes = coef[0] + X @ coef[1:], coef[1:].T * factors
        if loss == "multinomial":
            fit = np.mean(special.logsumexp(linear, axis=1) - linear[np.arange(len(y)), y])
        elif loss == "mse":
            fit = np.mean((y - linear[:, 0]) ** 2) / 2
        else:
            fit = mean_tweedie_deviance(y, np.exp(linear[:, 0] + offset), power=POWERS[loss]) / 2
        return fit + l1 * np.abs(slopes).sum() + l2 * np.sum(slopes**2)

    return objective


def claims(work):
    if not outside.has_glum():
        return
    frame, linear = synthetic.with_categories(500_000, 10, (8, 40, 250))
    exposure, folds = (
        np.random.default_rng(2).uniform(0.1, 1, 500_000),
        synthetic.our_folds(500_000),
    )
    y = drawn("poisson", 0.6 * (linear - linear.mean()) / linear.std() - 1.5 + np.log(exposure))
    seconds, result = ours(frame, y, exposure=exposure, holdout=0, fold_column=folds)
    grid, chosen = grid_of(result), result["strength"]
    standard, indicators, converted = encoded(frame)
    # It is quickest on a frame of categories, whose levels it does not scale.
    table = pd.DataFrame(standard).add_prefix("x").join(frame.select_dtypes("category"))
    how = {"family": "poisson", "l1_ratio": 0}
    rows = {"y": y, "offset": np.log(exposure)}
    spent, _ = outside.glum(
        how | {"alphas": 2 * grid, "cv": PredefinedSplit(folds)}, X=table, **rows
    )
    yield Row(work, seconds, {"glum": spent}, 20, f"{len(grid)} λ")
    single = how | {"alpha": 2 * chosen}
    spent, _ = outside.glum(single, X=table, **rows)
    Z = sparse.csc_matrix(sparse.hstack([standard, indicators]))
    _, theirs = outside.glum(single, is_timed=False, X=Z, **rows)
    objective = objective_of("poisson", Z, y, 0, chosen, offset=np.log(exposure))
    no_worse(objective, converted(values(result, "weight")), theirs)
    seconds, _ = ours(frame, y, exposure=exposure, strength=chosen, **ALONE)
    yield Row("The same, one fit", seconds, {"glum": spent}, 3)


def search(work, loss, size, penalty="l2", target=None, rules=False, classes=6):
    """With `rules`, half the weights may not be negative and two are spared."""
    X, y = numbers(loss, *size, classes)
    folds, is_lasso, columns = synthetic.our_folds(len(y)), penalty == "l1", np.arange(size[1])
    factors, lower = 1.0 - rules * (columns < 2), np.where(rules & (columns % 2 == 0), 0, -np.inf)
    options = {"loss": loss, "penalty": penalty, "holdout": 0, "fold_column": folds}
    if rules:
        options |= {"increasing": [f"x{at}" for at in columns[::2]], "unpenalized": ["x0", "x1"]}
    seconds, result = ours(X, y, **options)
    grid, chosen, times = grid_of(result), result["strength"], {}
    grid, unit, cv = grid[grid > 0], 1 if is_lasso else 2, PredefinedSplit(folds)
    objective = objective_of(loss, X, y, chosen * is_lasso, chosen * (not is_lasso), factors)
    check = partial(no_worse, objective, values(result, "weight"))
    if loss in GLMNET_FAMILIES and not target:
        # It scales the factors to a mean of 1.
        strengths = {
            "grid": unit * grid * factors.mean(),
            "chosen": [unit * chosen * factors.mean()],
        }
        how = {"family": [GLMNET_FAMILIES.index(loss)], "alpha": [is_lasso], "lower": lower}
        if answer := outside.run(
            "glmnet families", X, y=y, folds=folds, factors=factors, **how, **strengths
        ):
            times["glmnet"] = answer[0]
            check(answer[1])
    if loss == "multinomial" and not is_lasso:
        how = {"scoring": "neg_log_loss", "l1_ratios": (0,), "use_legacy_attributes": False}
        theirs = peer.LogisticRegressionCV(alphas=1.6 * len(y) * np.sort(grid)[::-1], cv=cv, **how)
        times["LogisticRegressionCV"] = on_both_cores(theirs, X, y)[0]
        single = peer.LogisticRegression(alpha=2 * len(y) * chosen).fit(X, y)
        check(np.vstack([single.intercept_, single.coef_.T]))
    if loss not in ("mse", "multinomial") and outside.has_glum():
        family = (
            f"negative.binomial ({1 / result['theta']})"
            if loss == "negbin"
            else f"tweedie ({POWERS[loss]})"
        )
        how = {
            "family": family,
            "link": "log",
            "l1_ratio": float(is_lasso),
            "P1": factors,
            "P2": factors,
        }
        how |= {"lower_bounds": lower} if rules else {}
        times["glum"], _ = outside.glum(how | {"alphas": unit * grid, "cv": cv}, X=X, y=y)
        if loss != "negbin":
            check(outside.glum(how | {"alpha": unit * chosen}, is_timed=False, X=X, y=y)[1])
    return Row(work, seconds, times, target or 1, "glum is given our θ" * (loss == "negbin"))


def table_of_errors(work, loss, size):
    X, y = numbers(loss, *size)
    seconds, result = ours(X, y, loss=loss, penalty="none", **ALONE)
    terms, log = sm.add_constant(X), sm.families.links.Log()
    families = {
        "poisson": sm.families.Poisson(),
        "gamma": sm.families.Gamma(log),
        "tweedie": sm.families.Tweedie(log, 1.5),
    }

    def theirs():
        if loss in families:
            fitted = sm.GLM(y, terms, families[loss]).fit()
        else:
            fitted = (sm.MNLogit if loss == "multinomial" else sm.NegativeBinomial)(y, terms).fit(
                disp=0
            )
        return fitted.params.ravel(), fitted.bse.ravel()

    spent, (weights, errors) = warmed(theirs)
    found = values(result, "weight")
    assert (np.abs(found - weights[: len(found)]) < 0.05 * errors[: len(found)]).all()
    return Row(work, seconds, {"statsmodels": spent}, 1)


def non_negative(work, size):
    X, y = numbers("mse", *size)
    names = [f"x{at}" for at in range(size[1])]
    seconds, result = ours(X, y, increasing=names, intercept=False, penalty="none", **ALONE)
    spent, (weights, _) = warmed(lambda: optimize.nnls(X, y))
    assert np.allclose(values(result, "weight"), weights)
    return Row(work, seconds, {"SciPy's nnls": spent}, 1, "it gives only the weights")


CASES = {
    "Poisson ridge search, 500,000 rows, 10 numbers, 298 levels, exposure": claims,
    "Multinomial ridge search, 100,000 × 30, 6 classes": partial(
        search, loss="multinomial", size=(100_000, 30), target=3
    ),
    "Multinomial ridge search, 1,000 × 10, 3 classes": partial(
        search, loss="multinomial", size=(1000, 10), classes=3
    ),
    "Multinomial lasso search, 20,000 × 30, 6 classes": partial(
        search, loss="multinomial", size=(20_000, 30), penalty="l1"
    ),
    "Multinomial ridge search, 10,000 × 60, 40 classes": partial(
        search, loss="multinomial", size=(10_000, 60), classes=40, target=1
    ),
    **{
        f"{title}, {shape}": partial(case, size=size)
        for title, case in {
            "Poisson lasso search": partial(search, loss="poisson", penalty="l1"),
            "Negative binomial ridge search": partial(search, loss="negbin"),
            "Gamma ridge search": partial(search, loss="gamma"),
            "Tweedie ridge search": partial(search, loss="tweedie"),
            **{
                f"A table of errors, {loss}": partial(table_of_errors, loss=loss)
                for loss in ("poisson", "negbin", "gamma", "tweedie", "multinomial")
            },
            "Signs, no penalty": non_negative,
            "Signs and spared columns, lasso search": partial(
                search, loss="mse", penalty="l1", rules=True
            ),
            "Signs and spared columns, Poisson ridge search": partial(
                search, loss="poisson", rules=True
            ),
        }.items()
        for shape, size in SIZES.items()
    },
}
