"""Fitting a path of penalties in each fold, in the way that the plan says."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.blocks import Split
from leastwise.data.settings import Settings
from leastwise.linalg.gram import DenseGram, Gram
from leastwise.linalg.scaling import ScaledDesign
from leastwise.losses import Loss, SmoothLoss
from leastwise.penalties import PenaltyPath
from leastwise.progress import report_progress
from leastwise.scan import Threads
from leastwise.solvers import newton
from leastwise.solvers.choose import Plan, Reduction
from leastwise.solvers.descent import Schedule, descend_moments, descend_rows
from leastwise.solvers.forms import Form
from leastwise.solvers.lasso import homotopy_paths, suits_homotopy
from leastwise.solvers.minimum import quadratic_path
from leastwise.solvers.on_rows import solve_rows
from leastwise.solvers.path import Path
from leastwise.solvers.problem import Problem
from leastwise.terms.encoding import Encoding
from leastwise.training.far_out import without_inflated_scales
from leastwise.training.folds import Fold
from leastwise.training.held_rows import RowStore
from leastwise.training.newton_scan import answer_by_scan
from leastwise.training.summaries import Summaries

T = TypeVar("T")
# The coefficients that each fold's path starts from, if an earlier path has led up to it.
Starts = Sequence[Floats | None]

# Smaller problems spend their time in the interpreter, where threads only get in each other's way.
_THREADED_CELLS = 6_400
_THREADED_ROW_CELLS = 200_000


@dataclass(frozen=True)
class Trainer:
    summaries: Summaries
    settings: Settings
    plan: Plan
    is_rough: bool = False  # whether its fits are only to be scored
    rows: RowStore = field(default_factory=RowStore)
    _folds: dict[Split, Fold] = field(default_factory=dict)

    @property
    def loss(self) -> Loss:
        return self.settings.loss

    def fold(self, split: Split) -> Fold:
        """Centred even if not standardised, since that cannot change the optimum."""
        if split not in self._folds:
            settings, intercept = self.settings, self.summaries.dataset.schema.recipe.intercept
            fold = self.summaries.fold(split, settings.standardize, intercept)
            is_ridge = settings.penalty.shrinks and not settings.penalty.selects
            if is_ridge and self.loss.ignores_far_hits and settings.standardize and intercept:
                fold = without_inflated_scales(fold)
            self._folds[split] = fold
        return self._folds[split]

    def descended(self, fold: Fold) -> Fold:
        """The fold as gradient descent sees it, since centring does change its route."""
        return fold if self.settings.standardize else self.summaries.fold(fold.split, False, False)

    def penalties(self, fold: Fold, strengths: Floats) -> PenaltyPath:
        return self.settings.penalty.path(
            strengths, self.loss.link.unit(fold.encoding.target_scale)
        )

    def paths(
        self,
        folds: Sequence[Fold],
        strengths: Floats,
        schedule: Schedule | None = None,
        starts: Starts | None = None,
    ) -> list[Path]:
        """Fit each fold at each λ, which must fall. A schedule asks for gradient descent."""
        if schedule:
            return self.each(folds, lambda at: self._descend(folds[at], strengths, schedule))
        stages = []
        if strengths[0]:
            stages.append(
                self._penalised(folds, strengths[strengths > 0], starts or [None] * len(folds))
            )
            if not self.settings.penalty.selects:
                for fold, path in zip(folds, stages[0], strict=True):
                    fold.encoding.balance(path.coef)
        if not strengths[-1]:
            stages.append(self._unpenalised(folds))
        return [Path.joined(paths) for paths in zip(*stages, strict=True)]

    def each(self, folds: Sequence[Fold], work: Callable[[int], T]) -> list[T]:
        """Do `work` on every fold's number, on threads if it is large."""
        encoding, results = folds[0].encoding, list[T]()
        stack = encoding.stack
        # With blocks, the work is on the slots × the dense part, and in shorter steps.
        cells = stack.width * (stack.dense / 50 if self.plan.form is Form.BLOCKS else stack.width)
        row_cells = 0 if self.plan.streams else stack.width * encoding.rows
        is_large = cells >= _THREADED_CELLS or row_cells >= _THREADED_ROW_CELLS

        if not is_large and self.plan.streams:
            return [work(number) for number in range(len(folds))]

        def on_fold(fold: Fold, number: int) -> T:
            result = work(number)
            fold.shed()
            return result

        for result in Threads(self.settings.threads if is_large else 1).stream(on_fold, folds):
            results.append(result)
            report_progress("Fitting", len(results), len(folds), "models")
        return results

    def problem(self, fold: Fold, encoding: Encoding | None = None) -> Problem:
        """The fold's rows, in memory. `encoding` may leave out some of its terms."""
        held, form = self.rows.training_rows(fold), self.plan.form
        design = ScaledDesign.of(held.design, encoding or fold.encoding, form is Form.BLOCKS)
        return Problem(design, held.y, held.weights / held.weights.sum(), form)

    def hessians(self, folds: Sequence[Fold], coefs: Sequence[Floats]) -> Callable[[int], Gram]:
        """Of the mean loss at each fold's coefficients, by the fold's number.

        A loss with no second derivative gets the Gram matrix, in its own units.
        """
        loss = self.loss
        if isinstance(loss, SmoothLoss) and not loss.is_quadratic and self.plan.streams:
            questions = {at: newton.Question(coef, True) for at, coef in enumerate(coefs)}
            answers = answer_by_scan(loss, folds, [fold.encoding for fold in folds], questions)
            return [answer.hessian for answer in answers if answer.hessian].__getitem__

        def hessian(at: int) -> Gram:
            fold = folds[at]
            if loss.is_quadratic and fold.has_moments:
                return fold.quadratic.gram
            problem = self.problem(fold)
            if not isinstance(loss, SmoothLoss):
                return problem.gram(problem.weights * loss.ridge_unit(fold.encoding.target_scale))
            linear = problem.design.times(coefs[at])
            curvatures = loss.curvatures(problem.y, linear, loss.gradients(problem.y, linear))
            return problem.gram(problem.weights * curvatures)

        return hessian

    def best_constant(self, fold: Fold) -> float:
        """The linear predictor of the best guess that uses no column."""
        if isinstance(self.loss, SmoothLoss):
            return float(self.loss.link.to_linear(np.asarray(fold.encoding.marginals.target_mean)))
        held = self.rows.any_rows(fold)
        is_own = np.isin(held.blocks, fold.split.train)
        return self.loss.null_fit(held.y[is_own], held.weights[is_own])

    def null_gradient(self, fold: Fold) -> Floats:
        """Of the mean loss, at the best fit that has no slopes."""
        if not self.plan.streams:
            held, encoding = self.rows.training_rows(fold), fold.encoding
            level = self.loss.null_fit(held.y, held.weights) * encoding.intercept
            gradients = self.loss.gradients_at(
                held.y, np.full((1, len(held.y)), level), held.weights
            )
            [sums] = held.design.sums(encoding.centre, gradients * held.weights, encoding.near_zero)
            return encoding.from_stack(sums) / float(held.weights.sum())
        if self.loss.is_quadratic:
            return -fold.quadratic.cross
        assert isinstance(self.loss, SmoothLoss)
        question = newton.Question(self._null_coef(fold.encoding), False)
        return answer_by_scan(self.loss, [fold], [fold.encoding], {0: question})[0].gradient

    def _descend(self, fold: Fold, strengths: Floats, schedule: Schedule) -> Path:
        own, penalties = self.descended(fold), self.penalties(fold, strengths)
        if self.plan.streams:
            path = descend_moments(own.quadratic, penalties, schedule)
        else:
            path = descend_rows(self.problem(own), self.loss, penalties, schedule)
        if own is not fold:
            path.coef[:, 0] += path.coef @ fold.encoding.origins
        return path

    def _penalised(self, folds: Sequence[Fold], strengths: Floats, starts: Starts) -> list[Path]:
        plan, penalties = self.plan, [self.penalties(fold, strengths) for fold in folds]
        if not plan.streams:
            return self.each(
                folds,
                lambda at: solve_rows(
                    self.problem(folds[at]), self.loss, penalties[at], starts[at], plan.reduction
                ),
            )
        if not self.loss.is_quadratic:
            return self._by_newton(folds, [fold.encoding for fold in folds], penalties, starts)
        width = folds[0].encoding.stack.width
        if plan.form is Form.DENSE and suits_homotopy(width, len(folds), penalties[0]):
            return homotopy_paths([fold.quadratic for fold in folds], penalties[0])
        return self.each(
            folds, lambda at: quadratic_path(folds[at].quadratic, penalties[at], starts[at])
        )

    def _unpenalised(self, folds: Sequence[Fold]) -> list[Path]:
        """An aliased term gets 0; but where λ = 0 ends a penalty's path, it gets its share."""
        none = PenaltyPath(np.zeros(1), np.zeros(1))

        def identified(fold: Fold) -> Encoding:
            return fold.encoding.keeping(fold.factorization().kept)

        def on_rows(at: int) -> Path:
            problem = self.problem(folds[at], identified(folds[at]))
            return solve_rows(problem, self.loss, none, None, Reduction.NONE)

        if not self.plan.streams:
            paths = self.each(folds, on_rows)
        elif self.loss.is_quadratic:
            paths = self.each(folds, lambda at: least_squares(folds[at]))
        else:
            count = len(folds)
            paths = self._by_newton(
                folds, list(map(identified, folds)), [none] * count, [None] * count
            )
        if self.settings.penalty.shrinks:
            for fold, path in zip(folds, paths, strict=True):
                path.coef[:] = fold.factorization().least_norm(path.coef)
                fold.shed()
        return paths

    def _null_coef(self, encoding: Encoding) -> Floats:
        coef = np.zeros(encoding.stack.width)
        if encoding.intercept:
            coef[0] = self.loss.link.to_linear(np.asarray(encoding.marginals.target_mean))
        return coef

    def _by_newton(
        self,
        folds: Sequence[Fold],
        encodings: Sequence[Encoding],
        penalties: Sequence[PenaltyPath],
        starts: Starts,
    ) -> list[Path]:
        loss, runs = self.loss, []
        assert isinstance(loss, SmoothLoss)
        for fold, encoding, path, start in zip(folds, encodings, penalties, starts, strict=True):
            hessian = None
            if start is None:
                start = self._null_coef(encoding)
                # Where every slope is 0, the Hessian is a multiple of the Gram matrix.
                if self.plan.form is Form.DENSE and isinstance(
                    gram := fold.quadratic.gram, DenseGram
                ):
                    curvature = loss.null_curvature(float(loss.link.to_mean(start[:1])[0]))
                    hessian = gram.scaled(curvature, encoding.inverse_scale > 0)
            tolerance = newton.tolerance_for(encoding.rows, len(path) > 1 or self.is_rough)
            runs.append(newton.newton_path(start, path, tolerance, hessian))
            fold.shed()
        return newton.run_together(runs, functools.partial(answer_by_scan, loss, folds, encodings))


def least_squares(fold: Fold, precise: bool = False) -> Path:
    factorization = fold.factorization(precise)
    coef = fold.quadratic.with_intercept(factorization.least_squares(fold.encoding.stack.width))
    return Path.exact(coef[None], "QR" if factorization.by_qr else "Cholesky")
