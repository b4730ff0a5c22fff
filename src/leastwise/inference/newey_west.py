"""The meat of a sandwich for errors that resemble those a few steps before them."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.piece import Piece
from leastwise.errors import InputError
from leastwise.inference.keyed_sums import KeyedSums
from leastwise.inference.row_scores import ClassScores, RowScores, scan_fitted, weighted_scores
from leastwise.training.fitted import Fitted


class Lagged(NamedTuple):
    meat: Floats
    lags: int
    periods: int
    pools_rows: bool = False  # whether a period has several


class _Stretch(NamedTuple):
    """Consecutive periods. Its ends, as directions × periods, are all that its neighbours need."""

    lags: int
    meat: Floats
    head: Floats
    tail: Floats

    @staticmethod
    def of(scores: Floats, lags: int) -> _Stretch:
        count = scores.shape[1]
        ends = scores[:, :lags].copy(), scores[:, max(count - lags, 0) :].copy()
        return _Stretch(lags, _bartlett(scores, lags), *ends)

    def merged(self, other: _Stretch) -> _Stretch:
        lags, seam = self.lags, np.hstack([self.tail, other.head])
        across = _bartlett(seam, lags) - _bartlett(self.tail, lags) - _bartlett(other.head, lags)
        tail = np.hstack([self.tail, other.tail])
        head = np.hstack([self.head, other.head])[:, :lags]
        return _Stretch(
            lags, self.meat + other.meat + across, head, tail[:, max(tail.shape[1] - lags, 0) :]
        )


def _bartlett(scores: Floats, lags: int) -> Floats:
    """Two periods share as many windows of lags + 1 as Bartlett's weight for their distance."""
    running = np.pad(scores, [(0, 0), (lags + 1, lags)]).cumsum(axis=1)
    windows = running[:, lags + 1 :] - running[:, : -lags - 1]
    meat: Floats = windows @ windows.T / (lags + 1)
    return meat


def newey_west(final: Fitted, scores: RowScores | ClassScores, lags: int | None) -> Lagged:
    """A period is a row or, with a column of times, all of one time (Driscoll and Kraay)."""
    sieve = final.fold.dataset.main.sieve
    if "time" not in sieve.duties:
        count = _checked(lags, final.encoding.rows)

        def on_piece(piece: Piece) -> _Stretch:
            return _Stretch.of(weighted_scores(scores, piece), count)

        return Lagged(
            scan_fitted(final, on_piece, _Stretch.merged).meat, count, final.encoding.rows
        )

    def by_time(piece: Piece) -> KeyedSums:
        return KeyedSums.of(sieve.times(piece.cells), weighted_scores(scores, piece))

    sums = scan_fitted(final, by_time, KeyedSums.merged).total()
    count = _checked(lags, sums.shape[1])
    return Lagged(_bartlett(sums, count), count, sums.shape[1], sums.shape[1] < final.encoding.rows)


def _checked(lags: int | None, periods: int) -> int:
    """By default, Newey and West's rule of thumb."""
    if periods < 3 or (lags or 0) >= periods:
        raise InputError(
            f"Newey-West errors need at least 3 periods, and more than the lags; "
            f"there are {periods:,}.",
            {"lags": None} if periods >= 3 else {},
        )
    return int(4 * (periods / 100) ** (2 / 9)) if lags is None else lags
