"""Findings about how the columns relate to each other and to the target."""

from collections.abc import Iterator

import numpy as np

from leastwise.errors import counted, listed
from leastwise.explain.findings.evidence import Evidence
from leastwise.explain.groups import connected
from leastwise.finding import Finding

_HIGH_INFLATION = 10
_MOST_FINDINGS = 3
_LEAKED = 1e-3
_LEAK_ROWS = 30
_LEAK_COLUMNS = 5


def _few(groups: list[list[int]]) -> list[list[int]]:
    """Past a few findings of one kind, the rest are told as one."""
    if len(groups) <= _MOST_FINDINGS:
        return groups
    rest = [member for group in groups[_MOST_FINDINGS - 1 :] for member in group]
    return [*groups[: _MOST_FINDINGS - 1], rest]


def aliased(evidence: Evidence) -> Iterator[Finding]:
    factor = evidence.final.factor
    if factor is None or not len(factor.aliased) or len(evidence.names) >= evidence.rows:
        return
    spread = np.sqrt(factor.quadratic.gram.diagonal())
    involved = np.abs(factor.recipes) * spread[factor.kept] > 1e-5 * spread[factor.aliased, None]
    later, earlier = np.nonzero(involved)
    links = zip(factor.aliased[later].tolist(), factor.kept[earlier].tolist(), strict=True)
    for terms in _few(connected(links)):
        copies = [evidence.names[term] for term in terms if term in factor.aliased]
        others = [evidence.names[term] for term in terms if term not in factor.aliased]
        outcome = (
            "The penalty shares the weight among them"
            if evidence.final.l1 or evidence.final.l2 or evidence.options.solver == "gd"
            else f"The later {'one gets' if len(copies) == 1 else 'ones get'} weight 0"
        )
        yield Finding(
            "aliased",
            evidence.column_names(evidence.sources[terms].tolist()),
            f"{listed(copies, 4)} can be computed exactly from {listed(others, 4)}, so these "
            f"{len(terms)} terms' effects cannot be told apart. {outcome}; to read the weights, "
            "leave out a column with --exclude.",
        )


def collinear(evidence: Evidence) -> Iterator[Finding]:
    factor, encoding = evidence.final.factor, evidence.final.encoding
    if factor is None or factor.inflation.max(initial=0) < _HIGH_INFLATION:
        return
    # A category's levels, and a column's powers, overlap by construction.
    is_plain = encoding.terms[factor.kept] < len(encoding.basis.plain)
    high = np.flatnonzero((factor.inflation >= _HIGH_INFLATION) & is_plain)
    if not len(high) or len(evidence.names) >= evidence.rows:
        return
    sources = evidence.sources[factor.kept]
    inverse = factor.whitener[:, high].T @ factor.whitener
    # How much each other term counts in the combination that nearly equals this one.
    loadings = np.abs(inverse) * np.sqrt(factor.quadratic.gram.diagonal()[factor.kept])
    loadings[np.arange(len(high)), high] = 0
    leading = loadings >= loadings.max(axis=1, keepdims=True) / 2
    left, right = sources[high[leading.nonzero()[0]]], sources[leading.nonzero()[1]]
    links = [(group[0], column) for group in evidence.correlated for column in group]
    links += zip(left.tolist(), right.tolist(), strict=True)
    worst = dict(zip(sources[high].tolist(), factor.inflation[high].tolist(), strict=True))
    groups = [group for group in connected(links) if len(group) > 1 and worst.keys() & group]
    for group in _few(groups):
        inflation, column = max((worst.get(column, 0), column) for column in group)
        names = evidence.column_names(group)
        yield Finding(
            "collinear",
            names,
            f"{listed(names, 8)} carry much the same information (variance inflation "
            f'{inflation:,.0f} for "{evidence.column_names([column])[0]}"). Predictions are fine, '
            "but do not read their weights one by one; keep one or two of them for that.",
        )


