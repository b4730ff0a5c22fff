"""The table that sets models side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.comparing.formats import FORMATS, STARRED, Cell, Grid, Line
from leastwise.comparing.scoring import score_alike
from leastwise.errors import InputError, joined
from leastwise.model import PredictingModel
from leastwise.model.parameters import NO_RECORD, Parameters, Record, TermRecord
from leastwise.present.phrases import ERRORS

_FIGURES = {
    "clusters": "clusters",
    "r2": "R²",
    "adjusted_r2": "adjusted R²",
    "within_r2": "within R²",
    "sigma": "residual error",
    "aic": "AIC",
}
_OPTIONS = {"where": "only rows where", "weights": "weights", "cluster": "clustered by"}
_SCORES = {"rmse": "RMSE", "mae": "MAE", "log_loss": "log loss", "accuracy": "accuracy"}


@dataclass(frozen=True, repr=False)
class Comparison:
    """Print it, or ask for another `format`."""

    models: Mapping[str, PredictingModel]
    scores: dict[str, dict[str, Any]] | None  # by model, on the rows that were given

    def format(self, name: str = "text") -> str:
        """As "text", "markdown", "latex" or "csv"."""
        if name not in FORMATS:
            raise InputError(
                f'There is no format "{name}". The formats are {joined(list(FORMATS))}.'
            )
        return FORMATS[name](self._grid())

    def __repr__(self) -> str:
        return self.format()

    def _grid(self) -> Grid:
        known = [model.parameters for model in self.models.values()]
        blocks = [list(_term_lines(known)), list(_fit_lines(known))]
        notes = []
        if any(line.is_error for line in blocks[0]):
            stars = ", ".join(f"{'*' * (3 - at)} p < {level}" for at, level in enumerate(STARRED))
            notes.append(f"Standard errors are in brackets. {stars}.")
        if self.scores:
            blocks.append(list(_score_lines(list(self.scores.values()))))
            notes.append(
                f"Scores are of {known[0].target.name} in the given rows, unweighted. They flatter "
                "a model that was fitted to those rows. A difference is from the first model, with "
                "its standard error for independent rows."
            )
        return Grid(list(self.models), [block for block in blocks if block], notes)


def compare(
    models: Mapping[str, PredictingModel], data: Any, reading: dict[str, Any]
) -> Comparison:
    given = [name for name, value in reading.items() if value is not None]
    if data is None and given:
        raise InputError(f"--{given[0]} would have no effect without --data.")
    scores = None if data is None else score_alike(list(models.values()), data, reading)
    return Comparison(models, dict(zip(models, scores, strict=True)) if scores else None)


def _terms(known: Parameters) -> dict[str, TermRecord]:
    record = known.record or NO_RECORD
    if record.terms or (record.absorbed and record.inference):
        return {term.name: term for term in record.terms}
    is_listed = ~np.isin(
        known.basis.sources[known.terms],
        [at for at, each in enumerate(known.columns) if each.name in record.absorbed],
    )
    names = known.basis.names(np.append(0, known.terms[is_listed]), known.columns)
    intercepts = known.baseline - known.weights @ known.means
    weights = np.column_stack([intercepts, known.weights[:, is_listed]]).T.tolist()
    classes = (
        [f"{each}: " for each in known.target.classes or ()] if known.loss.outputs > 1 else [""]
    )
    return {
        label + name: TermRecord(label + name, weight, None, None)
        for name, own in list(zip(names, weights, strict=True))[
            bool(record.absorbed or known.tables) :
        ]
        for label, weight in zip(classes, own, strict=True)
    }


def _term_lines(models: Sequence[Parameters]) -> Iterator[Line]:
    tables = list(map(_terms, models))
    for name in dict.fromkeys(name for table in tables for name in table):
        terms = [table.get(name) for table in tables]
        yield Line(name, list(map(_weight_cell, terms, models, strict=True)))
        errors = [Cell(term.se if term else None) for term in terms]
        if any(cell.value is not None for cell in errors):
            yield Line(name, errors, is_error=True)


def _weight_cell(term: TermRecord | None, known: Parameters) -> Cell:
    if term is None:
        return Cell(None)
    if known.tables or term.weight is None:
        return Cell("flexible" if known.tables else "absorbed")
    return Cell(term.weight, term.p)


def _fit_lines(models: Sequence[Parameters]) -> Iterator[Line]:
    records = [each.record or NO_RECORD for each in models]
    found = [record.inference or {} for record in records]
    values: dict[str, list[Any]] = {
        "target": [each.target.scale for each in models],
        "loss": [each.loss.name for each in models],
        "penalty": [None if each.penalty == "none" else each.penalty for each in models],
        "positive class": [_positive(each) for each in models],
        **{label: [_option(each, name) for each in records] for name, label in _OPTIONS.items()},
        "fixed effects": [", ".join(record.absorbed) or None for record in records],
        "errors": [ERRORS.get(str(each.get("errors"))) for each in found],
        "rows": [
            each.get("rows", record.rows or None)
            for each, record in zip(found, records, strict=True)
        ],
        **{label: [each.get(name) for each in found] for name, label in _FIGURES.items()},
    }
    # Likelihoods of different things cannot be compared.
    data = (values[label] for label in ("target", "rows", "only rows where", "weights"))
    if len({*zip(*data, strict=True)}) > 1:
        del values["AIC"]
    for label, own in values.items():
        if any(each is not None for each in own):
            yield Line(label, list(map(Cell, own)))


def _positive(known: Parameters) -> str | None:
    classes = known.target.classes
    return str(classes[1]) if classes and len(classes) == 2 else None


def _option(record: Record, name: str) -> str | None:
    value = record.options.get(name)
    return ", ".join(map(str, value)) if isinstance(value, list) else value and str(value)


def _score_lines(scores: Sequence[Mapping[str, Any]]) -> Iterator[Line]:
    names = [name for name in _SCORES if name in scores[0]]
    yield Line("rows scored", [Cell(each["rows"]) for each in scores])
    for name in names:
        yield Line(_SCORES[name], [Cell(each[name]) for each in scores])
    if len(scores) > 1:
        label = f"difference in {_SCORES[names[0]]}"
        yield Line(label, [Cell(each.get("difference")) for each in scores])
        yield Line(label, [Cell(each.get("se")) for each in scores], is_error=True)
