"""Explaining beside predicting, and the memory that scoring takes."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Row, peak_megabytes, warmed

import leastwise as lw

ROWS = 1_000_000


def table(rows, numbers, categories, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, numbers))).add_prefix("x")
    y = frame.sum(axis=1) + np.sin(2 * frame.x0) + frame.x1 * frame.x2 + rng.normal(size=rows)
    for at in range(categories):
        codes = rng.integers(0, 12, rows)
        frame[f"kind{at}"] = np.array(list("abcdefghijkl"))[codes]
        y += codes / 6
    return frame.assign(y=y)


def explaining(numbers, categories, from_file=False, **options):
    def case(work):
        model = lw.fit(table(20_000, numbers, categories), "y", **options).model
        data = table(ROWS, numbers, categories, seed=1)
        with tempfile.TemporaryDirectory() as folder:
            if from_file:
                data.to_parquet(path := Path(folder, "rows.parquet"))
                data = path
            explained, predicted = (
                warmed(partial(each, data))[0] for each in (model.explain, model.predict)
            )
        return Row(work, explained, {"our predict": predicted}, 1 / 3)

    return case


def scoring(work):
    found = []
    with tempfile.TemporaryDirectory() as folder:
        lw.fit(table(20_000, 6, 1), "y").model.save(saved := Path(folder, "model.json"))
        Path(folder, "rows").mkdir()
        table(ROWS, 6, 1, seed=1).to_parquet(first := Path(folder, "rows", "0.parquet"))
        for count in (30, 90):
            for at in range(1, count):
                if not (copy := first.with_stem(str(at))).exists():
                    copy.hardlink_to(first)
            start = time.perf_counter()
            peak = peak_megabytes(sys.executable, "-m", "leastwise", "score", saved, first.parent)
            seconds = time.perf_counter() - start
            found.append(
                Row(f"{work}, {count * ROWS:,} × 7", seconds, {}, note=f"peak {peak:.0f} MB")
            )
    return found


CASES = {
    "Explain 1,000,000 × 20 numbers": explaining(20, 0),
    "Explain 1,000,000 × 12 with text": explaining(8, 4),
    "Explain the same from Parquet": explaining(8, 4, from_file=True),
    "Explain the same, flexible": explaining(8, 4, flexible=True, folds=0),
    "Score from Parquet": scoring,
}
