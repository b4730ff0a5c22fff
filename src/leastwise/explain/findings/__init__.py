"""What is wrong with a model, in plain words."""

from leastwise.explain.findings import columns, counts, repeats, residuals, rows, validation, wild
from leastwise.explain.findings.evidence import Evidence, Shortfall
from leastwise.finding import Finding

__all__ = ["Evidence", "Shortfall", "find_all"]

# What would mislead most comes first.
RANKING = (
    "missing_code", "leak", "separation", "not_converged", "duplicates", "no_signal", "time_order",
    "overfit", "few_rows", "aliased", "codes", "influential", "nonlinear", "collinear", "unstable",
    "heteroscedastic", "dropped_rows", "reading", "identifier", "missing", "constant",
)  # fmt: skip
# A wild row would pass for any of these.
_MIMICKED = ("no_signal", "overfit", "unstable", "influential", "nonlinear", "codes")


def find_all(evidence: Evidence) -> tuple[list[Finding], list[Finding]]:
    """The findings that must be read before the scores, and the others; each in rank order."""
    dataset = evidence.dataset
    findings = [
        *dataset.main.table.findings,
        *(dataset.test.table.findings if dataset.test else ()),
    ]
    for module in (counts, columns, validation, residuals, rows, repeats):
        for check in module.CHECKS:
            findings += check(evidence)
    ranked = sorted(dict.fromkeys(findings), key=lambda finding: RANKING.index(finding.code))
    alarms = [finding for finding in ranked if finding.code == "missing_code"]
    if wild_row := wild.wild_rows(evidence):
        alarms.append(wild_row)
        ranked = [finding for finding in ranked if finding.code not in _MIMICKED]
    alarms += [finding for finding in ranked if finding.code == "leak"]
    return alarms, [finding for finding in ranked if finding not in alarms]
