"""Findings about standard errors that are missing or not to be trusted."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.errors import counted, listed
from leastwise.explain.findings import remedies
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding
from leastwise.losses.links import LOG

_FEW_CLUSTERS = 20


def _moved_by(evidence: Evidence, directions: Floats) -> Ints:
    """The terms that take part in these directions of the scaled coefficients."""
    assert evidence.inference is not None
    encoding = evidence.encoding
    own_units = encoding.to_own_units(directions.reshape(-1, encoding.stack.width))
    return _terms_of(
        evidence, evidence.inference.estimate.moves_along(own_units.reshape(directions.shape))
    )


def _terms_of(evidence: Evidence, is_picked: Flags) -> Ints:
    """From a flag for each coefficient of the estimate."""
    encoding = evidence.encoding
    by_output = is_picked.reshape(-1, encoding.stack.width)[:, encoding.listed]
    return encoding.listed[by_output.any(axis=0)]


def ties(evidence: Evidence) -> Iterator[Finding]:
    if evidence.inference and (tied := evidence.inference.covariance.tied):
        yield Finding(
            "ties",
            (evidence.target,),
            f'{tied:.0%} of the rows are tied on the values of "{evidence.target}" that the fit '
            "passes through. Such a fit moves in jumps, so it has no standard errors or p-values. "
            "Least squares has them, for the mean.",
            stake=0.8,
        )


def flat(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.inference or evidence.inference.covariance.tied:
        return
    if not len(terms := _moved_by(evidence, evidence.inference.covariance.flat)):
        return
    encoding = evidence.encoding
    names, shown = evidence.columns_behind(terms.tolist()), listed(encoding.names(terms))
    if not evidence.has_link:
        claim = f"Too few rows lie near the fit to give a standard error for {shown}."
        yield Finding("few_rows", names, f"{claim} Merge rare levels, or add rows.", stake=0.3)
        return
    largest = evidence.final.sizes[terms].max()
    cause, cure = (
        f"In some rows the classes are told apart without fail by {shown}",
        "Check for a leak",
    )
    if evidence.loss.link is LOG:
        cause = (
            f'"{evidence.target}" is 0, or nothing beside the rest, in all of some rows that '
            f"{shown} can single out"
        )
        cure = "Merge such levels with others"
    yield Finding(
        "separation",
        names,
        f"{cause}. Such a weight grows without limit ({largest:.3g} in size when the solver "
        f"stopped) and has no p-value. {cure}.",
        "Keep the weights finite",
        remedies.with_ridge(evidence),
        stake=1.0,
    )


def lone_rows(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.inference or not (rows := evidence.inference.covariance.lone_rows):
        return
    terms = _moved_by(evidence, evidence.inference.covariance.unseen)
    yield Finding(
        "influential",
        evidence.columns_behind(terms.tolist()),
        f"{counted(len(rows), 'row')} (first, row {rows[0] + 1:,}) alone "
        f"{'decides' if len(rows) == 1 else 'decide'} the weight of "
        f"{listed(evidence.encoding.names(terms if len(terms) else [0]))}, so there is no robust "
        "standard error for it. Merge rare levels.",
        stake=0.3,
    )


def few_clusters(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.inference or not (clusters := evidence.inference.covariance.clusters):
        return
    encoding, column = evidence.encoding, min(clusters.sizes, key=clusters.sizes.__getitem__)
    either = " or ".join(f'"{name}"' for name in clusters.sizes)
    withheld = _terms_of(evidence, evidence.inference.estimate.is_unknown)
    withheld = np.setdiff1d(withheld, _moved_by(evidence, evidence.inference.covariance.flat))
    doubtful, claims = np.setdiff1d(clusters.confined, withheld), []
    if clusters.size < _FEW_CLUSTERS:
        claims.append(
            f'"{column}" has only {clusters.size} clusters, so the standard errors are themselves '
            "uncertain, and tend to be too small."
        )
    if len(withheld):
        claims.append(
            f"There is no standard error for {listed(encoding.names(withheld), 3)}: the fit leaves "
            f"no residual between the clusters of {either} that decide "
            f"{'it' if len(withheld) == 1 else 'them'}."
        )
    if len(doubtful):
        claims.append(
            f"{listed(encoding.names(doubtful), 3)} {'is' if len(doubtful) == 1 else 'are'} 0 in "
            "all but one cluster, whose own noise a clustered error cannot see. Do not trust "
            f"{'its p-value' if len(doubtful) == 1 else 'their p-values'}."
        )
    if claims:
        behind = evidence.columns_behind([*withheld.tolist(), *doubtful.tolist()])
        names = tuple(dict.fromkeys([column, *behind]))
        yield Finding("few_clusters", names, " ".join(claims), stake=0.8)


def few_periods(evidence: Evidence) -> Iterator[Finding]:
    lagged = evidence.inference.covariance.lagged if evidence.inference else None
    if lagged and lagged.periods < _FEW_CLUSTERS:
        yield Finding(
            "few_clusters",
            (),
            f"There are only {lagged.periods} periods, so Newey-West errors are themselves "
            "uncertain, and tend to be too small.",
            stake=0.8,
        )


CHECKS = (ties, flat, lone_rows, few_clusters, few_periods)
