"""Findings about shapes that the model misses: labels taken for numbers, curves and pairs."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats, Ints, is_sparse, largest, reciprocal, totals
from leastwise.errors import listed
from leastwise.explain.findings import remedies
from leastwise.explain.findings.evidence import Evidence
from leastwise.explain.findings.score_test import ScoreTest
from leastwise.finding import Finding
from leastwise.terms.spline import LEAST_DISTINCT

# A shape must remove this share of the loss to matter.
_BEND, _PAIR, _CODES = 0.01, 0.02, 0.1
# Chance passes any one kind of test in one table of this many.
_ODDS = 500
_MOST_COLUMNS, _MOST_PAIRED, _MOST_CONFIRMED = 200, 30, 8
_ROWS_A_CODE = 3
_WIDEST_COUNTED = 100_000
_REACH = 3.0  # standard deviations, beyond which a power would be all outliers


class _Numbers(NamedTuple):
    """The plain number terms, or the weightiest of many, on the drawn rows."""

    terms: Ints
    standard: Floats  # terms × rows

    @staticmethod
    def of(evidence: Evidence, rows: slice | Flags) -> _Numbers:
        encoding, sample = evidence.encoding, evidence.residuals.sample
        terms = np.flatnonzero(encoding.is_live[: encoding.basis.first_computed])
        if len(terms) > _MOST_COLUMNS:
            terms = terms[largest(np.abs(evidence.final.coef[terms]), _MOST_COLUMNS)]
        if not len(terms) or is_sparse(sample.design.numbers):
            return _Numbers(terms[:0], np.empty((0, len(sample.y)))[:, rows])
        values = sample.design.columns(encoding.centre, terms).T[:, rows]
        return _Numbers(
            terms, np.multiply(values, reciprocal(encoding.spread[terms, None]), order="C")
        )


def shapes(evidence: Evidence) -> Iterator[Finding]:
    points = evidence.points
    if evidence.is_exact or len(points.actual) < 20:
        return
    drawn = slice(None) if points.drawn.all() else points.drawn
    if (test := ScoreTest.of(evidence, drawn)) is None:
        return
    numbers = _Numbers.of(evidence, drawn)
    coded = _coded(evidence, test, numbers, evidence.residuals.sample.blocks[drawn])
    if coded:
        yield _codes_finding(evidence, numbers.terms[list(coded)], max(coded.values()))
        rest = [at for at in range(len(numbers.terms)) if at not in coded]
        numbers = _Numbers(numbers.terms[rest], numbers.standard[rest])
    yield from _nonlinear(evidence, test, numbers, evidence.residuals.sample.fitted[drawn])


def _coded(
    evidence: Evidence, test: ScoreTest, numbers: _Numbers, blocks: Ints
) -> dict[int, float]:
    """The share of the loss that each column of labels would remove as a category."""
    encoding, terms = evidence.encoding, numbers.terms
    low, high = encoding.marginals.low[terms - 1], encoding.marginals.high[terms - 1]
    found = {}
    for at in np.flatnonzero((low % 1 == 0) & (high % 1 == 0) & (high - low >= 2)).tolist():
        term, standard = int(terms[at]), numbers.standard[at]
        own = standard * encoding.spread[term] + (encoding.centre[term] - low[at])
        whole = np.rint(own)
        # A gap sits at the mean, which is not a whole number.
        fraction = np.abs(own - whole)[standard != 0].max(initial=0)
        if fraction > 1e-3 or encoding.inputs[encoding.basis.sources[term]].role == "date":
            continue
        whole -= whole.min()
        if whole.max() < _WIDEST_COUNTED:
            is_present = np.bincount(whole.astype(np.intp)) > 0
            values, which = (
                is_present.nonzero()[0],
                (is_present.cumsum() - 1)[whole.astype(np.intp)],
            )
        else:
            values, which = np.unique(whole, return_inverse=True)
        if 3 <= len(values) <= len(which) / _ROWS_A_CODE:
            found[at] = _gain_as_labels(test, values.astype(np.float64), which)
            # A group's rows share their luck, which the test takes for a label's effect.
            if found[at] and "group" in evidence.dataset.schema.duties:
                found[at] = min(found[at], _gain_on_other_blocks(test, which, blocks))
            if found[at]:
                effects = encoding.per_deviation(evidence.final.coef)[term] * standard
                found[at] -= _loss_of_the_line(test, which, blocks, effects)
    return {at: share for at, share in found.items() if share >= _CODES}


def _gain_as_labels(test: ScoreTest, values: Floats, which: Ints) -> float:
    """On new rows; 0 if it may be chance, or if a smooth curve would gain most of it."""
    sums, masses = totals(which, test.scores), totals(which, test.curvatures)
    # One sure miss has almost no curvature, and the step that it asks for would gain far less.
    masses = np.maximum(masses, np.abs(sums) / test.longest_step)
    between, count = float(sums * sums @ (1 / masses)), len(values)
    if between < _CODES * test.total:
        return 0.0
    variances = (totals(which, each) for each in (test.assumed_variances, test.seen_variances))
    chances = max((each / masses for each in variances), key=np.sum)
    # What the labels explain is in those variances too.
    chances *= max(1 - between / test.total, 0) / max(1 - count / len(which), 0.1)
    chance, margin = float(chances.sum()), 5 * float(2 * chances @ chances) ** 0.5
    degree = 1 if count == 3 else 2 if count < LEAST_DISTINCT else 5
    ranks = np.polynomial.legendre.legvander(np.linspace(-1, 1, count), degree).astype(np.float64)
    line = np.column_stack([ranks[:, 0], values / values[-1]])

    def explained(terms: Floats) -> float:
        roots = np.sqrt(masses)
        fitted = terms @ np.linalg.lstsq(terms * roots[:, None], sums / roots, rcond=None)[0]
        return float(fitted @ sums)

    beyond_line = between - explained(line)
    beyond_curve = between - explained(
        np.column_stack([line, ranks[:, 1:]]) if degree > 1 else line
    )
    if beyond_line < chance + margin or beyond_curve - chance < (beyond_line - chance) / 10:
        return 0.0
    if beyond_curve < chance + margin:
        return 0.0
    # Fitting each label's noise costs on new rows what it seemed to gain on these.
    return (beyond_line - 2 * chance) / test.total


def _loss_of_the_line(test: ScoreTest, which: Ints, blocks: Ints, effects: Floats) -> float:
    """A row whose value no other block has would be a new level, and lose the number's effect."""
    first_blocks = np.empty(which.max() + 1, dtype=blocks.dtype)
    first_blocks[which] = blocks
    is_shared = np.bincount(which, blocks != first_blocks[which]) > 0
    if not is_shared.any():
        # There are no folds to tell by.
        is_shared = np.bincount(which) > 1
    return float(test.curvatures @ (effects**2 * ~is_shared[which])) / test.total


