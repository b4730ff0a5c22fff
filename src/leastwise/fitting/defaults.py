"""The defaults that depend on the data, each with the sentence that tells the user."""

from dataclasses import replace
from typing import Any

from leastwise import limits
from leastwise.design.census import Census
from leastwise.design.schema import Schema
from leastwise.errors import InputError, counted, listed
from leastwise.options import Options, check_combination

_SMALL_ROWS = 50
_SMALL_TERMS = 3
_LEAST_ROWS = 3


def check_target(schema: Schema, census: Census) -> None:
    name, values = schema.target.name, census.target_values
    if census.rows < _LEAST_ROWS:
        raise InputError(
            f'Too few rows: {counted(census.rows, "row")} with a value of "{name}" can be used, '
            f"and a fit needs at least {_LEAST_ROWS}. Add rows, or fill in the gaps."
        )
    if values is not None and len(values) == 1:
        value = schema.target.levels[int(values[0])] if schema.target.levels else f"{values[0]:g}"
        raise InputError(
            f'The target "{name}" is constant ({value} in every row), so there is nothing to '
            "predict. Choose another --target."
        )
    if not limits.is_workable(census.largest):
        raise limits.magnitude_error(name, census.largest)
    if schema.target.levels and (values is None or schema.transform):
        levels = schema.target.levels
        raise InputError(
            f'The target "{name}" is text with {len(levels):,} values ({listed(levels, 3)}). '
            "Choose a column of numbers, or one with exactly two values."
        )


def fill_model(options: Options, schema: Schema, census: Census) -> tuple[Options, list[str]]:
    """Fill in the loss, the penalty and the treatment of gaps."""
    filled: dict[str, Any] = {}
    notes, name = [], schema.target.name
    two_valued = census.target_values is not None and not schema.transform
    # A handful of measurements may repeat one value by chance.
    by_chance = census.rows < 5 and not schema.target.levels and census.target_values != (0, 1)
    loss = options.loss or ("logistic" if two_valued and not by_chance else "mse")
    if loss == "logistic" and not two_valued:
        raise InputError(
            f'--loss logistic needs a target with two values, and "{schema.scale}" is not one. '
            "Use another loss, or recode the target."
        )
    if loss == "logistic" and not options.loss:
        notes.append(f'"{name}" has two values, so the loss is logistic.')
    penalty = options.penalty or "l2"
    if not (options.penalty or options.strength or options.grid):
        if loss in ("mae", "quantile", "huber") or options.errors or options.cluster is not None:
            penalty = "none"
        elif census.rows < _SMALL_ROWS and schema.recipe.term_count() <= _SMALL_TERMS:
            penalty = "none"
            notes.append(f"Under {_SMALL_ROWS} rows and at most {_SMALL_TERMS} terms: no penalty.")
    if loss == "quantile" and options.quantile is None:
        filled["quantile"] = 0.5
    if penalty == "elastic" and options.l1_ratio is None:
        filled["l1_ratio"] = 0.5
    missing = options.missing or ("drop" if penalty == "none" else "impute")
    return replace(options, loss=loss, penalty=penalty, missing=missing, **filled), notes


def fill_holdout(options: Options, census: Census) -> tuple[Options, list[str]]:
    notes = []
    if options.holdout is None and options.test is None:
        small = census.rows < _SMALL_ROWS
        options = replace(options, holdout=0.0 if small else 0.2)
        notes = [f"Under {_SMALL_ROWS} rows: no holdout."] if small else []
    check_combination(options)
    return options, notes
