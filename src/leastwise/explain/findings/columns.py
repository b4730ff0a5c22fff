"""Findings about how the columns relate to each other."""

from collections.abc import Iterator

import numpy as np

from leastwise.errors import listed
from leastwise.explain.findings import remedies
from leastwise.explain.findings.evidence import Evidence
from leastwise.explain.groups import connected
from leastwise.finding import Finding

_HIGH_INFLATION = 10
_MOST_FINDINGS = 3
_MOST_SETS = 10


def _few(groups: list[list[int]]) -> list[list[int]]:
    """Past a few findings of one kind, the rest are told as one."""
    if len(groups) <= _MOST_FINDINGS:
        return groups
    rest = [member for group in groups[_MOST_FINDINGS - 1 :] for member in group]
    return [*groups[: _MOST_FINDINGS - 1], rest]


def aliased(evidence: Evidence) -> Iterator[Finding]:
    copies, parts, _ = evidence.aliasing
    if not len(copies) or evidence.encoding.absorbed:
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
            "The fit shares the effect among them"
            if evidence.settings.penalty.shrinks or evidence.settings.schedule
            else f"The later {'one gets' if len(its_copies) == 1 else 'ones get'} weight 0"
        )
        # Only a column that is all copies can go without changing what the model can express.
        spare = evidence.columns_behind(its_copies[basis.is_plain(its_copies)].tolist())
        yield Finding(
            "aliased",
            names,
            f"{claim} effects cannot be told apart. {outcome}.",
            "To read them, leave out what is repeated",
            remedies.leaving_out(evidence, spare) if spare and not has_products else {},
            stake=0.3 if evidence.inference else 0.06,
        )


def absorbed(evidence: Evidence) -> Iterator[Finding]:
    if not len(terms := evidence.absorbed_terms):
        return
    copies, parts, _ = evidence.aliasing
    encoding, names = evidence.encoding, evidence.columns_behind(terms.tolist())
    needs_others = (np.isin(copies, terms) & np.isin(parts, encoding.listed)).any()
    effects = listed(evidence.column_names(evidence.dataset.schema.recipe.absorbed))
    yield Finding(
        "aliased",
        names,
        f"{listed(encoding.names(terms), 6)} can be computed exactly from the fixed effects of "
        f"{effects}{' and the other terms' * bool(needs_others)}, and so "
        f"{'has' if len(terms) == 1 else 'have'} no estimate.",
        stake=0.8,
    )


def collinear(evidence: Evidence) -> Iterator[Finding]:
    factorization, basis = evidence.final.factorization, evidence.encoding.basis
    if factorization is None or factorization.inflation.max(initial=0) < _HIGH_INFLATION:
        return
    kept, inflation = factorization.kept, factorization.inflation
    # A category's levels, and a column's powers, overlap by construction.
    is_judged = basis.is_plain(kept) & ~evidence.aliasing.is_dependent[kept]
    high = np.flatnonzero((inflation >= _HIGH_INFLATION) & is_judged)
    # Beside fixed effects, any column that changes slowly would seem inflated.
    if not len(high) or evidence.encoding.is_underdetermined or evidence.encoding.absorbed:
        return
    gram = evidence.final.fold.quadratic.gram
    inverse = factorization.whitener[:, high].T @ factorization.whitener
    # Up to a factor for each row, partial correlations: ties that hold with all else held still.
    closeness = np.abs(inverse) * np.sqrt(gram.diagonal[kept] / inflation)
    links, partners = [(group[0], column) for group in evidence.correlated for column in group], {}
    spreads = np.sqrt(gram.diagonal[kept])
    for at, own in zip(factorization.pivots[high].tolist(), closeness, strict=True):
        term = factorization.columns[at]
        column = int(basis.sources[term])
        own[kept == term] = 0
        closest = basis.columns_behind([kept[own.argmax()]])
        # A column overlaps its own powers and products by construction too.
        if column not in closest:
            near = basis.columns_behind(kept[own >= own.max() / 2].tolist())
            links += [(column, other) for other in near]
            likeness = np.abs(factorization.gram[at, factorization.pivots]) / spreads
            likeness[basis.sources[kept] == column] = 0
            partners[column] = basis.columns_behind([kept[likeness.argmax()]])
    factors = dict(zip(basis.sources[kept[high]].tolist(), inflation[high].tolist(), strict=True))
    sets = [
        (max((factors[column], column) for column in partners.keys() & group), group)
        for group in connected(links)
        if partners.keys() & group
    ]
    # Large categories are not in the factorisation, and could only add to the inflation.
    bound = " or more" if gram.large_categories else ""
    for (factor, column), group in sorted(sets, reverse=True)[:_MOST_SETS]:
        names = evidence.column_names(sorted({*group, *partners[column]}))
        [worst] = evidence.column_names([column])
        explained = "over 99.9%" if factor > 1000 else f"{1 - 1 / factor:.1%}{bound}"
        yield Finding(
            "collinear",
            names,
            f"{listed(names, 8)} overlap: other columns, of which the closest is "
            f'{listed(evidence.column_names(partners[column]))}, explain {explained} of "{worst}" '
            f"(variance inflation {factor:,.0f}{bound}). Their separate effects are uncertain, so "
            "read them together. That harms neither the predictions nor the other columns.",
            stake=0.12 if evidence.inference else 0.05,
        )


def unstable(evidence: Evidence) -> Iterator[Finding]:
    weights, encoding = evidence.fold_weights, evidence.encoding
    if not len(weights) or evidence.holds_out_cells:
        return
    low, high = weights.min(axis=0), weights.max(axis=0)
    swing = (high - low) * (low * high < 0) * (encoding.is_live & ~encoding.is_absorbed)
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
            "Do not interpret it.",
            "To steady it, add a penalty",
            remedies.with_ridge(evidence),
            stake=0.1,
        )


CHECKS = (aliased, absorbed, collinear, unstable)
