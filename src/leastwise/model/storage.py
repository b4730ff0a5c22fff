"""The model file: versioned JSON that holds the whole encoding. See docs/model-file.md."""

import json
import math
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from leastwise import limits
from leastwise.arrays import Floats
from leastwise.design.factors import NUMBER_FUNCTIONS, TRANSFORMS, Factor, Lesson, term_name
from leastwise.design.layout import FIRST_LEVEL
from leastwise.errors import InputError
from leastwise.files import PathLike
from leastwise.model.parameters import (
    ExactIntervals,
    MissingCodes,
    Parameters,
    ResidualIntervals,
    Target,
)
from leastwise.options import OPTIONS
from leastwise.tables import MISSING, Column
from leastwise.tables.missing_codes import code_of
from leastwise.version import __version__

T = TypeVar("T")

FORMAT = "leastwise-model"
VERSION = 2


def dumps(model: Parameters) -> str:
    weights = zip(model.terms, model.means.tolist(), model.weights.tolist(), strict=True)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "target": model.target._asdict(),
        "loss": model.loss,
        "quantile": model.quantile,
        "penalty": model.penalty,
        "strength": model.strength,
        "baseline": model.baseline,
        "missing_codes": model.missing_codes and model.missing_codes._asdict(),
        "columns": [_column_entry(model, at) for at in range(len(model.columns))],
        "terms": [
            {
                "name": term_name(term, model.columns),
                "weight": weight,
                "mean": mean,
                "factors": term,
            }
            for term, mean, weight in weights
        ],
        "intervals": model.intervals
        and {"kind": "exact" if isinstance(model.intervals, ExactIntervals) else "residual"}
        | {name: np.asarray(value).tolist() for name, value in model.intervals._asdict().items()},
    }

    def written(value: Any) -> str:
        # One column or term a line, so that people can read the file and compare two of them.
        if isinstance(value, list) and value:
            return "[\n  " + ",\n  ".join(map(written, value)) + "\n ]"
        return json.dumps(value, allow_nan=False)

    return (
        "{\n"
        + ",\n".join(f' "{key}": {written(value)}' for key, value in document.items())
        + "\n}\n"
    )


def _column_entry(model: Parameters, at: int) -> dict[str, Any]:
    column, lesson = model.columns[at], model.lessons[at]
    entry: dict[str, Any] = {"name": column.name, "role": column.role}
    if column.role == "category":
        entry |= {"levels": column.levels, "shares": lesson.shares[FIRST_LEVEL:]}
        entry["missing_share"] = lesson.shares[MISSING + FIRST_LEVEL]
    else:
        span = None if math.isnan(model.low[at]) else [model.low[at], model.high[at]]
        entry |= {"mean": lesson.mean, "range": span, "knots": lesson.knots}
    return entry | {"spelling": dict(column.spelling or {})}


def read(path: PathLike) -> Parameters:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(limits.MODEL_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f'Cannot open the model "{path}": {error.strerror}.') from None
    if len(content) > limits.MODEL_FILE_BYTES:
        raise InputError(
            f'"{path}" is over the {limits.MODEL_FILE_BYTES // 10**6} MB limit for a model file. '
            "Check that the model comes first, and the data second."
        )
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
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
        return _parameters(document)
    except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f'The model "{path}" is damaged ({reason}). Fit it and save it again.'
        ) from None


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"bad {what}")


def _typed(value: Any, kind: type[T], what: str) -> T:
    _require(type(value) is kind, what)
    typed: T = value
    return typed


def _floats(value: Any, what: str, dimensions: int = 1) -> Floats:
    array = np.array(value)
    _require(
        array.dtype.kind in "if" and array.ndim == dimensions and np.isfinite(array).all(), what
    )
    return array.astype(np.float64)


def _float(value: Any, what: str) -> float:
    _require(type(value) in (int, float) and math.isfinite(value), what)
    return float(value)


def _parameters(document: dict[str, Any]) -> Parameters:
    if document["version"] == 1:
        document = document | {"version": 2, "missing_codes": None}
        # It does not say whether names such as x1 were an array's, and they were taken to be.
        for entry in document["columns"]:
            entry["spelling"]["array_width"] = str(len(document["columns"]))
    _require(document["version"] == VERSION, "version")
    for name in ("loss", "penalty"):
        _require(document[name] in OPTIONS[name].choices, name)
    entries, terms = (
        _typed(document["columns"], list, "columns"),
        _typed(document["terms"], list, "terms"),
    )
    _require(entries, "columns")
    columns, lessons = zip(*map(_column, entries), strict=True)
    _require(len({column.name for column in columns}) == len(columns), "column names")
    factors = [tuple(_factor(each, columns, lessons) for each in term["factors"]) for term in terms]
    _require(all(factors) and len(set(factors)) == len(factors), "terms")
    low, high = np.array([lesson.span for lesson in lessons]).T
    return Parameters(
        target=_target(document["target"], document["loss"]),
        loss=document["loss"],
        quantile=document["quantile"] and _float(document["quantile"], "quantile"),
        penalty=document["penalty"],
        strength=_float(document["strength"], "strength"),
        columns=columns,
        lessons=lessons,
        low=low,
        high=high,
        terms=factors,
        means=np.array([_float(term["mean"], "term mean") for term in terms]),
        weights=np.array([_float(term["weight"], "weight") for term in terms]),
        baseline=_float(document["baseline"], "baseline"),
        intervals=_intervals(document["intervals"], len(terms)),
        missing_codes=_missing_codes(document["missing_codes"]),
    )


