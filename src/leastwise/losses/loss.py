"""What every loss provides, and the three forms that solvers tell apart.

Throughout, `y` is the target (rows) and `linear` the linear predictor (rows, or models × rows).
Gradients and curvatures are taken with respect to `linear`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from leastwise.arrays import Floats, Ints, weighted_quantile
from leastwise.losses.links import IDENTITY, Link
from leastwise.losses.scores import ERROR_SCORES, MAE, MSE, R2, RMSE, Measure, RankScore, Score
from leastwise.parameterised import Parameterised
from leastwise.wording import number

MOST_NULL_STEPS = 60


class FittedRows(Protocol):
    """An unpenalised fit, as far as a loss needs it for standard errors."""

    @property
    def errors(self) -> str:
        """The kind of standard errors that is wanted."""

    @property
    def rows(self) -> float:
        """With each counted as often as it stands for, if the weights are counts."""

    @property
    def freedom(self) -> float: ...

    @property
    def squared_error(self) -> float:
        """Σ weight · residual², with the loss's own residuals."""

    @property
    def target_scale(self) -> float: ...

    def total(self, values: Callable[[Floats, Floats], Floats]) -> float:
        """Σ weight · values(y, linear)."""

    def total_log_weight(self) -> float: ...

    def total_log_orders(self) -> float:
        """Of the ways in which each row's successes could lie among its trials."""

    def residuals(self) -> tuple[Floats, Floats, Floats]:
        """Every row's target, residual and weight."""

    def refitted(self, losses: Sequence[Loss]) -> list[Floats]:
        """The coefficients under other losses, whose optima lie near."""


class TargetMoments(Protocol):
    @property
    def target_mean(self) -> float: ...

    @property
    def target_scale(self) -> float: ...


class ErrorModel(NamedTuple):
    """What the covariance of the coefficients is built from."""

    derivatives: Callable[[Floats, Floats], tuple[Floats, Floats]]  # gradients and curvatures
    # The classical covariance is this times the inverse Gram matrix, or else the inverse Hessian.
    dispersion: float | None = None
    # The coefficients whose linear predictor the derivatives take, if not the fit's own.
    taken_at: Floats | None = None
    # Of every row's gradient, if that is known, which spares a pass.
    score_variance: float | None = None
    # The share of rows whose targets tie at the fit, if that leaves no valid error.
    tied: float = 0.0
    scale: float | None = None  # the dispersion that multiplies the inverse Hessian, if it has one


class Support(NamedTuple):
    """The targets that a loss accepts."""

    least: float = -np.inf
    words: str = ""