def _gain_on_other_blocks(test: ScoreTest, which: Ints, blocks: Ints) -> float:
    """With each block's rows moved by what their labels show in the other blocks."""
    count = int(which.max()) + 1
    places = np.unique(blocks, return_inverse=True)[1]
    cells, size = places * count + which, (int(places.max()) + 1) * count
    sums, masses = (
        totals(cells, each, size).reshape(-1, count) for each in (test.scores, test.curvatures)
    )
    others = np.maximum(masses.sum(axis=0) - masses, 0)
    steps = (sums.sum(axis=0) - sums) * reciprocal(others * (others > 1e-9 * masses.sum(axis=0)))
    steps = steps.clip(-test.longest_step, test.longest_step)
    return float((steps * (2 * sums - masses * steps)).sum() / test.total)


def _codes_finding(evidence: Evidence, terms: Ints, share: float) -> Finding:
    names = evidence.columns_behind(terms.tolist())
    is_one = len(names) == 1
    return Finding(
        "codes",
        names,
        f"{listed(names)} {'holds' if is_one else 'hold'} whole numbers that act like labels: as a "
        f"category, {'it' if is_one else 'the best'} would remove roughly {share:.0%} of the "
        f"{evidence.loss.error_name}.",
        f"Read {'it as a category' if is_one else 'them as categories'}",
        remedies.as_categories(evidence, names),
        stake=min(2 * share, 1),
    )


def _powers(values: Floats) -> Floats:
    clipped = np.clip(values, -_REACH, _REACH)
    squares = clipped * clipped
    return np.array([squares, squares * clipped])


def _rough_bends(test: ScoreTest, clipped: Floats) -> Floats:
    """For each row of values, the share of the loss that a square and a cube would remove."""
    squares, weights = clipped * clipped, test.curvatures
    cubes = squares * clipped
    powers, weighted = (clipped, squares, cubes), cubes * weights
    sums = [np.full(len(clipped), weights.sum()), *(each @ weights for each in powers)]
    sums += [np.vecdot(weighted, each) for each in powers]
    gram = np.array(sums).T[:, np.add.outer(np.arange(4), np.arange(4))]
    gram += 1e-8 * weights.sum() * np.eye(4)
    cross = np.array([0 * sums[0], *(each @ test.scores for each in powers)]).T
    whitened = np.linalg.solve(np.linalg.cholesky(gram), cross[..., None])[:, 2:, 0]
    shares: Floats = np.vecdot(whitened, whitened) / test.total
    return shares


def _bends(test: ScoreTest, standard: Sequence[Floats]) -> dict[int, float]:
    """The share of the loss that a bend would remove, for the rows of values that need one."""
    screen, some = test.thinned()
    clipped = np.array([values[some] for values in standard])
    rough = _rough_bends(screen, np.clip(clipped, -_REACH, _REACH, out=clipped))
    least = 2 * math.log(_ODDS * len(standard))
    # The statistic is at most this many times the share.
    to_statistic = test.total * test.curvatures.sum() / test.assumed_variances.sum()
    found = {}
    for at in np.argsort(-rough)[:_MOST_CONFIRMED].tolist():
        if rough[at] > max(_BEND, least / to_statistic) / 2:
            gain = test.gain(standard[at][None], _powers(standard[at]))
            if gain.share > _BEND and gain.statistic > least:
                found[at] = gain.share
    return found


