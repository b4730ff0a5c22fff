"""Which columns of a table do what in a fit."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from leastwise.data.constraints import Constraints, make_constraints
from leastwise.data.deriving import derive
from leastwise.data.wanted import LABEL_DUTIES, Named
from leastwise.errors import InputError, listed, suggestion
from leastwise.options import Options, flag
from leastwise.tables import Column, Table, find_column, has_column, is_named_like_id
from leastwise.terms.evaluation import Derived
from leastwise.terms.formula import OTHER_COLUMNS, Formula, parse_formula
from leastwise.terms.formula_recipe import formula_recipe
from leastwise.terms.kinds import default_terms
from leastwise.terms.recipe import Recipe
from leastwise.terms.sizes import SIZE_DUTIES
from leastwise.terms.transform import TRANSFORMS, Transform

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
    derived: Mapping[str, Derived] = field(default_factory=dict)  # the target, offset and "where"
    named: frozenset[str] = frozenset()  # the features that the user has asked for by name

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
    def is_as_read(self) -> bool:
        """Whether what is modelled is a column of the table as it stands."""
        return self.scale == self.target.name and "target" not in self.derived

    def source_of(self, duty: str) -> Derived:
        return self.derived.get(duty) or Derived.of(self.duties[duty])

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

    def with_every_level(self) -> Schema:
        unpenalised = self.constraints.unpenalised if self.constraints else frozenset()
        return replace(self, recipe=replace(self.recipe, every_level=True, spared=unpenalised))

    def with_gaps(self, gaps: Mapping[str, int]) -> Schema:
        """The same, for rows whose columns have these counts of gaps."""
        inputs = [each._replace(missing=gaps.get(each.name, 0)) for each in self.recipe.inputs]
        return replace(self, recipe=replace(self.recipe, inputs=inputs))


def make_schema(table: Table, options: Options) -> Schema:
    def column_named(name: str) -> Column:
        return table.columns[find_column(name, table.positions)]

    def exact_name(name: str) -> str:
        return column_named(name).name

    def parsed(others: Sequence[str]) -> Formula | None:
        if options.formula is None:
            return None
        return parse_formula(
            options.formula, others, exact_name, lambda name: has_column(name, table.positions)
        )

    named = Named.of(options, parsed([OTHER_COLUMNS]), exact_name)
    duties = {duty: column_named(name) for duty, name in named.duties.items()}
    derived = {duty: derive(tree, table, duty) for duty, tree in named.derived.items()}
    busy = _busy_columns(duties)
    duties |= {
        duty: Column(each.name, "number") for duty, each in derived.items() if duty != "where"
    }
    # Columns that were read only to order or pick the rows.
    spare = set(map(exact_name, named.excluded)) | set(named.attached)
    picks_features = bool(options.features or named.formula)
    if "time" in duties:
        _check_time(duties["time"])
        if is_named_like_id(duties["time"].name) and not picks_features:
            spare.add(duties["time"].name)
    elif options.follows_time and (date := _only_date(table, busy)):
        duties["time"] = date
    absorbed = list(dict.fromkeys(map(exact_name, named.absorbed)))
    taken = spare.union(busy, absorbed, _only_consulted(derived, table.rows))
    usable = [each for each in table.columns if each.role != "unused" and each.name not in taken]
    if options.features:
        usable = _named(table, options.features, busy, spare)
    formula = parsed([column.name for column in usable])
    if formula:
        categorical = [column_named(name) for name in options.categorical or ()]
        _check_roles(table, formula, categorical, absorbed)
        recipe = formula_recipe(
            _named(table, formula.names(), busy, spare), formula, options.splines
        )
    else:
        recipe = Recipe(usable, default_terms(usable, options.splines))
    recipe = recipe.absorbing(_named(table, tuple(absorbed), _without_labels(busy), spare))
    if not recipe.inputs and not (formula and formula.intercept and not formula.has_dot):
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
        intercept=(recipe.intercept and options.intercept) or bool(absorbed),
        references=_references(recipe, references),
    )
    recipe.check_size()
    return Schema(
        recipe=recipe,
        duties=duties,
        transform=TRANSFORMS.get(formula.target.kind) if formula else None,
        lists_terms=formula is not None and not formula.has_dot,
        constraints=make_constraints(recipe, options),
        reference_class=reference_class,
        derived=derived,
        named=frozenset(
            map(
                exact_name,
                (*(options.features or ()), *(named.formula.names() if named.formula else ())),
            )
        ),
    )


def _only_consulted(derived: Mapping[str, Derived], rows: int) -> set[str]:
    """What a target or an offset is made of is no feature; nor is an identifier that picks rows."""
    return {
        column.name
        for duty, each in derived.items()
        for column in each.columns
        if duty != "where" or is_named_like_id(column.name) or 2 * len(column.levels) > rows
    }


def _without_labels(busy: Mapping[str, str]) -> dict[str, str]:
    return {name: duty for name, duty in busy.items() if duty not in LABEL_DUTIES}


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


def _check_roles(
    table: Table, formula: Formula, categorical: Collection[Column], absorbed: Collection[str]
) -> None:
    """Refuse what would use a column of numbers otherwise than as it was written."""
    as_levels = {*formula.names("C"), *absorbed}
    for call in dict.fromkeys(call for term in formula.terms for call in term):
        column = table.columns[table.positions[call.name]]
        is_both = call.is_bare and call.name in as_levels and column not in categorical
        # A dot may bring in the column itself, beside which its levels fit the same model.
        if is_both and all(map(_ORDERED_LEVEL.fullmatch, column.levels)):
            uses = [term for term in formula.terms if call in term]
            if not formula.has_dot or uses != [(call,)]:
                raise InputError(
                    f"The formula takes {call} both as a category and as a number. Write "
                    f"{call._replace(function='C')} in every term, or I({call}) for the number."
                )
    for call in formula.nesting:
        if call.name in table.positions and not table.columns[table.positions[call.name]].levels:
            raise InputError(
                f'In a formula, the slash after "{call}" would not divide: a/b stands for a + a:b. '
                "Write that out if you mean it; for a ratio, write I(a / b)."
            )


def _named(
    table: Table, names: tuple[str, ...], busy: Mapping[str, str], spare: Collection[str]
) -> list[Column]:
    positions = dict.fromkeys(find_column(name, table.positions) for name in names)
    columns = [table.columns[position] for position in positions]
    for column in columns:
        if busy.get(column.name, "cluster") not in ("cluster", "second_cluster"):
            raise InputError(
                f'"{column.name}" is the {flag(busy[column.name])}, so it cannot be a feature too.'
            )
        if column.role == "unused" or column.name in spare:
            raise InputError(
                f'"{column.name}" cannot be a feature: it is excluded, empty or an identifier.'
            )
    return columns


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
