"""Which columns of a table do what in a fit."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.data.constraints import Constraints, make_constraints
from leastwise.errors import InputError, listed, suggestion
from leastwise.options import Options, flag
from leastwise.tables import Column, Table, Wanted, find_column, has_column, is_named_like_id
from leastwise.terms.formula import OTHER_COLUMNS, Call, Formula, parse_formula
from leastwise.terms.kinds import column_term, default_terms, product_of, with_spline
from leastwise.terms.recipe import Recipe
from leastwise.terms.sizes import SIZE_DUTIES
from leastwise.terms.term import ColumnTerm
from leastwise.terms.transform import TRANSFORMS, Transform

# Options that name a column, or bring an array in its place.
DUTIES = ("target", "weights", *SIZE_DUTIES, "group", "fold_column", "cluster", "time")
_PROBED_ROWS = 10_000
_ORDERED_LEVEL = re.compile(r"-?\d+(?:\.\d+)?|\d{4}-\d\d.*")


@dataclass(frozen=True, eq=False)
class Schema:
    """The terms' recipe, and the column that has each duty."""

    recipe: Recipe
    duties: Mapping[str, Column]
    transform: type[Transform] | None = None  # of the target
    lists_terms: bool = False  # whether a formula names every term
    constraints: Constraints | None = None
    # With no link, an offset is simply taken from the target.
    subtracts_offset: bool = False
    reference_class: str | None = None  # as the user typed it

    @property
    def target(self) -> Column:
        return self.duties["target"]

    @property
    def scale(self) -> str:
        """What the model predicts before any transform is undone."""
        scale = self.transform(0).name([self.target]) if self.transform else self.target.name
        if "trials" in self.duties:
            return f"{scale} / {self.duties['trials'].name}"
        return f"{scale} - {self.duties['offset'].name}" if self.subtracts_offset else scale

    @property
    def has_offset(self) -> bool:
        """Whether each row adds something of its own to the linear predictor."""
        return not self.subtracts_offset and bool({"exposure", "offset"} & self.duties.keys())

    def shown(self, value: float) -> str:
        """A value of the target, for a sentence."""
        return f'"{self.target.levels[int(value)]}"' if self.target.levels else f"{value:g}"

    @property
    def has_gaps(self) -> bool:
        return any(column.missing for column in self.recipe.inputs)

    def with_every_level(self) -> "Schema":
        unpenalised = self.constraints.unpenalised if self.constraints else frozenset()
        return replace(self, recipe=replace(self.recipe, every_level=True, spared=unpenalised))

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
        named = names.setdefault("target", formula.target.name)
        if named.strip().casefold() != formula.target.name.strip().casefold():
            raise InputError(
                f'--target is "{named}", but the formula predicts "{formula.target.name}". '
                "Keep one.",
                {"target": None},
            )
    return names, attached


def wanted_columns(options: Options) -> Wanted:
    """What the reader needs to know of the options."""
    formula = parse_formula(options.formula) if options.formula is not None else None
    names, attached = _duty_names(options, formula)
    features = options.features
    if formula and features and not formula.has_dot:
        raise InputError(
            "--features would have no effect on a formula that lists its terms. Leave it out, or "
            "write a dot for them in the formula.",
            {"features": None},
        )
    if formula and (features or not formula.has_dot):
        features = tuple(dict.fromkeys([*(features or ()), *formula.names()]))
    return Wanted(
        target=names["target"],
        features=features,
        exclude=_excluded(options, formula),
        categorical=(options.categorical or ()) + (formula.names("C") if formula else ()),
        numeric=tuple(names[duty] for duty in ("weights", *SIZE_DUTIES) if duty in names),
        labels=tuple(names[duty] for duty in ("group", "fold_column", "cluster") if duty in names),
        time=names.get("time"),
        seeks_dates=options.split == "time" and options.time is None,
        attached=attached,
    )


