"""Fixed effects beside fixest, and the other kinds of error beside statsmodels."""

import numpy as np
import outside
import pandas as pd
import statsmodels.api as sm
from timing import Row, warmed

import leastwise as lw

YEARS = 10


def panel(workers, firms, share_moving, reach):
    """In that share of the rows a worker is at another firm, up to `reach` places away."""
    rng, rows = np.random.default_rng(0), workers * YEARS
    worker, year = np.arange(workers).repeat(YEARS), np.tile(np.arange(YEARS), workers)
    moves = rng.integers(1, reach + 1, rows) * rng.choice([-1, 1], rows)
    firm = (worker * firms // workers + moves * (rng.random(rows) < share_moving)) % firms
    effects = rng.normal(size=workers)[worker] + rng.normal(size=firms)[firm] + 0.1 * year
    X = rng.normal(size=(rows, 5)) + 0.3 * effects[:, None]
    frame = pd.DataFrame({"worker": worker, "firm": firm, "year": year})
    frame = frame.join(pd.DataFrame(X).add_prefix("x"))
    return frame, X @ np.linspace(-1, 1, 5) + effects + rng.normal(size=rows)


def fixed_effects(*shape, target=None):
    def case(work):
        frame, y = panel(*shape)
        options = {"absorb": ["worker", "firm", "year"], "cluster": "firm"}
        seconds, terms = warmed(lambda: lw.fit(frame, y, **options).to_dict()["terms"], 4)
        if not (answer := outside.run("fixest", frame, y=y)):
            return Row(work, seconds, {}, target)
        ours = np.array([term[name] for name in ("weight", "se") for term in terms])
        gap = np.abs(ours - answer[1]).reshape(2, -1) / ours[len(terms) :]
        return Row(
            work, seconds, {"fixest": answer[0]}, target, f"they differ by {gap.max():.0e} errors"
        )

    return case


def sandwiches(rows, columns):
    def case(work):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(rows, columns))
        y, groups = X.sum(axis=1) + rng.normal(size=rows), rng.integers(0, rows**0.5, (rows, 2))
        kinds = {
            "HC1": ({"errors": "hc1"}, "HC1", None),
            "Newey-West": ({"errors": "newey-west", "lags": 8}, "HAC", {"maxlags": 8}),
            "two-way clusters": ({"cluster": list(groups.T)}, "cluster", {"groups": groups}),
        }

        def row(name, options, kind, keywords):
            ours, _ = warmed(lambda: lw.fit(X, y, holdout=0, folds=0, **options).terms)
            theirs, _ = warmed(
                lambda: (
                    sm.OLS(y, sm.add_constant(X)).fit(cov_type=kind, cov_kwds=keywords).summary()
                )
            )
            return Row(f"{name}, {rows:,} × {columns}", ours, {"statsmodels": theirs})

        return [row(name, *asked) for name, asked in kinds.items()]

    return case


CASES = {
    "Fixed effects, 2,000,000 × 5": fixed_effects(200_000, 8_700, 0.5, 4_350, target=2),
    "Fixed effects, 200,000 × 5, a tenth move nearby": fixed_effects(20_000, 870, 0.1, 3),
    "Fixed effects, 5,000 × 5": fixed_effects(500, 40, 0.5, 20),
    "Sandwiches, small": sandwiches(500, 8),
    "Sandwiches, large": sandwiches(500_000, 20),
}
