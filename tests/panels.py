"""Unbalanced panels, and least squares on written-out indicators to check them against."""

import numpy as np
import pandas as pd


def panel(workers=80, years=7, firms=12, seed=0):
    """With gaps and weights. Every worker has at least two whole rows."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"worker": np.arange(workers).repeat(years), "year": np.tile(np.arange(years), workers)}
    )
    rows = len(frame)
    ability = rng.normal(size=workers)[frame.worker]
    frame["firm"] = rng.integers(0, firms, rows)
    frame["x"], frame["z"] = ability + rng.normal(size=rows), rng.gamma(2, 1, rows)
    frame["kind"] = rng.choice(["a", "b", "c"], rows)
    frame["w"] = rng.uniform(0.5, 3, rows)
    frame["schooling"] = rng.integers(8, 18, workers)[frame.worker]
    noise = rng.normal(size=rows) * (1 + frame.z / 3)
    frame["y"] = 0.5 * frame.x - 0.3 * frame.z + ability + 0.2 * frame.year + noise
    frame["count"] = rng.poisson(np.exp(0.3 * frame.x))
    frame["flag"] = 1 * (frame.y > frame.y.median())
    frame.loc[(rng.random(rows) < 0.05) & (frame.year > 1), "x"] = np.nan
    return frame[(rng.random(rows) < 0.8) | (frame.year < 2)].reset_index(drop=True)


def movers(workers, firms, years, share, seed=0):
    """That share of the rows is at a firm next to the worker's own, so the firms form a chain."""
    rng = np.random.default_rng(seed)
    worker, rows = np.arange(workers).repeat(years), workers * years
    moves = rng.choice([-1, 1], rows) * (rng.random(rows) < share)
    firm = np.clip(worker * firms // workers + moves, 0, firms - 1)
    effects = rng.normal(size=workers)[worker] + rng.normal(size=firms).cumsum()[firm]
    x = rng.normal(size=rows) + 0.3 * effects
    y = 2 * x + effects + rng.normal(size=rows)
    return pd.DataFrame({"worker": worker, "firm": firm, "x": x, "y": y})
