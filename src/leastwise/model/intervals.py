"""What a model knows of where a new value will fall, on the scale that it was fitted on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats


class PrecisionWeights(NamedTuple):
    column: str
    variance: float  # of a row of weight 1


class ExactIntervals(NamedTuple):
    """A new value's variance is its own `variance` + ‖root @ (1, terms - means)‖²."""

    freedom: float
    variance: float  # of a row whose weight is not known
    root: Floats
    weights: PrecisionWeights | None = None

    def own_variances(self, weights: Floats) -> Floats:
        assert self.weights is not None
        is_known = weights > 0
        known = self.weights.variance / np.where(is_known, weights, 1)
        return np.where(is_known, known, self.variance)


class MeanBand(NamedTuple):
    """The linear predictor's variance is ‖root @ (1, terms - means)‖²."""

    root: Floats
    unknown: Floats  # rows like the root's; a prediction that moves along one has no band
    freedom: float | None  # None for the normal distribution


class Band(NamedTuple):
    """The rows whose predictions lie about one `centre`."""

    centre: float
    residuals: int
    quantiles: Floats  # about the trend
    tied: tuple[float, float]  # the shares of its rows at the target's least and greatest value


class Bands(NamedTuple):
    """How the residuals change with the prediction."""

    bands: Sequence[Band]
    trend: Floats  # predictions, and under each the median residual there
    span: tuple[float, float]  # of the target
    # The predictions above which no row is tied at the least value, and below which none is at
    # the greatest; None where the rows show no such limit.
    tie_limits: tuple[float | None, float | None]


class ResidualIntervals(NamedTuple):
    """Evenly spaced order statistics of the residuals on rows that the model had not seen.

    Under a link, each residual is over its row's spread.
    """

    residuals: int  # how many there were; with uneven weights, how many they are worth
    quantiles: Floats
    local: Bands | None = None
    is_whole: bool = False  # whether the target counts, so that the ends are whole numbers

    @property
    def highest_level(self) -> float:
        return _highest_level(self.residuals)

    def ends(
        self, predicted: Floats, spreads: Floats | float, level: float, keeps_sign: bool
    ) -> tuple[Floats, Floats]:
        tail = (1 - level) / 2
        below, above = _quantiles(self.residuals, self.quantiles, [tail, 1 - tail])
        below, above = predicted + spreads * below, predicted + spreads * above
        if self.local is None:
            return below, above
        low, high = _local_ends(self.local, predicted, spreads, level)
        if level > _highest_level(min(band.residuals for band in self.local.bands)):
            # So far out, a band has too few rows to go by alone.
            low, high = np.minimum(low, below), np.maximum(high, above)
        least, most = self.local.span
        if keeps_sign and (least >= 0 or most <= 0):
            side = np.maximum if least >= 0 else np.minimum
            return side(low, 0.0), side(high, 0.0)
        return low, high


def _highest_level(residuals: int) -> float:
    return (residuals - 1) / (residuals + 1)


def _quantiles(residuals: int, quantiles: Floats, shares: Sequence[float]) -> Floats:
    # A new residual is equally likely to fall in each of the count + 1 gaps between them.
    ranks = np.linspace(1, residuals, len(quantiles)) / (residuals + 1)
    found: Floats = np.interp(shares, ranks, quantiles)
    return found


def _local_ends(
    local: Bands, predicted: Floats, spreads: Floats | float, level: float
) -> tuple[Floats, Floats]:
    """An end that would cut through rows tied at the target's extreme takes them all in, and the
    other end then leaves out both tails' worth."""
    bands, trend, (least, most), (highest_tied, lowest_tied) = local
    tail, centres = (1 - level) / 2, np.array([band.centre for band in bands])
    is_tied = np.array([band.tied for band in bands]) > tail
    may_be_least = predicted <= (np.inf if highest_tied is None else highest_tied)
    may_be_most = predicted >= (-np.inf if lowest_tied is None else lowest_tied)
    middle = predicted + spreads * np.interp(predicted, *trend)

    def end(shares: Floats) -> Floats:
        """From a share for each band."""
        offsets = [
            _quantiles(band.residuals, band.quantiles, [share])[0]
            for band, share in zip(bands, shares, strict=True)
        ]
        ends: Floats = middle + spreads * np.interp(predicted, centres, offsets)
        return ends

    tails, (more_above, more_below) = np.full(len(bands), tail), tail * is_tied.T
    low, high = end(tails + more_below), end(1 - tails - more_above)
    if lowest_tied is not None:
        low = np.where(may_be_most, low, end(tails))
    if highest_tied is not None:
        high = np.where(may_be_least, high, end(1 - tails))
    at_least, at_most = is_tied[np.searchsorted((centres[1:] + centres[:-1]) / 2, predicted)].T
    at_least, at_most = at_least & may_be_least, at_most & may_be_most
    # Round-off must not shut out a whole number that an end stands on.
    slack = 1e-9 * (most - least)
    low, high = np.where(at_least, least, low - slack), np.where(at_most, most, high + slack)
    low = np.where(at_most, np.minimum(low, most), low)
    return low, np.maximum(high, low)
