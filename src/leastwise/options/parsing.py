"""Turning what a user passed into `Options`, one value at a time."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from leastwise import limits
from leastwise.errors import InputError, listed, suggestion
from leastwise.options.fields import OPTIONS, READING, Options, flag
from leastwise.options.rules import check_combination
from leastwise.tables import ReadSettings

_EXPECTED = {
    "text": "text",
    "texts": "a list of names",
    "count": "a whole number",
    "number": "a finite number",
    "numbers": "one or more finite numbers",
    "switch": "True or False",
    "pairs": 'a column and a level, such as {"sex": "F"}',
}

_RANGES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "features": (bool, "name at least one column"),
    "quantile": (lambda share: 0 < share < 1, "lie between 0 and 1, such as 0.9"),
    "threshold": (lambda chance: 0 < chance < 1, "lie between 0 and 1, such as 0.3"),
    "power": (lambda power: 1 <= power <= 2, "be from 1 (as Poisson) to 2 (as Gamma)"),
    "theta": (lambda theta: 1e-6 <= theta <= 1e6, "be from 0.000001 to 1,000,000"),
    "l1_ratio": (lambda share: 0 <= share <= 1, "be from 0 to 1"),
    "holdout": (lambda share: 0 <= share < 1, "be a share from 0 to below 1, such as 0.2"),
    "strength": (
        lambda values: 0 < len(values) <= limits.GRID_VALUES and min(values) >= 0,
        f"be 0 or more, with 1 to {limits.GRID_VALUES:,} values",
    ),
    "grid": (
        lambda grid: (
            len(grid) == 3
            and 0 < grid[0] < grid[1]
            and grid[2].is_integer()
            and 2 <= grid[2] <= limits.GRID_VALUES
        ),
        f"be LOW HIGH STEPS, with 0 < LOW < HIGH and 2 to {limits.GRID_VALUES:,} steps",
    ),
    "folds": (
        lambda count: count == 0 or 2 <= count <= limits.FOLDS,
        f"be 0 or from 2 to {limits.FOLDS:,}",
    ),
    "header": (lambda line: line >= 0, "be a line's number from 1, or 0 for no header"),
    "pairs": (lambda count: count >= 0, "be 0 or more"),
    "lags": (lambda count: 0 <= count <= limits.LAGS, f"be from 0 to {limits.LAGS:,}"),
    "seed": (lambda seed: seed >= 0, "be 0 or more"),
    "learning_rate": (lambda rate: rate > 0, "be above 0"),
    "threads": (lambda count: count >= 1, "be 1 or more"),
    **dict.fromkeys(
        ("epochs", "cv_epochs"),
        (lambda count: 1 <= count <= limits.EPOCHS, f"be from 1 to {limits.EPOCHS:,}"),
    ),
}


def make_options(**given: Any) -> Options:
    """Check each value and their combination."""
    options = _parsed(given, OPTIONS)
    check_combination(options)
    return options


def make_read_settings(**given: Any) -> ReadSettings:
    return _parsed(given, READING).read_settings if given else ReadSettings()


def _parsed(given: Mapping[str, Any], known: Collection[str]) -> Options:
    for name in given:
        if name not in known:
            raise InputError(f'There is no option "{name}". {suggestion(name, known)}')
    return Options(
        **{name: _checked(name, each) for name, each in given.items() if each is not None}
    )


def _checked(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    if option.choices and not (isinstance(value, str) and value in option.choices):
        raise InputError(
            f"{flag(name)} cannot be {value!r}. Choose from {listed(option.choices, 12)}."
        )
    try:
        converted = _converted(option.kind, value)
    except TypeError:
        shown = repr(value) if len(repr(value)) < 60 else f"a {type(value).__name__}"
        raise InputError(f"{flag(name)} takes {_EXPECTED[option.kind]}, not {shown}.") from None
    if name in _RANGES and not _RANGES[name][0](converted):
        raise InputError(f"{flag(name)} must {_RANGES[name][1]}; it is {repr(value)[:80]}.")
    return converted


def _converted(kind: str, value: Any) -> Any:
    is_switch = isinstance(value, bool | np.bool_)
    match kind:
        case "choice" | "column" | "data":
            return value
        case "columns" if isinstance(value, list | tuple):
            # Any table has three rows, so a shorter list is one of columns, and not of labels.
            return (
                list(value) if len(value) not in (1, 2) else tuple(value) if value[1:] else value[0]
            )
        case "columns":
            return value
        case "switch" if is_switch:
            return bool(value)
        case "count" if isinstance(value, Integral) and not is_switch:
            return int(value)
        case "number" if isinstance(value, Real) and not is_switch and math.isfinite(value):
            return float(value)
        case "text" if isinstance(value, str | Real | np.bool_):
            return str(value)
        case "texts" if isinstance(value, Mapping):
            return tuple(f"{name}={each}" for name in value for each in _several(value[name]))
        case "texts":
            return tuple(str(each) for each in _several(value))
        case "numbers" if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            if np.isfinite(value).all():
                return tuple(value.ravel().tolist())
        case "numbers":
            return tuple(_converted("number", each) for each in _several(value))
        case "pairs" if isinstance(value, Mapping):
            return {str(column): str(level) for column, level in value.items()}
    raise TypeError(kind)


def _several(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
