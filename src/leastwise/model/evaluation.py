"""A model's parameters, arranged to act on the batches of one table."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats, Ints, Numbers, is_sparse
from leastwise.design.basis import Basis
from leastwise.design.encoding import average_unseen
from leastwise.design.factors import TRANSFORMS, Factor, Term
from leastwise.design.layout import FIRST_LEVEL
from leastwise.design.piece import BatchCells
from leastwise.design.predictor import Predictor
from leastwise.design.rows import Rows, runs
from leastwise.model.parameters import ExactIntervals, Parameters
from leastwise.solvers.losses import probability
from leastwise.tables import MISSING, Column, as_dates
from leastwise.tables.extremes import extremes

Answers = dict[str, np.typing.NDArray[np.generic]]


class Evaluator:
    """`columns` are the model's, as read from the table: with its gaps, and some perhaps unused."""

    def __init__(self, parameters: Parameters, columns: Sequence[Column]) -> None:
        self.parameters = parameters
        terms = {
            term: at
            for at, term in enumerate(parameters.terms)
            if all(columns[factor.column].role != "unused" for factor in term)
        }
        self.basis = basis = Basis(
            columns, _entries(list(terms)), dict(enumerate(parameters.lessons))
        )
        layout = basis.layout
        placed = {basis.term(position): position for position in basis.order.tolist()}
        self._terms = np.array([at for term, at in terms.items() if term in placed], dtype=np.intp)
        self._stack = np.array([placed[term] for term in terms if term in placed], dtype=np.intp)
        numbers = self._stack < layout.numbers
        self._centre = np.zeros(layout.one)
        self._centre[self._stack[numbers]] = parameters.means[self._terms[numbers]]
        self._uncentred = parameters.means.copy()
        self._uncentred[self._terms[numbers]] = 0
        self._shares = np.array(
            [s for at in basis.categories for s in parameters.lessons[at].shares]
        )
        self._numbers = np.array(
            [at for at, each in enumerate(columns) if each.role in ("number", "date")],
            dtype=np.intp,
        )
        self._categories = [at for at, each in enumerate(columns) if each.role == "category"]
        low, high = parameters.low[self._numbers], parameters.high[self._numbers]
        self._bounds = low - (high - low) / 2, high + (high - low) / 2
        self._near_zero = bool((np.abs(high) <= 100 * (high - low)).all()) and not basis.derived
        self._mean = self._predictor(np.append(parameters.baseline, parameters.weights)[None])

    def _predictor(self, weights: Floats) -> Predictor:
        layout = self.basis.layout
        coefficients = np.zeros((len(weights), layout.width))
        coefficients[:, self._stack] = weights[:, 1 + self._terms]
        coefficients[:, layout.one] = weights[:, 0] - weights[:, 1:] @ self._uncentred
        if layout.slots:
            average_unseen(self.basis, coefficients, self._shares)
        return Predictor(self.basis, self._centre, coefficients, self._near_zero)

    def is_within_bounds(self, ranges: Floats) -> bool:
        """Whether a table with these ranges is known to hold no far-out value."""
        (low, high), (least, most) = ranges.take(self._numbers, axis=1), self._bounds
        return int(np.count_nonzero((low >= least) & (high <= most))) == len(low)

    def __call__(
        self, cells: BatchCells, level: float | None, is_within_bounds: bool
    ) -> tuple[Answers, Ints]:
        """The columns of the output, and each input's count of unseen levels or far-out values."""
        rows, target = self.basis.rows(cells), self.parameters.target
        fitted = self._mean(rows)[0]
        strange = self._strange(cells, rows, is_within_bounds)
        if target.classes:
            labels = np.array(target.classes)[(fitted > 0).astype(np.intp)]
            return {"prediction": labels, "probability": probability(fitted)}, strange
        answers = {"prediction": fitted}
        if level is not None:
            below, above = self._margins(rows, level)
            answers |= {"low": fitted + below, "high": fitted + above}
        if target.transform:
            answers = {
                name: TRANSFORMS[target.transform].undo(each) for name, each in answers.items()
            }
        if target.correction is not None:
            mean, shift = answers["prediction"], float(target.transform == "log1p")
            summed = target.transform == "sqrt"
            answers["prediction"] = (
                mean + target.correction if summed else (mean + shift) * target.correction - shift
            )
        if target.date_unit:
            answers = {name: as_dates(days, target.date_unit) for name, days in answers.items()}
        return dict(answers), strange

    def _margins(self, rows: Rows, level: float) -> tuple[Floats | float, Floats | float]:
        intervals = self.parameters.intervals
        assert intervals is not None
        if isinstance(intervals, ExactIntervals):
            from scipy import special

            root, variance = self._predictor(intervals.root), np.full(len(rows), intervals.variance)
            for run in runs(len(rows), len(intervals.root), 1024):
                variance[run] += (root(rows[run]) ** 2).sum(axis=0)
            reach = special.stdtrit(intervals.freedom, (1 + level) / 2) * np.sqrt(variance)
            return -reach, reach
        # A new residual is equally likely to fall in each of the count + 1 gaps between them.
        ranks = np.linspace(1, intervals.residuals, len(intervals.quantiles)) / (
            intervals.residuals + 1
        )
        below, above = np.interp([(1 - level) / 2, (1 + level) / 2], ranks, intervals.quantiles)
        return below, above

    def _strange(self, cells: BatchCells, rows: Rows, is_within_bounds: bool) -> Ints:
        counts = np.zeros(len(self.basis.inputs), dtype=np.int64)
        if len(rows) and not is_within_bounds:
            as_read = not self.basis.derived and np.array_equal(self._numbers, self.basis.plain)
            numbers = rows.numbers if as_read else cells.numbers(self._numbers)
            counts[self._numbers] = _count_outside(numbers, *self._bounds)
        for column in self._categories:
            unseen = np.array(self.parameters.lessons[column].shares) == 0
            unseen[MISSING + FIRST_LEVEL] = False
            counts[column] = np.count_nonzero(unseen.take(cells.codes(column) + FIRST_LEVEL))
        return counts


def _entries(terms: Sequence[Term]) -> list[int | Term]:
    """Whole columns where the stack has a faster form for their terms."""
    plain = {term[0].column for term in terms if term == (Factor(term[0].column),)}
    entries: dict[int | Term, None] = {}
    for term in terms:
        column, function, _ = term[0]
        whole = function == "level" or (function in ("value", "missing") and column in plain)
        entries[column if whole and len(term) == 1 else term] = None
    return list(entries)


def _count_outside(numbers: Numbers, low: Floats, high: Floats) -> Ints:
    if is_sparse(numbers):
        outside = (numbers.data < low[numbers.indices]) | (numbers.data > high[numbers.indices])
        return np.bincount(numbers.indices[outside], minlength=len(low))
    counts = np.zeros(len(low), dtype=np.int64)
    for run in runs(len(numbers), len(low) // 4):
        least, most = extremes(numbers[run])
        for column in np.flatnonzero((least < low) | (most > high)).tolist():
            values = numbers[run, column]
            counts[column] += np.count_nonzero((values < low[column]) | (values > high[column]))
    return counts
