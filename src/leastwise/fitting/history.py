"""The epoch-by-epoch record of gradient descent on the training rows."""

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats
from leastwise.design.piece import Piece
from leastwise.design.rows import runs
from leastwise.selection.folds import Fold
from leastwise.solvers.losses import Loss
from leastwise.solvers.path import Descent


def epoch_scores(fold: Fold, loss: Loss, weights: Floats) -> dict[str, Floats]:
    """The train and holdout scores of each row of weights; NaN where there is no holdout."""
    predictor = fold.encoding.predictor(weights)
    sums = np.full((2, 4, len(weights)), np.nan)  # weight, variation, squared error, loss
    if loss.name == "mse" and fold.moments is not None:
        for side, moments in zip(sums, (fold.moments, fold.held), strict=True):
            if moments is not None:
                variance = moments.about_mean().marginals().variance[moments.layout.target]
                side[0], side[1] = moments.weight, moments.weight * variance
                side[2] = np.maximum(moments.squared_errors(predictor)[0], 0)
    else:
        holdout, origin = fold.split.held, fold.encoding.target_mean

        def on_piece(piece: Piece) -> Floats:
            rows, held = piece.rows(predictor.basis), piece.blocks == holdout
            sides = np.array([~held, held]) * piece.weights_or_ones()
            total = np.zeros((2, 5, len(weights)))
            for power, at in enumerate((0, 4, 1)):
                total[:, at] = (sides @ (piece.y - origin) ** power)[:, None]
            for run in runs(len(rows), len(weights) // 10, 16):
                fitted = predictor(rows[run])
                total[:, 2] += sides[:, run] @ ((piece.y[run] - fitted) ** 2).T
                total[:, 3] += sides[:, run] @ loss.values(piece.y[run], fitted).T
            return total

        sums = fold.dataset.scan("Scoring epochs", on_piece, np.add)
        sums[sums[:, 0, 0] == 0] = np.nan
        sums[:, 1] -= sums[:, 4] ** 2 / sums[:, 0]
    scores: dict[str, Floats] = {}
    for name, (weight, variation, squared, own, *_) in zip(("train", "holdout"), sums, strict=True):
        if loss.name != "logistic":
            r2 = 1 - squared / np.where(variation > 0, variation, np.nan)
            mse = squared / weight
            scores |= {f"{name}_mse": mse, f"{name}_rmse": np.sqrt(mse), f"{name}_r2": r2}
        if own_name := {"logistic": "log_loss", "mae": "mae", "quantile": "pinball"}.get(loss.name):
            scores[f"{name}_{own_name}"] = own / weight
    return scores


def history(fold: Fold, loss: Loss, descent: Descent) -> dict[str, Floats]:
    limits.require_memory(
        40 * (descent.epochs + 1) * fold.encoding.basis.layout.width,
        f"A history of {descent.epochs:,} epochs",
        "Use fewer --epochs.",
    )
    weights = descent.trace()
    columns = {"epoch": np.arange(len(weights))} | epoch_scores(fold, loss, weights)
    for name, values in zip(["(intercept)", *fold.encoding.names], weights.T, strict=True):
        while name in columns:
            name += " (term)"
        columns[name] = values
    return columns  # type: ignore[return-value]