def leak(evidence: Evidence) -> Iterator[Finding]:
    if evidence.rows < _LEAK_ROWS or evidence.final.fold.moments is None:
        return
    if evidence.loss.name == "logistic":
        unseen = evidence.card.scores["cv"] or evidence.card.scores["holdout"] or {}
        if (unseen.get("auc") or 0) < 0.9999:
            return
    elif evidence.unexplained > 0.05:
        return
    columns, left = _best_few(evidence)
    others = len(set(evidence.sources.tolist())) > len(columns)
    if evidence.loss.name == "logistic":
        columns, proof = (
            columns[:1],
            "The classes are told apart without fail (AUC 1.000), above all by",
        )
    elif left < 1e-10 or (left < _LEAKED and others):
        how = "exactly" if left < 1e-10 else f"almost exactly (R² {1 - left:.5f})"
        proof = f'"{evidence.target}" can be computed {how} from'
    else:
        return
    names = evidence.column_names(sorted(columns))
    yield Finding(
        "leak",
        names,
        f"{proof} {listed(names)}. If {'that is' if len(names) == 1 else 'those are'} not known "
        "when you need the prediction, the scores are too good to be true: use --exclude.",
    )


def _best_few(evidence: Evidence) -> tuple[list[int], float]:
    """The few columns that best explain the target, and the share of its variance left."""
    factor, encoding = evidence.final.factor, evidence.final.encoding
    assert factor is not None
    gram, cross = factor.quadratic.gram, factor.quadratic.cross
    total = encoding.target_scale**2 + (0 if encoding.centred else encoding.target_mean**2)
    sizes = np.abs(factor.least_squares()[0, 1:]) * np.sqrt(gram.diagonal())
    ranked = np.argsort(-np.bincount(evidence.sources, sizes**2)).tolist()
    left = 1.0
    for count in range(1, min(_LEAK_COLUMNS, len(ranked)) + 1):
        terms = np.flatnonzero(np.isin(evidence.sources, ranked[:count]))
        if len(terms) > min(evidence.rows // 3, 500):
            break
        spread = np.sqrt(gram.diagonal()[terms]) + 1e-300
        scaled = gram[np.ix_(terms, terms)] / spread / spread[:, None]
        solved = np.linalg.lstsq(scaled, cross[terms] / spread, rcond=1e-12)[0]
        left = float(total - solved @ (cross[terms] / spread)) / encoding.target_scale**2
        if left < _LEAKED:
            return ranked[:count], left
    return ranked[:1], left


def unstable(evidence: Evidence) -> Iterator[Finding]:
    weights, encoding = evidence.fold_weights, evidence.final.encoding
    if not len(weights):
        return
    unit = 4.0 if evidence.loss.name == "logistic" else encoding.target_scale
    spread = np.sqrt(encoding.marginals.variance[encoding.terms]) * encoding.inverse_scale
    low, high = np.fmin.reduce(weights), np.fmax.reduce(weights)
    swing = (high - low) * spread * (low * high < 0)
    swinging = np.flatnonzero(swing > unit / 2)
    if len(swinging):
        worst = swinging[swing[swinging].argmax()]
        yield Finding(
            "unstable",
            evidence.column_names(evidence.sources[swinging].tolist()),
            f"The weight of {listed([evidence.names[at] for at in swinging], 4)} changes sign from "
            f'fold to fold ("{evidence.names[worst]}" runs from {low[worst]:.3g} to '
            f"{high[worst]:.3g}). Do not interpret it; a stronger penalty or more rows would "
            "steady it.",
        )


def without_errors(evidence: Evidence) -> Iterator[Finding]:
    inference = evidence.inference
    if inference is None or not inference.unknown[1:].any():
        return
    terms = np.flatnonzero(inference.unknown[1:])
    names = evidence.column_names(evidence.sources[terms].tolist())
    shown = listed([evidence.names[term] for term in terms])
    if inference.lone_rows:
        rows = inference.lone_rows
        yield Finding(
            "influential",
            names,
            f"{counted(len(rows), 'row')} (first, row {rows[0] + 1:,}) alone decide the weight of "
            f"{shown}, so there is no robust standard error for it. Merge rare levels, or use "
            "--errors classical.",
        )
    elif evidence.loss.name == "logistic":
        largest = np.abs(evidence.final.weights[1 + terms]).max()
        yield Finding(
            "separation",
            names,
            f"{shown} tells the classes apart without fail in some rows, so its weight grows "
            f"without limit ({largest:.3g} when the solver stopped) and has no p-value. "
            "Use --penalty l2, or check the column for a leak.",
        )


CHECKS = (aliased, collinear, leak, unstable, without_errors)
