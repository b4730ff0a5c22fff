"""Whole commands on large files, beside DuckDB merely reading them; and the gain from a worker.

The files take about 11 GB in the temporary folder, and a fit of the longest spills 6 GB more.
"""

import pickle
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
from timing import Row, peak_megabytes, process, timed

import leastwise as lw
from leastwise.scan.cluster import Cluster

COMMAND = sys.executable, "-m", "leastwise"
FIRST_ROWS = 3_000_000


def write_table(path, rows):
    """23 numbers, a category of 13 levels and the target."""
    columns = ", ".join(
        f"round(hash(i, {at}) % 2000000 / 10000 - 100, 3) x{at}" for at in range(23)
    )
    duckdb.connect().execute(
        f"""COPY (SELECT * EXCLUDE i, round(x0 + x1 - 2 * x2 + hash(i) % 10000 / 50, 3) y
        FROM (SELECT i, {columns}, 'kind ' || hash(i, 99) % 13 kind FROM range({rows}) t(i)))
        TO ?""",
        [str(path)],
    )


def duck(query, *paths):
    script = "import duckdb, sys; duckdb.execute(sys.argv[1], sys.argv[2:]).fetchall()"
    return timed(partial(process, sys.executable, "-c", script, query, *paths), 6, 2)[0]


def commands(work, suffix):
    reader, first = f"read_{suffix}($1)", None
    for rows in (FIRST_ROWS, 10 * FIRST_ROWS):
        with tempfile.TemporaryDirectory() as folder:
            table, model, out = (
                Path(folder, name) for name in (f"t.{suffix}", "m.json", f"out.{suffix}")
            )
            write_table(table, rows)
            title = f"{rows:,} × 25, {work}, {table.stat().st_size / 1e6:,.0f} MB"
            spent, memory = timed(
                partial(peak_megabytes, *COMMAND, "fit", table, "--target", "y", "--save", model),
                6,
                2,
            )
            note = f"peak {memory:,.0f} MB" + (
                f"; {spent / first:.1f}× the first tenth" if first else ""
            )
            first = spent
            scan = duck(f"SELECT sum(COLUMNS(* EXCLUDE kind)), sum(len(kind)) FROM {reader}", table)
            yield Row(f"`fit`, {title}", spent, {"DuckDB only scanning it": scan}, 1 / 3, note)
            spent, memory = timed(
                partial(peak_megabytes, *COMMAND, "predict", model, table, "--out", out), 6, 2
            )
            copy = duck(f"COPY (FROM {reader}) TO $2 (FORMAT {suffix})", table, out)
            yield Row(
                f"`predict`, {title}",
                spent,
                {"DuckDB copying it": copy},
                1 / 2,
                f"peak {memory:,.0f} MB",
            )


def workers(work):
    from distributed import LocalCluster

    with tempfile.TemporaryDirectory() as folder:
        table, times = Path(folder, "t.csv"), []
        write_table(table, 4 * FIRST_ROWS)
        for count in (1, 2):
            how = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
            with LocalCluster(n_workers=count, **how) as cluster:
                fit = partial(lw.fit, table, "y", scheduler=cluster.scheduler_address)
                sizes = travelling_bytes(fit)
                times.append(timed(fit, least=2)[0])
    return Row(work, times[1], {"one worker": times[0]}, 1.8, sizes)


def travelling_bytes(fit):
    """Run a fit, weighing the first partition's result in each of its scans."""
    reduce, sizes = Cluster.reduce, []

    def weighing(self, function, parts, *rest):
        weigh = lambda part, index: len(pickle.dumps(function(part, index)))  # noqa: E731
        sizes.append(reduce(self, weigh, parts[:1], max, lambda _: None))
        return reduce(self, function, parts, *rest)

    Cluster.reduce = weighing
    try:
        fit()
    finally:
        Cluster.reduce = reduce
    return "a partition sends " + " + ".join(f"{size / 1e3:,.1f}" for size in sizes) + " kB"


CASES = {
    "CSV": partial(commands, suffix="csv"),
    "Parquet": partial(commands, suffix="parquet"),
    "Dask, 12,000,000 × 25 CSV, two single-threaded workers": workers,
}
