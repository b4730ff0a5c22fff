"""A model as the scoring scans need it, whatever its kind."""

from typing import NamedTuple

from leastwise.arrays import Floats
from leastwise.data.blocks import Split
from leastwise.data.piece import Piece
from leastwise.losses.links import LearnedLog
from leastwise.terms.predictor import Predictor


class SplitModel(NamedTuple):
    split: Split
    predictor: Predictor
    log: LearnedLog | None = None

    def __call__(self, piece: Piece) -> Floats:
        """Outputs × rows."""
        linear = piece.linear(self.predictor)
        return self.log(linear) if self.log else linear
