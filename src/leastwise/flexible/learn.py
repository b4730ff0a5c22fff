"""Learning a flexible model from rows in memory: its link, curves, jumps and pairs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats
from leastwise.flexible.additive import Additive, ManyLevels
from leastwise.flexible.curves import Curves
from leastwise.flexible.knots import has_margins
from leastwise.flexible.pairs import PairSearch
from leastwise.flexible.products import written_out
from leastwise.flexible.rows import Rows
from leastwise.flexible.smooths import FIRST, LINE, ROUGH, SMOOTH, WHOLE_LINE, Smooth
from leastwise.flexible.sums import Held, Tables
from leastwise.losses import SmoothLoss
from leastwise.losses.links import LOG
from leastwise.losses.tweedie import Tweedie
from leastwise.terms.axes import Axis
from leastwise.terms.lookup import Table

_ROUNDS = 2
_MOST_NEWTON_STEPS = 4
# The first, broad fit has about this many directions for each curve.
_BROAD = 5
_MOST_BROAD = 1000
_VALIDATED_ROWS = 3000
_STRAIGHT = 0.98
# Under a log link, the variance is taken to grow as this power of the mean.
_POWER = 1.25


def learn(curves: Curves, loss: SmoothLoss, most_pairs: int, takes_logs: bool | None) -> Additive:
    """It still needs a last step, on all the rows. With None, it decides on the log link."""
    rows, source = curves.rows, Held(curves.rows)
    smooths, large = curves.first()
    models = []
    if not takes_logs:
        models.append(_broad_fit(curves, loss, smooths, large))
    if takes_logs or (takes_logs is None and rows.y.min() >= 0 < rows.y.max()):
        models.append(_broad_fit(curves, Tweedie(_POWER), smooths, large))
    model = min(models, key=lambda each: _left_out_error(each, rows) if len(models) > 1 else 0)
    _allow_detail(model, curves)
    model.step(source, 2)
    search = PairSearch(model, rows, most_pairs)
    for _ in range(_ROUNDS):
        if not search.add():
            break
        model.step(source, 2)
        search.prune()
    return model


def _broad_fit(
    curves: Curves,
    loss: SmoothLoss,
    smooths: Sequence[Smooth],
    large: Sequence[Axis],
) -> Additive:
    # Counts may vary more than their law allows, which must not pass for detail.
    rows, has_dispersion = curves.rows, not loss.models_classes
    level = loss.null_fit_beside(rows.y, rows.weights, rows.offsets)
    gradients, curvatures = loss.gradients_and_curvatures(rows.y, Tables(level, ())(rows))
    curvature = float(np.average(curvatures, weights=rows.weights))
    noise = float(np.average(gradients**2 / curvatures, weights=rows.weights)) or 1.0
    # At first each column may explain an equal part of some of the variance.
    each = 0.3 * noise / curvature / max(len(smooths) + len(large), 1)
    model = Additive(
        loss=loss,
        has_dispersion=has_dispersion,
        intercept=level,
        dispersion=0.3 * noise if has_dispersion else 1.0,
        smooths=[_started(smooth, each, curvature) for smooth in smooths],
        large=[ManyLevels(Table((axis,), np.zeros(axis.size)), each) for axis in large],
        shared=each * np.array([0.07, 0.007]),
        signs=curves.signs,
    )
    levels = sum(len(smooth.coef) for smooth in smooths if smooth.axes[0].has_levels)
    most, source = min(_BROAD * len(smooths) + levels, max(_MOST_BROAD, len(smooths))), Held(rows)
    if loss.is_quadratic:
        model.step(source, 2, most)
        return model
    # Until Newton's method is near the optimum, the prior would learn from its errors.
    model.step(source, 0, max(most // 2, len(smooths)))
    for count in range(_MOST_NEWTON_STEPS):
        if model.step(source, int(count < 2), most) and count:
            break
    return model


def _started(smooth: Smooth, variance: float, curvature: float) -> Smooth:
    variances = smooth.variances * variance
    variances[SMOOTH] *= 0.3
    variances[ROUGH] *= 0.03
    variances[WHOLE_LINE] = 0
    return replace(smooth, variances=variances, information=smooth.information * curvature)


def _left_out_error(model: Additive, rows: Rows) -> float:
    """The squared error of some rows, each as it would be predicted by a fit without it."""
    assert model.solved is not None
    active, posterior, _, means = model.solved
    some = rows if len(rows) <= _VALIDATED_ROWS else rows[:: 1 + len(rows) // _VALIDATED_ROWS]
    whitened = (written_out(some, model.blocks(active))[:, 1:] - means) @ posterior.root.T
    variances = np.vecdot(whitened, whitened) * some.weights / model.dispersion
    linear = model.tables()(some)
    gradients, curvatures = model.loss.gradients_and_curvatures(some.y, linear)
    linear += gradients * variances / np.maximum(1 - variances * curvatures, 0.01)
    # One far-out row must not decide.
    predicted = np.clip(model.loss.link.to_mean(linear), rows.y.min(), rows.y.max())
    return float(some.weights @ (some.y - predicted) ** 2)


def _allow_detail(model: Additive, curves: Curves) -> None:
    """Put knots where the residuals jump, and give each curve's rough part another chance.
    A curve that is straight may stay so in its tails."""
    rows = curves.rows
    gradients, curvatures = model.loss.gradients_and_curvatures(rows.y, model.tables()(rows))
    scores = -gradients * rows.weights
    noises = (scores * scores + curvatures * rows.weights**2 * model.dispersion) / 2
    least_seen = model.dispersion / float(curvatures @ rows.weights)
    for at, smooth in enumerate(model.smooths):
        [axis] = smooth.axes
        if axis.part == "value" and len(jumps := curves.ordered[axis.column].jumps(scores, noises)):
            smooth = model.smooths[at] = _carried_over(smooth, curves.curve(axis.column, jumps))
            smooth.variances[WHOLE_LINE + 1 :] = 50 * least_seen
            smooth.information *= float(np.average(curvatures, weights=rows.weights))
        variances = smooth.variances
        variances[ROUGH] = max(variances[ROUGH], 5 * least_seen, 0.03 * variances[SMOOTH])
        # Under a log link a line through the tails would grow exponentially.
        if has_margins(axis) and model.loss.link is not LOG and _is_straight(smooth, rows):
            variances[WHOLE_LINE] = variances[LINE]


def _is_straight(smooth: Smooth, rows: Rows) -> bool:
    masses = rows.masses(smooth.axes)[:-1]
    lines = smooth.basis[:-1, np.isin(smooth.components[FIRST], (LINE, WHOLE_LINE))]
    curve = smooth.table.values[:-1]
    curve = curve - np.average(curve, weights=masses)
    along = (masses * curve) @ lines
    return bool((along**2 > _STRAIGHT * (masses @ curve**2) * (masses @ lines**2)).any())


def _carried_over(old: Smooth, new: Smooth) -> Smooth:
    """The new one, with the old one's variances and about its curve."""
    table = old.table.values
    values: Floats = np.append(
        np.interp(new.axes[0].knots, old.axes[0].knots, table[:-1]), table[-1]
    )
    new.variances[: len(old.variances)] = old.variances
    broad = 2 * _BROAD
    new.coef[:broad] = np.linalg.lstsq(new.basis[:, :broad], values, rcond=1e-3)[0]
    return new
