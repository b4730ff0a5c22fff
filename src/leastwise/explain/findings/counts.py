"""Findings that need only counts of rows, gaps and terms."""

import operator
from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Ints
from leastwise.data.piece import Piece
from leastwise.data.sieve import DROP_REASONS
from leastwise.errors import counted, listed
from leastwise.explain.findings import remedies
from leastwise.explain.findings.evidence import Evidence
from leastwise.finding import Finding
from leastwise.tables import MISSING
from leastwise.terms.term import columns_of


def dropped_rows(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    for source, where in ((dataset.main, ""), (dataset.test, " of the test table")):
        if source is None or not source.census.dropped.any():
            continue
        dropped, table = source.census.dropped.tolist(), source.table
        if sum(dropped) == dropped[-1]:
            continue  # the user has asked for that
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


def singletons(evidence: Evidence) -> Iterator[Finding]:
    effects = evidence.inference.rows.effects if evidence.inference else None
    if effects and effects.singletons:
        yield Finding(
            "dropped_rows",
            tuple(effects.levels),
            f"{counted(effects.singletons, 'row')} had a level of a fixed effect to "
            f"{'itself' if effects.singletons == 1 else 'themselves'}. Such a row is fitted "
            "exactly and moves no weight, so the errors and R² do not count it.",
        )


def missing(evidence: Evidence) -> Iterator[Finding]:
    inputs = evidence.dataset.schema.recipe.inputs
    gaps = {at: column.missing for at, column in enumerate(inputs) if column.missing}
    if gaps and evidence.dataset.main.census.dropped.any():
        gaps = {} if evidence.settings.drops_gaps else _gaps_in_kept_rows(evidence, list(gaps))
    if gaps:
        worst, names = max(gaps, key=gaps.__getitem__), evidence.column_names(gaps)
        most = f', most in "{inputs[worst].name}"' if len(gaps) > 1 else ""
        treatment = "was filled and marked with a term of its own, which predicts well but can bias"
        treatment = "has an effect of its own" if evidence.is_flexible else f"{treatment} weights"
        yield Finding(
            "missing",
            names,
            f"There are gaps in {listed(names)}{most} ({counted(gaps[worst], 'row')}). Each gap "
            f"{treatment}; --missing drop uses complete rows only.",
        )


def _gaps_in_kept_rows(evidence: Evidence, columns: list[int]) -> dict[int, int]:
    are_categories = [evidence.encoding.inputs[at].role == "category" for at in columns]

    def count(piece: Piece) -> Ints:
        cells = piece.cells
        gaps = (
            cells.codes(at) == MISSING if is_category else np.isnan(cells.numbers(np.array([at])))
            for at, is_category in zip(columns, are_categories, strict=True)
        )
        return np.array([np.count_nonzero(each) for each in gaps])

    counts = evidence.dataset.main.scan("Counting gaps", count, operator.add).tolist()
    return {at: count for at, count in zip(columns, counts, strict=True) if count}


def few_rows(evidence: Evidence) -> Iterator[Finding]:
    terms, rows = evidence.term_count, evidence.rows
    if (rows < 3 * terms or rows < 5) and not evidence.holds_out_cells:
        yield Finding(
            "few_rows",
            (),
            f"{counted(rows, 'row')} are few for {counted(terms, 'term')}, so single weights "
            "and the scores are uncertain. Add rows, or use fewer columns.",
            "To predict better with these, add a penalty",
            remedies.with_ridge(evidence) if terms > 3 and rows >= 10 else {},
            stake=0.3,
        )


def constant(evidence: Evidence) -> Iterator[Finding]:
    encoding = evidence.encoding
    used = np.zeros(len(encoding.inputs), dtype=bool)
    used[encoding.basis.sources[encoding.is_live & (encoding.basis.sources >= 0)]] = True
    used[[at for feature in encoding.basis.computed for at in columns_of(feature)]] = True
    if not used.all():
        names = evidence.column_names(np.flatnonzero(~used).tolist())
        yield Finding(
            "constant",
            names,
            f"{listed(names)} {'has' if len(names) == 1 else 'have'} one value in all "
            f"{evidence.rows:,} rows that were fitted, and so no weight.",
            f"Leave {'it' if len(names) == 1 else 'them'} out",
            remedies.leaving_out(evidence, names),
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
        stake=min(0.1 + share, 1),
    )


CHECKS = (duplicates, dropped_rows, singletons, missing, few_rows, constant)
