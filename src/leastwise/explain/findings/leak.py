"""The finding that some columns give the target away."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Floats, is_sparse, largest, reciprocal, totals
from leastwise.errors import listed
from leastwise.explain.findings import remedies
from leastwise.explain.findings.evidence import Evidence
from leastwise.explain.findings.order import sorting
from leastwise.explain.scores import Ranks
from leastwise.finding import Finding

_LEAKED = 1e-3
_LEAK_ROWS = 30
_LEAK_COLUMNS = 5
_SAME_ORDER = 0.9995
_TELLING_AUC, _LEAST_IN_CLASS = 0.985, 15


def leak(evidence: Evidence) -> Iterator[Finding]:
    if evidence.rows < _LEAK_ROWS or not evidence.final.fold.has_moments:
        return
    if evidence.loss.outputs > 1:
        found = _every_class_right(evidence)
    elif not evidence.encoding.target_scale:
        return
    elif evidence.has_classes:
        found = _telling_number(evidence) or _perfect_classes(evidence)
    else:
        found = _combination(evidence) or _same_order(evidence)
    if found:
        columns, proof = found
        names = evidence.column_names(sorted(columns))
        yield Finding(
            "leak",
            names,
            f"{proof} {listed(names)}. If {'that is' if len(names) == 1 else 'those are'} not "
            "known when you need the prediction, the scores are too good to be true.",
            f"Then leave {'it' if len(names) == 1 else 'them'} out",
            remedies.leaving_out(evidence, names),
            stake=1.0,
        )


# The columns, and a sentence that lacks only their names.
_Proof = tuple[list[int], str]


def _has_others(evidence: Evidence, columns: list[int]) -> bool:
    """Without them a near-perfect fit is the user's own model, such as a calibration line."""
    return len(evidence.encoding.inputs) > len(columns)


def _combination(evidence: Evidence) -> _Proof | None:
    if evidence.unexplained > 0.05 and not evidence.has_link:
        return None
    columns, left = _best_few(evidence)
    if left >= _LEAKED or len(columns) > 1:
        columns, left = _telling_category(evidence) or (columns, left)
    if not columns or not (left < 1e-10 or (left < _LEAKED and _has_others(evidence, columns))):
        return None
    how = "exactly" if left < 1e-10 else f"almost exactly (R² {1 - left:.5f})"
    return columns, f'"{evidence.dataset.schema.scale}" can be computed {how} from'


def _unseen_auc(evidence: Evidence) -> float:
    scores = evidence.card.scores
    return (scores["cv"] or scores["holdout"] or {}).get("auc") or 0.0


def _perfect_classes(evidence: Evidence) -> _Proof | None:
    columns = _best_few(evidence)[0][:1] if _unseen_auc(evidence) >= 0.9999 else []
    proof = "The classes are told apart without fail (AUC 1.000), above all by"
    return (columns, proof) if columns else None


def _every_class_right(evidence: Evidence) -> _Proof | None:
    scores, encoding = evidence.card.scores, evidence.encoding
    accuracies = [each["accuracy"] or 0.0 for part in ("cv", "holdout") if (each := scores[part])]
    terms = encoding.terms[encoding.basis.sources[encoding.terms] >= 0]
    if min(accuracies, default=0) < 0.9999 or not len(terms):
        return None
    column = totals(encoding.basis.sources[terms], evidence.final.sizes[terms] ** 2).argmax()
    return [int(column)], "The classes are told apart without fail on unseen rows, above all by"


def _closest_numbers(evidence: Evidence, least: float) -> Iterator[tuple[int, Floats, Floats]]:
    """The few input numbers that correlate most with the target, and by `least` or more. Each
    comes with its sampled values and targets."""
    encoding, sample = evidence.encoding, evidence.residuals.sample
    if is_sparse(sample.design.numbers) or not _has_others(evidence, [0]):
        return
    plain = slice(1, encoding.basis.first_computed)
    sizes = np.abs(evidence.final.fold.quadratic.cross[plain]) / encoding.target_scale
    sizes *= reciprocal((encoding.spread * encoding.inverse_scale)[plain])
    for at in sorted(largest(sizes, _LEAK_COLUMNS).tolist(), key=lambda at: -sizes[at]):
        column = int(encoding.basis.plain[at])
        if sizes[at] >= least and encoding.inputs[column].role != "date":
            values = sample.design.numbers[:, at].astype(float)
            rows = sample.drawn & ~np.isnan(values)
            if 2 * np.count_nonzero(rows) > np.count_nonzero(sample.drawn):
                yield column, values[rows], sample.y[rows]


def _telling_number(evidence: Evidence) -> _Proof | None:
    scores = evidence.card.scores["train"] or {}
    if (scores.get("auc") or 0) < 0.9:
        return None
    for column, values, y in _closest_numbers(evidence, 0.1):
        auc = Ranks.of(values, 1 - y, y).auc() or 0.5
        if max(auc, 1 - auc) >= _TELLING_AUC and min(y.sum(), (1 - y).sum()) >= _LEAST_IN_CLASS:
            return [column], (
                f"The classes are told apart almost without fail (AUC {max(auc, 1 - auc):.3f}) "
                "by one column,"
            )
    return None


def _mean_ranks(values: Floats) -> Floats:
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (counts.cumsum() - counts / 2)[which]
    return ranks - len(values) / 2


def _same_order(evidence: Evidence) -> _Proof | None:
    """A logarithm or any other curve of the target keeps its order."""
    for column, values, y in _closest_numbers(evidence, 0.3):
        # A few rows nearly always show that the order differs.
        steps = np.diff(values[:40][y[:40].argsort()]) * (np.diff(np.sort(y[:40])) > 0)
        if min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) > 8:
            continue
        ours, theirs = _mean_ranks(values), _mean_ranks(y)
        link = float(ours @ theirs) / (float((ours @ ours) * (theirs @ theirs)) ** 0.5 or np.inf)
        # In a series that only grows, all that grows has the same order.
        if abs(link) >= _SAME_ORDER and not sorting(evidence)[0]:
            scale = evidence.dataset.schema.scale
            proof = f'"{scale}" rises or falls in step (rank correlation {link:.4f}) with'
            return [column], proof
    return None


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


CHECKS = (leak,)
