"""Refusing a target that no model should be fitted to."""

from collections.abc import Sequence

import numpy as np

from leastwise import limits
from leastwise.arrays import differ
from leastwise.data.census import Census
from leastwise.data.schema import Schema
from leastwise.errors import InputError, counted, listed

_LEAST_ROWS = 3
# The rarer class must outnumber the strays this many times.
_CLASS_OVER_STRAYS = 10
_CLASS_OVER_NEAR_STRAYS = 50
_MOST_NEAR_STRAYS = 2


def _shown(schema: Schema, value: float) -> str:
    return f'"{schema.target.levels[int(value)]}"' if schema.target.levels else f"{value:g}"


def check_target(schema: Schema, census: Census, na: Sequence[str] | None = None) -> None:
    """`na` is the option as it was given, which a remedy adds to."""
    name, levels = schema.target.name, schema.target.levels
    if census.rows < _LEAST_ROWS:
        raise InputError(
            f'Too few rows: {counted(census.rows, "row")} with a value of "{name}" can be used, '
            f"and a fit needs at least {_LEAST_ROWS}. Add rows, or fill in the gaps."
        )
    if not differ(np.array([census.low]), np.array([census.high]))[0]:
        raise InputError(
            f'The target "{name}" is constant ({_shown(schema, census.low)} in every row), so '
            "there is nothing to predict. Choose another --target."
        )
    if not limits.is_workable(size := max(census.high, -census.low)):
        raise limits.magnitude_error(name, size)
    if levels and (census.target_values is None or schema.transform):
        check_for_stray_class(schema, census, na)
        raise InputError(
            f'The target "{name}" is text with {len(levels):,} values ({listed(levels, 3)}). '
            "Choose a column of numbers, or one with exactly two values."
        )


def check_for_stray_class(schema: Schema, census: Census, na: Sequence[str] | None) -> None:
    """Refuse two classes with a few slips among them, which would pass for a measurement."""
    values = census.few_values
    if values is None or len(values) < 3 or schema.transform:
        return
    commoner, rarer, *strays = sorted(values, key=lambda value: -values[value].rows)
    count = sum(values[value].rows for value in strays)
    if values[rarer].rows < _CLASS_OVER_STRAYS * count:
        return
    # Counts and ratings run 0, 1, 2, so a value within a step of the two must be far rarer.
    step = abs(commoner - rarer)
    is_near = any(min(abs(each - commoner), abs(each - rarer)) <= step for each in strays)
    is_slip = count <= _MOST_NEAR_STRAYS and values[rarer].rows >= _CLASS_OVER_NEAR_STRAYS * count
    if 2 * rarer - commoner in strays:
        # By Poisson's law, a rare event's counts reach the third step about this often.
        is_slip &= values[rarer].rows ** 2 / (2 * values[commoner].rows) > 20 * count
    if is_near and not is_slip and not schema.target.levels:
        return
    name, stray = schema.target.name, min(strays, key=lambda value: values[value].first_row)
    low, high = (_shown(schema, value) for value in sorted((commoner, rarer)))
    others = f" and {counted(count - 1, 'other row')} with neither" if count > 1 else ""
    spelled = f"{name}={_shown(schema, stray)}".replace('"', "")
    measured = "" if schema.target.levels else "; if it is a count or an amount, use --loss mse"
    raise InputError(
        f'The target "{name}" has two classes, {low} and {high}, except for '
        f"{_shown(schema, stray)} "
        f"in row {values[stray].first_row + 1:,}{others}. Correct it, or drop such rows with "
        f'--na "{spelled}"{measured}.',
        {
            "na": [
                *(na or ()),
                *(f"{name}={_shown(schema, each)}".replace('"', "") for each in strays),
            ]
        },
    )


def near_stray_note(schema: Schema, census: Census) -> str:
    """For a target that only a row or two keep from being two classes."""
    values = census.few_values
    if values is None or len(values) != 3 or schema.transform:
        return ""
    stray, rarer, _ = sorted(values, key=lambda value: values[value].rows)
    count, first_row = values[stray]
    if count > _MOST_NEAR_STRAYS or values[rarer].rows < _CLASS_OVER_STRAYS * count:
        return ""
    return (
        f'"{schema.target.name}" has two values except for {_shown(schema, stray)} in '
        f"{counted(count, 'row')} (first, row {first_row + 1:,}), so it is taken for a measurement."
    )