@dataclass(frozen=True)
class Loss(Parameterised, ABC):
    """The defaults suit a loss of the residual, y - linear."""

    link: ClassVar[Link] = IDENTITY
    models_classes: ClassVar[bool] = False
    models_counts: ClassVar[bool] = False
    # Whether the mean alone fixes the variance, so that rows can be too varied for the model.
    fixes_variance: ClassVar[bool] = False
    # Whether it is half the squared residual, so that moments can stand in for the rows.
    is_quadratic: ClassVar[bool] = False
    # Whether it estimates the mean, which a transform of the target does not carry through.
    predicts_mean: ClassVar[bool] = True
    # Whether a row that lies far out on the right side costs it nothing.
    ignores_far_hits: ClassVar[bool] = False
    is_penalised_by_default: ClassVar[bool] = True
    has_t_errors: ClassVar[bool] = True  # or else normal ones
    usual_errors: ClassVar[str] = "classical"
    usual_weights: ClassVar[str] = "sampling"
    error_name: ClassVar[str] = "error"  # what its total is called in a sentence
    largest_curvature: ClassVar[float] = 1.0  # 0 if it has no bound, or no curvature
    degree: ClassVar[int] = 2  # the loss grows as this power of the linear predictor's unit

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    def outputs(self) -> int:
        """How many linear predictors a model has. They lie next to each other in `linear`."""
        return 1

    @property
    def support(self) -> Support:
        return Support()

    @abstractmethod
    def values(self, y: Floats, linear: Floats) -> Floats: ...

    @abstractmethod
    def gradients(self, y: Floats, linear: Floats) -> Floats: ...

    @abstractmethod
    def error_model(self, fit: FittedRows) -> ErrorModel: ...

    def log_likelihood(self, fit: FittedRows) -> float | None:
        """None if the loss has none."""
        return None

    def deviance(self, fit: FittedRows) -> float | None:
        """Twice the log-likelihood that a perfect fit would gain, at a dispersion of 1."""
        return None

    @property
    def shape_parameters(self) -> int:
        """How many are estimated besides the coefficients, as AIC counts them."""
        return 0

    def spreads(self, means: Floats) -> Floats | float:
        """What a row's standard deviation is proportional to."""
        return 1.0

    def residuals(self, y: Floats, linear: Floats) -> Floats:
        """Each over its row's spread, so that they compare."""
        return y - self.link.to_mean(linear)

    def one_a_row(self, y: Floats, linear: Floats) -> Floats:
        """From one model's outputs × rows, the linear predictor that matters to each row."""
        return np.asarray(linear[0])

    def named_classes(self, linear: Floats) -> Ints:
        """For classes: the one that `predict` names in each row, from outputs × rows."""
        raise NotImplementedError

    def tuned(self, y: Floats, linear: Floats, weights: Floats) -> Self:
        """The loss as it stands at one model's fitted values."""
        return self

    def usual_curvature(self, fit: FittedRows) -> float:
        """Beside which a direction is judged flat; 0 to judge it by the steepest."""
        return self.largest_curvature

    def gradients_at(self, y: Floats, linear: Floats, weights: Floats) -> Floats:
        """The gradients of several models, each under the loss as it stands there."""
        return self.gradients(y, linear)

    def null_fit(self, y: Floats, weights: Floats) -> float:
        """The best constant linear predictor."""
        return float(self.link.to_linear(np.asarray(weights @ y / weights.sum())))

    @property
    def guess_name(self) -> str:
        """What `null_fit` is."""
        return "the mean"

    def unit(self, target: TargetMoments) -> float:
        """What the tolerances of Newton's method are multiplied by."""
        return 1.0

    def gradient_unit(self, target: TargetMoments) -> float:
        """A typical size of a row's gradient, at the best constant."""
        return float(target.target_scale ** (self.degree - 1))

    def ridge_unit(self, target: TargetMoments) -> float:
        """What a ridge's λ is multiplied by, for its effect not to depend on the target's units."""
        return self.link.unit(target.target_scale) ** (self.degree - 2)

    @property
    @abstractmethod
    def searched(self) -> Score:
        """The score that cross-validation minimises."""

    @property
    def scores(self) -> tuple[Score, ...]:
        return tuple(dict.fromkeys([*ERROR_SCORES, self.searched]))

    def measured(self, y: Floats, linear: Floats) -> dict[Measure, Floats]:
        """Every measure that the scores need."""
        measures = dict.fromkeys(score.measure for score in self.scores)
        return {measure: measure(y, linear) for measure in measures}

    @property
    def shown(self) -> tuple[Score | RankScore, ...]:
        """The scores worth a column in a summary, the searched one first."""
        return tuple(dict.fromkeys([self.searched, RMSE, MAE, R2]))

    @property
    def traced(self) -> tuple[Score, ...]:
        """The scores that gradient descent records after each epoch."""
        return tuple(dict.fromkeys([MSE, RMSE, R2, self.searched]))

    def verdict(self, target: str, scores: Mapping[str, Any], guess: Mapping[str, Any]) -> str:
        """How good a prediction is, against guessing (if `guess` has scores)."""
        text = f"a prediction of {target} is off by {number(scores[MAE.name], 3)} on average"
        if not guess:
            return text
        return f"{text}; always guessing {self.guess_name} is off by {number(guess[MAE.name], 3)}"


