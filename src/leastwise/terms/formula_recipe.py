"""From a formula and its columns to terms."""

from collections.abc import Sequence

from leastwise.tables import Column, find_column
from leastwise.terms.calls import Call
from leastwise.terms.computed import Expression, ExpressionLevels
from leastwise.terms.evaluation import Lowering
from leastwise.terms.formula import Formula
from leastwise.terms.kinds import column_term, product_of, with_spline
from leastwise.terms.recipe import Recipe
from leastwise.terms.term import ColumnTerm


def formula_recipe(inputs: Sequence[Column], formula: Formula, splines: bool) -> Recipe:
    """With `splines`, each number that stands bare and alone may bend."""
    positions = {column.name: position for position, column in enumerate(inputs)}

    def part(call: Call) -> ColumnTerm:
        read = tuple(find_column(name, positions) for name in call.columns)
        if call.tree is None:
            return column_term(read[0], inputs[read[0]], call.function, call.degree)
        columns = tuple(inputs[at] for at in read)
        Lowering(columns, fills=True, knows_levels=True)(call.tree)
        kind = ExpressionLevels if call.function == "levels" else Expression
        return kind(read[0], call.tree, call.label or str(call.tree), read, columns)

    terms = dict.fromkeys(product_of([part(call) for call in calls]) for calls in formula.terms)
    if splines:
        terms = dict.fromkeys(each for term in terms for each in with_spline(term))
    return Recipe(inputs, list(terms), formula.intercept)