def _missing_codes(entry: dict[str, Any] | None) -> MissingCodes | None:
    if entry is None:
        return None
    found, literal = (
        tuple(_typed(text, str, "code") for text in _typed(entry[key], list, "codes"))
        for key in MissingCodes._fields
    )
    _require(all(math.isfinite(code_of(text).low) for text in found), "code")
    return MissingCodes(found, literal)


def _target(entry: dict[str, Any], loss: str) -> Target:
    transform, correction, classes = entry["transform"], entry["correction"], entry["classes"]
    _require(
        transform in TRANSFORMS if correction is not None else transform in (None, *TRANSFORMS),
        "transform",
    )
    _require((classes is not None) == (loss == "logistic"), "classes")
    if classes is not None:
        classes = tuple(_typed(classes, list, "classes"))
        _require(
            len(classes) == 2 and all(isinstance(each, str | int | float) for each in classes),
            "classes",
        )
    correction = None if correction is None else _float(correction, "correction")
    date_unit = entry.get("date_unit")
    _require(date_unit in (None, "D", "s"), "date_unit")
    return Target(_typed(entry["name"], str, "target"), transform, correction, classes, date_unit)


def _column(entry: dict[str, Any]) -> tuple[Column, Lesson]:
    _require(entry["role"] in ("number", "date", "category"), "role")
    spelling = _typed(entry["spelling"], dict, "spelling")
    _require(all(isinstance(value, str) for value in spelling.values()), "spelling")
    column = Column(_typed(entry["name"], str, "name"), entry["role"], spelling=spelling or None)
    if column.role == "category":
        levels = tuple(
            _typed(level, str, "level") for level in _typed(entry["levels"], list, "levels")
        )
        shares = _floats([0, entry["missing_share"], *entry["shares"]], "shares")
        _require(len(shares) - FIRST_LEVEL == len(levels) == len(set(levels)), "levels")
        _require(shares.min() >= 0 and abs(shares.sum() - 1) < 1e-6, "shares")
        return column._replace(levels=levels), Lesson(
            shares=tuple(shares.tolist()), span=(np.nan,) * 2
        )
    knots = tuple(_float(knot, "knot") for knot in entry["knots"])
    _require(len(knots) <= 100 and list(knots) == sorted(set(knots)), "knots")
    low, high = (
        [_float(end, "range") for end in entry["range"]] if entry["range"] else (np.nan,) * 2
    )
    return column, Lesson(_float(entry["mean"], "mean"), knots, span=(low, high))


def _factor(entry: list[Any], columns: tuple[Column, ...], lessons: tuple[Lesson, ...]) -> Factor:
    at, function, argument = entry
    _require(0 <= _typed(at, int, "factor") < len(columns), "factor")
    allowed = {
        "level": range(MISSING, len(columns[at].levels)),
        "power": range(2, 100),
        "spline": range(1, len(lessons[at].knots) - 1),
    }
    _require(
        function in (("level",) if columns[at].role == "category" else NUMBER_FUNCTIONS), "function"
    )
    _require(_typed(argument, int, "factor") in allowed.get(function, range(1)), "factor")
    return Factor(at, function, argument)


def _intervals(
    entry: dict[str, Any] | None, terms: int
) -> ExactIntervals | ResidualIntervals | None:
    if entry is None:
        return None
    if entry["kind"] == "exact":
        root, variance = (
            _floats(entry["root"], "intervals", 2),
            _float(entry["variance"], "variance"),
        )
        freedom = _typed(entry["freedom"], int, "intervals")
        _require(root.shape[1] == terms + 1 and freedom > 0 and variance >= 0, "intervals")
        return ExactIntervals(freedom, variance, root)
    count, quantiles = (
        _typed(entry["residuals"], int, "intervals"),
        _floats(entry["quantiles"], "intervals"),
    )
    _require(entry["kind"] == "residual" and 1 < len(quantiles) <= count, "intervals")
    return ResidualIntervals(count, quantiles)
