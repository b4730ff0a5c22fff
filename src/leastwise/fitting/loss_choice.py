"""The loss that suits a target, and the order of its classes."""

from dataclasses import replace

from leastwise import limits
from leastwise.data.census import Census
from leastwise.data.schema import Schema
from leastwise.errors import InputError, listed, suggestion
from leastwise.fitting.target import check_for_stray_class, near_stray_note
from leastwise.losses import LOSSES, Binomial, Logistic, Loss, Multinomial, Poisson, Squared
from leastwise.losses.links import IDENTITY, LOG
from leastwise.options import Options, check_combination, flag


def choose_loss(given: Options, schema: Schema, census: Census) -> tuple[Loss, str]:
    """With a sentence, if the data had a say in it."""
    name, note = (given.loss, "") if given.loss else _usual_loss(given, schema, census)
    target, kind = schema.target, LOSSES[name]
    if not given.loss:
        _check_usual(given, schema, name)
    if kind.link is not IDENTITY and schema.transform:
        raise InputError(
            f"--loss {name} has a link of its own, so it cannot predict {schema.scale}. "
            f'Predict "{target.name}" itself, or use --loss mse.'
        )
    if kind.link is LOG and target.role == "date":
        raise InputError(f'--loss {name} cannot predict "{target.name}", a date. Use --loss mse.')
    if kind is Multinomial and "offset" in schema.duties:
        raise InputError("An offset cannot be used with --loss multinomial. Leave it out.")
    if kind is Multinomial:
        return Multinomial(_class_count(schema, census)), note
    if target.levels and (
        census.target_values is None or schema.transform or given.trials is not None
    ):
        check_for_stray_class(schema, census, given.na)
        raise InputError(
            f'The target "{target.name}" is text with {len(target.levels):,} values '
            f"({listed(target.levels, 3)}). Choose a column of numbers"
            + ("." if schema.transform else ", or use --loss multinomial for its classes.")
        )
    if given.trials is not None:
        return Binomial(), note
    if kind is Logistic and census.target_values is None:
        check_for_stray_class(schema, census, given.na)
        raise InputError(
            f'--loss logistic needs a target with two values, and "{schema.scale}" is not one. '
            + (
                near_stray_note(schema, census)
                or "For more classes use --loss multinomial, and for counts of successes --trials."
            )
        )
    if target.levels and not kind.models_classes and census.target_values:
        low, high = map(schema.shown, census.target_values)
        if census.target_values == (0, 1):
            note = f'"{target.name}" is taken as 1 for {high} and 0 for {low}.'
    return kind.of(given), note


def _usual_loss(given: Options, schema: Schema, census: Census) -> tuple[str, str]:
    target = schema.target
    if given.trials is not None:
        return Logistic.name, "With trials, the loss is logistic."
    if given.exposure is not None:
        return Poisson.name, "With an exposure, the loss is poisson."
    check_for_stray_class(schema, census, given.na)
    if target.levels and census.target_values is None and not schema.transform:
        count = _class_count(schema, census)
        return Multinomial.name, f'"{target.name}" has {count} classes, so the loss is multinomial.'
    # A handful of measurements may repeat one value by chance.
    by_chance = census.rows < 5 and not target.levels and census.target_values != (0, 1)
    if census.target_values is None or schema.transform or by_chance:
        return Squared.name, near_stray_note(schema, census)
    return Logistic.name, f'"{target.name}" has two values, so the loss is logistic.'


def _check_usual(given: Options, schema: Schema, loss: str) -> None:
    """As if the user had named that loss."""
    for name in ("positive", "threshold"):
        if getattr(given, name) is not None and loss != Logistic.name:
            raise InputError(
                f'{flag(name)} needs a target with two classes, and "{schema.scale}" is not one. '
                "Leave it out, or recode the target.",
                {name: None},
            )
    check_combination(replace(given, loss=loss))


def _class_count(schema: Schema, census: Census) -> int:
    name, levels, classes = schema.target.name, schema.target.levels, census.classes
    if classes is None:
        values = f"is text with {len(levels):,} values ({listed(levels, 3)})"
        raise InputError(
            f'The target "{name}" {values if levels else "has too many values for classes"}; a '
            f"model takes at most {limits.CLASSES} classes. Merge some, or choose another target."
        )
    if 2 * len(classes) > census.rows:
        raise InputError(
            f'The target "{name}" has {len(classes)} values in {census.rows} rows, so most of them '
            "come once and cannot be learned. Merge some, or choose another target."
        )
    return len(classes)


def class_order(
    given: Options, schema: Schema, census: Census, loss: Loss, is_penalised: bool
) -> tuple[float, ...] | None:
    """The target's values. The first is the reference, and of two the second is the positive."""
    reference, target = schema.reference_class, schema.target.name
    if reference is not None and (not isinstance(loss, Multinomial) or is_penalised):
        raise InputError(
            f'--reference names the target, "{target}", which has a reference class only under '
            "--loss multinomial with --penalty none. For two classes, use --positive."
        )
    if not loss.models_classes:
        return None
    values = list(census.classes or ())
    if given.positive is not None:
        last = _class_named(given.positive, "--positive", schema, values)
        return tuple(sorted(values, key=lambda value: value == last))
    first = None if reference is None else _class_named(reference, "--reference", schema, values)
    return tuple(sorted(values, key=lambda value: value != first))


def _class_named(text: str, option: str, schema: Schema, values: list[float]) -> float:
    levels, typed = schema.target.levels, text.strip()
    labels = {levels[int(value)] if levels else f"{value:.15g}": value for value in values}
    # A file's true and false, and a frame's, may have been read as 1 and 0.
    spellings = typed, typed.removesuffix(".0"), {"true": "1", "false": "0"}.get(typed.casefold())
    folded = {label.casefold(): value for label, value in labels.items()}
    for spelling in filter(None, spellings):
        if (value := labels.get(spelling, folded.get(spelling.casefold()))) is not None:
            return value
    raise InputError(
        f'{option} names "{text}", which is not a class of "{schema.target.name}". '
        + suggestion(text, labels)
    )
