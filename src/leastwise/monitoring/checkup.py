"""One pass over new rows, and what it shows, as plain values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats, Ints
from leastwise.errors import InputError
from leastwise.explain.scores import Scores
from leastwise.finding import Finding
from leastwise.model import PredictingModel
from leastwise.model.effects import Effects, column_sets
from leastwise.model.evaluation import Asked
from leastwise.model.histograms import Histogram
from leastwise.model.intervals import ResidualIntervals
from leastwise.model.labels import LabelReader, target_source
from leastwise.model.parameters import NO_RECORD, Parameters
from leastwise.monitoring import findings
from leastwise.monitoring.drift import Drift, DriftSums
from leastwise.monitoring.outcomes import Outcomes, OutcomeSums
from leastwise.tables import Batch, Column
from leastwise.terms.cells import BatchCells
from leastwise.terms.evaluation import Derived
from leastwise.terms.sizes import refuse_cells

_LEVEL = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class Checkup:
    known: Parameters
    source: str
    paths: tuple[Path, ...]  # the files read, which no output may replace
    rows: dict[str, int]  # read, and labelled
    scores: Scores | None
    spread: float | None
    bias: dict[str, Any] | None
    coverage: dict[str, float] | None
    drift: list[dict[str, Any]]
    pictures: dict[str, tuple[Histogram, Ints]]
    findings: list[Finding]

    @property
    def fitted_scores(self) -> dict[str, Any]:
        """Those that the model had when it was fitted, by part."""
        return dict((self.known.record or NO_RECORD).scores)

    def to_dict(self) -> dict[str, Any]:
        names = ("rows", "scores", "spread", "fitted_scores", "bias", "coverage", "drift")
        found = {"target": self.known.target.name, "scale": self.known.target.scale}
        return (
            found
            | {name: getattr(self, name) for name in names}
            | {"findings": [each.to_dict() for each in self.findings]}
        )


class _Sums(NamedTuple):
    drift: DriftSums
    outcomes: list[OutcomeSums]  # none without a target

    def merged(self, other: _Sums) -> _Sums:
        return _Sums(
            self.drift.merged(other.drift),
            list(map(OutcomeSums.merged, self.outcomes, other.outcomes, strict=True)),
        )


def check_up(
    model: PredictingModel, data: Any, target: Any, reading: dict[str, Any], paths: Sequence[Path]
) -> Checkup:
    known = model.parameters
    source, weighing = target_source(known.target), known.target.sources.get("weights")
    if isinstance(target, str):
        raise InputError(
            f'The target is read from "{source.name}". Only an array can stand for it.'
        )
    if target is not None and not source.is_plain:
        source = Derived.of(Column("(target)", "number"))
    optional = [*source.columns, *(weighing.columns if weighing else ())]
    table, rows = model.open(
        data, reading, (), optional, {} if target is None else {source.name: target}
    )
    if not table.rows:
        raise InputError("There are no rows to score.")
    is_labelled = all(column.name in table.positions for column in source.columns)
    labels = LabelReader(known.target, source, table) if is_labelled else None
    weights_at = table.positions.get(weighing.name) if weighing else None
    weights_name = weighing.name if weighing else ""
    is_listable = len(column_sets(known)) * known.loss.outputs <= limits.EFFECTS
    drift = Drift(known, table, Effects(known, rows.evaluator.linear) if is_listable else None)
    outcomes, asked = Outcomes(known), Asked(_LEVEL, False) if _has_intervals(known) else None

    def on_part(batch: Batch, index: int) -> _Sums:
        part = rows.part(batch, index)
        weights = _weights(part.cells, weights_at, weights_name)
        scored = (
            [outcomes.sums(part, rows.answers_of(part, asked), labels(part.cells), weights)]
            if labels
            else []
        )
        return _Sums(drift.sums(part, weights), scored)

    sums = table.scan("Scoring", on_part, _Sums.merged)
    if not sums.drift.weight:
        raise InputError(f'Every weight in "{weights_name}" is 0, which leaves no row to score.')
    scored = next((each for each in sums.outcomes if each.rows), None)
    found = Checkup(
        known=known,
        source=table.source,
        paths=(*paths, *table.paths),
        rows={"read": table.rows, "labelled": scored.rows if scored else 0},
        scores=outcomes.scores(scored) if scored else None,
        spread=outcomes.spread(scored) if scored else None,
        bias=outcomes.bias(scored) if scored else None,
        coverage={"level": _LEVEL, "share": scored.covered / scored.rows}
        if scored and asked
        else None,
        drift=drift.entries(sums.drift, table),
        pictures=drift.pictures(sums.drift, table),
        findings=[],
    )
    lacks_weights, claims = bool(weighing and scored) and weights_at is None, list[Finding]()
    if not lacks_weights:
        claims += findings.worse(known, found.scores, found.spread)
        claims += findings.biased(known, found.bias, found.rows["labelled"])
    claims += findings.coverage(known, found.coverage, found.rows["labelled"])
    claims += findings.drifted(known, found.drift, found.pictures, table.rows)
    claims += findings.lacking(known, found.pictures, lacks_weights)
    return replace(found, findings=[*claims, *table.findings])


def _has_intervals(known: Parameters) -> bool:
    intervals = known.intervals
    if isinstance(intervals, ResidualIntervals):
        return intervals.highest_level >= _LEVEL
    return intervals is not None


def _weights(cells: BatchCells, position: int | None, name: str) -> Floats:
    if position is None:
        return np.ones(cells.batch.size)
    weights = cells.numbers_at(position)
    why = "A weight must be 0 or more. Correct or remove the row."
    refuse_cells(~(weights >= 0), weights, name, cells.row_numbers, why)
    return weights