def _pair(test: ScoreTest, standard: Floats, is_new: Flags) -> tuple[int, int, float] | None:
    """The two rows of values whose product would remove most of the loss, beyond their curves."""
    # Single precision is enough to pick the few that are then tested.
    screen, some = test.thinned()
    single = np.clip(standard[:, some].astype(np.float32), -_REACH, _REACH)
    weights, rooted = screen.curvatures, single * single
    rooted *= np.sqrt(weights / weights.max()).astype(np.float32)
    variances = (rooted @ rooted.T) * weights.max()
    size = np.abs(test.scores).max()
    sums = (single * (screen.scores / size).astype(np.float32)) @ single.T * size
    rough = sums * sums * reciprocal(variances) * np.triu(is_new, 1) * (test.total / screen.total)
    least, found = 2 * math.log(_ODDS * len(standard) ** 2 / 2) - 2, []
    to_statistic = test.curvatures.sum() / test.assumed_variances.sum()
    for at in np.argsort(-rough, axis=None)[:3].tolist():
        pair = list(divmod(at, len(standard)))
        if rough.flat[at] > max(_PAIR * test.total, least / to_statistic) / 3:
            clipped = np.clip(standard[pair], -_REACH, _REACH)
            curves = np.vstack([clipped, *_powers(clipped)])
            gain = test.gain(curves, clipped.prod(axis=0, keepdims=True))
            # A formula's product is not clipped, and may gain less.
            plain = test.gain(standard[pair], standard[pair].prod(axis=0, keepdims=True))
            if (share := min(gain.share, plain.share)) > _PAIR and gain.statistic > least:
                found.append((pair[0], pair[1], share))
    return max(found, key=lambda each: each[2], default=None)


def _missed_pair(
    evidence: Evidence, test: ScoreTest, terms: Ints, standard: Floats
) -> tuple[tuple[str, ...], float]:
    if len(terms) < 2:
        return (), 0.0
    picked, basis = (
        largest(np.abs(evidence.final.coef[terms]), _MOST_PAIRED),
        evidence.encoding.basis,
    )
    places = {column: at for at, column in enumerate(basis.sources[terms[picked]].tolist())}
    is_new = np.ones((len(picked),) * 2, dtype=bool)
    for columns in basis.products.values():
        own = [places[column] for column in columns if column in places]
        is_new[np.ix_(own, own)] = False
    if (
        found := _pair(test, standard if len(picked) == len(terms) else standard[picked], is_new)
    ) is None:
        return (), 0.0
    return evidence.columns_behind(terms[picked[list(found[:2])]].tolist()), found[2]


def _nonlinear(
    evidence: Evidence, test: ScoreTest, numbers: _Numbers, fitted: Floats
) -> Iterator[Finding]:
    centred = fitted - fitted.sum() / len(fitted)
    prediction = centred / ((centred @ centred / len(fitted)) ** 0.5 + 1e-300)
    standard = [*numbers.standard, prediction]
    bends = _bends(test, standard)
    overall = bends.pop(len(numbers.terms), 0.0)
    pair, pair_share = _missed_pair(evidence, test, numbers.terms, numbers.standard)
    bent = sorted(bends, key=lambda at: -bends[at])
    names, error = evidence.columns_behind(numbers.terms[bent].tolist()), evidence.loss.error_name
    claims = []
    if names or (overall and not pair):
        claims.append(
            f"The errors curve with {listed(names, 4) if names else 'the prediction'}: a bend"
            f"{' in the first' * (len(names) > 1)} would remove roughly "
            f"{max(bends.values(), default=overall):.0%} of the {error}."
        )
    if pair:
        claims.append(
            f'The effect of "{pair[0]}" depends on "{pair[1]}": their product would remove roughly '
            f"{pair_share:.0%} of the {error}."
        )
    if not claims:
        return
    basis, knotted = evidence.encoding.basis, evidence.dataset.schema.recipe.knotted
    straight = [at for at in bent if basis.sources[numbers.terms[at]] not in knotted]
    few = [at for at in straight if len(np.unique(standard[at])) < LEAST_DISTINCT]
    curves = evidence.columns_behind(
        numbers.terms[[at for at in straight if at not in few]].tolist()
    )
    stepped = [
        name for name in evidence.columns_behind(numbers.terms[few].tolist()) if name not in pair
    ]
    learned = remedies.flexible(evidence)
    yield Finding(
        "nonlinear",
        tuple(dict.fromkeys([*names, *pair])),
        " ".join(claims),
        "Learn the shapes" if learned else "Give the model that shape",
        learned
        or {
            **remedies.with_terms(evidence, curves, pair),
            **remedies.as_categories(evidence, stepped),
        },
        stake=min(2 * max(overall, pair_share, *bends.values()), 1),
    )


CHECKS = (shapes,)
