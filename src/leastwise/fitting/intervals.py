"""From a fit's residuals to what its model needs for prediction intervals."""

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, reciprocal, weighted_quantile
from leastwise.explain.findings import Evidence
from leastwise.explain.influence import left_out_residuals
from leastwise.fitting.building import about_means
from leastwise.losses.links import LOGIT
from leastwise.model.intervals import (
    Band,
    Bands,
    ExactIntervals,
    MeanBand,
    PrecisionWeights,
    ResidualIntervals,
)

# The root of the covariance grows with the square of the terms, and so would the model file.
_MOST_EXACT_TERMS = 1000
_MOST_QUANTILES, _BAND_QUANTILES = 1001, 201
_LEAST_RESIDUALS = 5
_MOST_BANDS, _LEAST_IN_BAND = 10, 100
_TELLING_TIES, _LUCKY_ROWS = 2, 20


def describe_intervals(evidence: Evidence) -> ExactIntervals | ResidualIntervals | None:
    final, loss = evidence.final, evidence.loss
    if loss.models_classes:
        return None
    may_be_exact = final.is_reported and loss.is_quadratic and final.fold.has_moments
    may_be_exact &= not final.encoding.absorbed
    if not may_be_exact or evidence.term_count > _MOST_EXACT_TERMS:
        return _from_residuals(evidence)
    # Whoever asks for other errors does not trust the one variance that exact intervals assume.
    trusts_variance = evidence.settings.errors == "classical"
    return (None if trusts_variance else _from_residuals(evidence)) or _exact(evidence)


def describe_band(evidence: Evidence, means: Floats) -> MeanBand | None:
    """From the covariance of the table of errors. `means` are those of the terms."""
    encoding, inference = evidence.encoding, evidence.inference
    if not inference or evidence.loss.outputs > 1 or encoding.absorbed:
        return None
    is_exact = evidence.loss.is_quadratic and evidence.settings.errors == "classical"
    if is_exact or evidence.term_count > _MOST_EXACT_TERMS:
        return None

    def about_term_means(rows: Floats) -> Floats:
        slopes = rows[:, encoding.terms]
        return np.column_stack([rows[:, 0] + slopes @ means, slopes])

    estimate = inference.estimate
    root, unknown, whitener = map(
        about_term_means, (estimate.root, estimate.unknown, estimate.whitener)
    )
    if not np.isfinite(root).all() or not root.any():
        return None
    return MeanBand(
        root, unknown * np.linalg.norm(root) / np.linalg.norm(whitener), estimate.freedom
    )


def _exact(evidence: Evidence) -> ExactIntervals | None:
    final, encoding, weights_are = evidence.final, evidence.encoding, evidence.settings.weights_are
    total = encoding.marginals.weight
    rows = total if weights_are == "counts" else encoding.rows
    if (freedom := rows - len(final.whitener)) < 1:
        return None
    unit_variance = evidence.squared_error / freedom
    root = about_means(encoding, final.whitener * (unit_variance / total) ** 0.5)
    if weights_are != "precision":
        return ExactIntervals(freedom, unit_variance * rows / total, root)
    weights = PrecisionWeights(evidence.dataset.schema.duties["weights"].name, unit_variance)
    return ExactIntervals(freedom, evidence.residuals.sums.squares / freedom, root, weights)


def _from_residuals(evidence: Evidence) -> ResidualIntervals | None:
    points = evidence.points
    loss, unseen = evidence.loss, points.unseen
    if evidence.has_link and np.isnan(unseen).all():
        # With no row held out, each one's leverage says how a fit without it would miss it.
        unseen = points.actual - left_out_residuals(points.actual - points.fitted, points.leverage)
        unseen = unseen.clip(
            points.fitted / 2, (1 + points.fitted) / 2 if loss.link is LOGIT else None
        )
    usable = points.drawn & ~np.isnan(unseen)
    if (usable & ~points.holdout).any():
        usable &= ~points.holdout  # so that the holdout leaves no mark on a model of the rest
    predicted, actual, trials = unseen[usable], points.actual[usable], points.trials[usable]
    weights = points.weight[usable] / trials
    if evidence.settings.weights_are == "precision":
        weights = np.ones(len(weights))  # they do not say how common a row is
    if len(actual) < _LEAST_RESIDUALS or _worth(weights) < 2:
        return None
    residuals = (actual - predicted) / loss.spreads(predicted) * np.sqrt(trials)
    worth, quantiles = _order_statistics(residuals, weights, _MOST_QUANTILES)
    is_whole = (
        loss.models_counts and np.abs(actual * trials - np.rint(actual * trials)).max() < 1e-6
    )
    # Whether a share can be 0 or 1 depends on its trials, which the bands do not follow.
    bands = _bands(predicted, actual, residuals, weights, seeks_ties=loss.link is not LOGIT)
    return ResidualIntervals(worth, quantiles, bands, bool(is_whole))


