"""Refusing a target that no model should be fitted to."""

from collections.abc import Sequence

import numpy as np

from leastwise import limits
from leastwise.arrays import differ
from leastwise.data.census import Census
from leastwise.data.schema import Schema
from leastwise.errors import InputError, counted

_LEAST_ROWS = 3
# The rarer class must outnumber the strays this many times.
_CLASS_OVER_STRAYS = 10
_CLASS_OVER_NEAR_STRAYS = 50
_MOST_NEAR_STRAYS = 2
# A word that comes this often is a rare class, unless it is another one in other capitals.
_ROWS_OF_A_CLASS = 10


def check_target(schema: Schema, census: Census) -> None:
    name = schema.target.name
    if census.rows < _LEAST_ROWS and census.dropped[-1]:
        raise InputError(
            f"--where leaves {counted(census.rows, 'row')} that can be used, and a fit needs at "
            f"least {_LEAST_ROWS}. Widen it."
        )
    if census.rows < _LEAST_ROWS:
        raise InputError(
            f'Too few rows: {counted(census.rows, "row")} with a value of "{name}" can be used, '
            f"and a fit needs at least {_LEAST_ROWS}. Add rows, or fill in the gaps."
        )
    is_out_of_sizes = census.high > 0 and bool({"exposure", "trials"} & schema.duties.keys())
    if not (is_out_of_sizes or differ(np.array([census.low]), np.array([census.high]))[0]):
        raise InputError(
            f'The target "{name}" is constant ({schema.shown(census.low)} in every row), so '
            "there is nothing to predict. Choose another --target."
        )
    if not limits.is_workable(size := max(census.high, -census.low)):
        raise limits.magnitude_error(name, size)


def check_for_stray_class(schema: Schema, census: Census, na: Sequence[str] | None) -> None:
    """Refuse two classes with a few slips among them, which would pass for something else.

    `na` is the option as it was given, which a remedy adds to.
    """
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
    if schema.target.levels and any(values[each].rows >= _ROWS_OF_A_CLASS for each in strays):
        spellings = [schema.target.levels[int(each)].casefold() for each in values]
        if len(set(spellings)) == len(spellings):
            return
    name, stray = schema.target.name, min(strays, key=lambda value: values[value].first_row)
    low, high = (schema.shown(value) for value in sorted((commoner, rarer)))
    others = f" and {counted(count - 1, 'other row')} with neither" if count > 1 else ""
    spelled = f"{name}={schema.shown(stray)}".replace('"', "")
    measured = "; if it is a count or an amount, use --loss mse"
    if schema.target.levels:
        measured = "; if it is a class of its own, use --loss multinomial"
    raise InputError(
        f'The target "{name}" has two classes, {low} and {high}, except for '
        f"{schema.shown(stray)} "
        f"in row {values[stray].first_row + 1:,}{others}. Correct it, or drop such rows with "
        f'--na "{spelled}"{measured}.',
        {
            "na": [
                *(na or ()),
                *(f"{name}={schema.shown(each)}".replace('"', "") for each in strays),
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
        f'"{schema.target.name}" has two values except for {schema.shown(stray)} in '
        f"{counted(count, 'row')} (first, row {first_row + 1:,}), so it is taken for a measurement."
    )
