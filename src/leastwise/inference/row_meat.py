"""The meat of a sandwich in which every row is independent: HC0 to HC3."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.piece import Piece
from leastwise.errors import InputError
from leastwise.inference.row_scores import ClassScores, RowScores, scan_fitted
from leastwise.training.fitted import Fitted

# A score is divided by this power of 1 - leverage.
LEVERAGE_POWERS = {"hc2": 0.5, "hc3": 1.0, "robust": 1.0}
# A row whose leverage is within this of 1 decides its own fitted value.
_LONE = 1e-9


class RowMeat(NamedTuple):
    meat: Floats  # Σ score scoreᵀ, whitened
    lone: dict[int, Floats]  # by row, the whitened direction that it alone decides

    def merged(self, other: RowMeat) -> RowMeat:
        return RowMeat(self.meat + other.meat, self.lone | other.lone)


def row_meat(
    final: Fitted, scores: RowScores | ClassScores, power: float, are_counts: bool
) -> RowMeat:
    weight, size, hat = final.encoding.marginals.weight, scores.size, None
    if power and final.encoding.absorbed and (hat := final.hat_with_effects()) is None:
        raise InputError(
            "HC2 and HC3 need each row's leverage, which is out of reach with several fixed "
            "effects this large. Use --errors hc1, as fixest does, or --cluster.",
            {"errors": "hc1"},
        )

    def on_piece(piece: Piece) -> RowMeat:
        meat, lone = np.zeros((size, size)), {}
        for rows, whitened, gradients, curvatures in scores.runs(piece):
            repeats = piece.repeats()[rows] if are_counts else 1.0
            own = np.einsum("ij,ij->j", whitened, whitened) * curvatures / (weight * repeats)
            left = 1 - own
            if hat:
                left = 1 - hat.leverage(
                    piece.design(hat.whitened.basis)[rows], curvatures / repeats
                )
            # A singleton decides only its own fixed effect.
            for at in np.flatnonzero((left < _LONE) & (own > _LONE)):
                lone[int(piece.cells.row_numbers[rows][at])] = whitened[:, at].copy()
            divisors = np.where(left < _LONE, np.inf, np.abs(left) ** power) * np.sqrt(repeats)
            whitened *= gradients / divisors
            meat += whitened @ whitened.T
        return RowMeat(meat, lone)

    return scan_fitted(final, on_piece, RowMeat.merged)
