"""Every loss and penalty reaches an objective no worse than an independent solver's."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge
from support import ABALONE, ALONE, column, linear, standardised, two_classes

import leastwise as lw

STRENGTH = 0.03


def table(kind):
    rng = np.random.default_rng(3)
    X, y = linear(*{"wide": (40, 620), "long": (6000, 4)}.get(kind, (150, 6)))
    if kind == "ties":
        X, y = np.round(X), np.round(y / 3)
    elif kind == "heavy":
        y = y + rng.standard_cauchy(len(y))
    elif kind == "correlated":
        X = X[:, :1] + 0.01 * X
    return X, y, rng.uniform(0.5, 2, len(y)) if kind in ("heavy", "correlated") else np.ones(len(y))


def strengths(penalty, y, weights, loss):
    scale = 1 if loss == "logistic" else np.sqrt(np.cov(y, aweights=weights, ddof=0))
    return {
        "none": (0, 0),
        "l2": (0, STRENGTH),
        "l1": (STRENGTH, 0),
        "elastic": (STRENGTH / 2, STRENGTH / 4 / scale),
    }[penalty]


def fitted(X, y, weights, loss, penalty, **options):
    strength = None if penalty == "none" else STRENGTH
    result = lw.fit(
        X, y, loss=loss, penalty=penalty, strength=strength, weights=weights, **ALONE, **options
    )
    assert result.converged
    return column(result, "std_weight")


def smooth_loss(loss, y, edge):
    def value_and_slope(fitted):
        if loss == "logistic":
            return np.logaddexp(0, fitted) - y * fitted, 0.5 + np.tanh(fitted / 2) / 2 - y
        clipped = np.clip(fitted - y, -edge, edge)
        return clipped * (fitted - y - clipped / 2), clipped

    return value_and_slope


CASES = [
    (kind, penalty)
    for kind in ("plain", "ties", "heavy", "correlated", "wide", "long")
    for penalty in ("none", "l2", "l1", "elastic")
    if (kind, penalty) != ("wide", "none")
]


@pytest.mark.parametrize(("kind", "penalty"), CASES)
@pytest.mark.parametrize("loss", ["mse", "huber", "logistic"])
def test_smooth_losses_match_a_general_optimiser(loss, kind, penalty):
    X, y, weights = table(kind)
    y = two_classes(y) if loss == "logistic" else y
    ours, Z, (l1, l2) = (
        fitted(X, y, weights, loss, penalty),
        standardised(X, weights),
        strengths(penalty, y, weights, loss),
    )
    sizes = np.abs(y - ours[0] - Z @ ours[1:])
    median = (
        np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf")
        if weights.std()
        else np.median(sizes)
    )
    rows = smooth_loss(loss, y, 1.345 * median / 0.6745 if loss == "huber" else np.inf)

    def objective(split):
        above, below = np.split(split[1:], 2)
        slopes = above - below
        values, pulls = rows(split[0] + Z @ slopes)
        pulls = pulls * weights / weights.sum()
        gradient = pulls @ Z + 2 * l2 * slopes
        value = np.average(values, weights=weights) + l1 * split[1:].sum() + l2 * slopes @ slopes
        return value, np.concatenate([[pulls.sum()], l1 + gradient, l1 - gradient])

    bounds = [(None, None)] + [(0, None)] * (2 * X.shape[1])
    how = {"ftol": 1e-15, "gtol": 1e-12, "maxiter": 20_000, "maxfun": 50_000}
    peer = optimize.minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds, options=how)
    reached = objective(
        np.concatenate([ours[:1], np.maximum(ours[1:], 0), np.maximum(-ours[1:], 0)])
    )
    assert reached[0] <= peer.fun * (1 + 1e-9)
    assert peer.fun <= reached[0] * (1 + 1e-6), "the peer stopped short, so it proves nothing"


@pytest.mark.parametrize(("kind", "penalty"), CASES)
@pytest.mark.parametrize("quantile", [None, 0.9])
def test_kinked_losses_match_linear_programming(quantile, kind, penalty):
    X, y, weights = table(kind)
    loss, (below, above) = ("quantile", (quantile - 1, quantile)) if quantile else ("mae", (-1, 1))
    ours = fitted(X, y, weights, loss, penalty, quantile=quantile)
    Z, (l1, l2), shares = (
        standardised(X, weights),
        strengths(penalty, y, weights, loss),
        weights / weights.sum(),
    )
    residuals = y - ours[0] - Z @ ours[1:]
    reached = shares @ np.maximum(below * residuals, above * residuals)
    reached += l1 * np.abs(ours[1:]).sum() + l2 * ours[1:] @ ours[1:]
    # The dual of the problem with the ridge replaced by its tangent bounds the optimum from below.
    tangent, slack = 2 * l2 * ours[1:], l1 + 1e-8 * bool(l2)
    peer = optimize.linprog(
        -y,
        A_ub=np.vstack([Z.T, -Z.T]) * len(y),
        b_ub=np.append(slack + tangent, slack - tangent) * len(y),
        A_eq=np.ones((1, len(y))),
        b_eq=[0],
        bounds=np.outer(shares, [below, above]),
    )
    assert peer.success
    assert reached <= (-peer.fun - l2 * ours[1:] @ ours[1:]) + 1e-6 * reached
    if penalty == "l1" and kind == "wide":
        assert np.count_nonzero(ours) <= len(y)


@pytest.mark.parametrize("kind", ["plain", "ties", "long"])
def test_huber_equals_statsmodels(kind):
    X, y, _ = table(kind)
    y = y + np.random.default_rng(0).standard_t(2, len(y))
    result = lw.fit(X, y, loss="huber", **ALONE)
    plain = sm.RLM(y, sm.add_constant(X)).fit(conv="coefs", tol=1e-13, maxiter=500)
    assert_allclose(column(result), plain.params, atol=1e-5)
    assert_allclose(column(result, "se"), plain.bse, 1e-4)


def test_the_documented_conversions_to_scikit_learn():
    X, y = linear(120, 5)
    Z, rows, exact = standardised(X), len(y), {"tol": 1e-13, "max_iter": 100_000}
    l1, l2 = 0.3 * STRENGTH, 0.7 * STRENGTH / y.std()
    peers = [
        ({"penalty": "l1"}, y, Lasso(STRENGTH, **exact)),
        ({"penalty": "l2"}, y, Ridge(2 * rows * STRENGTH)),
        (
            {"penalty": "elastic", "l1_ratio": 0.3},
            y,
            ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), **exact),
        ),
        (
            {},
            two_classes(y),
            LogisticRegression(alpha=2 * rows * STRENGTH, solver="newton-cholesky", **exact),
        ),
    ]
    for options, target, peer in peers:
        ours = column(lw.fit(X, target, strength=STRENGTH, **ALONE, **options), "std_weight")
        assert_allclose(ours[1:], peer.fit(Z, target).coef_.ravel(), atol=1e-7)


@pytest.mark.parametrize("penalty", ["l2", "l1", "elastic"])
@pytest.mark.parametrize("loss", ["mse", "logistic", "huber"])
def test_large_sparse_tables_are_solved_without_a_gram_matrix(loss, penalty):
    rng = np.random.default_rng(0)
    X = sparse.random_array((1200, 1500), density=0.01, rng=rng, format="csr")
    y = X @ rng.normal(size=1500) + rng.normal(size=1200)
    y = two_classes(y) if loss == "logistic" else y
    ones = np.ones(len(y))
    ours, (l1, l2) = fitted(X, y, ones, loss, penalty), strengths(penalty, y, ones, loss)
    with np.errstate(invalid="ignore"):
        Z = np.nan_to_num(standardised(X.toarray()))
    values = ours[0] + Z @ ours[1:]
    edge = 1.345 * np.median(np.abs(y - values)) / 0.6745 if loss == "huber" else np.inf
    pulls = smooth_loss(loss, y, edge)(values)[1] / len(y)
    gradient = pulls @ Z + 2 * l2 * ours[1:]
    violation = np.where(
        ours[1:] == 0, np.abs(gradient) - l1, np.abs(gradient + l1 * np.sign(ours[1:]))
    )
    assert max(violation.max(), abs(pulls.sum())) < 1e-6


@pytest.mark.parametrize("penalty", ["none", "l2", "l1", "elastic"])
@pytest.mark.parametrize("loss", ["mse", "mae", "quantile", "huber", "logistic"])
def test_gradient_descent_reaches_the_optimum(loss, penalty):
    X, y = linear(101, 3)
    y, weights = two_classes(y) if loss == "logistic" else y, np.linspace(1, 2, 101)
    exact, descended = (
        fitted(X, y, weights, loss, penalty, solver=each) for each in ("auto", "gd")
    )
    assert_allclose(descended, exact, atol=2e-3 if loss in ("mae", "quantile") else 1e-6)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_descent_takes_the_textbook_steps(penalty, intercept, standardize):
    X, y = linear(80, 3)
    Z = (X - X.mean(axis=0) * intercept) / X.std(axis=0) if standardize else X
    design = np.column_stack([np.full(80, float(intercept)), Z])
    rate = 1.6 / np.linalg.eigvalsh(design.T @ design / 80)[-1]
    options = {
        "intercept": intercept,
        "standardize": standardize,
        "learning_rate": rate,
        "epochs": 15,
    }
    result = lw.fit(X, y, solver="gd", penalty=penalty, strength=STRENGTH, **ALONE, **options)
    weights, errors = np.zeros(4), []
    for _ in range(15):
        gradient = design.T @ (design @ weights - y) / 80
        gradient[1:] += 2 * STRENGTH * weights[1:] * (penalty == "l2")
        weights = weights - rate * gradient
        if penalty == "l1":
            weights[1:] = np.sign(weights[1:]) * np.maximum(
                np.abs(weights[1:]) - rate * STRENGTH, 0
            )
        errors.append(np.mean((design @ weights - y) ** 2))
    assert_allclose(column(result, "std_weight"), weights[not intercept :], 1e-10)
    assert_allclose(result.history["train_mse"][1:], errors, 1e-10)


@pytest.mark.parametrize(
    ("loss", "penalty", "expected"),
    [
        ("mse", "l1", [5.7650318, 0.0000000, 9.6817056, 11.7987095]),  # alpha=1, lambda=λ
        ("mse", "l2", [5.1999962, 1.2659990, 13.0777466, 9.4031178]),  # alpha=0, lambda=2λs
        ("mse", "elastic", [5.8857967, -0.8900511, 11.5666298, 12.1447158]),  # alpha=ρ, lambda=λ
        ("logistic", "l2", [-3.6626525, 2.5762686, 9.5471644, 4.0445790]),  # alpha=0, lambda=2λ
        ("logistic", "elastic", [-3.5131224, 1.5112710, 9.8607933, 5.6312184]),
    ],
)
def test_the_documented_conversions_to_glmnet(loss, penalty, expected):
    """The figures are glmnet 5.0's, with thresh=1e-22."""
    frame = pd.read_csv(ABALONE, usecols=["length", "height", "shell_weight", "rings"])
    if loss == "logistic":
        frame["rings"] = frame.rings > 9
    ratio = 0.3 if penalty == "elastic" else None
    result = lw.fit(frame, "rings", penalty=penalty, l1_ratio=ratio, strength=0.05, **ALONE)
    assert_allclose(column(result), expected, atol=1e-6)
