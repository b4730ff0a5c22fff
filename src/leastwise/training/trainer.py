"""Fitting a path of penalties in each fold, in the way that the plan says."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from leastwise.arrays import Floats
from leastwise.data.blocks import Split
from leastwise.data.settings import Settings
from leastwise.linalg.gram import DenseGram, Gram
from leastwise.linalg.moments import Moments
from leastwise.linalg.scaling import ScaledDesign
from leastwise.losses import Loss, SmoothLoss
from leastwise.penalties import PenaltyPath
from leastwise.progress import report_progress
from leastwise.scan import Threads
from leastwise.solvers import newton
from leastwise.solvers.choose import Plan, Reduction
from leastwise.solvers.descent import Schedule, descend_moments, descend_rows
from leastwise.solvers.forms import Form, gram_in
from leastwise.solvers.lasso import homotopy_paths, suits_homotopy
from leastwise.solvers.minimum import quadratic_path
from leastwise.solvers.on_rows import solve_rows
from leastwise.solvers.path import Path
from leastwise.solvers.problem import Problem
from leastwise.solvers.vertex import signed_vertex
from leastwise.terms.encoding import Encoding
from leastwise.training.classes import class_paths, null_class_gradient
from leastwise.training.far_out import without_inflated_scales
from leastwise.training.folds import Fold
from leastwise.training.held_rows import RowStore
from leastwise.training.newton_scan import answer_by_scan
from leastwise.training.null_fit import beside_offsets, class_shares, unseen_share
from leastwise.training.summaries import Summaries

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
    # Where the loss has a parameter that each training set estimates for itself.
    own_losses: Mapping[Split, Loss] = field(default_factory=dict)
    _folds: dict[Split, Fold] = field(default_factory=dict)
    _constants: dict[Split, Floats] = field(default_factory=dict)

    @property
    def loss(self) -> Loss:
        """By which models are scored."""
        return self.settings.loss

    def loss_of(self, fold: Fold) -> Loss:
        """By which the fold is fitted."""
        return self.own_losses.get(fold.split, self.settings.loss)

    def with_losses(self, losses: Mapping[Split, Loss]) -> Trainer:
        settings = replace(self.settings, loss=losses[self.summaries.dataset.partition.training])
        return replace(self, settings=settings, own_losses=losses, _constants={})

    def _smooth_losses(self, folds: Sequence[Fold]) -> list[SmoothLoss]:
        return [loss for fold in folds if isinstance(loss := self.loss_of(fold), SmoothLoss)]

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
        path = self.settings.penalty.path(strengths, self.unit(fold))
        constraints = fold.dataset.schema.constraints
        return path.with_rules(constraints.on(fold.encoding.basis)) if constraints else path

    def unit(self, fold: Fold) -> float:
        """A typical size of the linear predictor's changes."""
        return self.loss.link.unit(fold.encoding.target_scale)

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
        stages, starts = [], starts or [None] * len(folds)
        if strengths[0]:
            stages.append(self._penalised(folds, strengths[strengths > 0], starts))
            if not self.settings.penalty.selects:
                for fold, path in zip(folds, stages[0], strict=True):
                    fold.encoding.balance(path.coef)
        if not strengths[-1]:
            is_resumed = not self.settings.penalty.shrinks
            stages.append(self._unpenalised(folds, starts if is_resumed else [None] * len(folds)))
        return [Path.joined(paths) for paths in zip(*stages, strict=True)]

    def each[T](self, folds: Sequence[Fold], work: Callable[[int], T]) -> list[T]:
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
        return Problem(design, held.y, held.weights / held.weights.sum(), form, held.offsets)

    def hessians(self, folds: Sequence[Fold], coefs: Sequence[Floats]) -> Callable[[int], Gram]:
        """Of the mean loss at each fold's coefficients, by the fold's number.

        A loss with no second derivative gets the Gram matrix, in its own units. So does each of
        several classes, times a typical curvature.
        """
        loss = self.loss
        if isinstance(loss, SmoothLoss) and not loss.is_quadratic and self.plan.streams:
            questions = {at: newton.Question(coef, True) for at, coef in enumerate(coefs)}
            losses, encodings = self._smooth_losses(folds), [fold.encoding for fold in folds]
            answers = answer_by_scan(losses, folds, encodings, questions, is_expected=True)
            return [answer.hessian for answer in answers if answer.hessian].__getitem__

        def hessian(at: int) -> Gram:
            fold, loss = folds[at], self.loss_of(folds[at])
            if loss.is_quadratic and fold.has_moments:
                return fold.quadratic.gram
            if loss.outputs > 1 and isinstance(fold.train, Moments):
                weight = fold.train.weight * 2 * loss.outputs
                return gram_in(fold.form, fold.train.products, weight, fold.encoding)
            problem = self.problem(fold)
            if loss.outputs > 1:
                return problem.gram(problem.weights / (2 * loss.outputs))
            if not isinstance(loss, SmoothLoss):
                return problem.gram(problem.weights * loss.ridge_unit(fold.encoding.marginals))
            linear = problem.linear(coefs[at])
            curvatures = loss.curvatures(problem.y, linear, loss.gradients(problem.y, linear))
            return problem.gram(problem.weights * curvatures)

        return hessian

    def best_constant(self, fold: Fold) -> Floats:
        """For each output, the linear predictor of the best guess that uses no feature."""
        if self.loss.outputs > 1:
            shares = self._scanned_guess(fold)
            return np.log(np.where(shares > 0, shares, unseen_share(fold.encoding.rows)))
        if fold.dataset.schema.has_offset:
            return self._scanned_guess(fold)
        if isinstance(self.loss, SmoothLoss):
            return self.loss.link.to_linear(np.array([fold.encoding.marginals.target_mean]))
        held = self.rows.any_rows(fold)
        is_own = np.isin(held.blocks, fold.split.train)
        return np.array([self.loss.null_fit(held.y[is_own], held.weights[is_own])])

    def _scanned_guess(self, fold: Fold) -> Floats:
        """The classes' shares, or the constant beside an offset. One scan serves every fold."""
        if not self._constants:
            folds = [self.fold(split) for split in self.summaries.splits]
            if self.loss.outputs > 1:
                guesses = class_shares(folds, self.loss.outputs)
            else:
                guesses = beside_offsets(folds, self._smooth_losses(folds))[:, None]
            self._constants.update(zip(self.summaries.splits, guesses, strict=True))
        return self._constants[fold.split]

    def null_gradient(self, fold: Fold) -> Floats:
        """Of the mean loss, at the best fit that has no slopes."""
        loss = self.loss_of(fold)
        if loss.outputs > 1:
            penalties = self.penalties(fold, np.ones(1))
            return null_class_gradient(fold, self._scanned_guess(fold), penalties)
        if not self.plan.streams:
            held, encoding = self.rows.training_rows(fold), fold.encoding
            linear = np.full((1, len(held.y)), self._null_coef(fold)[0])
            linear += 0 if held.offsets is None else held.offsets
            gradients = loss.gradients_at(held.y, linear, held.weights)
            [sums] = held.design.sums(encoding.centre, gradients * held.weights, encoding.near_zero)
            return encoding.from_stack(sums) / float(held.weights.sum())
        if loss.is_quadratic:
            return -fold.quadratic.cross
        questions = {0: newton.Question(self._null_coef(fold), False)}
        [answer] = answer_by_scan(self._smooth_losses([fold]), [fold], [fold.encoding], questions)
        return answer.gradient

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
                    self.problem(folds[at]),
                    self.loss_of(folds[at]),
                    penalties[at],
                    starts[at],
                    plan.reduction,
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

    def _unpenalised(self, folds: Sequence[Fold], starts: Starts) -> list[Path]:
        """An aliased term gets 0; but where λ = 0 ends a penalty's path, it gets its share."""
        nones = [self.penalties(fold, np.zeros(1)) for fold in folds]

        def identified(fold: Fold) -> Encoding:
            return fold.encoding.keeping(fold.factorization().kept)

        def on_rows(at: int) -> Path:
            problem, loss = self.problem(folds[at], identified(folds[at])), self.loss_of(folds[at])
            return solve_rows(problem, loss, nones[at], starts[at], Reduction.NONE)

        if not self.plan.streams:
            paths = self.each(folds, on_rows)
        elif self.loss.is_quadratic:
            paths = self.each(folds, lambda at: least_squares(self.off_bounds(folds[at])))
        else:
            paths = self._by_newton(folds, list(map(identified, folds)), nones, starts)
        if self.settings.penalty.shrinks and nones[0].rules is None:
            for fold, path in zip(folds, paths, strict=True):
                path.coef[0] = fold.factorization().least_norm(np.atleast_2d(path.coef[0]))
                if self.loss.outputs > 1:
                    path.coef[0] -= path.coef[0].mean(axis=0)
                fold.shed()
        return paths

    def off_bounds(self, fold: Fold) -> Fold:
        """For least squares: the fold without the terms that their signs hold at 0."""
        none = self.penalties(fold, np.zeros(1))
        if not none.first.has_corners:
            return fold
        factorization = fold.factorization()
        if len(factorization.aliased):
            slopes = signed_vertex(factorization, none.first)
        else:
            slopes = quadratic_path(fold.quadratic, none, None).coef[0]
        return fold.keeping(none.first.is_free(slopes))

    def _null_coef(self, fold: Fold) -> Floats:
        coef = np.zeros(fold.encoding.stack.width)
        if fold.encoding.intercept:
            [coef[0]] = self.best_constant(fold)
        return coef

    def _by_newton(
        self,
        folds: Sequence[Fold],
        encodings: Sequence[Encoding],
        penalties: Sequence[PenaltyPath],
        starts: Starts,
    ) -> list[Path]:
        if self.loss.outputs > 1:
            shares = [self._scanned_guess(fold) for fold in folds]
            return class_paths(folds, encodings, shares, penalties, starts, self.is_rough)
        losses, runs = self._smooth_losses(folds), []
        for fold, loss, encoding, path, start in zip(
            folds, losses, encodings, penalties, starts, strict=True
        ):
            hessian = None
            if start is None:
                start = self._null_coef(fold)
                # Where every row is predicted alike, the Hessian is a multiple of the Gram matrix.
                # Offsets leave it about that.
                if encoding.intercept and self.plan.form is Form.DENSE:
                    gram = fold.quadratic.gram
                    assert isinstance(gram, DenseGram)
                    curvature = loss.null_curvature(encoding.marginals.target_mean)
                    hessian = gram.scaled(curvature, encoding.inverse_scale > 0)
            is_only_scored = len(path) > 1 or self.is_rough
            tolerance = newton.Tolerance.of(
                encoding.rows, is_only_scored, loss.unit(encoding.marginals)
            )
            runs.append(newton.newton_path(start, path, tolerance, hessian))
            fold.shed()
        return newton.run_together(
            runs, functools.partial(answer_by_scan, losses, folds, encodings)
        )


def least_squares(fold: Fold, precise: bool = False) -> Path:
    if fold.encoding.absorbed:
        coef = fold.quadratic.with_intercept(fold.within.least_squares())
        return Path.exact(coef[None], "block elimination")
    factorization = fold.factorization(precise)
    coef = fold.quadratic.with_intercept(factorization.least_squares(fold.encoding.stack.width))
    return Path.exact(coef[None], "QR" if factorization.by_qr else "Cholesky")
