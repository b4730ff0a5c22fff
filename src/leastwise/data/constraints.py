"""What the user already knows of some columns: their direction, or that they must not shrink."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from leastwise.errors import InputError, suggestion
from leastwise.options import Options, flag
from leastwise.penalties import TermRules
from leastwise.tables import find_column, has_column
from leastwise.terms.basis import Basis
from leastwise.terms.number import Gap, Number
from leastwise.terms.recipe import Recipe
from leastwise.terms.transform import Transformed

# The categories that have an order of their own.
_FLAGS = (["false", "true"], ["no", "yes"], ["n", "y"], ["0", "1"])


class Constraints(NamedTuple):
    """By the input column's position."""

    # 1 if the prediction may only rise with it (or from its first level to its second), or -1.
    signs: Mapping[int, int]
    unpenalised: frozenset[int]

    def on(self, basis: Basis) -> TermRules:
        """A product is penalised unless all its columns are spared."""
        factors = np.where(np.isin(basis.sources, list(self.unpenalised)), 0.0, 1.0)
        factors[[0, *(at for at, of in basis.products.items() if self.unpenalised >= set(of))]] = 0
        signs = np.zeros(basis.stack.width)
        for column, sign in self.signs.items():
            if (first := basis.first_level_at[column]) >= 0:
                signs[first : first + 2] = -sign, sign
                continue
            for at in np.flatnonzero(basis.sources == column).tolist():
                signs[at] = 0 if basis.feature(at) == (Gap(column),) else sign
        return TermRules(factors, signs)


def make_constraints(recipe: Recipe, options: Options) -> Constraints | None:
    positions = {column.name: position for position, column in enumerate(recipe.inputs)}

    def named(option: str) -> list[int]:
        for name in (names := getattr(options, option) or ()):
            if not has_column(name, positions):
                hint = suggestion(name, positions)
                raise InputError(f'{flag(option)} names "{name}", which is not a feature. {hint}')
        return [find_column(name, positions) for name in names]

    signs = {}
    for option, sign in (("increasing", 1), ("decreasing", -1)):
        for column in named(option):
            _check_has_direction(recipe, column, option, options)
            levels = [level.casefold() for level in recipe.inputs[column].levels]
            signs[column] = sign if levels == sorted(levels) else -sign
    unpenalised = frozenset(named("unpenalized"))
    if unpenalised and len(unpenalised) == len(positions):
        raise InputError(
            "--unpenalized names every feature, which leaves nothing to penalise. Use --penalty "
            "none.",
            {"unpenalized": None, "penalty": "none"},
        )
    return Constraints(signs, unpenalised) if signs or unpenalised else None


def _check_has_direction(recipe: Recipe, at: int, option: str, options: Options) -> None:
    column = recipe.inputs[at]
    if column.role == "category" and sorted(map(str.casefold, column.levels)) not in _FLAGS:
        raise InputError(
            f'{flag(option)} needs numbers, dates, or yes and no, but "{column.name}" is a '
            "category, whose levels have no direction. Recode it as numbers."
        )
    for term in recipe.terms:
        is_monotone = term.as_read is not None or isinstance(term, Number | Transformed)
        if not is_monotone and any(at in part.columns for part in term.parts):
            raise InputError(
                f'{flag(option)} cannot hold for "{column.name}" while it is in a spline, an '
                "expression or a product, which could turn it round. For a curve that only goes "
                "one way, use "
                "--flexible.",
                {"splines": None, "flexible": True} if options.splines else {},
            )
