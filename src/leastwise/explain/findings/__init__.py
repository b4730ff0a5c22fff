"""What is wrong with a model, in plain words."""

from leastwise.explain.findings import columns, counts, residuals, rows, validation
from leastwise.explain.findings.evidence import Evidence, Shortfall
from leastwise.finding import Finding

__all__ = ["Evidence", "Shortfall", "find_all"]

# What would mislead most comes first.
RANKING = (
    "leak", "separation", "not_converged", "no_signal", "time_order", "overfit", "few_rows",
    "aliased", "codes", "influential", "nonlinear", "collinear", "unstable", "heteroscedastic",
    "dropped_rows", "reading", "identifier", "missing", "constant",
)  # fmt: skip


def find_all(evidence: Evidence) -> list[Finding]:
    dataset = evidence.final.fold.dataset
    findings = [
        *dataset.main.table.findings,
        *(dataset.test.table.findings if dataset.test else ()),
    ]
    for module in (counts, columns, validation, residuals, rows):
        for check in module.CHECKS:
            findings += check(evidence)
    return sorted(dict.fromkeys(findings), key=lambda finding: RANKING.index(finding.code))
