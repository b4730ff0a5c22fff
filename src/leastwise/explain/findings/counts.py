"""Findings that need only counts of rows, gaps and terms."""

from collections.abc import Iterator

import numpy as np

from leastwise.data.sieve import DROP_REASONS
from leastwise.errors import counted, listed
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding
from leastwise.tables import MISSING
from leastwise.terms.category import Level
from leastwise.terms.encoding import Encoding
from leastwise.terms.number import Gap


def dropped_rows(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    for source, where in ((dataset.main, ""), (dataset.test, " of the test table")):
        if source is None or not source.census.dropped.any():
            continue
        dropped, table = source.census.dropped.tolist(), source.table
        reasons = [
            f"{count:,} with {why}"
            for count, why in zip(dropped, DROP_REASONS, strict=True)
            if count
        ]
        gappy = [table.columns[at] for at in source.sieve.positions if table.columns[at].missing]
        names = [evidence.target] * bool(dropped[0]) + [each.name for each in gappy if dropped[2]]
        remedy = (
            f"The gaps are in {listed([each.name for each in gappy])}; "
            "--missing impute keeps those rows."
            if dropped[2]
            else "The model says nothing about such rows; check that they are not special."
        )
        yield Finding(
            "dropped_rows",
            tuple(names),
            f"Left out {sum(dropped):,} of {counted(table.rows, 'row')}{where}: "
            f"{', '.join(reasons)}. {remedy}",
        )


def missing(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    has_dropped = bool(dataset.main.census.dropped.any())
    gappy = [
        column
        for at, column in enumerate(dataset.schema.recipe.inputs)
        if column.missing and not (has_dropped and _lost_its_gaps(evidence.encoding, at))
    ]
    if gappy:
        worst = max(gappy, key=lambda column: column.missing)
        names = tuple(column.name for column in gappy)
        most = f', most in "{worst.name}"' if len(gappy) > 1 else ""
        yield Finding(
            "missing",
            names,
            f"There are gaps in {listed(names)}{most} ({counted(worst.missing, 'row')}). Each gap "
            f"{'in a row that was kept ' * has_dropped}was filled and marked with a term of its "
            "own, which predicts well but can bias "
            "weights; --missing drop uses complete rows only.",
        )


def _lost_its_gaps(encoding: Encoding, column: int) -> bool:
    """Whether no row that was fitted has a gap in this input."""
    gap = Level(column, MISSING) if encoding.inputs[column].role == "category" else Gap(column)
    position = encoding.basis.position((gap,))
    return position >= 0 and not encoding.marginals.mean[position]


def few_rows(evidence: Evidence) -> Iterator[Finding]:
    terms, rows = evidence.term_count, evidence.rows
    if rows < 3 * terms or rows < 5:
        remedy = "Add rows, or use fewer columns"
        if not evidence.settings.penalty.selects and terms > 3:
            remedy += "; --penalty l1 picks them for you"
        yield Finding(
            "few_rows",
            (),
            f"{counted(rows, 'row')} are few for {counted(terms, 'term')}, so single weights "
            f"and the scores are uncertain. {remedy}.",
        )


def constant(evidence: Evidence) -> Iterator[Finding]:
    encoding = evidence.encoding
    used = np.zeros(len(encoding.inputs), dtype=bool)
    used[encoding.basis.sources[encoding.is_live & (encoding.basis.sources >= 0)]] = True
    used[[factor.column for feature in encoding.basis.computed for factor in feature]] = True
    if not used.all():
        names = evidence.column_names(np.flatnonzero(~used).tolist())
        yield Finding(
            "constant",
            names,
            f"{listed(names)} {'has' if len(names) == 1 else 'have'} one value in all "
            f"{evidence.rows:,} rows that were fitted, and so no weight. Leave "
            f"{'it' if len(names) == 1 else 'them'} out with --exclude.",
        )


def duplicates(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    if dataset.copies is None:
        return
    share, rows = dataset.copies.share, dataset.main.census.rows
    amount = f"{round(share * rows):,} of {rows:,} rows ({share:.0%})"
    if dataset.copies.originals is None:
        amount = f"About {share:.0%} of the rows"
    time = dataset.schema.duties.get("time")
    if not (evidence.settings.splitting.holdout or dataset.partition.folds):
        split = ""
    elif dataset.is_shuffled or time in dataset.schema.recipe.inputs:
        split = " Copies stay on one side of every split, so that they do not flatter the scores."
    else:
        split = " This split can put copies on both sides, which flatters the scores."
    errors = ", which shrinks the standard errors" if evidence.inference else ""
    yield Finding(
        "duplicates",
        (),
        f"{amount} are duplicates of an earlier row in every column used, more than chance "
        f"explains.{split} Each still counts as a row{errors}; remove them if they are mistakes.",
    )


CHECKS = (duplicates, dropped_rows, missing, few_rows, constant)
