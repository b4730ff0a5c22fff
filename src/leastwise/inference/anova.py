"""Type II tests: each term of the formula, in the model without the products that contain it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Ints
from leastwise.inference.estimate import Estimate, Test
from leastwise.inference.table import Inference
from leastwise.losses.links import IDENTITY
from leastwise.terms.category import Category
from leastwise.terms.computed import ExpressionLevels
from leastwise.training.fitted import Fitted


class Source(NamedTuple):
    """A term as the user wrote it, with all its features."""

    name: str
    positions: Ints  # in the stack
    within: Ints  # those of the products that contain it
    has_levels: bool
    is_named: bool  # whether the user asked for it by name


def sources_of(final: Fitted) -> list[Source]:
    schema, basis = final.fold.dataset.schema, final.encoding.basis
    recipe, is_listed = schema.recipe, np.zeros(basis.stack.width, dtype=bool)
    is_listed[final.encoding.listed] = True
    found = {
        term: own[is_listed[own]]
        for term, own in zip(recipe.terms, recipe.positions(basis), strict=True)
    }
    products = {frozenset(term.parts): own for term, own in found.items() if len(term.parts) > 1}
    return [
        Source(
            name=term.title(recipe.inputs),
            positions=own,
            within=np.concatenate(
                [own[:0], *(at for parts, at in products.items() if parts > set(term.parts))]
            ),
            has_levels=any(isinstance(part, Category | ExpressionLevels) for part in term.parts),
            is_named=any(
                recipe.inputs[at].name in schema.named for part in term.parts for at in part.columns
            ),
        )
        for term, own in found.items()
        if len(own)
    ]


def wald_tests(estimate: Estimate, sources: Sequence[Source]) -> list[Test]:
    """For least squares with classical errors, these are the usual F tests.

    The sources' positions are those of the estimate's coefficients.
    """
    return _type_two(
        sources, lambda positions: estimate.on(positions).estimable_part().wald(), estimate
    )


def has_likelihood_ratios(inference: Inference) -> bool:
    """Whether they hold, and differ from Wald's tests."""
    rows = inference.rows
    return rows.trainer.loss.link is not IDENTITY and rows.errors == "classical"


def likelihood_ratio_tests(inference: Inference, sources: Sequence[Source]) -> list[Test]:
    rows, estimate = inference.rows, inference.estimate
    final, trainer = rows.final, rows.trainer
    loss, width = trainer.loss_of(final.fold), final.encoding.stack.width

    @functools.cache
    def rise(gone: tuple[int, ...]) -> tuple[float, int]:
        fold = final.fold.keeping(~np.isin(np.arange(width), gone))
        [path] = trainer.paths([fold], np.zeros(1))
        fewer = replace(rows, final=replace(final, fold=fold, coef=path.coef[0]))
        deviance = (loss.deviance(fewer) or 0.0) / inference.covariance.dispersion
        return deviance, rows.parameters - fewer.parameters

    return _type_two(
        sources, lambda gone: rise(tuple(gone.tolist())), replace(estimate, freedom=None)
    )


def _type_two(
    sources: Sequence[Source], cost: Callable[[Ints], tuple[float, int]], estimate: Estimate
) -> list[Test]:
    """`cost` gives the chi-squared, and its degrees of freedom, of doing without some features."""
    tests = []
    for source in sources:
        (both, all_count), (others, count) = (
            cost(np.union1d(source.positions, source.within)),
            cost(source.within),
        )
        tests.append(estimate.test(both - others, all_count - count))
    return tests
