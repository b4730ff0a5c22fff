"""How often each finding is raised without its cause, and missed with it. Run with -s for rates."""

from collections import Counter

import pytest
from causes import CASES, CAUSES, LOSSES, Table
from support import codes

import leastwise as lw


def found(case, seed, cause=None):
    table = Table(case, seed)
    if cause:
        cause(table)
    frame, options = table.finished()
    return codes(lw.fit(frame, "y", **options))


@pytest.mark.parametrize("loss", LOSSES)
def test_false_alarms_are_rare(loss):
    runs = [found(case, seed) for case in CASES if case.loss == loss for seed in range(10)]
    alarms = Counter(code for each in runs for code in each)
    print(f"\n{loss}:", {code: f"{count / len(runs):.1%}" for code, count in alarms.items()})
    assert max(alarms.values(), default=0) < 0.05 * len(runs)


@pytest.mark.parametrize(
    ("code", "cause", "suits"),
    CAUSES,
    ids=[f"{code}-{cause.__name__}" for code, cause, _ in CAUSES],
)
def test_a_large_cause_is_found(code, cause, suits):
    cases = [case for case in CASES if suits is None or suits(case)]
    runs = [(case, seed) for case in cases for seed in range(max(160 // len(cases), 2))]
    missed = Counter(case[:2] for case, seed in runs if code not in found(case, seed, cause))
    print(f"\n{code}, {cause.__name__}: {1 - missed.total() / len(runs):.1%}", dict(missed))
    assert missed.total() <= 0.1 * len(runs)
