"""What a model keeps of its fit, to be compared with other models and with new rows."""

from collections.abc import Mapping

import numpy as np

from leastwise.arrays import Floats, is_sparse
from leastwise.explain.findings import Evidence
from leastwise.fitting.outcome import as_list, finite_or_none
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.model.histograms import Histogram
from leastwise.model.parameters import Record, TermRecord
from leastwise.options import Options
from leastwise.remedy import plain_value

# These tell of the machine, and not of the model.
_PRIVATE = ("test", "scheduler", "threads")
_MOST_ROWS, _MOST_COLUMNS = 2000, 1000


def describe_record(
    evidence: Evidence, given: Options, names: list[str], values: Mapping[str, Floats]
) -> Record:
    inference, table = evidence.inference, []
    if inference:
        columns = (as_list(values[name]) for name in ("weight", "se", "p"))
        table = list(map(TermRecord, names, *columns, strict=True))
    histograms, predictions = _histograms(evidence)
    return Record(
        rows=evidence.rows,
        scores=finite_or_none(evidence.card.scores),
        spread=finite_or_none(evidence.card.spread),
        inference=inference and finite_or_none(inference.overall),
        terms=table,
        absorbed=evidence.column_names(evidence.dataset.schema.recipe.absorbed),
        options={
            name: plain_value(each) for name, each in given.given().items() if name not in _PRIVATE
        },
        histograms=histograms,
        predictions=predictions,
    )


def _histograms(evidence: Evidence) -> tuple[dict[str, Histogram], Histogram | None]:
    """Of each column and of the prediction, from a sample of the rows that were fitted."""
    sample, encoding = evidence.residuals.sample, evidence.encoding
    rows = np.flatnonzero(sample.drawn & evidence.points.trained)
    if not len(rows):
        return {}, None
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False)
    design, basis = sample.design[rows], encoding.basis
    if evidence.loss.outputs == 1:
        predictions = Histogram.of_numbers((sample.fitted - sample.offsets)[rows])
    else:
        named = evidence.final.predictor(design).argmax(axis=0)
        predictions = Histogram.of_numbers(named.astype(np.float64))
    if is_sparse(design.numbers) or len(encoding.inputs) > _MOST_COLUMNS:
        return {}, predictions
    values = dict(zip(basis.plain.tolist(), design.numbers.T, strict=False))
    codes = design.slots - basis.stack.first_slots - FIRST_LEVEL
    values |= zip(basis.categories, codes.T, strict=True)
    values |= zip(basis.only_computed_from, sample.other_inputs[rows].T, strict=True)
    histograms = {
        column.name: Histogram.of_codes(values[at].astype(np.intp), column.levels)
        if column.role == "category"
        else Histogram.of_numbers(values[at].astype(np.float64))
        for at, column in enumerate(encoding.inputs)
        if at in values
    }
    return histograms, predictions
