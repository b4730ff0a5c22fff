"""Average marginal effects and adjusted means: the fitted rows' mean prediction, with one column
changed. Their errors come by the delta method."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, dense
from leastwise.data.piece import Piece
from leastwise.errors import InputError, suggestion
from leastwise.inference.estimate import Estimate
from leastwise.inference.row_scores import scan_fitted
from leastwise.inference.table import Inference
from leastwise.linalg.design import Design
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.losses import Loss
from leastwise.losses.multinomial import softmax
from leastwise.tables import find_column, has_column
from leastwise.terms.category import level_names, present_codes
from leastwise.terms.cells import Cells, column_numbers
from leastwise.terms.predictor import Predictor
from leastwise.terms.transform import Transform

# Of a column's spread. A central difference then errs by about 1e-10, as does round-off.
_STEP = 1e-5


class Margins(NamedTuple):
    names: list[str]
    estimate: Estimate  # for several classes, each name has an entry for each


@dataclass(frozen=True)
class _Changed:
    """Cells in which one column has other values."""

    cells: Cells
    column: int
    values: Floats | Ints

    @property
    def row_numbers(self) -> Ints:
        return self.cells.row_numbers

    def numbers(self, columns: Ints) -> Floats:
        numbers = np.array(dense(self.cells.numbers(columns)), dtype=np.float64)
        numbers[:, columns == self.column] = self.values[:, None]
        return numbers

    def codes(self, column: int) -> Ints:
        return self.values.astype(np.intp) if column == self.column else self.cells.codes(column)


@dataclass(frozen=True)
class _Response:
    """What is sent to the rows: the mean of the target in its own units."""

    predictor: Predictor
    loss: Loss
    transform: type[Transform] | None
    correction: float | None
    is_weighted: bool

    def weights(self, piece: Piece) -> Floats:
        return piece.weights_or_ones() if self.is_weighted else np.ones(len(piece))

    def design(
        self, piece: Piece, column: int, values: Floats | Ints, is_nudge: bool = False
    ) -> Design:
        changed = _Changed(piece.cells, column, values)
        return self.predictor.basis.design(changed, piece.cells if is_nudge else None)

    def totals(self, piece: Piece, design: Design, weights: Floats) -> Floats:
        """Outputs × (the weighted total of the means, and its slope in each coefficient)."""
        linear = piece.offset(self.predictor(design))
        means, slopes = self._means(linear + (0 if piece.subtracted is None else piece.subtracted))
        sums = design.sums(self.predictor.centre, slopes.reshape(-1, len(piece)) * weights)
        return np.column_stack([means @ weights, sums.reshape(len(means), -1)])

    def _means(self, linear: Floats) -> tuple[Floats, Floats]:
        if self.loss.outputs > 1:
            chances, _ = softmax(linear)
            return chances, chances[:, None] * (np.eye(len(chances))[:, :, None] - chances)
        if self.transform is None:
            means = self.loss.link.to_mean(linear)
            return means, self.loss.link.slope(means)
        means, slopes = self.transform.undo(linear), self.transform.undo_slope(linear)
        if self.correction is None:
            return means, slopes
        factor = self.correction if self.transform.is_logarithm else 1
        return self.transform.to_mean(means, self.correction), slopes * factor


# From a piece, its total weight and then its totals, for one entry of a table.
_Entry = Callable[[Piece], Floats]


class Averager:
    """`correction` is the smearing estimate of a transformed target, which is taken as known."""

    def __init__(self, inference: Inference, correction: float | None) -> None:
        self._inference, self._final = inference, inference.rows.final
        rows, schema = inference.rows, self._final.fold.dataset.schema
        self._encoding, self._absorbed = self._final.encoding, schema.recipe.absorbed
        is_weighted = rows.weights_are != "precision"
        self._response = _Response(
            self._final.predictor, rows.trainer.loss, schema.transform, correction, is_weighted
        )

    def effects(self) -> Margins:
        return self._averaged(
            dict(
                entry
                for column in range(len(self._encoding.inputs))
                if column not in self._absorbed
                for entry in self._effects_of(column)
            )
        )

    def means(self, name: str) -> Margins:
        inputs = self._encoding.inputs
        positions = {each.name: at for at, each in enumerate(inputs)}
        if self._absorbed:
            raise InputError("With fixed effects, only differences have errors. Use effects.")
        if not has_column(name, positions):
            raise InputError(f'"{name}" is not a feature. {suggestion(name, positions)}')
        column = find_column(name, positions)
        if inputs[column].role == "category":
            values = {
                inputs[column].levels[code] if code >= 0 else "(missing)": code
                for code in self._codes(column)
            }
        elif self._survey(column).is_flag:
            values = {"0": 0, "1": 1}
        else:
            raise InputError(
                f'Means need a category, or 0 and 1, but "{name}" holds other numbers. '
                f"Write factor({name}), or use effects."
            )
        return self._averaged(
            {level: _at_value(self._response, column, value) for level, value in values.items()}
        )

    def _codes(self, column: int) -> list[int]:
        """Of the levels that have rows, with any gap last."""
        size = len(self._encoding.inputs[column].levels) + FIRST_LEVEL
        counts = scan_fitted(
            self._final,
            lambda piece: np.bincount(
                piece.cells.codes(column).astype(np.intp) + FIRST_LEVEL, minlength=size
            ),
            operator.add,
        )
        codes: list[int] = present_codes(counts).tolist()
        return codes

    def _survey(self, column: int) -> _Survey:
        return scan_fitted(
            self._final,
            lambda piece: _Survey.of(column_numbers(piece.cells, column)),
            _Survey.merged,
        )

    def _effects_of(self, column: int) -> Iterator[tuple[str, _Entry]]:
        own, response = self._encoding.inputs[column], self._response
        if own.role == "category":
            codes = self._codes(column)
            chosen = self._final.fold.dataset.schema.recipe.references.get(column)
            codes.remove(
                reference := chosen if chosen is not None and chosen in codes else codes[0]
            )
            for name, code in zip(level_names(own, codes), codes, strict=True):
                yield name, _at_value(response, column, code, reference)
        elif (survey := self._survey(column)).is_flag:
            yield own.name, _at_value(response, column, 1, 0)
        elif survey.low < survey.high:
            yield own.name, _slope(response, column, survey)

    def _averaged(self, entries: dict[str, _Entry]) -> Margins:
        encoding, asked = self._encoding, list(entries.values())
        if not asked:
            return Margins([], self._inference.estimate.on(np.arange(0)))
        totals = scan_fitted(
            self._final, lambda piece: np.array([entry(piece) for entry in asked]), operator.add
        )
        averages = (totals[..., 1:] / totals[..., :1]).reshape(-1, totals.shape[-1] - 1)
        # From the stack at its centre to the columns as they were read.
        slopes = averages[:, 1:].reshape(len(averages), -1, encoding.stack.width).copy()
        slopes[..., : encoding.stack.dense] += slopes[..., :1] * encoding.centre
        estimate = self._inference.estimate.combined(
            slopes.reshape(len(averages), -1), averages[:, 0]
        )
        return Margins(list(entries), estimate)


class _Survey(NamedTuple):
    low: float
    high: float
    is_flag: bool

    @staticmethod
    def of(values: Floats) -> _Survey:
        values = values[~np.isnan(values)]
        is_flag = bool(np.isin(values, (0, 1)).all())
        return _Survey(
            float(values.min(initial=np.inf)), float(values.max(initial=-np.inf)), is_flag
        )

    def merged(self, other: _Survey) -> _Survey:
        return _Survey(
            min(self.low, other.low), max(self.high, other.high), self.is_flag and other.is_flag
        )


def _with_weight(weights: Floats, totals: Floats) -> Floats:
    return np.column_stack([np.full(len(totals), weights.sum()), totals])


def _at_value(response: _Response, column: int, value: int, less: int | None = None) -> _Entry:
    """The mean with every row at that value, less the same at another."""

    def entry(piece: Piece) -> Floats:
        weights = response.weights(piece)

        def at(own: int) -> Floats:
            return response.totals(
                piece, response.design(piece, column, np.full(len(piece), own)), weights
            )

        return _with_weight(weights, at(value) if less is None else at(value) - at(less))

    return entry


def _slope(response: _Response, column: int, survey: _Survey) -> _Entry:
    """The mean derivative over the rows that have a value, without any comparison's step."""

    def entry(piece: Piece) -> Floats:
        values, span = column_numbers(piece.cells, column), survey.high - survey.low
        # Near 0 a logarithm is steep, and at 0 a root has only one side.
        reach = _STEP * np.where(
            values == 0, span, np.minimum(np.abs(values), span) if survey.low >= 0 else span
        )
        low, high = (
            np.where(values == 0, np.maximum(-reach, survey.low), values - reach),
            values + reach,
        )
        weights = response.weights(piece) * ~np.isnan(values)
        per_unit = np.nan_to_num(weights / (high - low))
        sides = (response.design(piece, column, each, is_nudge=True) for each in (high, low))
        above, below = (response.totals(piece, each, per_unit) for each in sides)
        return _with_weight(weights, above - below)

    return entry