class SmoothLoss(Loss):
    """A sum over rows with two derivatives, so that Newton's method can stream."""

    @abstractmethod
    def derivatives(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """The values and the gradients, which share most of their work."""

    @abstractmethod
    def curvatures(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        """Expected, as standard errors and leverage take them."""

    def second_derivatives(self, y: Floats, linear: Floats, gradients: Floats) -> Floats:
        """At these very targets, as Newton's method needs them."""
        return self.curvatures(y, linear, gradients)

    @abstractmethod
    def null_curvature(self, mean: float) -> float:
        """The curvature of every row, where all are predicted as `mean`."""

    def null_step(self, gradient: float, curvature: float) -> float:
        """Toward the best constant, from the rows' totals at another."""
        return min(max(-gradient / curvature, -2.0), 2.0)

    def is_null_reached(self, last_step: float) -> bool:
        return abs(last_step) < 1e-10

    def null_fit_beside(self, y: Floats, weights: Floats, offsets: Floats | None) -> float:
        """The best constant to add to the offsets."""
        level = self.null_fit(y, weights)
        if offsets is None:
            return level
        level -= float(weights @ offsets / weights.sum())
        for _ in range(MOST_NULL_STEPS):
            gradients, curvatures = self.gradients_and_curvatures(y, level + offsets)
            step = self.null_step(float(weights @ gradients), float(weights @ curvatures))
            level += step
            if self.is_null_reached(step):
                break
        return level

    def values(self, y: Floats, linear: Floats) -> Floats:
        return self.derivatives(y, linear)[0]

    def gradients(self, y: Floats, linear: Floats) -> Floats:
        return self.derivatives(y, linear)[1]

    def gradients_and_curvatures(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        gradients = self.gradients(y, linear)
        return gradients, self.curvatures(y, linear, gradients)

    def error_model(self, fit: FittedRows) -> ErrorModel:
        return ErrorModel(self.gradients_and_curvatures)


@dataclass(frozen=True)
class ScaledLoss(Loss):
    """Quadratic for residuals within an `edge`, which follows their scale; straight beyond."""

    edge: float = np.inf

    is_penalised_by_default = False

    @abstractmethod
    def scale_of(self, residuals: Floats, weights: Floats) -> float: ...

    @abstractmethod
    def at_scale(self, scale: float) -> Self: ...

    def tuned(self, y: Floats, linear: Floats, weights: Floats) -> Self:
        return self.at_scale(self.scale_of(y - linear, weights))

    def gradients_at(self, y: Floats, linear: Floats, weights: Floats) -> Floats:
        return np.array([self.tuned(y, each, weights).gradients(y, each) for each in linear])

    def null_fit(self, y: Floats, weights: Floats) -> float:
        return weighted_quantile(y, weights, 0.5)

    @property
    def guess_name(self) -> str:
        return "the median"


class KinkedLoss(Loss):
    """Two straight lines that meet where the residual is 0."""

    predicts_mean = False
    is_penalised_by_default = False
    largest_curvature = 0.0
    degree = 1

    @property
    @abstractmethod
    def slopes(self) -> tuple[float, float]:
        """Against the residual, where that is negative and where it is positive."""

    @abstractmethod
    def smoothed(self, edge: float) -> tuple[ScaledLoss, float]:
        """A multiple of the loss with its corner rounded within `edge`, and that multiple."""

    @property
    def share_below(self) -> float:
        """Of the rows, under the best fit."""
        below, above = self.slopes
        return above / (above - below)

    def values(self, y: Floats, linear: Floats) -> Floats:
        below, above = self.slopes
        residuals = y - linear
        return np.maximum(below * residuals, above * residuals)

    def gradients(self, y: Floats, linear: Floats) -> Floats:
        below, above = self.slopes
        return -above * (y > linear) - below * (y < linear)

    def null_fit(self, y: Floats, weights: Floats) -> float:
        return weighted_quantile(y, weights, self.share_below)

    @property
    def guess_name(self) -> str:
        return "the median" if self.share_below == 0.5 else f"the {self.share_below:g} quantile"
