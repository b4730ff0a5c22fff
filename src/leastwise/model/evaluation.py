"""A model's parameters, arranged to act on the batches of one table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from leastwise.arrays import Flags, Floats, Ints, Numbers, is_sparse, runs
from leastwise.linalg.design import Design
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.losses.links import IDENTITY, LOGIT
from leastwise.model.answers import Answers, in_units, predictions
from leastwise.model.intervals import ExactIntervals, ResidualIntervals
from leastwise.model.parameters import Parameters
from leastwise.tables import MISSING, Column
from leastwise.tables.extremes import extremes
from leastwise.terms.basis import Basis
from leastwise.terms.cells import Cells
from leastwise.terms.predictor import Predictor, average_unseen
from leastwise.terms.sizes import Sizes
from leastwise.terms.term import Entry, columns_of


class Asked(NamedTuple):
    """An interval."""

    level: float
    is_of_mean: bool


class LinearPart:
    """The linear predictor, on `columns`: the model's own, as some table has them.

    Terms that are not among the `entries` count as 0.
    """

    def __init__(
        self, parameters: Parameters, columns: Sequence[Column], entries: Sequence[Entry]
    ) -> None:
        self.basis = Basis(columns, entries, parameters.basis.stats)
        stack = self.basis.stack
        place_of = np.full(parameters.basis.stack.width + 1, -1)
        place_of[parameters.basis.positions_of(self.basis)] = np.arange(stack.width)
        places = place_of[parameters.terms]
        self._terms, self._places = np.flatnonzero(places > 0), places[places > 0]
        # Numbers are centred before they are weighed; an indicator's mean goes to the intercept.
        is_number = self._places <= stack.number_count
        self._centre, self.uncentred = np.zeros(stack.dense), parameters.means.copy()
        self._centre[self._places[is_number]] = parameters.means[self._terms[is_number]]
        self.uncentred[self._terms[is_number]] = 0
        shares = [parameters.stats[column].shares for column in self.basis.categories]
        self._shares = np.concatenate([np.empty(0), *shares])
        low, high = parameters.ranges[:, self.basis.plain]
        self._near_zero = (
            bool((np.abs(high) <= 100 * (high - low)).all()) and not self.basis.computed
        )
        self.mean = self.predictor(np.column_stack([parameters.baseline, parameters.weights]))

    def predictor(self, weights: Floats) -> Predictor:
        """From rows of weights on (1, terms - means)."""
        stack = self.basis.stack
        coef = np.zeros((len(weights), stack.width))
        coef[:, self._places] = weights[:, 1 + self._terms]
        coef[:, 0] = weights[:, 0] - weights[:, 1:] @ self.uncentred
        if stack.slots:
            average_unseen(stack, coef, self._shares)
        return Predictor(self.basis, self._centre, coef, self._near_zero)


class Evaluator:
    """`columns` are the model's, as read from the table: with its gaps, and some perhaps unused."""

    def __init__(
        self, parameters: Parameters, columns: Sequence[Column], is_linear: bool = False
    ) -> None:
        """If it `is_linear`, a model with a link answers with its linear predictors."""
        self._is_linear = is_linear
        self._target, self._loss = parameters.target, parameters.loss
        self._intervals, self._log = parameters.intervals, parameters.log
        self._band = parameters.mean_band
        entries = [
            entry
            for entry in parameters.basis.entries
            if all(columns[at].role != "unused" for at in columns_of(entry))
        ]
        self.linear = LinearPart(parameters, columns, entries)
        roles = [column.role for column in columns]
        self._numbers = np.flatnonzero(np.isin(roles, ("number", "date")))
        low, high = parameters.ranges[:, self._numbers]
        self._bounds = low - (high - low) / 2, high + (high - low) / 2
        self._is_unseen = {
            at: _unseen_slots(parameters.stats[at].shares)
            for at, role in enumerate(roles)
            if role == "category"
        }

    def is_within_bounds(self, ranges: Floats) -> bool:
        """Whether a table with these ranges is known to hold no far-out value."""
        (low, high), (least, most) = ranges.take(self._numbers, axis=1), self._bounds
        return int(np.count_nonzero((low >= least) & (high <= most))) == len(low)

    def outputs(self, cells: Cells, design: Design, is_within_bounds: bool) -> tuple[Floats, Ints]:
        """Without any offset; and counts: each input's unseen levels or far-out values, and last
        the predictions that met the ceiling."""
        outputs = self.linear.mean(design)
        outputs = self._log(outputs) if self._log else outputs
        capped = np.count_nonzero(outputs >= self._log.ceiling) if self._log else 0
        return outputs, np.append(self._strange(cells, design, is_within_bounds), capped)

    def answers(
        self,
        design: Design,
        outputs: Floats,
        asked: Asked | None,
        weights: Floats | None,
        sizes: Sizes,
    ) -> Answers:
        link, offsets = self._loss.link, sizes.offsets
        linear = outputs if offsets is None else outputs + offsets
        if self._is_linear and link is not IDENTITY:
            return {str(at): each for at, each in enumerate(linear)}
        answers = predictions(self._target, self._loss, linear, sizes.trials)
        if asked is None:
            return answers
        trials, added = (
            1.0 if sizes.trials is None else sizes.trials,
            0.0 if offsets is None else offsets,
        )
        if asked.is_of_mean:
            ends = [
                link.to_mean(each) * trials
                for each in self._band_ends(design, linear[0], asked.level)
            ]
        elif link is IDENTITY:
            ends = [each + added for each in self._ends(design, outputs[0], asked.level, weights)]
        else:
            ends = list(self._ends_in_range(link.to_mean(linear[0]), trials, asked.level))
        low, high = (in_units(self._target, each, asked.is_of_mean) for each in ends)
        return answers | {"low": low, "high": high}

    def _ends_in_range(
        self, means: Floats, trials: Floats | float, level: float
    ) -> tuple[Floats, Floats]:
        intervals, loss = self._intervals, self._loss
        assert isinstance(intervals, ResidualIntervals)
        spreads = loss.spreads(means) / np.sqrt(np.maximum(trials, 1))
        ends = np.array(intervals.ends(means, spreads, level, keeps_sign=False))
        # A target that cannot be 0 gets no nearer to it than any row has been.
        least = means + spreads * intervals.quantiles[0] if loss.support.least > 0 else 0
        ends = (
            ends.clip(np.maximum(least, 0), 1 if loss.link is LOGIT else None)
            * trials
            * (means > 0)
        )
        low, high = np.rint(ends) if intervals.is_whole else ends
        return low, high

    def _ends(
        self, design: Design, linear: Floats, level: float, weights: Floats | None
    ) -> tuple[Floats, Floats]:
        intervals, transform = self._intervals, self._target.transform
        assert intervals is not None
        if not isinstance(intervals, ExactIntervals):
            # The sign of a logarithm, or of a count of days, is not the target's.
            is_shifted = self._target.date_unit or (transform and transform.undo(np.zeros(1))[0])
            return intervals.ends(linear, 1.0, level, keeps_sign=not is_shifted)
        variance = np.full(len(design), intervals.variance)
        if weights is not None:
            variance = intervals.own_variances(weights)
        variance += self._squares(intervals.root, design)
        reach = special.stdtrit(intervals.freedom, (1 + level) / 2) * np.sqrt(variance)
        return linear - reach, linear + reach

    def _band_ends(self, design: Design, linear: Floats, level: float) -> tuple[Floats, Floats]:
        assert self._band is not None
        (root, unknown, freedom), share = self._band, (1 + level) / 2
        variance = self._squares(root, design)
        if len(unknown):
            variance[self._squares(unknown, design) > 1e-8 * variance] = np.nan
        errors = special.ndtri(share) if freedom is None else special.stdtrit(freedom, share)
        reach = errors * np.sqrt(variance)
        return linear - reach, linear + reach

    def _squares(self, root: Floats, design: Design) -> Floats:
        predictor, squares = self.linear.predictor(root), np.empty(len(design))
        for run in runs(len(design), len(root), 1024):
            squares[run] = (predictor(design[run]) ** 2).sum(axis=0)
        return squares

    def _strange(self, cells: Cells, design: Design, is_within_bounds: bool) -> Ints:
        basis = self.linear.basis
        counts = np.zeros(len(basis.input_names), dtype=np.int64)
        if len(design) and not is_within_bounds:
            is_as_read = not basis.computed and np.array_equal(self._numbers, basis.plain)
            numbers = design.numbers if is_as_read else cells.numbers(self._numbers)
            counts[self._numbers] = _count_outside(numbers, *self._bounds)
        for column, is_unseen in self._is_unseen.items():
            slots = cells.codes(column).astype(np.intp) + FIRST_LEVEL
            counts[column] = np.count_nonzero(is_unseen.take(slots))
        return counts


def _unseen_slots(shares: Floats) -> Flags:
    is_unseen: Flags = shares == 0
    is_unseen[MISSING + FIRST_LEVEL] = False
    return is_unseen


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
