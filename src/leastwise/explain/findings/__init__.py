"""What is wrong with a model, in plain words."""

from leastwise.explain.findings import (
    classes,
    columns,
    counts,
    dispersion,
    errors,
    leak,
    order,
    predictions,
    repeats,
    rows,
    shapes,
    validation,
    wild,
)
from leastwise.explain.findings.evidence import Evidence, Shortfall
from leastwise.finding import Finding

__all__ = ["NOTES", "Evidence", "Shortfall", "find_all"]

_MODULES = (
    counts, columns, leak, validation, errors, shapes, predictions, order, rows, repeats, classes,
    dispersion,
)  # fmt: skip
# What these find is a fault of straight lines alone.
_OF_LINES = (columns.unstable, *shapes.CHECKS, *rows.CHECKS)
# These need one residual a row, which a model of several classes does not have.
_OF_ONE_OUTPUT = (*_OF_LINES, *order.CHECKS)
# These only tell what was done with the data.
NOTES = ("dropped_rows", "reading", "identifier", "missing", "constant")
# Among findings with as much at stake, the earlier comes first.
RANKING = (
    "missing_code", "leak", "separation", "not_converged", "ties", "few_clusters", "overdispersed",
    "duplicates", "no_signal", "time_order", "holdout_differs", "overfit", "few_rows", "aliased",
    "codes", "influential", "nonlinear", "impossible", "collinear", "unstable", "heteroscedastic",
    *NOTES,
)  # fmt: skip
# A wild row would pass for any of these.
_MIMICKED = (
    "no_signal", "overfit", "holdout_differs", "unstable", "influential", "nonlinear", "codes",
    "impossible",
)  # fmt: skip


def find_all(evidence: Evidence) -> tuple[list[Finding], list[Finding]]:
    """The findings that must be read before the scores, and the others, the weightiest first."""
    dataset = evidence.dataset
    findings = [
        *dataset.main.table.findings,
        *(dataset.test.table.findings if dataset.test else ()),
    ]
    skipped: tuple[object, ...] = _OF_LINES if evidence.is_flexible else ()
    skipped = _OF_ONE_OUTPUT if evidence.loss.outputs > 1 else skipped
    if not evidence.encoding.inputs:
        skipped = (*skipped, *validation.CHECKS)  # the model is the guess
    for module in _MODULES:
        for check in module.CHECKS:
            if check not in skipped:
                findings += check(evidence)
    # Rounded, so that round-off cannot change the order.
    ranked = sorted(
        dict.fromkeys(findings), key=lambda each: (-round(each.stake, 3), RANKING.index(each.code))
    )
    alarms = [finding for finding in ranked if finding.code == "missing_code"]
    if wild_row := wild.wild_rows(evidence):
        alarms.append(wild_row)
        ranked = [finding for finding in ranked if finding.code not in _MIMICKED]
    alarms += [finding for finding in ranked if finding.code == "leak"]
    return alarms, [finding for finding in ranked if finding not in alarms]
