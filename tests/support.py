"""Tables and small helpers that many tests share."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import leastwise as lw

ABALONE = Path(lw.__file__).parent / "examples" / "abalone.csv"
ALONE = {"holdout": 0, "folds": 0}
PLAIN = {"penalty": "none", **ALONE}


def column(result, name="weight"):
    return np.array([term[name] for term in result.to_dict()["terms"]], dtype=float)


def by_term(result, name="weight"):
    return {term["name"]: term[name] for term in result.to_dict()["terms"]}


def findings(result, code):
    return [finding for finding in result.findings if finding.code == code]


def codes(result):
    return {finding.code for finding in result.findings}


def quietly(predict, *arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lw.PredictionWarning)
        return predict(*arguments)


def linear(rows, columns, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) * rng.uniform(0.5, 3, columns) + rng.normal(size=columns)
    slopes = rng.normal(size=columns) * (np.arange(columns) < 8)
    return X, 2 + X @ slopes + noise * rng.normal(size=rows)


def sums(rows, columns=4, seed=0):
    """A frame in which y is the sum of the other columns, and noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(y=frame.sum(axis=1) + rng.normal(size=rows))


def two_classes(y, seed=0):
    noise = np.random.default_rng(seed).logistic(size=len(y))
    return (2 * (y - np.median(y)) / y.std() + noise > 0).astype(float)


def messy(rows=120, seed=0, outlier=True):
    """Gaps, rare levels (the reference level among them), an outlier and weights."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": rng.normal(50, 10, rows),
            "b": rng.exponential(2, rows),
            "c": rng.normal(1e6, 1, rows),
            "kind": rng.choice(["north", "south", "west"], rows, p=[0.6, 0.32, 0.08]),
            "w": rng.integers(1, 4, rows).astype(float),
        }
    )
    frame["y"] = (
        0.2 * frame.a + np.sin(frame.b) + 2 * (frame.kind == "south") + rng.normal(size=rows)
    )
    picked = rng.permutation(rows)
    frame.loc[picked[0], "kind"] = "aardvark"
    frame.loc[picked[1], "kind"] = "zebra"
    frame.loc[picked[2:5], "kind"] = None
    frame.loc[picked[5:25], "a"] = np.nan
    frame.loc[picked[25], "c"] = np.nan
    if outlier:
        frame.loc[picked[26], "b"] = 1e4
    return frame


def standardised(X, weights=None):
    mean = np.average(X, axis=0, weights=weights)
    return (X - mean) / np.sqrt(np.average((X - mean) ** 2, axis=0, weights=weights))


def assert_close(left, right, tolerance, where="result"):
    """Compare two JSON-like values, numbers to a tolerance."""
    if isinstance(left, dict):
        assert left.keys() == right.keys(), where
        for key in left:
            assert_close(left[key], right[key], tolerance, f"{where}.{key}")
    elif isinstance(left, list):
        assert len(left) == len(right), where
        for at, pair in enumerate(zip(left, right, strict=True)):
            assert_close(*pair, tolerance, f"{where}[{at}]")
    elif isinstance(left, float):
        assert abs(left - right) <= tolerance * max(1, abs(right)), where
    else:
        assert left == right, where
