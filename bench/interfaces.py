"""Each feature through each interface, on a small and a large table of mixed columns.

The time is that of `lw.fit` on the file. The note has the seconds of the same fit elsewhere (the
command's without its start-up) and of what follows it, where a slow path would stand out.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
from timing import Row, process, timed, warmed
from workbench import workbench_url

import leastwise as lw
from leastwise.remedy import arguments
from leastwise.sklearn import LinearRegressor, LogisticClassifier

FEATURES = ["a", "b", "c", "d", "e", "f", "day", "region", "shop", "flag"]
FITS = {
    "ridge": {"target": "amount"},
    "flexible": {"target": "amount", "flexible": True},
    "monotone curves": {"target": "amount", "flexible": True, "increasing": ["a"]},
    "signs": {"target": "amount", "increasing": ["a", "b"], "penalty": "l1"},
    "Poisson": {"target": "count", "loss": "poisson"},
    "negative binomial": {"target": "count", "loss": "negbin"},
    "Tweedie": {"target": "count", "loss": "tweedie"},
    "two classes": {"target": "left", "threshold": 0.3},
    "four classes": {"target": "grade"},
    "logistic errors": {"formula": "left ~ a + b + I(c^2) + d + e + f + region + flag"},
    "fixed effects": {"formula": "amount ~ a + log(c) | shop + region", "cluster": "shop"},
    "Newey-West": {"formula": "amount ~ a + b + day", "errors": "newey-west"},
}


def table(rows):
    """With gaps, skewed and whole numbers, a date, and categories of 2, 9 and 140 levels."""
    rng = np.random.default_rng(7)
    frame = pd.DataFrame(
        {
            "a": rng.normal(size=rows),
            "b": np.where(rng.random(rows) < 0.07, np.nan, rng.uniform(size=rows)),
            "c": rng.lognormal(size=rows),
            "d": rng.integers(18, 90, rows),
            "e": rng.poisson(1.3, rows),
            "f": rng.normal(size=rows).round(1),
            "day": pd.Timestamp("2019-03-01") + pd.to_timedelta(rng.integers(0, 1300, rows), "D"),
            "region": np.char.add("r", rng.integers(0, 9, rows).astype(str)),
            "shop": np.char.add("s", (140 * rng.random(rows) ** 2).astype(int).astype(str)),
            "flag": rng.choice(["no", "yes"], rows),
        }
    )
    linear = 0.5 * frame.a + np.sin(frame.d / 9) * 0.4 + 0.3 * (frame.flag == "yes") * frame.f
    return frame.assign(
        amount=50 + 10 * linear + rng.normal(0, 5, rows),
        count=rng.poisson(np.exp(linear) * rng.gamma(3, 1 / 3, rows)),
        left=(linear + rng.logistic(size=rows) > 1).astype(int),
        grade=np.array(list("ABCD"))[np.digitize(linear + rng.normal(size=rows), [-1, 0, 1])],
    )


def with_columns(options):
    return options if "formula" in options else options | {"features": FEATURES}


def by_command(*words):
    return timed(partial(process, sys.executable, "-m", "leastwise", *words), 0)[0]


def by_estimator(path, options):
    """From the file too, so that all do the same reading."""
    options = dict(options)
    target = options.pop("target")
    kind = LogisticClassifier if target in ("left", "grade") else LinearRegressor

    def fit():
        frame = pd.read_parquet(path)
        return kind(**options).fit(frame[FEATURES], frame[target])

    return timed(fit, 0)[0]


def by_workbench(client, table_id, route, options):
    def ask():
        client.post(route, json={"table": table_id, "options": options}).raise_for_status()

    return timed(ask, 0)[0]


def after_the_fit(model, path):
    steps = {
        "predict": lambda: model.predict(path),
        "explain": lambda: model.explain(path),
        "score": lambda: model.score(path),
        "SQL": lambda: model.to_sql("t"),
    }
    return {name: warmed(step, 0)[0] for name, step in steps.items()}


def sweep(work, rows):
    with (
        tempfile.TemporaryDirectory() as folder,
        workbench_url() as url,
        httpx.Client(base_url=url, trust_env=False, timeout=600) as client,
    ):
        path = Path(folder, "table.parquet")
        table(rows).to_parquet(path)
        table_id = client.post("upload", content=path.read_bytes()).json()["offer"]["id"]
        by_workbench(client, table_id, "report.html", {"formula": "a ~ b"})
        start_up = by_command("--version")
        for name, given in FITS.items():
            options = with_columns(given)
            seconds, result = warmed(partial(lw.fit, path, **options), 0)
            words = [word for option in options.items() for word in arguments(*option)]
            times = {"command": by_command("fit", path, *words) - start_up}
            if "formula" not in options:
                times["estimator"] = by_estimator(path, given)
            times["workbench"] = by_workbench(client, table_id, "fit", options)
            times["its report"] = by_workbench(client, table_id, "report.html", options)
            times |= after_the_fit(result.model, path)
            note = ", ".join(f"{label} {spent:.2f}" for label, spent in times.items())
            yield Row(f"{work}: {name}", seconds, {}, note=note)


CASES = {"1,700 rows": partial(sweep, rows=1700), "230,000 rows": partial(sweep, rows=230_000)}
