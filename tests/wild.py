"""Spoiling a few cells of a table, and judging a model on the rows that are left."""

import numpy as np
from support import quietly

import leastwise as lw


def spoiled(frame, columns, cells, seed):
    """The frame with cells 30 to a million deviations out, and the labels of their rows."""
    rng = np.random.default_rng(seed)
    dirty, rows = frame.astype(dict.fromkeys(columns, float)), rng.choice(len(frame), cells, False)
    for row in frame.index[rows]:
        name = rng.choice(columns)
        distance = rng.choice([-1, 1]) * rng.choice([30, 100, 100, 1e3, 1e6]) * rng.uniform(1, 1.5)
        dirty.loc[row, name] = frame[name].mean() + distance * frame[name].std()
    return dirty, frame.index[rows]


def error(model, frame, target):
    """The log loss, or 1 - R²."""
    if not model.classes:
        misses = frame[target] - quietly(model.predict, frame)
        return np.mean(misses**2) / np.var(frame[target])
    chance = quietly(model.predict_proba, frame)
    is_positive = frame[target].astype(str).str.lower() == str(model.classes[1]).lower()
    return -np.log(np.where(is_positive, chance, 1 - chance).clip(1e-15)).mean()


def shortfall(frame, target, cells, seed, spares_target=False):
    """How far the default model falls behind the unpenalised one on the clean rows, as a share of
    what is allowed: 0.02 of R², or 3% of the log loss."""
    columns = [name for name in frame.select_dtypes("number") if frame[name].nunique() > 2]
    columns = [name for name in columns if not (spares_target and name == target)]
    dirty, rows = spoiled(frame, columns, cells, seed)
    ours, plain = (
        lw.fit(dirty, target, **options).model
        for options in ({}, {"penalty": "none", "missing": "impute", "folds": 0})
    )
    errors = [error(model, frame.drop(rows), target) for model in (ours, plain)]
    return (errors[0] / errors[1] - 1) / 0.03 if ours.classes else (errors[0] - errors[1]) / 0.02
