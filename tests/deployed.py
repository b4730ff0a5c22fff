"""Generated models of every kind, and awkward rows to try them on."""

import functools

import numpy as np
import pandas as pd

import leastwise as lw

KINDS = ["a", "b b", "O'Neil", "NA-x"]


def rows(count, seed):
    rng = np.random.default_rng(seed)
    seconds = rng.integers(0, 3 * 365 * 86_400, count)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=count),
            "size": rng.lognormal(3, 0.5, count),
            "n": rng.integers(1, 5, count),
            "kind": rng.choice(KINDS, count),
            "open": rng.random(count) < 0.4,
            "day": pd.Timestamp("2019-01-01") + pd.to_timedelta(seconds, unit="s"),
            "years": rng.uniform(0.5, 2, count),
            "tries": rng.integers(1, 9, count),
        }
    )
    day = frame.day.dt
    signal = np.sin(2 * frame.x) + frame.x * (frame.kind == "a") + 0.5 * frame.open
    signal += frame.x * np.log(frame["size"] / 20) + 0.6 * (day.day_of_week > 4)
    signal += 0.5 * np.sin(day.day_of_year / 58) + 0.5 * np.cos(day.hour / 3.82) + 0.1 * frame.n
    frame["y"] = signal + 0.3 * rng.normal(size=count)
    frame["amount"] = np.exp(frame.y)
    frame["claims"] = rng.poisson(frame.years * np.exp(signal / 2))
    frame["hits"] = rng.binomial(frame.tries, 1 / (1 + np.exp(-signal)))
    frame["sold"] = np.where(frame.y + rng.normal(size=count) > 1, "yes", "no")
    frame["grade"] = pd.qcut(frame.y + rng.normal(size=count), 3, ["lo", "mid", "hi"]).astype(str)
    frame["due"] = pd.Timestamp("2020-01-01") + pd.to_timedelta((30 * frame.y).round(), unit="D")
    for name in ("x", "kind", "day"):
        frame.loc[rng.random(count) < 0.04, name] = None
    frame.loc[rng.random(count) < 0.03, "size"] = -999
    return frame


def awkward(seed):
    """With gaps and codes that training lacked, new and respelled levels, and far-out values."""
    frame = rows(60, seed)
    frame["n"] = frame.n.astype(float).mask(frame.index == 0).mask(frame.index == 1, 7)
    frame.loc[2:6, "kind"] = ["new", " a\t", "B B", "NA", ""]
    frame.loc[7:9, "size"], frame.loc[10:11, "x"] = [-9999, 900, 0.01], [-9, 12]
    frame.loc[12:14, "day"] = pd.to_datetime(["1965-03-01", "2024-02-29", "2030-12-31"])
    return frame.assign(id=np.arange(len(frame)))


FEATURES = {"features": ["x", "size", "n", "kind", "open", "day"]}
FILLED = {"missing": "impute"}
MODELS = {
    "ridge": {"target": "y", **FEATURES},
    "lasso of codes": {"target": "y", **FEATURES, "categorical": ["n"], "penalty": "l1"},
    "splines": {"formula": "log(amount) ~ spline(x) * kind + spline(size) + poly(n, 2)", **FILLED},
    "products": {"formula": "sqrt(amount) ~ kind * open * x + log(size):factor(n) + sqrt(size)"},
    "expressions": {
        "formula": "log1p(amount) ~ I(x^2 / size - n % 3) + (x > 0 and not kind == 'a' or n in "
        "(1, 2)) + scale(size) + factor(month(day)) + year(day) + hour(day) + weekday(day) + "
        "log10(size) + exp(-abs(x)) + missing(x) + I(day >= '2020-06-01') + offset(years / 2)",
        **FILLED,
    },
    "median": {"target": "y", **FEATURES, "loss": "mae"},
    "dates": {"target": "due", **FEATURES},
    "fixed effects": {"formula": "y ~ x | kind + n"},
    "mean": {"formula": "y ~ 1"},
    "poisson": {"target": "claims", **FEATURES, "exposure": "years"},
    "negbin": {"formula": "claims ~ x + offset(log(years))", "loss": "negbin"},
    "gamma": {"target": "amount", **FEATURES, "loss": "gamma"},
    "trials": {"target": "hits", **FEATURES, "trials": "tries"},
    "two classes": {"target": "sold", **FEATURES, "threshold": 0.3},
    "three classes": {"target": "grade", **FEATURES},
    "flexible": {"target": "y", **FEATURES, "flexible": True, "pairs": 3, "folds": 0},
    "flexible log": {"target": "amount", **FEATURES, "flexible": True, "pairs": 2, "folds": 0},
}


@functools.cache
def fitted(name, seed=0):
    return lw.fit(rows(1200, seed), **MODELS[name], holdout=0)
