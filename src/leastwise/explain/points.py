"""The sampled rows as plain numbers, for findings, charts and intervals."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.explain.influence import Influence, left_out_residuals
from leastwise.explain.residuals import Sample
from leastwise.losses import Loss
from leastwise.losses.links import LOG
from leastwise.training.fitted import Fitted


class Points(NamedTuple):
    """Predictions are means on the modelled scale: for two classes the chance of the positive one,
    and for more that of the row's own. NaN is "none"."""

    row: Ints  # from 1; a test table's rows are counted in that table
    actual: Floats
    fitted: Floats  # by the final model
    unseen: Floats  # by a model that did not train on the row
    weight: Floats
    holdout: Flags
    trained: Flags  # whether the final model was fitted to the row
    drawn: Flags  # False for a row that was added to the sample for being extreme
    leverage: Floats
    cooks_distance: Floats
    trials: Floats  # 1 where the model has none
    exposure: Floats  # likewise
    residual: Floats  # over the row's own spread, so that rows compare
    # The miss of the model that did not train on the row, or else of the final one. Under a link it
    # is the root of the deviance.
    surprise: Floats

    @staticmethod
    def of(sample: Sample, final: Fitted, loss: Loss, influence: Influence | None) -> Points:
        partition = final.fold.dataset.partition
        holdout = sample.blocks == partition.holdout
        trained = ~holdout | (final.fold.split.held is None)
        scored = holdout | (sample.blocks >= partition.in_time) & (partition.runs > 1)
        fitted = loss.link.to_mean(sample.fitted)
        unseen = loss.link.to_mean(np.where(scored, sample.unseen, np.nan))
        leverage = distance = np.full(len(fitted), np.nan)
        if influence:
            curvatures = influence.curvatures(sample.y, sample.fitted)
            leverage = influence.hat.leverage(sample.design, sample.weights * curvatures)
            leverage[~trained] = np.nan
            left_out = left_out_residuals(sample.y - fitted, leverage)
            # Where leverage is 1 the closed form is 0/0, but a fold has really left the row out.
            left_out = np.where(np.isnan(left_out), sample.y - unseen, left_out)
            distance = influence.cooks_distance(leverage, left_out, sample.weights, sample.fitted)
        fairest, roots = np.where(scored, sample.unseen, sample.fitted), np.sqrt(sample.trials)
        surprise = np.abs(loss.residuals(sample.y, fairest))
        if loss.link is LOG or loss.fixes_variance:
            surprise = np.sqrt(2 * np.maximum(loss.values(sample.y, fairest), 0)) * roots
        return Points(
            row=sample.row_numbers + 1,
            actual=sample.y.copy(),  # it may be a view of the user's array
            fitted=fitted,
            unseen=unseen,
            weight=sample.weights,
            holdout=holdout,
            trained=trained,
            drawn=sample.drawn,
            leverage=leverage,
            cooks_distance=distance,
            trials=sample.trials,
            exposure=np.exp(sample.offsets * ("exposure" in final.fold.dataset.schema.duties)),
            residual=loss.residuals(sample.y, sample.fitted) * roots,
            surprise=surprise,
        )
