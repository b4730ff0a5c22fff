"""Findings about cells so far out that the model or its scores cannot be taken as they are."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.errors import row_list
from leastwise.explain.findings.evidence import Evidence
from leastwise.explain.findings.rows import blamed_cell
from leastwise.finding import Finding
from leastwise.tables import date_text, number_text
from leastwise.training.far_out import (
    TARGET,
    FarCell,
    count_ordinary,
    far_cells,
    few_of,
    suspect_columns,
)

# In deviations of the other rows: always wild from the last, and from the first if the cell holds
# half of its column's variance.
_WILD_DEVIATIONS = (25, 50)
_WILD_MISS = 8
# Of the other rows' squared error.
_DOMINANT_SHARE = 0.25


def wild_rows(evidence: Evidence) -> Finding | None:
    """Names the rows with a wild cell, or with a miss that dwarfs all others."""
    fold = evidence.final.fold
    least, most = _WILD_DEVIATIONS
    reach = min(max(evidence.rows**0.5, least), most)
    suspects = [at for at in suspect_columns(fold, reach) if _may_reach(evidence, at, reach)]
    found = far_cells(fold, np.array(suspects, dtype=np.intp), reach)
    # Of the terms that one row's cell spoils, the earliest is the nearest to the column itself.
    by_row: dict[int, list[FarCell]] = {}
    for cell in (*found, *evidence.sidelined):
        by_row.setdefault(cell.row, []).append(cell)
    cells = [
        min(its, key=lambda cell: (cell.column == TARGET, cell.column)) for its in by_row.values()
    ]
    missed = _dominant_misses(evidence)
    if cells:
        others = [row - 1 for row in evidence.points.row[missed & evidence.points.trained]]
        return _far_cell_finding(evidence, cells, others)
    return _miss_finding(evidence, np.flatnonzero(missed)) if missed.any() else None


def _may_reach(evidence: Evidence, column: int, reach: float) -> bool:
    """Whether the sample leaves room for a cell that far out, which spares most tables a scan."""
    sample, encoding = evidence.residuals.sample, evidence.encoding
    if column == TARGET:
        return True
    values = np.sort(sample.design.numbers[:, column - 1])
    values = values[: values.searchsorted(np.inf)]
    few = few_of(len(values))
    if len(values) < 2:
        return False
    # Without its ends, the sample's spread errs on the low side.
    offsets = values[few : len(values) - few] - values[len(values) // 2].astype(float)
    variance = offsets @ offsets / len(offsets) - (offsets.sum() / len(offsets)) ** 2
    extent = encoding.marginals.high[column - 1] - encoding.marginals.low[column - 1]
    return bool(extent**2 > (0.9 * reach) ** 2 * variance)


def _far_cell_finding(evidence: Evidence, cells: Sequence[FarCell], missed: list[int]) -> Finding:
    basis, schema, first = (
        evidence.encoding.basis,
        evidence.dataset.schema,
        cells[0],
    )

    def column_of(cell: FarCell) -> str:
        is_target = cell.column == TARGET
        return evidence.target if is_target else evidence.columns_behind([cell.column])[0]

    name, shown = column_of(first), f"{first.value:.6g}"
    remedy = f'correct it, or read it as a gap with --na "{name}={number_text(first.value)}"'
    if first.column == TARGET and schema.transform:
        name, remedy = schema.scale, "correct it"
    elif first.column >= basis.first_computed:
        [name], remedy = evidence.encoding.names([first.column]), "correct it"
    elif (
        first.column != TARGET and schema.recipe.inputs[basis.sources[first.column]].role == "date"
    ):
        shown, remedy = date_text(first.value), "correct it"
    rows = [row + 1 for row in dict.fromkeys([*(cell.row for cell in cells), *missed])]
    return Finding(
        "influential",
        tuple(dict.fromkeys(map(column_of, cells))),
        f'Row {rows[0]:,} is far out: its "{name}" of {shown} lies {first.deviations:,.0f} '
        f"standard deviations from the other rows.{_others(rows[1:])} The model "
        f"and its scores include {'it' if len(rows) == 1 else 'them'}. If the value is a mistake, "
        f"{remedy}.",
    )


def _others(rows: Sequence[int]) -> str:
    if not rows:
        return ""
    return f" The same goes for {row_list(rows)}."


def _misses(evidence: Evidence) -> Floats:
    points = evidence.points
    return np.abs(points.actual - np.where(np.isnan(points.unseen), points.fitted, points.unseen))


def _dominant_misses(evidence: Evidence) -> Flags:
    """Which sampled rows are missed by so much that they alone decide the squared error."""
    points, rows = evidence.points, evidence.dataset.rows
    dominant = np.zeros(len(points.row), dtype=bool)
    if evidence.has_classes or evidence.unexplained < 1e-20:
        return dominant
    misses, few = _misses(evidence), few_of(len(points.row))
    # If a few rows dominate, the largest holds a good part of the whole.
    if misses.max() ** 2 < 0.1 / max(few, 1) * (misses @ misses):
        return dominant
    ordered = np.partition(misses, len(misses) - few - 1)
    rest, largest = ordered[: -few - 1], np.sort(ordered[-few - 1 :])
    typical = float(rest @ rest) / max(len(rest), 1)
    if largest[-1] ** 2 <= _WILD_MISS**2 * typical:
        return dominant
    far = largest[count_ordinary(largest, len(rest), typical * len(rest), _WILD_MISS) :]
    if far @ far > _DOMINANT_SHARE * typical * rows:
        dominant[misses >= far[0]] = True
    return dominant


def _miss_finding(evidence: Evidence, sampled: Ints) -> Finding:
    points, misses = evidence.points, _misses(evidence)
    first, *others = sampled[np.argsort(-misses[sampled], kind="stable")].tolist()
    name, cause = blamed_cell(evidence, first)
    is_test = points.holdout[first] and evidence.dataset.test
    return Finding(
        "influential",
        (name,),
        f"Row {points.row[first]:,}{' of the test table' if is_test else ''} is missed by "
        f"{misses[first]:.3g}, where half of all rows are missed by under "
        f"{np.median(misses[points.drawn]):.3g}: {cause}."
        f"{_others(points.row[others].tolist())} The scores include "
        f"{'them' if others else 'it'}. Check for a typing error.",
    )
