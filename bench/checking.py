"""Running our side of a race, and checking that its answer is no worse."""

import numpy as np
from timing import timed

import leastwise as lw

ALONE = {"holdout": 0, "folds": 0}


def ours(X, y, **options):
    """The seconds of a whole `lw.fit(...).to_dict()`, and that dict."""

    def work():
        return lw.fit(X, y, **options).to_dict()

    # Twice, since compiled code is loaded only once NumPy has been seen to cost more.
    work(), work()
    return timed(work)


def values(result, name="std_weight"):
    return np.array([term[name] for term in result["terms"]])


def grid_of(result):
    return np.array([row["strength"] for row in result["search"]])[::-1]


def no_worse(objective, our_weights, peer_weights):
    excess = objective(our_weights) / objective(peer_weights) - 1
    if excess > 1e-6:
        raise AssertionError(f"our objective is worse than a peer's by {excess:.2g}")


def weights_of(model):
    return np.append(model.intercept_, model.coef_)


def residuals(Z, y, weights):
    return y - weights[0] - Z @ weights[1:]
