"""The functions that users call."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from leastwise import fitting
from leastwise.errors import InputError
from leastwise.fitting.any_model import Validation, validate
from leastwise.options import make_options
from leastwise.remedy import as_keywords
from leastwise.result import Result
from leastwise.saved import Model, load
lazy from leastwise import comparing
lazy from leastwise.comparing import Comparison


def fit(data: Any, target: Any = None, **options: Any) -> Result:
    """Fit a linear model, choose its penalty by cross-validation and score it on held-out rows.

    `data` is a path, a glob, "example:abalone", an array, a sparse matrix, or a pandas, Polars,
    Arrow or Dask table. `target` is a column's name, or an array with one value a row. The options
    are those of `leastwise fit`, with underscores for hyphens. Bad input raises `InputError`.
    """
    try:
        outcome = fitting.fit(fitting.Session(data), make_options(target=target, **options))
    except InputError as error:
        if error.remedy:
            error.add_note(f"In Python: {as_keywords(error.remedy)}")
        raise
    return Result(**vars(outcome))


def compare(
    models: Sequence[Any] | Mapping[str, Any], data: Any = None, **reading: Any
) -> Comparison:
    """Set results, models or model files side by side. A mapping's keys head the columns.

    With labelled `data`, they are scored on the same rows, in the target's units.
    """
    if isinstance(models, str | PathLike) or not isinstance(models, Iterable) or not models:
        raise InputError("Give a list of results, models or model files.")
    if not isinstance(models, Mapping):
        listed = list(models)
        stems = [Path(each).stem for each in listed if isinstance(each, str | PathLike)]
        numbers = [f"({at + 1})" for at in range(len(listed))]
        models = dict(
            zip(stems if len(set(stems)) == len(listed) else numbers, listed, strict=True)
        )
    return comparing.compare(
        {str(name): _as_model(each) for name, each in models.items()}, data, reading
    )


def _as_model(given: Any) -> Model:
    if isinstance(given, str | PathLike):
        return load(given)
    if not isinstance(given, Result | Model):
        raise InputError(
            f"Only results, models and model files can be compared, not a {type(given).__name__}."
        )
    return given.model if isinstance(given, Result) else given


def cross_validate(
    make_model: Callable[[], Any], data: Any, target: Any = None, **options: Any
) -> Validation:
    """Score any model with `fit` and `predict`, on the folds and encoding that `fit` would use."""
    return validate(lambda _: make_model(), [None], data, make_options(target=target, **options))


def grid_search(
    make_model: Callable[[Any], Any],
    values: Iterable[Any],
    data: Any,
    target: Any = None,
    **options: Any,
) -> Validation:
    """Choose the value for which `make_model(value)` cross-validates best.

    With `select="1se"`, list the values from the most flexible model to the simplest.
    """
    return validate(make_model, list(values), data, make_options(target=target, **options))