def _excluded(options: Options, formula: Formula | None) -> tuple[str, ...]:
    """With the columns that a formula takes out of its dot, and does not use otherwise."""
    if formula is None or not formula.has_dot:
        return options.exclude or ()
    named = {name.strip().casefold(): name for name in (*formula.names(), *formula.removed)}
    spelled = parse_formula(
        options.formula or "",
        [*named.values(), OTHER_COLUMNS],
        lambda name: named.get(name.strip().casefold(), name),
    )
    used = {name.strip().casefold() for name in spelled.names()}
    gone = (name for name in formula.removed if name.strip().casefold() not in used)
    return (*(options.exclude or ()), *gone)


def make_schema(table: Table, options: Options) -> Schema:
    formula = parse_formula(options.formula) if options.formula is not None else None
    names, attached = _duty_names(options, formula)

    def column_named(name: str) -> Column:
        return table.columns[find_column(name, table.positions)]

    duties = {duty: column_named(name) for duty, name in names.items()}
    busy = _busy_columns(duties)
    # Columns that were read only to put the rows in order.
    spare = {column_named(name).name for name in _excluded(options, formula)} | set(attached)
    if "time" in duties:
        _check_time(duties["time"])
        if is_named_like_id(duties["time"].name) and not (options.features or formula):
            spare.add(duties["time"].name)
    elif options.split == "time" and (date := _only_date(table, busy)):
        duties["time"] = date
    taken = spare.union(busy)
    usable = [each for each in table.columns if each.role != "unused" and each.name not in taken]
    if options.features:
        usable = _named(table, options.features, busy, spare)
    if formula and options.formula:
        others = [column.name for column in usable]
        formula = parse_formula(options.formula, others, lambda name: column_named(name).name)
        _check_roles(table, formula, [column_named(name) for name in options.categorical or ()])
        inputs = _named(table, formula.names(), busy, spare)
        recipe = _formula_recipe(inputs, formula, options.splines)
    else:
        recipe = Recipe(usable, default_terms(usable, options.splines))
    if not recipe.inputs:
        raise InputError(
            f'No column is left to predict "{duties["target"].name}" from. Name some '
            f"{'in the formula' if formula else 'with --features'}, or see how the table was read "
            "with leastwise inspect."
        )
    references = dict(options.reference or {})
    of_target = [name for name in references if has_column(name, {duties["target"].name: 0})]
    reference_class = references.pop(of_target[0]) if of_target else None
    recipe = replace(
        recipe,
        intercept=recipe.intercept and options.intercept,
        references=_references(recipe, references),
    )
    recipe.check_size()
    transform = TRANSFORMS.get(formula.target.function) if formula else None
    lists_terms = formula is not None and not formula.has_dot
    constraints = make_constraints(recipe, options)
    return Schema(
        recipe, duties, transform, lists_terms, constraints, reference_class=reference_class
    )


def _busy_columns(duties: Mapping[str, Column]) -> dict[str, str]:
    """The first duty of each column that has one. The time may be a feature too, so it is free."""
    busy = {column.name: duty for duty, column in reversed(list(duties.items()))}
    for duty, column in duties.items():
        # Rates are often weighted by their exposure.
        is_allowed = busy[column.name] == "weights" and duty in SIZE_DUTIES
        if (
            busy[column.name] in ("target", "weights")
            and busy[column.name] != duty
            and not is_allowed
        ):
            raise InputError(
                f'"{column.name}" cannot be both {flag(busy[column.name])} and {flag(duty)}.'
            )
    return {name: duty for name, duty in busy.items() if duty != "time"}


def _check_time(column: Column) -> None:
    # Time follows the order of the levels, which is right for numbers and dates such as 2024-12-31.
    if unordered := [level for level in column.levels if not _ORDERED_LEVEL.fullmatch(level)]:
        raise InputError(
            f'--time needs dates or numbers, but "{column.name}" holds text such as '
            f'"{unordered[0]}". Write dates as 2024-12-31, or name another column.'
        )


