"""adelie's own cross-validation draws its folds and grid, so this loop gives it ours."""

import json
import time

import adelie
import numpy as np

y, grid, folds, chosen = (np.fromfile(name) for name in ("y", "grid", "folds", "chosen"))
X = np.fromfile("X").reshape(-1, len(y)).T


def path(rows):
    loss = adelie.glm.gaussian(y, weights=rows / rows.sum())
    return adelie.grpnet(X, loss, lmda_path=grid, early_exit=False, progress_bar=False)


times = []
while sum(times) < 2:
    start = time.perf_counter()
    for fold in np.unique(folds):
        fit = path(folds != fold)
        errors = (fit.betas @ X[folds == fold].T + fit.intercepts[:, None] - y[folds == fold]) ** 2
    fit = path(np.ones(len(y)))
    times.append(time.perf_counter() - start)
at = np.abs(grid - chosen).argmin()
weights = [fit.intercepts[at], *fit.betas[at].toarray()[0]]
print(json.dumps({"seconds": min(times), "weights": weights}))
