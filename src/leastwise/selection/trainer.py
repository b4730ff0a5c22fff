"""Fitting a path of strengths in each fold, with the solver that suits the problem."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats
from leastwise.design.blocks import Split
from leastwise.design.encoding import Encoding
from leastwise.errors import InputError
from leastwise.progress import report_progress
from leastwise.scan import Threads
from leastwise.selection.folds import WIDEST_MOMENTS, Fold, Summaries
from leastwise.selection.guards import without_inflated_scales
from leastwise.solvers import logistic
from leastwise.solvers.curvature import EXPLICIT_SPARSE_TERMS, Hessian
from leastwise.solvers.descent import Schedule, descend
from leastwise.solvers.descent_rows import descend_rows
from leastwise.solvers.lasso import lasso_path
from leastwise.solvers.logistic_scan import answer_by_scan
from leastwise.solvers.losses import Loss
from leastwise.solvers.matrix import Matrix, stays_sparse
from leastwise.solvers.on_rows import solve_rows
from leastwise.solvers.path import Path
from leastwise.solvers.penalty import Penalty, Strengths
from leastwise.solvers.ridge import ridge_path

T = TypeVar("T")

# Smaller problems spend their time in the interpreter, where threads only get in each other's way.
_THREADED_TERMS = 80
_THREADED_CELLS = 200_000
# As many cells as may be held by choice, where streaming would also serve.
_HELD_CELLS = 10_000_000


def holds_rows(loss: Loss, wide: bool, descends: bool) -> bool:
    """Whether the solver needs every row in memory."""
    return wide or not (loss.name == "mse" or (loss.name == "logistic" and not descends))


@dataclass(frozen=True)
class Trainer:
    summaries: Summaries
    loss: Loss
    penalty: Penalty
    threads: Threads
    standardize: bool
    _folds: dict[Split, Fold] = field(default_factory=dict)

    def fold(self, split: Split) -> Fold:
        """Centred even if not standardised, since that cannot change the optimum."""
        intercept = self.summaries.dataset.schema.recipe.intercept
        if split not in self._folds:
            fold = self.summaries.fold(split, self.standardize, intercept)
            is_logistic_ridge = self.loss.name == "logistic" and self.penalty.kind == "l2"
            rescales = is_logistic_ridge and self.standardize and intercept
            self._folds[split] = without_inflated_scales(fold) if rescales else fold
        return self._folds[split]

    def descended(self, fold: Fold) -> Fold:
        """The fold as gradient descent sees it, since centring does change its route."""
        return fold if self.standardize else self.summaries.fold(fold.split, False, False)

    def paths(
        self, folds: Sequence[Fold], values: Floats, schedule: Schedule | None = None
    ) -> list[Path]:
        """Fit each fold at each λ, which must fall. A schedule asks for gradient descent."""
        if schedule:
            return self.each(folds, lambda fold: self._descend(fold, values, schedule))
        stages = [stage for stage in (values[values > 0], values[values == 0]) if len(stage)]
        solved = [self._solve(folds, stage) for stage in stages]
        return [Path.joined(paths) for paths in zip(*solved, strict=True)]

    def strengths(self, fold: Fold, values: Floats) -> Strengths:
        scale = 1.0 if self.loss.name == "logistic" else fold.encoding.target_scale
        return self.penalty.strengths(values, scale)

    def each(self, folds: Sequence[Fold], work: Callable[[Fold], T]) -> list[T]:
        """Do `work` on every fold, on threads if it is large."""
        encoding = folds[0].encoding
        terms, results = len(encoding.terms), list[T]()
        large = terms >= _THREADED_TERMS or (
            self.loss.name != "mse" and terms * encoding.marginals.rows >= _THREADED_CELLS
        )

        def on_fold(fold: Fold, _: int) -> T:
            result = work(fold)
            fold.shed()
            return result

        for result in (self.threads if large else Threads(1)).stream(on_fold, folds):
            results.append(result)
            report_progress("Fitting", len(results), len(folds), "models")
        return results

    def matrix(self, fold: Fold, encoding: Encoding | None = None) -> Matrix:
        return Matrix.of(self.summaries.training_rows(fold), encoding or fold.encoding)

    def _descend(self, fold: Fold, values: Floats, schedule: Schedule) -> Path:
        own, strengths = self.descended(fold), self.strengths(fold, values)
        if holds_rows(self.loss, self.summaries.wide, descends=True):
            path = descend_rows(self.matrix(own), self.loss, strengths, schedule)
        else:
            path = descend(own.quadratic, own.encoding.intercept, strengths, schedule)
        if own is not fold:
            path.weights[:, 0] += path.weights[:, 1:] @ fold.encoding.origins
        return path

    def _solve(self, folds: Sequence[Fold], values: Floats) -> list[Path]:
        if not values[0] and self.summaries.wide:
            raise InputError(
                f"With {len(folds[0].encoding.terms):,} terms a penalty is needed: an unpenalised "
                f"fit takes fewer terms than rows, and at most {WIDEST_MOMENTS:,}. "
                "Use --penalty l2 or l1, with λ above 0."
            )
        if holds_rows(self.loss, self.summaries.wide, descends=False) or (
            values[0] and self._has_many_levels()
        ):
            return self.each(folds, lambda fold: self._on_rows(fold, values))
        if self.loss.name == "logistic":
            return self._logistic(folds, values)
        return self.each(folds, lambda fold: self._on_moments(fold, values))

    def _has_many_levels(self) -> bool:
        """Whether a logistic fit is better off with sparse rows than with a huge Hessian."""
        layout, dataset = self.summaries.layout, self.summaries.dataset
        is_sparse = (
            stays_sparse(layout, dataset.main.table.sparse) and layout.width > EXPLICIT_SPARSE_TERMS
        )
        cells = dataset.rows * (
            len(layout.slot_counts) + layout.dense * (not dataset.main.table.sparse)
        )
        return self.loss.name == "logistic" and is_sparse and cells < _HELD_CELLS

    def _on_moments(self, fold: Fold, values: Floats) -> Path:
        if not values[0]:
            factor = fold.factor()
            return Path.exact(factor.least_squares(), "QR" if factor.by_qr else "Cholesky")
        strengths = self.strengths(fold, values)
        if strengths.selects:
            return lasso_path(fold.quadratic, strengths)
        return ridge_path(fold.quadratic, strengths.l2)

    def _on_rows(self, fold: Fold, values: Floats) -> Path:
        matrix = self.matrix(fold, _identified(fold, values))
        return solve_rows(matrix, self.loss, self.strengths(fold, values))

    def _logistic(self, folds: Sequence[Fold], values: Floats) -> list[Path]:
        runs, training = [], []
        for fold in folds:
            encoding = _identified(fold, values)
            share = encoding.target_mean if encoding.intercept else 0.5
            start = np.append(logistic.log_odds(share), np.zeros(len(encoding.terms)))
            # Where every weight is 0, the Hessian is a multiple of the moments.
            live = np.append(True, encoding.inverse_scale > 0)
            gram = fold.quadratic.augmented(encoding.intercept) * live * live[:, None]
            hessian = Hessian(share * (1 - share) * gram)
            runs.append(logistic.newton_path(start, self.strengths(fold, values), hessian))
            training.append((fold.split, encoding))
            fold.shed()
        answer = functools.partial(answer_by_scan, self.summaries.dataset, training)
        return logistic.run_together(runs, answer)


def _identified(fold: Fold, values: Floats) -> Encoding:
    """With no penalty, aliased terms are left out, as they are from least squares."""
    if values[0]:
        return fold.encoding
    dropped = np.ones(len(fold.encoding.terms), dtype=bool)
    dropped[fold.factor().kept] = False
    return fold.encoding.without(dropped)


def require_room_for_rows(summaries: Summaries, loss: Loss, threads: int) -> None:
    dataset = summaries.dataset
    layout = summaries.layout
    sparse = dataset.main.table.sparse
    width = (
        layout.dense + 3 * len(layout.slot_counts) if stays_sparse(layout, False) else layout.width
    )
    copies = min(threads, dataset.plan.runs)
    per_row = 40 * copies + (0 if sparse else width * (1 + 2 * copies))
    what = "A table this wide" if summaries.wide else f"This solver for --loss {loss.name}"
    limits.require_memory(
        8 * dataset.rows * per_row,
        f"{what} must hold all {dataset.rows:,} rows, which",
        "Fit a sample of the rows, or use --loss mse or logistic with --solver auto, which stream.",
    )
