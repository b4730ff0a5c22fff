"""Findings about the pattern that the sampled residuals leave."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, is_sparse, largest
from leastwise.errors import listed
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding

# A pattern must explain this share of the residuals' variance to matter.
_BEND = 0.01
_CODES = 0.1
_MOST_CODES = 60
_MOST_COLUMNS = 200
_UNEVEN = 1.5


def patterns(evidence: Evidence) -> Iterator[Finding]:
    points = evidence.points
    if evidence.unexplained < 1e-20 or len(points.actual) < 20:
        return
    drawn = slice(None) if points.drawn.all() else points.drawn
    fitted = evidence.residuals.sample.fitted[drawn]
    residuals = points.actual[drawn] - points.fitted[drawn]
    residuals -= residuals.sum() / len(residuals)
    # Clipped, so that one wild row cannot pass for a pattern.
    reach = 5 * np.abs(residuals).sum() / len(residuals)
    residuals = np.minimum(np.maximum(residuals, -reach), reach)
    residuals -= residuals.sum() / len(residuals)
    if not residuals.any():
        return
    terms, values = _numeric_terms(evidence, drawn)
    coded = yield from _codes(evidence, terms, values, residuals)
    yield from _nonlinear(evidence, terms, values, fitted, residuals, coded)
    if evidence.loss.is_quadratic:
        weighs = "weights" in evidence.dataset.schema.duties
        yield from _heteroscedastic(
            evidence, fitted, residuals, points.weight[drawn] if weighs else None
        )


def _numeric_terms(evidence: Evidence, rows: slice | Flags) -> tuple[Ints, Floats]:
    """The plain number terms, or the weightiest of many, and their centred values, by term."""
    encoding, sample = evidence.encoding, evidence.residuals.sample
    terms = np.flatnonzero(encoding.is_live[: encoding.basis.first_computed])
    if len(terms) > _MOST_COLUMNS:
        terms = terms[largest(np.abs(evidence.final.coef[terms]), _MOST_COLUMNS)]
    if not len(terms) or is_sparse(sample.design.numbers):
        return terms[:0], np.empty((0, len(sample.y)))[:, rows]
    values = sample.design.columns(encoding.centre, terms).T[:, rows]
    return terms, np.ascontiguousarray(values)


def _codes(
    evidence: Evidence, terms: Ints, values: Floats, residuals: Floats
) -> Generator[Finding, None, list[int]]:
    encoding, count = evidence.encoding, len(residuals) * evidence.distinct_share
    low, high = encoding.marginals.low[terms - 1], encoding.marginals.high[terms - 1]
    found = {}
    for at in np.flatnonzero((low % 1 == 0) & (high % 1 == 0) & (high - low >= 2)).tolist():
        own = values[at] + (encoding.centre[terms[at]] - low[at])
        whole = np.rint(own)
        # A gap sits at the mean, which is not a whole number.
        fraction = np.abs(own - whole)[values[at] != 0].max(initial=0)
        if fraction > 1e-6 or len(set(whole[:200].tolist())) > _MOST_CODES:
            continue
        which = np.unique(whole, return_inverse=True)[1]
        sizes = np.bincount(which)
        between = np.bincount(which, residuals) ** 2 @ (1 / sizes)
        straight = (values[at] @ residuals) ** 2 / (values[at] @ values[at] + 1e-300)
        share, by_chance = (between - straight) / (residuals @ residuals), len(sizes) / count
        if len(sizes) <= _MOST_CODES and share - by_chance > max(
            _CODES, 6 * (2 * len(sizes)) ** 0.5 / count
        ):
            found[at] = share - by_chance
    if found:
        names = evidence.columns_behind(terms[list(found)].tolist())
        yield Finding(
            "codes",
            names,
            f"{listed(names)} {'holds' if len(names) == 1 else 'hold'} whole numbers that act like "
            f"labels: as a category, {'it' if len(names) == 1 else 'the best'} would remove about "
            f"{max(found.values()):.0%} of the squared error. Try --categorical.",
        )
    return list(found)


def _bends(values: Floats, residuals: Floats) -> Floats:
    """For each row of standardised values, the share of the residuals' variance that a square and
    a cube would explain beyond a straight line."""
    np.clip(values, -3, 3, out=values)
    squares = values * values
    cubes = squares * values
    powers, ones = (values, squares, cubes), np.ones(len(residuals))
    sums = [np.full(len(values), len(residuals) + 0.0), *(each @ ones for each in powers)]
    sums += [np.vecdot(squares, squares), np.vecdot(squares, cubes), np.vecdot(cubes, cubes)]
    gram = np.array(sums).T[:, np.add.outer(np.arange(4), np.arange(4))]
    gram += 1e-8 * len(residuals) * np.eye(4)
    cross = np.array([0 * sums[0], *(each @ residuals for each in powers)]).T
    whitened = np.linalg.solve(np.linalg.cholesky(gram), cross[..., None])[:, 2:, 0]
    shares: Floats = np.vecdot(whitened, whitened) / (residuals @ residuals)
    return shares


def _nonlinear(
    evidence: Evidence,
    terms: Ints,
    values: Floats,
    fitted: Floats,
    residuals: Floats,
    coded: list[int],
) -> Iterator[Finding]:
    encoding, count = evidence.encoding, len(residuals)
    standard = np.empty((len(values) + 1, count))
    spreads = encoding.spread[terms]
    np.divide(values, spreads[:, None] + 1e-300, out=standard[:-1])
    centred = fitted - fitted.sum() / count
    standard[-1] = centred / ((centred @ centred / count) ** 0.5 + 1e-300)
    shares = _bends(standard, residuals)
    shares[coded], distinct = 0, count * evidence.distinct_share
    # Chance gives a chi-squared on two degrees of freedom, and there are this many tries at it.
    matters = shares > max(_BEND, 2 * math.log(500 * len(shares)) / distinct)
    if not matters.any():
        return
    ranked = [at for at in np.argsort(-shares[:-1]).tolist() if matters[at]]
    names = evidence.columns_behind(terms[ranked].tolist())
    bent = evidence.dataset.schema.recipe.knotted
    remedy = "Try --splines" if not bent else "Try a --formula with products of columns"
    if not evidence.has_classes and not evidence.dataset.schema.transform:
        remedy += ", or model the target's logarithm" if evidence.points.actual.min() > 0 else ""
    yield Finding(
        "nonlinear",
        names,
        f"The errors curve with {listed(names, 4) if names else 'the prediction'}: a bend would "
        f"remove about {shares.max():.0%} of the squared error. {remedy}.",
    )


def _heteroscedastic(
    evidence: Evidence, fitted: Floats, residuals: Floats, weights: Floats | None
) -> Iterator[Finding]:
    third = len(fitted) // 3
    low, high = np.partition(fitted, [third, -third])[[third, -third]]
    sides = np.array([fitted <= low, fitted >= high]) + 0.0
    sizes = np.abs(residuals)
    typical = sides @ sizes / sides.sum(axis=1) + 1e-300
    ratios = [typical[1] / typical[0]]
    if weights is not None:
        # Weights that already follow the spread leave nothing to fix.
        scaled = sides @ (sizes * np.sqrt(weights)) / sides.sum(axis=1) + 1e-300
        ratios.append(scaled[1] / scaled[0])
    ratio = min(ratios, key=lambda each: abs(math.log(each)))
    if abs(math.log(ratio)) > max(math.log(_UNEVEN), 4 / (third * evidence.distinct_share) ** 0.5):
        larger, smaller = ("high", "low") if ratio > 1 else ("low", "high")
        remedy = "Use --errors robust for standard errors"
        if ratio > 1 and evidence.points.actual.min() > 0:
            remedy = "Try modelling the target's logarithm, or --errors robust for standard errors"
        yield Finding(
            "heteroscedastic",
            (evidence.target,),
            f"Errors are {max(ratio, 1 / ratio):.1f} times as large for {larger} predictions as "
            f"for {smaller} ones, so one ± figure does not fit every row. {remedy}.",
        )


CHECKS = (patterns,)
