"""Timing, and the table that every part of the benchmark prints."""

import os
import subprocess
import sys
import time
import tracemalloc
from typing import NamedTuple

# A case is repeated until it has taken this long, and its fastest run counts.
BUDGET_SECONDS = 2.0
LONG_SECONDS = 10.0


class Row(NamedTuple):
    work: str
    ours: float
    peers: dict[str, float]
    target: float | None = None  # the least ratio of the fastest peer's time to ours
    note: str = ""


def timed(work, budget=BUDGET_SECONDS, least=1):
    """The fastest run's seconds, and the last run's value."""
    times = []
    while len(times) < least or (sum(times) < budget and len(times) < 300):
        start = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - start)
    return min(times), value


def warmed(work, budget=BUDGET_SECONDS):
    """As `timed`, but a first run does not count unless it is too long for start-up to matter."""
    first, value = timed(work, 0)
    return (first, value) if first > LONG_SECONDS else timed(work, budget)


def on_both_cores(model, X, y, budget=BUDGET_SECONDS):
    """A scikit-learn model's quickest fit, with two workers or with one and a threaded BLAS."""
    keys = [key for key in model.get_params() if key.endswith("n_jobs")]
    times = []
    for jobs in (2, None) if keys else (None,):
        if not times or times[0] < LONG_SECONDS:
            model.set_params(**dict.fromkeys(keys, jobs))
            times.append(warmed(lambda: model.fit(X, y), budget)[0])
    return min(times), model


def added_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def process(*command, **environment):
    parts = [str(part) for part in command]
    return subprocess.run(parts, env=os.environ | environment, stdout=subprocess.PIPE, check=True)


def peak_megabytes(*command):
    """Run a command from a small parent, since a child's peak starts at its parent's."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(process(sys.executable, "-S", "-c", script, *command).stdout.split()[-1]) / 1e3


def seconds(value):
    return f"{value:.3g} s" if value >= 0.1 else f"{value * 1e3:.3g} ms"


HEADER = "| Work | Ours | Fastest peer | Ratio | Target | Notes |\n|---|---|---|---|---|---|"


def line(row):
    ranked = sorted(row.peers.items(), key=lambda pair: pair[1])
    notes = [f"{name} {seconds(value)}" for name, value in ranked[1:]] + [row.note] * bool(row.note)
    peer = ratio = target = ""
    if ranked:
        times = ranked[0][1] / row.ours
        peer, ratio = (
            f"{ranked[0][0]} {seconds(ranked[0][1])}",
            f"{times:,.0f}×" if times >= 100 else f"{times:.3g}×",
        )
        if row.target:
            target = f"{row.target:.3g}×" + (" **missed**" if times < row.target else "")
    return (
        f"| {row.work} | {seconds(row.ours)} | {peer} | {ratio} | {target} | {'; '.join(notes)} |"
    )
