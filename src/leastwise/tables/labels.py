"""The distinct texts of a column, counted and looked up without a Python step for each."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
lazy import pyarrow as pa

from leastwise.arrays import Ints
lazy from leastwise.tables.arrow import text_array, to_numpy, wrapped

# An Arrow `large_string` array; or a list, since loading Arrow would take longer than a small fit.
type Labels = Any

_MOST_LISTED = 10_000


def as_list(labels: Labels) -> list[str]:
    return labels if isinstance(labels, list) else list(labels.to_pylist())


def as_arrow(labels: Labels) -> Any:
    return text_array(labels).cast("large_string") if isinstance(labels, list) else labels


def labels_of_numbers(whole: Ints) -> Labels:
    if len(whole) <= _MOST_LISTED:
        return list(map(str, whole.tolist()))
    return wrapped(whole).cast("large_string")


def _are_same(one: Labels, other: Labels) -> bool:
    return one is other or (type(one) is type(other) and one == other)


def _united(pieces: Sequence[Labels]) -> tuple[Labels, Ints]:
    """The distinct labels in order of appearance, and where among them each piece's labels lie."""
    if all(isinstance(piece, list) for piece in pieces):
        found: dict[str, int] = {}
        places = [found.setdefault(label, len(found)) for label in chain(*pieces)]
        return list(found), np.array(places, dtype=np.int32)
    encoded = pa.concat_arrays([as_arrow(piece) for piece in pieces]).dictionary_encode()
    return encoded.dictionary, to_numpy(encoded.indices, np.int32, -1)


class LabelCounts:
    """How many cells have each label, in order of appearance. A declared label may have none."""

    def __init__(self, labels: Labels, counts: Ints) -> None:
        self._pieces = [(labels, counts)]
        self._waiting = 0

    @property
    def at_least(self) -> int:
        """A bound on the number of labels in use that costs no merging."""
        return int(np.count_nonzero(self._pieces[0][1]))

    def extend(self, later: LabelCounts) -> None:
        labels, counts = later.merged()
        last_labels, last_counts = self._pieces[-1]
        if _are_same(labels, last_labels):
            self._pieces[-1] = last_labels, last_counts + counts
            return
        self._pieces.append((labels, counts))
        self._waiting += len(labels)
        # Merging hashes the known labels too, so it waits for enough others to keep that linear.
        if self._waiting > 3 * len(self._pieces[0][0]):
            self.merged()

    def merged(self) -> tuple[Labels, Ints]:
        if len(self._pieces) > 1:
            pieces, counts = zip(*self._pieces, strict=True)
            labels, places = _united(pieces)
            totals = np.bincount(places, np.concatenate(counts), len(labels))
            self._pieces, self._waiting = [(labels, totals.astype(np.int64))], 0
        return self._pieces[0]


class Coding(NamedTuple):
    """The code of each label that a column has."""

    labels: Labels
    codes: Ints

    def look_up(self, pieces: Sequence[Labels]) -> list[Ints]:
        """The codes of each piece. Every call hashes all the labels, so ask for many at once."""
        if all(_are_same(piece, self.labels) for piece in pieces):
            return [self.codes] * len(pieces)
        known = len(self.labels)
        distinct, places = _united([self.labels, *pieces])
        codes = np.empty(len(distinct), np.int32)
        codes[places[:known]] = self.codes
        return np.split(codes[places[known:]], list(accumulate(map(len, pieces[:-1]))))
