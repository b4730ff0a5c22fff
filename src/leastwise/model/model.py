"""A model as it predicts and is saved."""

import math
import operator
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from leastwise.arrays import Floats
from leastwise.errors import InputError, PredictionWarning, counted
from leastwise.files import PathLike, write_text
from leastwise.losses.links import LOGIT
from leastwise.model.answers import Answers
from leastwise.model.effects import Effects
from leastwise.model.evaluation import Asked, Evaluator
from leastwise.model.intervals import ExactIntervals, ResidualIntervals
from leastwise.model.new_rows import NewRows
from leastwise.model.parameters import Parameters
from leastwise.model.size_reader import SizeReader
from leastwise.options import make_read_settings
from leastwise.tables import Column, Table, TrainedCodes, read_like, write_rows
from leastwise.terms.sizes import SIZE_DUTIES
lazy from leastwise.model import storage

GAPS_FILLED = "Gaps were filled from the training rows"
_MOST_NAMED = 50


class PredictingModel:
    """A fitted linear model with its whole encoding.

    `data` is anything that `fit` reads; columns are matched by name. The `reading` keywords are
    names, header, sheet, separator, encoding, na, literal, unreadable, threads and scheduler.
    A model with an exposure, an offset or trials reads that column too, unless a keyword of that
    name gives an array or one number in its place.
    """

    def __init__(
        self, parameters: Parameters, protected: Sequence[Path] = (), is_linear: bool = False
    ) -> None:
        """If it `is_linear`, a model with a link answers with its linear predictors."""
        self.parameters, self._is_linear = parameters, is_linear
        self._protected = tuple(protected)
        self._last: tuple[Sequence[Column], Evaluator] | None = None

    def __repr__(self) -> str:
        known = self.parameters
        return f"<leastwise model of {known.target.name!r}: {counted(len(known.terms), 'term')}>"

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.parameters.columns]

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of a model of classes. Of two, the second is the positive one."""
        return self.parameters.target.classes

    def predict(self, data: Any, **reading: Any) -> NDArray[Any]:
        """One prediction a row: a number, a date, or a class's label."""
        return self.answers(data, **reading)["prediction"]

    def predict_proba(self, data: Any, **reading: Any) -> Floats:
        """Each row's probability of the positive class; for a multinomial model, rows × classes."""
        if self.parameters.loss.link is not LOGIT:
            raise InputError("Only a logistic model gives probabilities. Use predict.")
        chances = list(self.answers(data, **reading).values())[1:]
        return np.asarray(np.column_stack(chances) if chances[1:] else chances[0], dtype=np.float64)

    def predict_interval(
        self, data: Any, level: float = 0.95, of: str = "row", **reading: Any
    ) -> NDArray[Any]:
        """Rows × (low, high): where a new value falls with probability `level`.

        With `of="mean"` it is the confidence band for the prediction itself.
        """
        answers = self.answers(data, level, of, **reading)
        return np.column_stack([answers["low"], answers["high"]])

    def answers(
        self, data: Any, interval: float | None = None, of: str = "row", **reading: Any
    ) -> Answers:
        """The columns that `leastwise predict` writes."""
        asked = self.asked(interval, of)
        table, rows = self.open(data, reading, optional=self.weight_columns(asked))
        parts, strange = zip(*table.stream(partial(rows.answers, asked)), strict=True)
        self.warn(table, sum(strange))
        if len(parts) == 1:
            return dict(parts[0])
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def write_predictions(
        self,
        data: Any,
        out: PathLike | None = None,
        keep: Sequence[str] = (),
        interval: float | None = None,
        of: str = "row",
        explain: bool = False,
        reasons: int = 0,
        **reading: Any,
    ) -> None:
        """Stream the predictions to a CSV or Parquet file, or to standard output."""
        asked, kept = self.asked(interval, of), [keep] if isinstance(keep, str) else keep
        table, rows = self.open(data, reading, kept, self.weight_columns(asked))
        compute = partial(rows.answers, asked)
        if explain or reasons:
            effects = Effects(self.parameters, rows.evaluator.linear, reasons)
            compute = partial(rows.explained_answers, asked, effects)
        self.warn(table, write_rows(table, compute, operator.add, out, self._protected))

    def explain(self, data: Any, reasons: int = 0, **reading: Any) -> Any:
        """An Arrow table: `baseline`, and then the effect of each column or pair.

        A row adds up to its prediction on the linear scale. `reasons` adds that many columns which
        name its largest effects.
        """
        table, rows = self.open(data, reading)
        effects = Effects(self.parameters, rows.evaluator.linear, reasons)
        parts, strange = zip(*table.stream(partial(rows.explanation, effects)), strict=True)
        self.warn(table, sum(strange))
        return pa.Table.from_batches([pa.record_batch(part) for part in parts])

    def to_json(self) -> str:
        return storage.dumps(self.parameters)

    def save(self, path: PathLike) -> None:
        """Write the model file, atomically, and never over the data that it was fitted to."""
        write_text(path, self.to_json(), self._protected)

    @cached_property
    def _needed(self) -> list[Column]:
        """The columns, with those that have no weight marked as unused."""
        known = self.parameters
        used = known.weights.any(axis=0)
        if band := known.mean_band:
            used |= band.root[:, 1:].any(axis=0)
        positions, basis = known.terms[used], known.basis
        products = positions[basis.sources[positions] < 0].tolist()
        sources = {*np.unique(basis.sources[positions]).tolist(), *basis.columns_behind(products)}
        sizes = [known.target.sources.get(duty) for duty in SIZE_DUTIES]
        for_sizes = {column.name for each in sizes if each for column in each.columns}
        return [
            column if at in sources or column.name in for_sizes else Column(column.name, "unused")
            for at, column in enumerate(known.columns)
        ]

    @cached_property
    def trained_codes(self) -> TrainedCodes | None:
        known, codes = self.parameters, self.parameters.missing_codes
        return codes and TrainedCodes(*codes, known.ranges)

    def open(
        self,
        data: Any,
        reading: dict[str, Any],
        keep: Sequence[str] = (),
        optional: Sequence[Column] = (),
        attached: Mapping[str, Any] | None = None,
    ) -> tuple[Table, NewRows]:
        """Read new rows: the inputs, any sizes, and those of the `optional` columns that are there.

        An `attached` array stands for the optional column of its name.
        """
        # An array has every column anyway, and skipping some would mean copying the rest.
        wanted = self.parameters.columns if isinstance(data, np.ndarray) else self._needed
        sizes, attached = SizeReader(self.parameters, reading), attached or {}
        if asked := {column.name for column in optional}:
            pairs = zip(self.parameters.columns, wanted, strict=True)
            wanted = [whole if whole.name in asked else own for whole, own in pairs]
        required = [*wanted, *sizes.required, *(each for each in optional if each.name in attached)]
        others = {each.name: each for each in (*sizes.optional, *optional)}
        for column in required if others else ():
            others.pop(column.name, None)
        settings = make_read_settings(**reading)
        arrays = {**sizes.arrays, **attached}
        table = read_like(data, required, settings, keep, arrays, list(others.values()))
        if self.trained_codes:
            table = self.trained_codes.apply(table, settings.literal)
        inputs, last = table.columns[: len(wanted)], self._last
        if last is None or last[0] != inputs:
            last = self._last = inputs, Evaluator(self.parameters, inputs, self._is_linear)
        return table, NewRows.of(self.parameters, table, last[1], sizes.on(table))

    def weight_columns(self, asked: Asked | None) -> list[Column]:
        intervals = self.parameters.intervals
        if not asked or asked.is_of_mean or not isinstance(intervals, ExactIntervals):
            return []
        return [Column(intervals.weights.column, "number")] if intervals.weights else []

    def asked(self, level: float | None, of: str) -> Asked | None:
        if of not in ("row", "mean"):
            raise InputError(f'--of is "row" or "mean", not "{of}".')
        if level is None:
            if of == "mean":
                raise InputError("--of would have no effect without --interval. Add it.")
            return None
        if not 0 < level < 1:
            raise InputError(f"--interval must lie between 0 and 1, such as 0.95; it is {level:g}.")
        if of == "row":
            self._check_row_interval(level)
        elif self.parameters.mean_band is None:
            raise InputError(
                "This model has no band for the mean. That takes standard errors (--penalty none), "
                "at most two classes and 1,000 terms, and no fixed effects."
            )
        return Asked(level, of == "mean")

    def _check_row_interval(self, level: float) -> None:
        if self.classes:
            raise InputError(
                "A model of classes has no intervals for a row; its probabilities say how sure it "
                "is."
            )
        intervals = self.parameters.intervals
        if intervals is None:
            raise InputError(
                "This model has no intervals: they need residuals on unseen rows. "
                "Fit it again with folds or a holdout, or on more rows."
            )
        if isinstance(intervals, ResidualIntervals) and level > intervals.highest_level:
            raise InputError(
                f"The residuals are worth {intervals.residuals:,} rows, which allow a level of at "
                f"most {math.floor(intervals.highest_level * 1e4) / 1e4:g}. Ask for less"
                + ", or fit with --penalty none for exact intervals"
                * self.parameters.loss.is_quadratic
                + "."
            )

    def warn(self, table: Table, strange: Any) -> None:
        """Of what was odd in the rows that were answered. `strange` is their parts' sum."""
        for finding in table.findings:
            warnings.warn(finding.message, PredictionWarning, stacklevel=4)
        strange, capped = strange[:-1], int(strange[-1])
        if capped:
            note = f"The prediction was held at its ceiling in {counted(capped, 'row')}."
            warnings.warn(note, PredictionWarning, stacklevel=4)
        gaps = [(each.name, each.missing) for each in table.columns[: len(strange)] if each.missing]
        if not gaps and not strange.any():
            return
        odd = [(table.columns[at], int(strange[at])) for at in np.flatnonzero(strange)]
        notes = (
            (GAPS_FILLED, gaps),
            (
                "Levels unseen in training were scored as the average level",
                [(each.name, count) for each, count in odd if each.role == "category"],
            ),
            (
                "Values lie far outside the training range, so those predictions may be poor",
                [(each.name, count) for each, count in odd if each.role != "category"],
            ),
        )
        for what, counts in notes:
            if counts:
                named = [f'"{name}" ({counted(count, "row")})' for name, count in counts]
                if len(named) > _MOST_NAMED:
                    named[_MOST_NAMED:] = [counted(len(named) - _MOST_NAMED, "more column")]
                warnings.warn(f"{what}: {', '.join(named)}.", PredictionWarning, stacklevel=4)
