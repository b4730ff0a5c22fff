"""Odd tables under random options either fit soundly or are refused in words."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

import leastwise as lw


def odd_table(rng):
    rows = rng.choice([3, 4, 6, 12, 30, 70, 200])
    makers = [
        lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-9, 9),
        lambda: rng.normal(size=rows) + 1e9,
        lambda: rng.integers(0, 3, rows).astype(float),
        lambda: np.full(rows, 0.1),
        lambda: (np.arange(rows) == 1) * 5.0,
        lambda: np.where(rng.random(rows) < rng.choice([0.1, 0.9]), np.nan, rng.normal(size=rows)),
        lambda: rng.choice(["a", "b", None], rows, p=[0.8, 0.15, 0.05]),
        lambda: np.full(rows, "only"),
        lambda: rng.random(rows) < 0.5,
        lambda: np.arange(rows, dtype=float),
        lambda: rng.standard_cauchy(rows) ** 3,
    ]
    frame = pd.DataFrame({f"c{at}": rng.choice(makers)() for at in range(rng.integers(1, 6))})
    targets = [
        rng.normal(size=rows),
        np.arange(rows) * 2.0,
        rng.integers(0, 3, rows),
        rng.random(rows) < 0.3,
    ]
    return frame.assign(y=targets[rng.integers(4)])


def odd_options(rng, rows):
    choices = {
        "loss": ["mae", "huber", "quantile", "mse"],
        "penalty": ["none", "l1", "elastic"],
        "strength": [0, 0.1, [0, 1e-3, 100]],
        "holdout": [0, 0.5],
        "folds": [0, 2, 3],
        "split": ["ordered", "time"],
        "missing": ["impute", "drop"],
        "errors": ["robust"],
        "splines": [True],
        "intercept": [False],
        "standardize": [False],
        "refit": [False],
        "solver": ["gd"],
        "weights": [rng.integers(0, 4, rows) * 1e-3],
        "group": [np.arange(rows) % 7],
        "cluster": [np.arange(rows) % 5],
    }
    rare = {"errors": 0.1, "cluster": 0.05, "loss": 0.5, "penalty": 0.5}
    options = {
        name: each[rng.integers(len(each))]
        for name, each in choices.items()
        if rng.random() < rare.get(name, 0.2)
    }
    return compatible(options, rows) | ({"epochs": 30} if "solver" in options else {})


def compatible(options, rows):
    """Without the options that would be refused whatever the table holds."""
    if "errors" in options or "cluster" in options:
        options["penalty"] = "none"
    if "errors" in options:
        options.pop("cluster", None)
    if options.get("penalty") == "none":
        options.pop("strength", None)
    if options.get("folds") == 0:
        options.pop("split", None)
        if options.get("penalty") != "none":
            options["strength"] = 0.1
    if rows < 12:
        for name in ("holdout", "folds", "group"):
            options.pop(name, None)
    return options


def check(seed, folder):
    rng = np.random.default_rng(seed)
    frame = odd_table(rng)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", lw.PredictionWarning)
        try:
            result = lw.fit(frame, "y", **odd_options(rng, len(frame)))
        except lw.InputError as refusal:
            return str(refusal)
        json.dumps(result.to_dict(), allow_nan=False)
        assert " nan" not in str(result) and np.isfinite(result.term_values["weight"]).all()
        result.model.save(folder / "model.json")
        model = lw.load(folder / "model.json")
        predicted = (model.predict_proba if model.classes else model.predict)(frame)
        fitted = result.diagnostics().to_pydict()
        scale = 1 + np.abs(fitted["fitted"]).max()
        np.testing.assert_allclose(
            predicted[np.array(fitted["row"]) - 1], fitted["fitted"], atol=1e-5 * scale
        )
        assert result.history is None or len(result.history) == 31
    return None


@pytest.mark.parametrize(
    "batch", [0, *(pytest.param(at, marks=pytest.mark.long) for at in (1, 2, 3))]
)
def test_a_fit_is_sound_or_refused(batch, tmp_path):
    outcomes = [check(seed, tmp_path) for seed in range(40 * batch, 40 * batch + 40)]
    refusals = [refusal for refusal in outcomes if refusal]
    assert len(refusals) <= 8, refusals
    assert not [refusal for refusal in refusals if "no effect" in refusal or "not both" in refusal]
