"""The sampled rows as plain numbers, for findings, charts and intervals."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.explain.fitted import Fitted
from leastwise.explain.influence import Influence, left_out_residuals
from leastwise.explain.residuals import Sample
from leastwise.solvers.losses import Loss, probability


class Points(NamedTuple):
    """Values are on the modelled scale; probabilities for the logistic loss. NaN is "none"."""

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

    @staticmethod
    def of(sample: Sample, final: Fitted, loss: Loss, influence: Influence | None) -> "Points":
        plan = final.fold.dataset.plan
        holdout = sample.blocks == plan.holdout
        trained = ~holdout | (final.fold.split.held is None)
        scored = holdout | (sample.blocks >= plan.in_time) & (plan.runs > 1)
        fitted, unseen = sample.fitted, np.where(scored, sample.unseen, np.nan)
        if loss.name == "logistic":
            fitted, unseen = probability(fitted), probability(unseen)
        leverage = distance = np.full(len(fitted), np.nan)
        if influence:
            leverage = np.where(trained, influence.leverage(sample.rows, sample.weights), np.nan)
            left_out = left_out_residuals(sample.y - fitted, leverage)
            # Where leverage is 1 the closed form is 0/0, but a fold has really left the row out.
            left_out = np.where(np.isnan(left_out), sample.y - unseen, left_out)
            distance = influence.cooks_distance(leverage, left_out, sample.weights)
        return Points(
            sample.row_numbers + 1,
            sample.y.copy(),  # it may be a view of the user's array
            fitted,
            unseen,
            sample.weights,
            holdout,
            trained,
            sample.drawn,
            leverage,
            distance,
        )