def _only_date(table: Table, busy: Collection[str]) -> Column | None:
    """A date that is constant, or mostly missing, cannot order the rows."""
    dates = [
        column
        for column, (low, high) in zip(table.columns, table.ranges.T.tolist(), strict=True)
        if column.role == "date" and column.name not in busy
        if low < high and 2 * column.missing < table.rows
    ]
    if len(dates) > 1:
        _check_rows_go_forward(table, dates)
    return dates[0] if len(dates) == 1 else None


def _check_rows_go_forward(table: Table, dates: list[Column]) -> None:
    head = table.head(np.array([table.positions[column.name] for column in dates]), _PROBED_ROWS)
    steps = np.diff(head, axis=0)
    falling, rising = (steps < 0).sum(axis=0), (steps > 0).sum(axis=0)
    if (falling > 3 * rising).any() and not (rising > 3 * falling).any():
        raise InputError(
            f"--split time cannot follow the row order, since the newest rows seem to come first. "
            f"Name one of {listed([column.name for column in dates])} with --time."
        )


def _check_roles(table: Table, formula: Formula, categorical: Collection[Column]) -> None:
    """Refuse what would use a column of numbers otherwise than as it was written."""
    as_levels = set(formula.names("C"))
    for call in dict.fromkeys(call for term in formula.terms for call in term):
        column = table.columns[table.positions[call.name]]
        is_both = call.is_bare and call.name in as_levels and column not in categorical
        # A dot may bring in the column itself, beside which its levels fit the same model.
        if is_both and all(map(_ORDERED_LEVEL.fullmatch, column.levels)):
            uses = [term for term in formula.terms if call in term]
            if not formula.has_dot or uses != [(call,)]:
                raise InputError(
                    f"The formula takes {call} both as a category and as a number. Write "
                    f"{call._replace(function='C')} in every term, or copy the column under "
                    "another name to use both."
                )
    for call in formula.nesting:
        if call.name in table.positions and not table.columns[table.positions[call.name]].levels:
            raise InputError(
                f'In a formula, the slash after "{call}" would not divide: a/b stands for a + a:b. '
                "Write that out if you mean it; for a ratio, add it to the table as a column."
            )


def _named(
    table: Table, names: tuple[str, ...], busy: Mapping[str, str], spare: Collection[str]
) -> list[Column]:
    positions = dict.fromkeys(find_column(name, table.positions) for name in names)
    columns = [table.columns[position] for position in positions]
    for column in columns:
        if busy.get(column.name, "cluster") != "cluster":
            raise InputError(
                f'"{column.name}" is the {flag(busy[column.name])}, so it cannot be a feature too.'
            )
        if column.role == "unused" or column.name in spare:
            raise InputError(
                f'"{column.name}" cannot be a feature: it is excluded, empty or an identifier.'
            )
    return columns


def _formula_recipe(inputs: list[Column], formula: Formula, splines: bool) -> Recipe:
    """With `splines`, each number that stands bare and alone may bend."""
    positions = {column.name: position for position, column in enumerate(inputs)}

    def part(call: Call) -> ColumnTerm:
        position = find_column(call.name, positions)
        return column_term(position, inputs[position], call.function, call.degree)

    terms = dict.fromkeys(product_of([part(call) for call in calls]) for calls in formula.terms)
    if splines:
        terms = dict.fromkeys(each for term in terms for each in with_spline(term))
    return Recipe(inputs, list(terms), formula.intercept)


def _references(recipe: Recipe, chosen: Mapping[str, str]) -> dict[int, int]:
    references = {}
    for name, level in chosen.items():
        positions = {column.name: position for position, column in enumerate(recipe.inputs)}
        if not has_column(name, positions):
            hint = suggestion(name, positions)
            raise InputError(f'--reference names "{name}", which is not a feature. {hint}')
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
        if position in references:
            raise InputError(f'--reference names "{column.name}" twice. Keep one.')
        references[position] = column.levels.index(level.strip())
    return references
