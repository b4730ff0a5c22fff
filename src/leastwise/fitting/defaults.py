"""The defaults that depend on the data, each with the sentence that tells the user.

A default gives way rather than cause a refusal that another default avoids.
"""

import math
from dataclasses import replace
from typing import Any

from leastwise.data.census import Census
from leastwise.data.schema import Schema
from leastwise.data.settings import Settings
from leastwise.errors import InputError, listed
from leastwise.fitting.loss_choice import choose_loss, class_order
from leastwise.losses import Loss
from leastwise.options import Options, check_combination, flag
from leastwise.penalties import PENALTIES, NoPenalty, PenaltyKind, Ridge

_SMALL_ROWS = 50
_SMALL_TERMS = 3
_USUAL_HOLDOUT = 0.2
_WITH_FIXED_EFFECTS: dict[str, Any] = {"loss": "mse", "penalty": "none"}
_NOT_WITH_FIXED_EFFECTS = (
    "flexible", "strength", "grid", "select", "unpenalized", "increasing", "decreasing", "solver",
    "exposure", "trials", "positive", "threshold",
)  # fmt: skip
_ASK_FOR_VALIDATION = ("folds", "holdout", "test", "split", "group", "fold_column")


def with_fixed_effects(given: Options, schema: Schema) -> tuple[Options, dict[str, str]]:
    """The options that fixed effects settle, filled in; and the notes that say so."""
    if not schema.recipe.absorbed:
        return given, {}
    others = [name for name in _NOT_WITH_FIXED_EFFECTS if name in given.given()]
    others += [
        name
        for name, value in _WITH_FIXED_EFFECTS.items()
        if getattr(given, name) not in (None, value)
    ]
    if others:
        raise InputError(
            f"{flag(others[0])} cannot be used like this with fixed effects, which are fitted by "
            "plain least squares. Leave it out, or name the absorbed columns in --categorical.",
            dict.fromkeys(others),
        )
    given = replace(given, **_WITH_FIXED_EFFECTS)
    if any(getattr(given, name) is not None for name in _ASK_FOR_VALIDATION):
        return given, {}
    note = "With fixed effects no rows are held out; to score on some, add --folds 5."
    return replace(given, folds=0, holdout=0.0), {"folds": note}


def resolve_model(
    given: Options, schema: Schema, census: Census, notes: dict[str, str]
) -> Settings:
    """Fill in the loss, the penalty and the treatment of gaps."""
    loss, loss_note = choose_loss(given, schema, census)
    penalty, penalty_note = _penalty(given, loss, schema, census)
    notes = {"loss": loss_note, "penalty": penalty_note, "time": _time_note(given, schema)} | notes
    if not (given.weights_are or penalty.shrinks) and _is_cross_tabulation(schema, census):
        notes["weights_are"] = "For the standard errors of counts, add --weights-are counts."
    classes = class_order(given, schema, census, loss, penalty.shrinks)
    said = {name: text for name, text in notes.items() if text}
    return Settings.of(given, loss, classes, penalty, said)


def _penalty(given: Options, loss: Loss, schema: Schema, census: Census) -> tuple[PenaltyKind, str]:
    if given.penalty:
        return PENALTIES[given.penalty].of(given), ""
    if given.strength or given.grid or given.select or given.flexible or given.unpenalized:
        return Ridge(), ""
    if not loss.is_penalised_by_default or _needs_no_penalty(given):
        return NoPenalty(), ""
    if census.rows < _SMALL_ROWS and schema.recipe.feature_count() <= _SMALL_TERMS:
        return (
            NoPenalty(),
            f"Under {_SMALL_ROWS} rows and at most {_SMALL_TERMS} terms: no penalty.",
        )
    if schema.lists_terms:
        return NoPenalty(), "The formula lists its terms: no penalty."
    if given.weights_are == "counts" or _is_cross_tabulation(schema, census):
        # A fold would hold out whole cells, whose absence makes any effect look harmful.
        return NoPenalty(), "The rows are cells of a table of counts: no penalty."
    return Ridge(), ""


def _is_cross_tabulation(schema: Schema, census: Census) -> bool:
    """Whether the rows are most of the combinations of a few values, each with a count."""
    if not census.count >= 2 * census.rows or census.few_values is None:
        return False
    cells = len(census.few_values) * math.prod(len(each.levels) for each in schema.recipe.inputs)
    return census.rows <= cells <= 2 * census.rows


def _needs_no_penalty(given: Options) -> bool:
    return bool(given.errors or given.hypothesis) or given.cluster is not None


def _time_note(given: Options, schema: Schema) -> str:
    if not given.follows_time or given.time is not None:
        return ""
    if "time" in schema.duties:
        return f'Time follows "{schema.duties["time"].name}", the only date column.'
    return "Time follows the row order, oldest first; to follow a column, name it with --time."


def without_dropping(
    settings: Settings, given: Options, schema: Schema, complete: int, rows: int
) -> Settings:
    """For a table in which too few of the `rows` are `complete` to fit them alone."""
    columns = sorted(schema.recipe.inputs, key=lambda column: -column.missing)
    gappy = listed([column.name for column in columns if column.missing], 3)
    cause = f"Only {complete:,} of {rows:,} rows are complete (most gaps: {gappy})"
    if schema.lists_terms and settings.loss.is_penalised_by_default and may_penalise(given):
        return as_ridge(settings, given, f"{cause}, so gaps are filled and the penalty is ridge.")
    return settings.noting(
        "missing", f"{cause}, so gaps are filled, not dropped.", drops_gaps=False
    )


def is_crowded(terms: int, rows: int) -> bool:
    """Whether an unpenalised fit would pass through every row."""
    return terms + 1 >= rows and terms > _SMALL_TERMS


def may_penalise(given: Options) -> bool:
    return given.penalty is None and given.folds != 0 and not _needs_no_penalty(given)


def for_many_terms(settings: Settings, given: Options, terms: int, rows: int) -> Settings:
    note = f"{terms:,} terms are too many to fit to {rows:,} rows unpenalised, so it is ridge."
    return as_ridge(settings, given, note)


def as_ridge(settings: Settings, given: Options, note: str) -> Settings:
    return settings.noting("penalty", note, penalty=Ridge(), drops_gaps=given.missing == "drop")


def resolve_holdout(settings: Settings, given: Options, census: Census) -> Settings:
    if given.holdout is None and given.test is None:
        # With no folds, a --split can only be meant for a holdout.
        if census.rows < _SMALL_ROWS and not (given.split and given.folds == 0):
            settings = settings.with_holdout(0.0, f"Under {_SMALL_ROWS} rows: no holdout.")
        else:
            settings = settings.with_holdout(_USUAL_HOLDOUT)
    if given.folds == 0 and not given.flexible:
        # Only then can a default conflict with what was given.
        check_combination(replace(given, penalty=settings.penalty.name))
    return settings
