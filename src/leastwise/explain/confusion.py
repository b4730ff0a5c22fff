"""How often each class is taken for each, and the scores that follow from that."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.losses import Loss
from leastwise.losses.multinomial import BALANCED_ACCURACY
from leastwise.losses.scores import PRECISION, RECALL


class Confusion(NamedTuple):
    matrix: Floats  # the weight of the rows: actual × named classes

    @property
    def sizes(self) -> Floats:
        sizes: Floats = self.matrix.sum(axis=1)
        return sizes

    @property
    def precisions(self) -> Floats:
        """NaN for a class that is never named."""
        return _shares(self.matrix.diagonal(), self.matrix.sum(axis=0))

    @property
    def recalls(self) -> Floats:
        """NaN for a class with no row."""
        return _shares(self.matrix.diagonal(), self.sizes)

    def scores(self, loss: Loss) -> dict[str, float | None]:
        if loss.outputs > 1:
            return {BALANCED_ACCURACY.name: float(self.recalls[self.sizes > 0].mean())}
        return {PRECISION.name: _known(self.precisions[1]), RECALL.name: _known(self.recalls[1])}

    def by_class(self, classes: Sequence[Any]) -> list[dict[str, Any]]:
        f1 = _shares(2 * self.matrix.diagonal(), self.sizes + self.matrix.sum(axis=0))
        columns = {
            "rows": self.sizes,
            "precision": self.precisions,
            "recall": self.recalls,
            "f1": f1,
        }
        return [
            {"class": label} | {name: _known(values[at]) for name, values in columns.items()}
            for at, label in enumerate(classes)
        ]


def _shares(parts: Floats, wholes: Floats) -> Floats:
    return parts / np.where(wholes > 0, wholes, np.nan)


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
