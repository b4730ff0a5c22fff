"""Seeded tables for the benchmark."""

import numpy as np
import pandas as pd
from scipy import sparse

from leastwise.data.blocks import shuffles


def numbers(rows, columns, link=0.5, seed=0):
    """Neighbouring columns correlate by `link`. Twenty of them matter, and R² is about 0.8."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((columns, rows))
    for at in range(1, columns):
        X[at] = link * X[at - 1] + (1 - link**2) ** 0.5 * X[at]
    chosen = rng.choice(columns, min(columns, 20), replace=False)
    signal = rng.normal(size=len(chosen)) @ X[chosen]
    X *= rng.uniform(0.5, 5, (columns, 1))
    X += rng.normal(0, 5, (columns, 1))
    return np.ascontiguousarray(X.T), signal + signal.std() / 2 * rng.standard_normal(rows)


def classes(y):
    return (2 * y / y.std() + np.random.default_rng(1).logistic(size=len(y)) > 0).astype(float)


def heavy_tails(y):
    return y + np.random.default_rng(1).standard_t(2, len(y))


def with_categories(rows, columns, levels):
    X, y = numbers(rows, columns)
    rng, frame = np.random.default_rng(1), pd.DataFrame(X).add_prefix("x")
    for at, count in enumerate(levels):
        codes = rng.integers(count, size=rows)
        frame[f"c{at}"] = pd.Categorical.from_codes(
            codes, [f"level {code:07}" for code in range(count)]
        )
        y = y + rng.normal(size=count)[codes]
    return frame, y


def thin(rows, columns, density):
    rng = np.random.default_rng(0)
    X = sparse.random_array((rows, columns), density=density, rng=rng, format="csr")
    signal = X @ (rng.normal(size=columns) * (rng.random(columns) < 0.05))
    return X, signal + rng.normal(0, signal.std() / 2, rows)


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def our_folds(rows):
    """The folds of a default shuffled fit with no holdout, to give to a peer."""
    return shuffles(0, [rows], 0, 5)[0].blocks(0, rows).astype(int)
