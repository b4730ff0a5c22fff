"""The defaults that depend on the data, each with the sentence that tells the user.

A default gives way rather than cause a refusal that another default avoids.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from leastwise.design.census import Census
from leastwise.design.schema import Schema
from leastwise.errors import InputError, listed
from leastwise.fitting.target import check_for_stray_class
from leastwise.options import Options, check_combination

_SMALL_ROWS = 50
_SMALL_TERMS = 3
_ROBUST_LOSSES = ("mae", "quantile", "huber")


class Defaults(NamedTuple):
    """Options with some defaults filled in, and by option, the notes on those that need one."""

    options: Options
    notes: dict[str, str]

    def filled(self, name: str, value: Any, note: str = "") -> "Defaults":
        notes = {known: text for known, text in (self.notes | {name: note}).items() if text}
        return Defaults(replace(self.options, **{name: value}), notes)


def fill_model(given: Options, schema: Schema, census: Census) -> Defaults:
    """Fill in the loss, the penalty and the treatment of gaps."""
    loss, loss_note = _loss(given, schema, census)
    penalty, penalty_note = _penalty(given, loss, schema, census)
    filled: dict[str, Any] = {"loss": loss, "penalty": penalty}
    filled["missing"] = given.missing or ("drop" if penalty == "none" else "impute")
    if loss == "quantile" and given.quantile is None:
        filled["quantile"] = 0.5
    if penalty == "elastic" and given.l1_ratio is None:
        filled["l1_ratio"] = 0.5
    notes = {"loss": loss_note, "penalty": penalty_note, "time": _time_note(given, schema)}
    return Defaults(replace(given, **filled), {name: text for name, text in notes.items() if text})


def _loss(given: Options, schema: Schema, census: Census) -> tuple[str, str]:
    if given.loss in (None, "logistic"):
        check_for_stray_class(schema, census)
    two_valued = census.target_values is not None and not schema.transform
    if given.loss == "logistic" and not two_valued:
        raise InputError(
            f'--loss logistic needs a target with two values, and "{schema.scale}" is not one. '
            "Use another loss, or recode the target."
        )
    # A handful of measurements may repeat one value by chance.
    by_chance = census.rows < 5 and not schema.target.levels and census.target_values != (0, 1)
    if given.loss or not two_valued or by_chance:
        return given.loss or "mse", ""
    return "logistic", f'"{schema.target.name}" has two values, so the loss is logistic.'


def _penalty(given: Options, loss: str, schema: Schema, census: Census) -> tuple[str, str]:
    if given.penalty or given.strength or given.grid or given.select:
        return given.penalty or "l2", ""
    if loss in _ROBUST_LOSSES or _needs_no_penalty(given):
        return "none", ""
    if _is_tiny(schema, census):
        return "none", f"Under {_SMALL_ROWS} rows and at most {_SMALL_TERMS} terms: no penalty."
    if schema.lists_terms:
        return "none", "The formula lists its terms: no penalty."
    return "l2", ""


def _needs_no_penalty(given: Options) -> bool:
    return bool(given.errors) or given.cluster is not None


def _is_tiny(schema: Schema, census: Census) -> bool:
    return census.rows < _SMALL_ROWS and schema.recipe.term_count() <= _SMALL_TERMS


def _time_note(given: Options, schema: Schema) -> str:
    if given.split != "time" or given.time is not None:
        return ""
    if "time" in schema.duties:
        return f'Time follows "{schema.duties["time"].name}", the only date column.'
    return "Time follows the row order, oldest first; to follow a column, name it with --time."


def without_dropping(
    defaults: Defaults, given: Options, schema: Schema, complete: int, rows: int
) -> Defaults:
    """For a table in which too few of the `rows` are `complete` to fit them alone."""
    columns = sorted(schema.recipe.inputs, key=lambda column: -column.missing)
    gappy = listed([column.name for column in columns if column.missing], 3)
    cause = f"Only {complete:,} of {rows:,} rows are complete (most gaps: {gappy})"
    if schema.lists_terms and given.loss not in _ROBUST_LOSSES and _may_penalise(given):
        return _as_ridge(defaults, given, f"{cause}, so gaps are filled and the penalty is ridge.")
    return defaults.filled("missing", "impute", f"{cause}, so gaps are filled, not dropped.")


def penalised_if_needed(
    defaults: Defaults, given: Options, terms: int, rows: int, is_wide: bool
) -> Defaults:
    """Ridge in place of a default of no penalty, if there are too many terms for that."""
    is_crowded = is_wide or (terms + 1 >= rows and terms > _SMALL_TERMS)
    if defaults.options.penalty != "none" or not is_crowded or not _may_penalise(given):
        return defaults
    note = f"{terms:,} terms are too many to fit to {rows:,} rows unpenalised, so it is ridge."
    return _as_ridge(defaults, given, note)


def _may_penalise(given: Options) -> bool:
    return given.penalty is None and given.folds != 0 and not _needs_no_penalty(given)


def _as_ridge(defaults: Defaults, given: Options, note: str) -> Defaults:
    return defaults.filled("penalty", "l2", note).filled("missing", given.missing or "impute")


def fill_holdout(defaults: Defaults, census: Census) -> Defaults:
    options = defaults.options
    if options.holdout is None and options.test is None:
        # With no folds, a --split can only be meant for a holdout.
        if census.rows < _SMALL_ROWS and not (options.split and options.folds == 0):
            defaults = defaults.filled("holdout", 0.0, f"Under {_SMALL_ROWS} rows: no holdout.")
        else:
            defaults = defaults.filled("holdout", 0.2)
    check_combination(defaults.options)
    return defaults
