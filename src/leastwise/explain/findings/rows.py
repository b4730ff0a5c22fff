"""Findings about single rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, dense
from leastwise.errors import row_list
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding

_MOST_SUSPECTS = 20
_HEAVY_SHARE = 0.2
_FAR_OFFSET = 4.0


def influential(evidence: Evidence) -> Iterator[Finding]:
    points, count = evidence.points, evidence.rows
    if (
        evidence.unexplained < 1e-20
        or count < max(10, 2 * evidence.term_count)
        or evidence.holds_out_cells
    ):
        return
    rows = np.flatnonzero(points.cooks_distance > (0.5 if count >= 50 else 1.0))
    rows = rows[np.argsort(-points.cooks_distance[rows])]
    if len(rows):
        proof = f"Cook's distance {points.cooks_distance[rows[0]]:.3g}"
    else:
        # The search can hide such a row from Cook's distance, by shrinking every weight for it.
        misses = np.abs(points.actual - points.unseen)
        typical = evidence.residuals.sums.weighted_squares / evidence.encoding.marginals.weight
        typical = (typical * points.trials.mean()) ** 0.5
        rows = np.flatnonzero((points.surprise > 4 * typical) & ~np.isnan(misses))
        rows = rows[np.argsort(-points.surprise[rows])[:_MOST_SUSPECTS]]
        if len(rows):
            share = points.weight[rows] / evidence.encoding.marginals.weight
            rows = rows[_far_out(evidence, rows)[1].max(axis=1, initial=0) ** 2 * share > 0.5]
        if not len(rows):
            return
        proof = f"a fit without it misses it by {misses[rows[0]]:.3g}"
    name, cause, may_be_typed = blamed_cell(evidence, int(rows[0]))
    step = "Check for a typing error; if there is none, fit" if may_be_typed else "Fit"
    others = ""
    if len(rows) > 1:
        others = f" The model leans hard on {row_list(points.row[rows[1:]].tolist(), 3)} too."
    yield Finding(
        "influential",
        (name,),
        f"Row {points.row[rows[0]]:,} moves the model on its own ({proof}): {cause}.{others} "
        f"{step} again without the row and compare.",
        stake=0.25,
    )


class Blame(NamedTuple):
    column: str
    cause: str  # a clause
    may_be_typed: bool = True  # False for a value that many rows have, such as a flag's 1


def blamed_cell(evidence: Evidence, sampled: int) -> Blame:
    """The column that best explains why a sampled row stands out."""
    encoding = evidence.encoding
    weights = evidence.dataset.schema.duties.get("weights")
    weight = float(evidence.points.weight[sampled])
    if blame := far_offset(evidence, sampled):
        return blame
    if (
        weights
        and "trials" not in evidence.dataset.schema.duties
        and weight > _HEAVY_SHARE * encoding.marginals.weight
        and evidence.rows >= 50
    ):
        share = weight / encoding.marginals.weight
        return Blame(
            weights.name,
            f'its weight ("{weights.name}" of {weight:g}) is {share:.0%} of the total',
        )
    [values], [distances] = _far_out(evidence, np.array([sampled]))
    if distances.max(initial=0) <= 3:
        cause = f'its "{evidence.target}" is far from the prediction'
        return Blame(evidence.target, cause, not evidence.has_classes)
    # Of several far-out values, the one that moves the prediction most.
    slopes = evidence.final.predictor.coef[0, 1 : 1 + len(values)]
    moves = np.abs(slopes * (values - encoding.centre[1 : 1 + len(values)]))
    at = np.lexsort((distances, moves, distances > 3))[-1]
    [name] = evidence.column_names([encoding.basis.plain[at]])
    marginals = encoding.marginals
    if marginals.low[at] == 0 and marginals.high[at] == 1 and _is_flag(evidence, int(at)):
        return Blame(name, f'few rows share its "{name}" of {round(values[at])}', False)
    return Blame(name, f'its "{name}" of {values[at]:.6g} is far out')


def far_offset(evidence: Evidence, sampled: int) -> Blame | None:
    offsets, duties = evidence.residuals.sample.offsets, evidence.dataset.schema.duties
    low, high = np.quantile(offsets, [0.1, 0.9]) if offsets.any() else (0, 0)
    if max(offsets[sampled] - high, low - offsets[sampled]) <= _FAR_OFFSET + 2 * (high - low):
        return None
    name = duties["offset" if "offset" in duties else "exposure"].name
    return Blame(
        name, f'its "{name}" is far {"above" if offsets[sampled] > high else "below"} the usual'
    )


def _is_flag(evidence: Evidence, number: int) -> bool:
    values = dense(evidence.residuals.sample.design.numbers[:, number : number + 1])
    return not ((values > 0) & (values < 1)).any()


def _far_out(evidence: Evidence, rows: Ints) -> tuple[Floats, Floats]:
    """The sampled rows' number columns, and how many standard deviations out each value is."""
    encoding = evidence.encoding
    plain = np.arange(1, encoding.basis.first_computed)
    centred = evidence.residuals.sample.design[rows].columns(encoding.centre, plain)
    variance = encoding.marginals.variance[plain]
    distances = np.abs(centred) / np.sqrt(np.where(variance > 0, variance, np.inf))
    return centred + encoding.centre[plain], distances


CHECKS = (influential,)
