"""The model file: versioned JSON that holds the whole encoding. See docs/model-file.md."""

import contextlib
import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from leastwise import limits
from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.files import PathLike
from leastwise.linalg.stack import FIRST_LEVEL
from leastwise.losses import LOSSES, Binomial, Logistic, Loss, Multinomial
from leastwise.losses.links import LOG, LearnedLog
from leastwise.model import document as entries
from leastwise.model.document import Document
from leastwise.model.expression_entries import (
    expression_entry,
    read_expression,
    read_source,
    source_entry,
)
from leastwise.model.histograms import Histogram
from leastwise.model.intervals import (
    Band,
    Bands,
    ExactIntervals,
    MeanBand,
    PrecisionWeights,
    ResidualIntervals,
)
from leastwise.model.parameters import MissingCodes, Parameters, Record, Target, TermRecord
from leastwise.model.table_entries import read_table_entry, table_entry
from leastwise.penalties import PENALTIES, Smoothness
from leastwise.tables import MISSING, Column
from leastwise.tables.missing_codes import code_of
from leastwise.terms.basis import basis_with
from leastwise.terms.computed import Computed
from leastwise.terms.evaluation import Derived
from leastwise.terms.kinds import FACTORS
from leastwise.terms.lookup import Lookup
from leastwise.terms.term import ColumnStats, Factor
from leastwise.terms.transform import TRANSFORMS
from leastwise.version import __version__

FORMAT = "leastwise-model"
VERSION = 2

_encode = json.JSONEncoder(allow_nan=False).encode