def _worth(weights: Floats) -> int:
    """Kish's effective number of rows."""
    relative = weights / weights.max()
    return round(float(relative.sum() ** 2 / (relative @ relative)))


def _order_statistics(residuals: Floats, weights: Floats, most: int) -> tuple[int, Floats]:
    order, worth = residuals.argsort(), max(_worth(weights), 2)
    middles = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    shares = np.linspace(0.5 / worth, 1 - 0.5 / worth, min(worth, most))
    return worth, np.interp(shares, middles, residuals[order])


def _bands(
    predicted: Floats, actual: Floats, residuals: Floats, weights: Floats, seeks_ties: bool
) -> Bands:
    count = min(max(_worth(weights) // _LEAST_IN_BAND, 1), _MOST_BANDS)
    span = float(actual.min()), float(actual.max())
    members = _members(predicted, weights, count, 1e-6 * (span[1] - span[0]))
    if not _differ([residuals[own] for own in members]):
        members = [np.arange(len(actual))]
    centres, medians = (
        np.array([weighted_quantile(values[own], weights[own], 0.5) for own in members])
        for values in (predicted, residuals)
    )
    trend = _extended(centres, medians, np.quantile(predicted, [0.005, 0.995]))
    about_trend = residuals - np.interp(predicted, *trend)
    # A value that only one row has is no tie.
    at_ends = [
        is_at * (seeks_ties and np.count_nonzero(is_at) > 1)
        for is_at in (actual == end for end in span)
    ]
    bands = []
    for centre, own in zip(centres.tolist(), members, strict=True):
        bottom, top = (float(np.average(each[own], weights=weights[own])) for each in at_ends)
        statistics = _order_statistics(about_trend[own], weights[own], _BAND_QUANTILES)
        bands.append(Band(centre, *statistics, (bottom, top)))
    highest, lowest = _tie_limit(predicted, at_ends[0]), _tie_limit(-predicted, at_ends[1])
    return Bands(bands, trend, span, (highest, None if lowest is None else -lowest))


def _tie_limit(predicted: Floats, is_tied: Flags) -> float | None:
    """A prediction above which so many rows are untied that it is no chance."""
    if not is_tied.any():
        return None
    above = np.sort(predicted[predicted > predicted[is_tied].max()])
    if len(above) * is_tied.mean() < _TELLING_TIES:
        return None
    # Ties grow rare before they stop, and the next few rows may have escaped by luck.
    return float(above[min(len(above) // 4, _LUCKY_ROWS)])


def _members(predicted: Floats, weights: Floats, count: int, least_width: float) -> list[Ints]:
    """The rows of about `count` bands of equal weight. Equal predictions stay together."""
    order = predicted.argsort(kind="stable")
    rising, mass = predicted[order], weights[order].cumsum()
    cuts = rising[np.searchsorted(mass, mass[-1] * np.arange(1, count) / count)]
    starts = [0]
    for start in np.searchsorted(rising, cuts + least_width, side="right").tolist():
        if min(start - starts[-1], len(order) - start) >= _LEAST_IN_BAND // 2:
            starts.append(start)
    return np.split(order, starts[1:])


def _differ(bands: list[Floats]) -> bool:
    """Whether their tails differ by more than is usual by chance. If not, all rows say more."""
    edges = np.quantile(np.concatenate(bands), [0.1, 0.9])
    counts = np.array([np.bincount(edges.searchsorted(each), minlength=3) for each in bands])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic, freedom = ((counts - expected) ** 2 * reciprocal(expected)).sum(), 2 * len(bands) - 2
    return bool(statistic > freedom + (2 * freedom) ** 0.5)


def _extended(centres: Floats, medians: Floats, ends: Floats) -> Floats:
    """The outer bands are the widest, so the trend goes on through them to the `ends`."""
    if len(centres) < 2:
        return np.array([centres, medians])
    low, high = min(ends[0], centres[0]), max(ends[1], centres[-1])
    # However the residuals trend, a higher prediction never means a lower value.
    first, *_, last = np.maximum(np.diff(medians) / np.diff(centres), -1).repeat(2)
    outer = medians[0] + first * (low - centres[0]), medians[-1] + last * (high - centres[-1])
    return np.array([[low, *centres, high], [outer[0], *medians, outer[1]]])
