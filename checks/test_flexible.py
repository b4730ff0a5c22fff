"""--flexible is safe to switch on, and reads dates for itself."""

import numpy as np
import pandas as pd
import pytest
from public_tables import NAMES, UNLUCKY_FOR_CURVES, from_r, load, local_path

import leastwise as lw


def simulated(kind, seed):
    """Training rows, and many new ones."""
    rng = np.random.default_rng(seed)
    rows, columns = {"60 rows": (60, 5), "wide": (300, 100)}.get(kind, (500, 8))
    frame = pd.DataFrame(rng.normal(size=(rows + 5000, columns))).add_prefix("x")
    frame["x1"] = rng.lognormal(size=len(frame)) if kind == "skewed" else frame.x1
    signal = frame @ rng.normal(size=columns) * (kind != "noise")
    noise = rng.normal(size=len(frame)) * {"precise": 0.02, "wide": 5}.get(kind, 1.5)
    frame["y"] = signal + noise > 0 if kind == "classes" else signal + noise
    if kind == "wild cell":
        frame.loc[7, "x0"] = 1e5
    return frame[:rows], frame[rows:]


@pytest.mark.parametrize(
    "kind", ["linear", "precise", "skewed", "noise", "60 rows", "wide", "classes", "wild cell"]
)
def test_it_costs_little_where_there_is_nothing_to_learn(kind):
    ratios = []
    for seed in range(20):
        train, new = simulated(kind, seed)
        fits = [lw.fit(train, "y", test=new, flexible=each) for each in (True, False)]
        ours, straight = (fit.scores["holdout"][fit.score] for fit in fits)
        ratios.append(ours / straight)
    print(f"{kind}: mean {np.mean(ratios):.3f}, worst {max(ratios):.3f}")
    assert np.mean(ratios) < 1.03


@pytest.mark.parametrize("name", NAMES)
def test_real_tables_get_no_worse(name, request):
    if name == "MASS/cpus":
        request.applymarker(UNLUCKY_FOR_CURVES)
    frame, target = load(name)
    ours, straight = (lw.fit(frame, target, flexible=each) for each in (True, False))
    ratio = ours.scores["holdout"][ours.score] / straight.scores["holdout"][ours.score]
    print(f"{name}: {ratio:.3f}", "straight" * (ours.flexible is None))
    assert ratio < 1.03 + straight.spread["holdout"] / straight.scores["holdout"][ours.score]


def test_daily_births_need_only_their_date():
    births = from_r("mosaicData/Births")
    alone = lw.fit(births, "births", features="date", flexible=True)
    parts = ["date", "wday", "month"]
    by_hand = lw.fit(births, "births", features=parts, categorical="month", splines=True)
    print(alone, by_hand.scores["holdout"])
    assert alone.scores["holdout"]["rmse"] < by_hand.scores["holdout"]["rmse"]


def test_bike_hires_need_no_hand_made_column():
    options = {"target": "cnt", "features": ["dteday", "hr", "temp", "hum", "weathersit"]}
    result = lw.fit(local_path("bike-hour.csv"), flexible=True, **options)
    print(result)
    assert result.scores["holdout"]["r2"] > 0.9
