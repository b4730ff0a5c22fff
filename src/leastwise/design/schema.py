"""Which columns of a table do what in a fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from leastwise.design.factors import Factor
from leastwise.design.formula import Call, Formula, parse_formula
from leastwise.design.recipe import Phrase, Recipe, check_term_count
from leastwise.errors import InputError, listed, suggestion
from leastwise.options import Options, flag
from leastwise.tables import Column, Table, Wanted, find_column

# Options that name a column, or bring an array in its place.
DUTIES = ("target", "weights", "group", "fold_column", "cluster")


@dataclass(frozen=True, eq=False)
class Schema:
    """The terms' recipe, and the column that has each duty."""

    recipe: Recipe
    duties: Mapping[str, Column]
    transform: str | None = None  # of the target

    @property
    def target(self) -> Column:
        return self.duties["target"]

    @property
    def scale(self) -> str:
        """What the model predicts before any transform is undone."""
        return f"{self.transform}({self.target.name})" if self.transform else self.target.name

    def with_gaps(self, gaps: Mapping[str, int]) -> "Schema":
        """The same, for rows whose columns have these counts of gaps."""
        inputs = [each._replace(missing=gaps.get(each.name, 0)) for each in self.recipe.inputs]
        return replace(self, recipe=replace(self.recipe, inputs=inputs))


def _duty_names(options: Options, formula: Formula | None) -> tuple[dict[str, str], dict[str, Any]]:
    names, attached = {}, {}
    for duty in DUTIES:
        value = getattr(options, duty)
        if isinstance(value, str | int):
            names[duty] = str(value)
        elif value is not None:
            # The brackets keep clear of the table's own names. A target's own name is kept, so
            # that a table which still holds the target is refused.
            own = getattr(value, "name", None) if duty == "target" else None
            names[duty] = own if own and isinstance(own, str) else f"({duty})"
            attached[names[duty]] = value
    if formula:
        names["target"] = formula.target.name
    return names, attached


def wanted_columns(options: Options) -> Wanted:
    """What the reader needs to know of the options."""
    formula = parse_formula(options.formula) if options.formula is not None else None
    names, attached = _duty_names(options, formula)
    features = options.features
    if formula and not formula.has_dot:
        features = formula.names()
    return Wanted(
        target=names["target"],
        features=features,
        exclude=options.exclude or (),
        categorical=(options.categorical or ()) + (formula.names("C") if formula else ()),
        numeric=tuple(names[duty] for duty in ("weights",) if duty in names),
        labels=tuple(names[duty] for duty in ("group", "fold_column", "cluster") if duty in names),
        attached=attached,
    )


def make_schema(table: Table, options: Options) -> Schema:
    formula = parse_formula(options.formula) if options.formula is not None else None
    names, _ = _duty_names(options, formula)
    duties = {
        duty: table.columns[find_column(name, table.positions)] for duty, name in names.items()
    }
    busy = {column.name: duty for duty, column in reversed(duties.items())}
    for duty, column in duties.items():
        if busy[column.name] in ("target", "weights") and busy[column.name] != duty:
            raise InputError(
                f'"{column.name}" cannot be both {flag(busy[column.name])} and {flag(duty)}.'
            )
    usable = [each for each in table.columns if each.role != "unused" and each.name not in busy]
    if formula and options.formula:
        if formula.has_dot:
            formula = parse_formula(options.formula, [column.name for column in usable])
        recipe = _formula_recipe(table, formula, busy)
    else:
        inputs = _named(table, options.features, busy) if options.features else usable
        bends = [options.splines and column.role != "category" for column in inputs]
        recipe = Recipe(
            inputs, [(Factor(at, "spline"),) if bend else at for at, bend in enumerate(bends)]
        )
    if not recipe.inputs:
        raise InputError(
            f'No column is left to predict "{duties["target"].name}" from. Name some with '
            "--features, or see how the table was read with leastwise inspect."
        )
    recipe = replace(
        recipe,
        intercept=recipe.intercept and options.intercept,
        references=_references(recipe, options.reference or {}),
    )
    check_term_count(recipe.term_count())
    transform = formula.target.function if formula else "value"
    return Schema(recipe, duties, None if transform == "value" else transform)


def _named(table: Table, names: tuple[str, ...], busy: Mapping[str, str]) -> list[Column]:
    positions = dict.fromkeys(find_column(name, table.positions) for name in names)
    columns = [table.columns[position] for position in positions]
    for column in columns:
        if busy.get(column.name, "cluster") != "cluster":
            raise InputError(
                f'"{column.name}" is the {flag(busy[column.name])}, so it cannot be a feature too.'
            )
        if column.role == "unused":
            raise InputError(
                f'"{column.name}" cannot be a feature: it is excluded, empty or an identifier.'
            )
    return columns


def _formula_recipe(table: Table, formula: Formula, busy: Mapping[str, str]) -> Recipe:
    inputs = _named(table, formula.names(), busy)
    positions = {column.name: position for position, column in enumerate(inputs)}

    def factor(call: Call) -> Factor:
        position = find_column(call.name, positions)
        if call.function in ("value", "C"):
            return Factor(position)
        if inputs[position].role == "category":
            raise InputError(f'{call.function}() needs numbers, but "{call.name}" is a category.')
        return Factor(position, call.function, call.degree if call.function == "poly" else 0)

    phrases: dict[int | Phrase, None] = {}
    for term in formula.terms:
        phrase = tuple(dict.fromkeys(map(factor, term)))
        phrases[phrase[0].column if phrase == (Factor(phrase[0].column),) else phrase] = None
    return Recipe(inputs, list(phrases), formula.intercept)


def _references(recipe: Recipe, chosen: Mapping[str, str]) -> dict[int, int]:
    references = {}
    for name, level in chosen.items():
        positions = {column.name: position for position, column in enumerate(recipe.inputs)}
        position = find_column(name, positions)
        column = recipe.inputs[position]
        if column.role != "category":
            raise InputError(
                f"--reference needs a category, but {listed([column.name])} holds numbers. "
                "Add it to --categorical."
            )
        if level.strip() not in column.levels:
            hint = suggestion(level, column.levels)
            raise InputError(f'Column "{column.name}" has no level "{level}". {hint}')
        references[position] = column.levels.index(level.strip())
    return references
