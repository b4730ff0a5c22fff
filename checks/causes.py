"""Simulated tables in which one cause of a finding is present, or none is."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd


class Case(NamedTuple):
    loss: str  # or "rare", for two classes of which one has about 4% of the rows
    rows: int
    weighted: bool
    order: str  # random, or the column that the rows are sorted by

    @property
    def has_classes(self):
        return self.loss in ("logistic", "rare")


LOSSES = ("mse", "logistic", "rare", "huber", "quantile")
CASES = [
    Case(*each)
    for each in itertools.product(LOSSES, (200, 1000, 6000), (False, True), ("random", "y", "a"))
    if each[:2] != ("rare", 200)
]


class Table:
    """Sound until a cause changes its `frame`, `signal`, `noise` or `options`."""

    def __init__(self, case, seed):
        self.case, self.rng = case, np.random.default_rng([seed, CASES.index(case)])
        rng, rows = self.rng, case.rows
        self.frame = frame = pd.DataFrame(
            {
                "a": rng.normal(size=rows),
                "b": rng.uniform(-2, 2, rows),
                "size": rng.gamma(3, size=rows),
                "count": rng.integers(0, 12, rows),
                "flag": (rng.random(rows) < 0.1) * 1,
                "kind": rng.choice(list("pqr"), rows),
            }
        )
        signal = frame.a + 0.6 * frame.b + 0.3 * frame["size"] + 0.1 * frame["count"]
        self.signal = (signal + 0.5 * (frame.kind == "q")).to_numpy(copy=True)
        self.noise = rng.logistic(size=rows) if case.has_classes else rng.normal(size=rows)
        self.options, self.afterwards = {"penalty": rng.choice(["l2", "none"]).item()}, None
        if not case.has_classes:
            self.options |= {
                "loss": case.loss,
                "quantile": 0.75 if case.loss == "quantile" else None,
            }
        if case.loss in ("huber", "quantile"):
            self.options["penalty"] = "none"

    def finished(self):
        case, frame, latent = self.case, self.frame, self.signal + self.noise
        cut = np.quantile(latent, 0.96 if case.loss == "rare" else 0.5)
        frame["y"] = (latent > cut) * 1 if case.has_classes else latent
        if case.weighted:
            frame["w"] = self.rng.lognormal(0, 0.5, case.rows)
            self.options |= {"weights": "w", "weights_are": "sampling"}
        if self.afterwards:
            self.afterwards(frame)
        if case.order != "random":
            frame = frame.sort_values(case.order, kind="stable")
        return frame, self.options


def curve(table):
    table.signal += 1.5 * table.frame.b.to_numpy() ** 2


def pair(table):
    table.signal += 2 * (table.frame.a * table.frame.b).to_numpy()


def labels(table):
    count = table.case.rows // (100 if table.case.loss == "rare" else 25)
    which = table.rng.integers(0, count, table.case.rows)
    table.frame["zip"] = np.sort(table.rng.choice(90_000, count, replace=False))[which] + 10_000
    table.signal += 3 * table.rng.normal(size=count)[which]


def near_copy(table):
    table.frame["twin"] = table.frame.a + table.rng.normal(0, 0.1, table.case.rows)


def exact_copy(table):
    table.frame["sum"] = table.frame.a + table.frame.b


def only_noise(table):
    table.signal *= 0


def drifting_errors(table):
    walk = np.convolve(table.rng.normal(size=table.case.rows + 19), np.ones(20), "valid")
    table.noise = table.noise / 3 + 0.6 * walk
    table.frame["day"] = np.arange(table.case.rows)


def funnel(table):
    table.noise *= np.exp(0.4 * (table.signal - table.signal.mean()))


def curve_of_target(table):
    def add(frame):
        jitter = table.rng.uniform(0, 1.02, len(frame))
        frame["late"] = frame.y + jitter if table.case.has_classes else np.exp(frame.y / 2)

    table.afterwards = add


def many_columns(table):
    wide = table.rng.normal(size=(table.case.rows, table.case.rows // 2))
    table.frame = pd.concat([table.frame, pd.DataFrame(wide).add_prefix("x")], axis=1)
    table.options["penalty"] = "none"


def cancelling_copies(table):
    near_copy(table)
    for at in range(8):
        table.frame[f"twin{at}"] = table.frame.b + table.rng.normal(0, 0.002, table.case.rows)
    table.options["penalty"] = "none"


def wild_cell(table):
    table.afterwards = lambda frame: frame.__setitem__("a", frame.a.where(frame.index != 7, 300))


def amounts(table):
    table.afterwards = lambda frame: frame.__setitem__("y", np.exp(frame.y / 2))
    table.noise /= 3
    table.signal *= 1.3


def changed_end(table):
    table.noise[-table.case.rows // 5 :] *= 6
    table.options["split"] = "ordered"


def separated(table):
    table.afterwards = lambda frame: frame.__setitem__("y", frame.y * (1 - frame.flag))
    table.options["penalty"] = "none"


def ratings(table):
    table.signal *= 0.1
    table.afterwards = lambda frame: frame.__setitem__("y", (frame.y / 2).round())


def six_clusters(table):
    table.frame["site"] = table.rng.choice(list("uvwxyz"), table.case.rows)
    table.options |= {"penalty": "none", "cluster": "site"}


def copied_rows(table):
    def copy(frame):
        frame.iloc[-len(frame) // 10 :] = frame.iloc[: -(-len(frame) // 10)].to_numpy()

    table.afterwards = copy


def missing_codes(table):
    table.frame.loc[table.frame.index % 20 == 0, "size"] = -999


def is_numeric(case):
    return not case.has_classes


def is_unsorted(case):
    return case.order == "random"


# The code, its cause, and the cases in which that cause can arise.
CAUSES = [
    ("nonlinear", curve, None),
    ("nonlinear", pair, None),
    ("codes", labels, None),
    ("collinear", near_copy, None),
    ("aliased", exact_copy, None),
    ("no_signal", only_noise, None),
    ("time_order", drifting_errors, is_unsorted),
    ("heteroscedastic", funnel, is_numeric),
    ("leak", curve_of_target, None),
    ("overfit", many_columns, lambda case: case.rows == 200),
    ("few_rows", many_columns, lambda case: case.rows == 200),
    ("unstable", cancelling_copies, None),
    ("influential", wild_cell, None),
    ("impossible", amounts, lambda case: case.loss == "mse"),
    ("holdout_differs", changed_end, lambda case: is_numeric(case) and is_unsorted(case)),
    ("separation", separated, lambda case: case.has_classes),
    ("ties", ratings, lambda case: case.loss == "quantile"),
    ("few_clusters", six_clusters, None),
    ("duplicates", copied_rows, None),
    ("missing_code", missing_codes, None),
]
