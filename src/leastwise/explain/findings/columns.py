"""Findings about how the columns relate to each other and to the target."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import reciprocal, totals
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
    copies, parts, _ = evidence.aliasing
    if not len(copies):
        return
    encoding, basis = evidence.encoding, evidence.encoding.basis
    # Which level is to blame depends on their order, so links are followed from column to column.
    behind = [
        basis.columns_behind(pair) for pair in zip(copies.tolist(), parts.tolist(), strict=True)
    ]
    links = {(columns[0], column) for columns in behind for column in columns}
    first_columns = np.array([columns[0] for columns in behind])
    for columns in _few(connected(links)):
        is_own = np.isin(first_columns, columns)
        its_copies, others = np.unique(copies[is_own]), np.unique(parts[is_own])
        terms, names = np.union1d(its_copies, others), evidence.column_names(sorted(columns))
        has_products = any(term in basis.products for term in terms.tolist())
        if has_products or (terms >= encoding.stack.dense).any():
            claim = (
                f"Some terms of {listed(names, 8)} can be computed exactly from the others, "
                "so their"
            )
        else:
            claim = (
                f"{listed(encoding.names(its_copies), 4)} can be computed exactly from "
                f"{listed(encoding.names(others), 4)}, so these {len(terms)} terms'"
            )
        outcome = (
            "The penalty shares the weight among them"
            if evidence.settings.penalty.shrinks or evidence.settings.schedule
            else f"The later {'one gets' if len(its_copies) == 1 else 'ones get'} weight 0"
        )
        remedy = (
            "a column or a product of the formula" if has_products else "a column with --exclude"
        )
        yield Finding(
            "aliased",
            names,
            f"{claim} effects cannot be told apart. {outcome}; to read the weights, leave out "
            f"{remedy}.",
        )


def collinear(evidence: Evidence) -> Iterator[Finding]:
    factorization, basis = evidence.final.factorization, evidence.encoding.basis
    if factorization is None or factorization.inflation.max(initial=0) < _HIGH_INFLATION:
        return
    kept, inflation = factorization.kept, factorization.inflation
    # A category's levels, and a column's powers, overlap by construction.
    is_judged = basis.is_plain(kept) & ~evidence.aliasing.is_dependent[kept]
    high = np.flatnonzero((inflation >= _HIGH_INFLATION) & is_judged)
    if not len(high) or evidence.encoding.is_underdetermined:
        return
    gram = evidence.final.fold.quadratic.gram
    inverse = factorization.whitener[:, high].T @ factorization.whitener
    # How much each other term counts in the combination that nearly equals this one.
    loadings = np.abs(inverse) * np.sqrt(gram.diagonal[kept])
    loadings[np.arange(len(high)), high] = 0
    inflated, partners = np.nonzero(loadings >= loadings.max(axis=1, keepdims=True) / 2)
    links = [(group[0], column) for group in evidence.correlated for column in group]
    for term, partner in zip(kept[high[inflated]].tolist(), kept[partners].tolist(), strict=True):
        own, behind = int(basis.sources[term]), basis.columns_behind([partner])
        if own not in behind:  # so do a column and its products
            links += [(own, column) for column in behind]
    worst = dict(zip(basis.sources[kept[high]].tolist(), inflation[high].tolist(), strict=True))
    # Large categories are not in the factorisation, and could only add to the inflation.
    bound = " or more" if gram.large_categories else ""
    for group in _few([each for each in connected(links) if len(each) > 1 and worst.keys() & each]):
        factor, column = max((worst.get(column, 0), column) for column in group)
        names, kept_count = evidence.column_names(group), "one" if len(group) == 2 else "one or two"
        yield Finding(
            "collinear",
            names,
            f"{listed(names, 8)} carry much the same information (variance inflation "
            f'{factor:,.0f}{bound} for "{evidence.column_names([column])[0]}"). Predictions are '
            f"fine, but do not read their weights one by one; keep {kept_count} of them for that.",
        )


def leak(evidence: Evidence) -> Iterator[Finding]:
    if evidence.rows < _LEAK_ROWS or not evidence.final.fold.has_moments:
        return
    if evidence.has_classes:
        unseen = evidence.card.scores["cv"] or evidence.card.scores["holdout"] or {}
        if (unseen.get("auc") or 0) < 0.9999:
            return
    elif evidence.unexplained > 0.05:
        return
    columns, left = _best_few(evidence)
    if not evidence.has_classes and (left >= _LEAKED or len(columns) > 1):
        columns, left = _telling_category(evidence) or (columns, left)
    if not columns:
        return
    others = len(evidence.encoding.inputs) > len(columns)
    if evidence.has_classes:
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
    factorization, encoding = evidence.final.factorization, evidence.encoding
    assert factorization is not None
    gram, cross, _, _ = evidence.final.fold.quadratic
    marginals, spread = encoding.marginals, np.sqrt(gram.diagonal)
    terms = factorization.columns[encoding.basis.sources[factorization.columns] >= 0]
    sources, slopes = encoding.basis.sources[terms], factorization.least_squares(len(spread))
    sizes = totals(sources, (slopes * spread)[terms] ** 2)
    ranked = [column for column in np.argsort(-sizes)[:_LEAK_COLUMNS].tolist() if sizes[column]]
    left = 1.0
    for count in range(1, len(ranked) + 1):
        own = terms[np.isin(sources, ranked[:count])]
        if len(own) > min(evidence.rows // 3, 500):
            break
        correlations, scaled = (
            gram.take(own) / spread[own] / spread[own, None],
            cross[own] / spread[own],
        )
        solved = np.linalg.lstsq(correlations, scaled, rcond=1e-12)[0]
        left = float(encoding.null_error - solved @ scaled) / marginals.target_variance
        if left < _LEAKED:
            return ranked[:count], left
    return ranked[:1], left


def _telling_category(evidence: Evidence) -> tuple[list[int], float] | None:
    """A category of any size whose levels' means give the target, and the share that they leave."""
    encoding, found = evidence.encoding, []
    if not encoding.intercept:
        return None
    marginals = encoding.marginals
    covariances = evidence.final.fold.quadratic.cross * reciprocal(encoding.inverse_scale)
    for column, slots in zip(encoding.basis.categories, encoding.stack.categories, strict=True):
        shares = marginals.mean[slots] * encoding.is_live[slots]
        if np.count_nonzero(shares) > evidence.rows // 3:
            continue
        explained = covariances[slots] ** 2 @ reciprocal(shares)
        # A level that has no term has the covariance that makes them all add up to 0.
        if reference_share := (marginals.mean[slots] - shares).sum():
            explained += covariances[slots].sum() ** 2 / reference_share
        found.append((1 - float(explained) / marginals.target_variance, column))
    left, column = min(found, default=(1.0, 0))
    return ([column], left) if left < _LEAKED else None