def dumps(model: Parameters) -> str:
    target, intervals = model.target, model.intervals
    factors = (factor for feature in model.basis.computed for factor in feature)
    expressions = dict.fromkeys(each for each in factors if isinstance(each, Computed))
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "target": _target_entry(target),
        "loss": model.loss.name,
        "quantile": None,
        **model.loss.parameters,
        "penalty": model.penalty,
        "strength": model.strength,
        "baseline": _by_output(model.baseline),
        "missing_codes": model.missing_codes and model.missing_codes._asdict(),
        "columns": list(map(_column_entry, model.columns, model.stats, strict=True)),
        "terms": [] if model.tables else list(_term_entries(model, list(expressions))),
        "expressions": list(map(expression_entry, expressions)),
        "tables": [table_entry(table, model.columns) for table in model.tables],
        "link": model.log and "log",
        "ceiling": model.log and model.log.ceiling,
        "intervals": intervals
        and {"kind": "exact" if isinstance(intervals, ExactIntervals) else "residual"}
        | _plain(intervals),
        "band": _plain(model.band),
        "record": model.record and _record_entry(model.record),
    }
    lines = (f' "{key}": {_written(value)}' for key, value in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _target_entry(target: Target) -> dict[str, Any]:
    sources = {duty: source_entry(each) for duty, each in target.sources.items()}
    transform = target.transform and target.transform.function
    return target._asdict() | {"transform": transform, "sources": sources}


def _record_entry(record: Record) -> dict[str, Any]:
    histograms = {name: each._asdict() for name, each in record.histograms.items()}
    return record._asdict() | {"histograms": histograms, "predictions": _plain(record.predictions)}


def _by_output(values: Floats) -> Any:
    """With the first axis last, or left out for a model of one output."""
    return (values[0] if len(values) == 1 else values.T).tolist()


def _plain(value: Any) -> Any:
    """Named tuples as objects, and arrays as lists."""
    if hasattr(value, "_asdict"):
        return {name: _plain(each) for name, each in value._asdict().items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def _written(value: Any) -> str:
    """One column or term a line, so that people can read the file and compare two of them."""
    if isinstance(value, list) and value:
        return "[\n  " + ",\n  ".join(map(_encode, value)) + "\n ]"
    return _encode(value)


def _column_entry(column: Column, stats: ColumnStats) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": column.name, "role": column.role}
    if column.role == "category":
        entry |= {"levels": column.levels, "shares": stats.shares[FIRST_LEVEL:].tolist()}
        entry["missing_share"] = float(stats.shares[MISSING + FIRST_LEVEL])
    else:
        span = None if math.isnan(stats.span[0]) else stats.span
        entry |= {"mean": stats.mean, "range": span, "knots": stats.knots}
    return entry | {"spelling": dict(column.spelling or {})}


def _term_entries(model: Parameters, expressions: Sequence[Factor]) -> Iterator[dict[str, Any]]:
    places = {factor: at for at, factor in enumerate(expressions)}
    names = model.basis.names(model.terms, model.columns)
    columns = names, _by_output(model.weights), model.means.tolist(), model.terms.tolist()
    for name, weight, mean, position in zip(*columns, strict=True):
        feature = model.basis.feature(position)
        factors = [
            (each.column, each.function, places.get(each, each.argument)) for each in feature
        ]
        yield {"name": name, "weight": weight, "mean": mean, "factors": factors}


def is_model_file(path: PathLike) -> bool:
    """Whether it starts as one does. A pipe is not looked into, since that would use it up."""
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        if (place := Path(path).expanduser()).is_file():
            with place.open("rb") as file:
                return bool(re.search(rb'"format":\s*"%b"' % FORMAT.encode(), file.read(200)))
    return False


def read(path: PathLike) -> Parameters:
    try:
        with Path(path).expanduser().open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            content = (
                b""
                if size > limits.MODEL_FILE_BYTES
                else file.read(size or limits.MODEL_FILE_BYTES)
            )
    except OSError as error:
        raise InputError(f'Cannot open the model "{path}": {error.strerror}.') from None
    if size > limits.MODEL_FILE_BYTES:
        raise InputError(
            f'"{path}" is over the {limits.MODEL_FILE_BYTES // 10**9} GB limit for a model file. '
            "Check that the model comes first, and the data second."
        )
    try:
        document = json.loads(content)
    except ValueError, RecursionError:
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(
            f'"{path}" is not a leastwise model, or is damaged. Make one with fit --save.'
        )
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(
            f'"{path}" has format version {version}, and this leastwise reads up to {VERSION}. '
            "Upgrade leastwise to open it."
        )
    try:
        return _parameters(msgspec.convert(document, Document))
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        raise InputError(
            f'The model "{path}" is damaged ({error}). Fit it and save it again.'
        ) from None


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"bad {what}")


def _parameters(document: Document) -> Parameters:
    _require(document.penalty in (*PENALTIES, Smoothness.name), "penalty")
    _require((document.link is None) == (document.ceiling is None), "link")
    if document.version == 1:
        # It does not say whether names such as x1 were an array's, and they were taken to be.
        for entry in document.columns:
            entry.spelling["array_width"] = str(len(document.columns))
    read = list(map(_column, document.columns))
    columns, stats = [each[0] for each in read], [each[1] for each in read]
    expressions = [read_expression(each, columns) for each in document.expressions]
    _require(len({column.name for column in columns}) == len(columns), "column names")
    features = [
        tuple(_factor(*each, columns, stats, expressions) for each in term.factors)
        for term in document.terms
    ]
    _require(not (features and document.tables), "tables")
    features += [(Lookup.of(read_table_entry(each, columns)),) for each in document.tables]
    basis, terms = basis_with(features, columns, dict(enumerate(stats)))
    _require(len(np.unique(terms)) == len(terms), "terms")
    loss = _loss(document)
    weights = [term.weight for term in document.terms] + [1.0] * len(document.tables)
    by_output = np.array([document.baseline, *weights])
    _require(by_output.shape[1:] == ((loss.outputs,) if loss.outputs > 1 else ()), "weights")
    by_output = np.atleast_2d(by_output.T)
    return Parameters(
        target=_target(document.target, loss),
        loss=loss,
        penalty=document.penalty,
        strength=document.strength,
        columns=columns,
        stats=stats,
        basis=basis,
        terms=terms,
        means=np.array([term.mean for term in document.terms] + [0.0] * len(document.tables)),
        weights=by_output[:, 1:],
        baseline=by_output[:, 0],
        intervals=_intervals(document.intervals, len(terms)),
        missing_codes=_missing_codes(document.missing_codes),
        log=None if document.ceiling is None else LearnedLog(document.ceiling),
        record=_record(document.record),
        band=_mean_band(document.band, len(terms)),
    )


def _record(entry: entries.RecordEntry | None) -> Record | None:
    if entry is None:
        return None
    return Record(
        rows=entry.rows,
        scores=entry.scores,
        spread=entry.spread,
        inference=entry.inference,
        terms=list(map(TermRecord._make, entry.terms)),
        absorbed=entry.absorbed,
        options=entry.options,
        histograms={name: _histogram(each) for name, each in entry.histograms.items()},
        predictions=_histogram(entry.predictions) if entry.predictions else None,
    )


def _histogram(entry: entries.HistogramEntry) -> Histogram:
    is_whole = len(entry.counts) == len(entry.edges) + len(entry.levels) + 2 and any(entry.counts)
    _require(is_whole and not (entry.edges and entry.levels), "histogram")
    return Histogram(entry.edges, entry.levels, entry.counts)


def _mean_band(entry: entries.MeanBandEntry | None, terms: int) -> MeanBand | None:
    if entry is None:
        return None
    _require(all(len(row) == terms + 1 for row in (*entry.root, *entry.unknown)), "band")
    freedom = entry.freedom and (
        int(entry.freedom) if entry.freedom.is_integer() else entry.freedom
    )
    return MeanBand(np.array(entry.root), np.reshape(entry.unknown, (-1, terms + 1)), freedom)


def _loss(document: Document) -> Loss:
    _require(document.loss in LOSSES, "loss")
    kind, target = LOSSES[document.loss], document.target
    _require(kind is Logistic or "trials" not in target.sources, "trials")
    _require(kind.link is LOG or "exposure" not in target.sources, "exposure")
    _require(
        kind.is_quadratic or not isinstance(document.intervals, entries.ExactEntry), "intervals"
    )
    if kind is Multinomial:
        _require(target.classes, "classes")
        return Multinomial(len(target.classes or ()))
    _require(target.classes is None or len(target.classes) == 2, "classes")
    return Binomial() if "trials" in target.sources else kind.of(document)


def _missing_codes(entry: entries.CodesEntry | None) -> MissingCodes | None:
    if entry is None:
        return None
    _require(all(math.isfinite(code_of(text).low) for text in entry.found), "code")
    return MissingCodes(entry.found, entry.literal)


def _target(entry: entries.TargetEntry, loss: Loss) -> Target:
    is_plain = entry.transform is None and entry.correction is None
    _require(is_plain or entry.transform in TRANSFORMS, "transform")
    _require((entry.classes is not None) == loss.models_classes, "classes")
    transform = TRANSFORMS[entry.transform] if entry.transform else None
    sources: dict[str, Derived] = {duty: read_source(each) for duty, each in entry.sources.items()}
    return Target(
        entry.name,
        transform,
        entry.correction,
        entry.classes,
        entry.date_unit,
        sources,
        entry.missing_codes,
    )


def _column(entry: entries.NumberEntry | entries.CategoryEntry) -> tuple[Column, ColumnStats]:
    spelling, no_span = entry.spelling or None, (math.nan, math.nan)
    if isinstance(entry, entries.CategoryEntry):
        shares = np.array([0, entry.missing_share, *entry.shares])
        _require(len(entry.shares) == len(entry.levels) == len(set(entry.levels)), "levels")
        _require(abs(shares.sum() - 1) < 1e-6, "shares")
        column = Column(entry.name, "category", levels=entry.levels, spelling=spelling)
        return column, ColumnStats(shares=shares, span=no_span)
    _require(list(entry.knots) == sorted(set(entry.knots)), "knots")
    is_date = isinstance(entry, entries.DateEntry)
    column = Column(entry.name, "date" if is_date else "number", spelling=spelling)
    return column, ColumnStats(entry.mean, entry.knots, span=entry.range or no_span)


def _factor(
    at: int,
    function: str,
    argument: int,
    columns: Sequence[Column],
    stats: Sequence[ColumnStats],
    expressions: Sequence[Computed],
) -> Factor:
    if function == Computed.function:
        _require(0 <= argument < len(expressions), "factor")
        return expressions[argument]
    _require(at < len(columns), "factor")
    kind, column = FACTORS.get(function), columns[at]
    if kind is None or kind.reads_codes != (column.role == "category"):
        raise ValueError("bad function")
    _require(argument in kind.arguments(column, stats[at]), "factor")
    return kind(at, argument)


def _intervals(
    entry: entries.ExactEntry | entries.ResidualEntry | None, terms: int
) -> ExactIntervals | ResidualIntervals | None:
    if isinstance(entry, entries.ExactEntry):
        _require(all(len(row) == terms + 1 for row in entry.root), "intervals")
        weights = (
            PrecisionWeights(*msgspec.structs.astuple(entry.weights)) if entry.weights else None
        )
        freedom = int(entry.freedom) if entry.freedom.is_integer() else entry.freedom
        return ExactIntervals(freedom, entry.variance, np.array(entry.root), weights)
    if entry is None:
        return None
    _require(len(entry.quantiles) <= entry.residuals, "intervals")
    quantiles = np.array(entry.quantiles)
    return ResidualIntervals(entry.residuals, quantiles, _bands(entry.local), entry.is_whole)


def _bands(entry: entries.BandsEntry | None) -> Bands | None:
    if entry is None:
        return None
    bands = [Band(at.centre, at.residuals, np.array(at.quantiles), at.tied) for at in entry.bands]
    return Bands(bands, np.array(entry.trend), entry.span, entry.tie_limits)
