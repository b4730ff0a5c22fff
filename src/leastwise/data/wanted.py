"""Which columns the options name, before the table has been read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from leastwise.errors import InputError
from leastwise.options import Options
from leastwise.tables import Wanted
from leastwise.terms.expression import Node
from leastwise.terms.expression_parser import parse_condition
from leastwise.terms.foreign_spellings import our_spelling
from leastwise.terms.formula import OTHER_COLUMNS, PRINTED_WORDS, Formula, parse_formula
from leastwise.terms.sizes import SIZE_DUTIES
from leastwise.terms.transform import TRANSFORMS

# Options that name a column, or bring an array in its place.
DUTIES = ("target", "weights", *SIZE_DUTIES, "group", "fold_column", "cluster", "time")
# A second column of clusters has a duty of its own.
LABEL_DUTIES = ("group", "fold_column", "cluster", "second_cluster")


@dataclass(frozen=True)
class Named:
    """As the user typed them."""

    options: Options
    formula: Formula | None
    duties: dict[str, str]  # each one's column
    attached: dict[str, Any]  # the arrays among those
    derived: dict[str, Node]  # the duties that are expressions, and "where"

    @staticmethod
    def of(
        options: Options, formula: Formula | None = None, exact_name: Callable[[str], str] = str
    ) -> Named:
        if formula is None and options.formula is not None:
            formula = parse_formula(options.formula, is_column=_may_be_column)
        duties, attached = _duty_names(options)
        derived = (
            {} if options.where is None else {"where": parse_condition(options.where, exact_name)}
        )
        for duty, tree in (
            (("target", untransformed(formula.target)), ("offset", formula.offset))
            if formula
            else ()
        ):
            if tree is None:
                continue
            typed = tree.value if tree.kind == "column" else str(tree)
            if _folded(duties.get(duty, typed)) != _folded(typed):
                verb = "predicts" if duty == "target" else "has the offset"
                raise InputError(
                    f'--{duty} is "{duties[duty]}", but the formula {verb} "{typed}". Keep one.',
                    {duty: None},
                )
            if tree.kind == "column":
                duties.setdefault(duty, typed)
            else:
                derived[duty] = tree
                duties.pop(duty, None)
        return Named(options, formula, duties, attached, derived)

    def explained(self, error: InputError) -> InputError:
        """With our spelling, if a column that was not found is another tool's way of writing."""
        typed = re.match(r'There is no column "([^"]*)"', str(error))
        hint = our_spelling(typed[1]) if typed and self.formula else ""
        if (
            typed
            and not hint
            and "+" not in typed[1]
            and (self.formula if " " in typed[1] else self.derived)
        ):
            hint = (
                "Join terms with +." if " " in typed[1] else "If it is a level, put it in 'quotes'."
            )
        return InputError(f"{error} {hint}", error.remedy) if hint else error

    @property
    def absorbed(self) -> tuple[str, ...]:
        return (*(self.options.absorb or ()), *(self.formula.absorbed if self.formula else ()))

    @property
    def excluded(self) -> tuple[str, ...]:
        """With the columns that a formula takes out of its dot, and does not use otherwise."""
        options, formula = self.options, self.formula
        if formula is None or not formula.has_dot:
            return options.exclude or ()
        named = {_folded(name): name for name in (*formula.names(), *formula.removed)}
        spelled = parse_formula(
            options.formula or "",
            [*named.values(), OTHER_COLUMNS],
            lambda name: named.get(_folded(name), name),
            _may_be_column,
        )
        used = set(map(_folded, spelled.names()))
        gone = (name for name in formula.removed if _folded(name) not in used)
        return (*(options.exclude or ()), *gone)

    def wanted(self) -> Wanted:
        """What the reader needs to know."""
        options, formula, duties, features = (
            self.options,
            self.formula,
            self.duties,
            self.options.features,
        )
        if formula and features and not formula.has_dot:
            raise InputError(
                "--features would have no effect on a formula that lists its terms. Leave it out, "
                "or write a dot for them in the formula.",
                {"features": None},
            )
        if formula and (features or not formula.has_dot):
            features = tuple(dict.fromkeys([*(features or ()), *formula.names()]))
        text = options.formula or ""
        return Wanted(
            target=duties.get("target"),
            features=features,
            exclude=self.excluded,
            categorical=(options.categorical or ()) + (formula.names("C") if formula else ()),
            numeric=tuple(duties[duty] for duty in ("weights", *SIZE_DUTIES) if duty in duties),
            labels=(*(duties[duty] for duty in LABEL_DUTIES if duty in duties), *self.absorbed),
            consulted=tuple(name for tree in self.derived.values() for name in tree.columns),
            if_present=tuple(
                name for name in (*PRINTED_WORDS, *_quoted_levels(text)) if name in text
            ),
            time=duties.get("time"),
            seeks_dates=options.follows_time and options.time is None,
            attached=self.attached,
        )


def untransformed(target: Node) -> Node:
    return target.operands[0] if target.kind in TRANSFORMS else target


def _folded(name: str) -> str:
    return name.strip().casefold()


def _may_be_column(name: str) -> bool:
    return name not in PRINTED_WORDS and "=" not in name


def _quoted_levels(formula: str) -> list[str]:
    return [each for each in formula.split("`")[1::2] if "=" in each]


def _duty_names(options: Options) -> tuple[dict[str, str], dict[str, Any]]:
    values = {duty: getattr(options, duty) for duty in DUTIES}
    if isinstance(options.cluster, tuple):
        values |= dict(zip(("cluster", "second_cluster"), options.cluster, strict=False))
    names, attached = {}, {}
    for duty, value in values.items():
        if isinstance(value, str | int):
            names[duty] = str(value)
        elif value is not None:
            # The brackets keep clear of the table's own names. A target's own name is kept, so
            # that a table which still holds the target is refused.
            own = getattr(value, "name", None) if duty == "target" else None
            names[duty] = own if own and isinstance(own, str) else f"({duty})"
            attached[names[duty]] = value
    return names, attached