def unstable(evidence: Evidence) -> Iterator[Finding]:
    weights, encoding = evidence.fold_weights, evidence.encoding
    if not len(weights):
        return
    low, high = weights.min(axis=0), weights.max(axis=0)
    swing = (high - low) * (low * high < 0) * encoding.is_live
    if not evidence.settings.standardize:
        swing *= encoding.spread
    swinging = np.flatnonzero(swing > (evidence.loss.link.sweep or encoding.target_scale) / 2)
    if len(swinging):
        worst = swinging[swing[swinging].argmax()]
        yield Finding(
            "unstable",
            evidence.columns_behind(swinging.tolist()),
            f"The weight of {listed(encoding.names(swinging), 4)} changes sign from fold to fold "
            f'("{encoding.names([worst])[0]}" runs from {low[worst]:.3g} to {high[worst]:.3g}). '
            "Do not interpret it; a stronger penalty or more rows would steady it.",
        )


def without_errors(evidence: Evidence) -> Iterator[Finding]:
    inference, encoding = evidence.inference, evidence.encoding
    if inference is None:
        return
    terms = encoding.terms[inference.estimate.is_unknown[encoding.terms]]
    if not len(terms):
        return
    names, shown = evidence.columns_behind(terms.tolist()), listed(encoding.names(terms))
    if rows := inference.lone_rows:
        yield Finding(
            "influential",
            names,
            f"{counted(len(rows), 'row')} (first, row {rows[0] + 1:,}) alone decide the weight of "
            f"{shown}, so there is no robust standard error for it. Merge rare levels, or use "
            "--errors classical.",
        )
    elif evidence.has_classes:
        largest = np.abs(encoding.per_deviation(evidence.final.coef)[terms]).max()
        yield Finding(
            "separation",
            names,
            f"In some rows the classes are told apart without fail by {shown}. Such a weight grows "
            f"without limit ({largest:.3g} when the solver stopped) and has no p-value. "
            "Use --penalty l2, or check for a leak.",
        )


CHECKS = (aliased, collinear, leak, unstable, without_errors)
