"""What is added to the loss: a kind that the user chooses, and the values that solvers take."""

from leastwise.penalties.kinds import (
    PENALTIES,
    Grid,
    GridScales,
    NoPenalty,
    PenaltyKind,
    Ridge,
    Smoothness,
)
from leastwise.penalties.penalty import Penalty, PenaltyPath, TermRules

__all__ = [
    "PENALTIES",
    "Grid",
    "GridScales",
    "NoPenalty",
    "Penalty",
    "PenaltyKind",
    "PenaltyPath",
    "Ridge",
    "Smoothness",
    "TermRules",
]
