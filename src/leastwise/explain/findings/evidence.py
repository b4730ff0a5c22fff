"""Everything that the checks look at."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints
from leastwise.data.dataset import Dataset
from leastwise.data.settings import Settings
from leastwise.explain.aliasing import Aliasing
from leastwise.explain.points import Points
from leastwise.explain.residuals import Residuals
from leastwise.explain.scores import ScoreCard
from leastwise.inference.table import Inference
from leastwise.losses import Loss, SmoothLoss
from leastwise.losses.links import IDENTITY
from leastwise.options import Options
from leastwise.terms.encoding import Encoding
from leastwise.training.far_out import FarCell
from leastwise.training.fitted import Fitted

_MOST_CELLS = 1000


class Shortfall(NamedTuple):
    """How far gradient descent stopped from the optimum."""

    excess: float  # of the objective, as a share of the optimum's
    position: int  # of the coefficient that is furthest off
    reached: float
    optimal: float
    epochs: int
    overshoots: bool  # whether its fixed step is too long to settle, however many it takes


@dataclass(frozen=True, eq=False)
class Evidence:
    given: Options
    settings: Settings
    final: Fitted
    fold_weights: Floats  # folds × the final model's stack, as they are reported
    residuals: Residuals
    squared_error: float  # of the final model on its own rows, weighted
    points: Points
    inference: Inference | None
    correlated: list[list[int]]
    aliasing: Aliasing
    converged: bool
    search_converged: bool
    shortfall: Shortfall | None
    sidelined: Sequence[FarCell]  # the cells whose rows were denied a say in λ
    # If so, the residuals are a flexible model's, and `final` only describes the columns.
    is_flexible: bool = False

    @property
    def loss(self) -> Loss:
        return self.settings.loss

    @property
    def dataset(self) -> Dataset:
        return self.final.fold.dataset

    @property
    def encoding(self) -> Encoding:
        return self.final.encoding

    @property
    def card(self) -> ScoreCard:
        return self.residuals.card

    @property
    def target(self) -> str:
        return self.dataset.schema.target.name

    @property
    def has_classes(self) -> bool:
        return self.dataset.main.classes is not None

    @property
    def has_link(self) -> bool:
        """Whether a row's spread is expected to follow its prediction."""
        return self.loss.link is not IDENTITY

    def class_name(self, number: int) -> str:
        assert self.dataset.main.classes is not None
        return self.dataset.schema.shown(self.dataset.main.classes[number])

    @property
    def rows(self) -> int:
        return self.encoding.rows

    @property
    def cases(self) -> float:
        """The rows that the fitted ones stand for, if their weights are or may well be counts."""
        census, meaning = self.dataset.main.census, self.given.weights_are
        # In a long table whole weights are more likely a survey's, and no one row decides much.
        may_be = meaning is None and census.rows <= _MOST_CELLS and census.count >= census.rows
        are_counts = meaning == "counts" or may_be
        has_trials = "trials" in self.dataset.schema.duties
        return self.encoding.marginals.weight if are_counts or has_trials else self.rows

    @property
    def holds_out_cells(self) -> bool:
        """Whether a fold takes away whole counts, which makes a sound model look unsteady."""
        has_enough = self.cases >= max(2 * self.rows, 10 * self.term_count)
        return has_enough and bool(np.median(self.points.weight / self.points.trials) >= 2)

    @property
    def term_count(self) -> int:
        return len(self.encoding.listed)

    @cached_property
    def absorbed_terms(self) -> Ints:
        """Those that the fixed effects leave nothing of."""
        encoding = self.encoding
        if not encoding.absorbed or (factorization := self.final.factorization) is None:
            return np.arange(0)
        listed = encoding.listed
        return listed[encoding.is_live[listed] & ~np.isin(listed, factorization.kept)]

    @property
    def distinct_share(self) -> float:
        """Copies of a row are no further evidence, so chance is judged by this share of rows."""
        return 1 - self.dataset.copies.share if self.dataset.copies else 1.0

    def column_names(self, columns: Iterable[int]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.encoding.inputs[column].name for column in columns))

    def columns_behind(self, positions: Iterable[int]) -> tuple[str, ...]:
        """The names of the input columns that these terms read."""
        return self.column_names(self.encoding.basis.columns_behind(positions))

    @cached_property
    def is_exact(self) -> bool:
        """Whether the model passes through so many rows that its residuals show no pattern."""
        if self.unexplained < 1e-20:
            return True
        if isinstance(self.loss, SmoothLoss) or self.has_link:
            return False
        misses = np.abs(self.points.actual - self.points.fitted)
        hits = np.count_nonzero(misses < 1e-7 * self.encoding.target_scale)
        return bool(hits > len(misses) / 5 + self.term_count)

    @property
    def unexplained(self) -> float:
        """The share of the target's variance that the final model leaves on its own rows."""
        marginals = self.encoding.marginals
        total = marginals.weight * marginals.target_variance
        # Residuals are over their spreads, and so must the variance be.
        total /= float(self.loss.spreads(np.array(marginals.target_mean))) ** 2
        return float(self.residuals.sums.weighted_squares / total) if total else 1.0
