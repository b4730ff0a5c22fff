"""One seeded table with a target for every loss, and the options that fit each."""

import numpy as np
import pandas as pd

FEATURES = ["a", "b", "c", "town"]
# By a name for the case: its target, and its options.
CASES = {
    "mse": ("level", {"offset": "shift"}),
    "mae": ("level", {"loss": "mae"}),
    "quantile": ("level", {"loss": "quantile", "quantile": 0.7}),
    "huber": ("level", {"loss": "huber"}),
    "logistic": ("churn", {"offset": "shift"}),
    "binomial": ("wins", {"trials": "games"}),
    "multinomial": ("kind", {}),
    "poisson": ("claims", {"exposure": "years"}),
    "negbin": ("visits", {"loss": "negbin", "exposure": "years"}),
    "gamma": ("cost", {"loss": "gamma", "offset": "shift"}),
    "tweedie": ("paid", {"loss": "tweedie", "exposure": "years"}),
}
COUNTED = ["poisson", "negbin", "gamma", "tweedie"]
SMOOTH = ["mse", "logistic", "binomial", *COUNTED]


def policies(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal([[5], [0], [-2]], [[2], [1], [0.5]], (3, rows))
    town = rng.choice(["Ash", "Elm", "Oak"], rows)
    years, shift = rng.uniform(0.2, 3, rows), rng.normal(0, 0.3, rows)
    games = rng.integers(1, 12, rows)
    linear = 0.2 * (a - 5) - 0.3 * b + 0.4 * (town == "Elm")
    rate = years * np.exp(linear)
    scores = np.array([0 * a, 2 * linear, b + c + 2]) + rng.gumbel(size=(3, rows))
    return pd.DataFrame(
        {
            **{"a": a, "b": b, "c": c, "town": town},
            **{"years": years, "shift": shift, "games": games, "w": rng.integers(1, 4, rows)},
            "level": 3 * linear + shift + rng.normal(size=rows),
            "churn": np.where(2 * linear + shift + rng.logistic(size=rows) > 0, "yes", "no"),
            "wins": rng.binomial(games, 1 / (1 + np.exp(-linear))),
            "kind": np.array(["cat", "dog", "eel"])[scores.argmax(axis=0)],
            "claims": rng.poisson(rate),
            "visits": rng.poisson(3 * rate * rng.gamma(2, 0.5, rows)),
            "cost": 100 * np.exp(linear + shift) * rng.gamma(3, 1 / 3, rows),
            "paid": rng.gamma(2 * rng.poisson(rate**0.5), 20 * rate**0.5),
        }
    )


def options(case, **more):
    target, own = CASES[case]
    return {"target": target, "features": FEATURES, **own, **more}


def predicted(model, frame):
    """Numbers, whatever the model."""
    return (model.predict_proba if model.classes else model.predict)(frame)
