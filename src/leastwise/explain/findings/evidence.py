"""Everything that the checks look at."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from leastwise.arrays import Floats, Ints
from leastwise.explain.fitted import Fitted
from leastwise.explain.inference import Inference
from leastwise.explain.points import Points
from leastwise.explain.residuals import Residuals
from leastwise.explain.scores import ScoreCard
from leastwise.options import Options
from leastwise.selection.far_out import FarCell
from leastwise.solvers.losses import Loss


class Shortfall(NamedTuple):
    """How far gradient descent stopped from the optimum."""

    excess: float  # of the objective, as a share of the optimum's
    term: int  # the weight that is furthest off
    reached: float
    optimal: float
    epochs: int


@dataclass(frozen=True, eq=False)
class Evidence:
    options: Options  # with its defaults filled in
    loss: Loss
    final: Fitted
    names: list[str]  # of the final model's terms
    fold_weights: Floats  # folds × terms
    card: ScoreCard
    residuals: Residuals
    points: Points
    inference: Inference | None
    correlated: list[list[int]]
    converged: bool
    shortfall: Shortfall | None
    sidelined: Sequence[FarCell]  # the cells whose rows were denied a say in λ

    @property
    def target(self) -> str:
        return self.final.fold.dataset.schema.target.name

    @property
    def rows(self) -> int:
        return self.final.encoding.marginals.rows

    @property
    def distinct_share(self) -> float:
        """Copies of a row are no further evidence, so chance is judged by this share of rows."""
        copies = self.final.fold.dataset.copies
        return 1 - copies.share if copies else 1.0

    @property
    def sources(self) -> Ints:
        """The input column behind each term."""
        return self.final.encoding.basis.sources[self.final.encoding.terms]

    def column_names(self, columns: Iterable[int]) -> tuple[str, ...]:
        inputs = self.final.encoding.basis.inputs
        return tuple(dict.fromkeys(inputs[column].name for column in columns))

    @property
    def unexplained(self) -> float:
        """The share of the target's variance that the final model leaves on its own rows."""
        encoding = self.final.encoding
        total = encoding.marginals.weight * encoding.target_scale**2
        return self.residuals.sequel.weighted_squares / total if total else 0.0
