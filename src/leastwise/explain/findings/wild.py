"""Findings about cells so far out that the model or its scores cannot be taken as they are."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.errors import joined, row_list
from leastwise.explain.findings import remedies
from leastwise.explain.findings.evidence import Evidence
from leastwise.explain.findings.rows import blamed_cell, far_offset
from leastwise.finding import Finding
from leastwise.tables import date_text, is_named_like_id, number_text
from leastwise.training.far_out import (
    TARGET,
    FarCell,
    count_ordinary,
    far_cells,
    few_of,
    rows_of,
    suspect_columns,
)
from leastwise.wording import number

# In deviations of the other rows: always wild from the last, and from the first if the cell holds
# half of its column's variance.
_WILD_DEVIATIONS = (25, 50)
_WILD_MISS = 8
_LEAST_ROWS, _LOW_RATE = 20, 20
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
    if huge := _huge_offset(evidence):
        return huge
    missed = _dominant_misses(evidence)
    if cells:
        others = [row - 1 for row in evidence.points.row[missed & evidence.points.trained]]
        return _far_cell_finding(evidence, cells, others)
    return _miss_finding(evidence, np.flatnonzero(missed)) if missed.any() else None


def _huge_offset(evidence: Evidence) -> Finding | None:
    """Such a row outweighs all the others, so the model bends to fit it, and may not miss it."""
    if not evidence.dataset.schema.has_offset or evidence.rows < _LEAST_ROWS:
        return None
    offsets, points = evidence.residuals.sample.offsets, evidence.points
    blame = far_offset(evidence, largest := int(offsets.argmax()))
    rates = points.actual / np.exp(offsets)
    # A big row with as big a count is only big.
    if not blame or rates[largest] > np.average(rates, weights=points.drawn) / _LOW_RATE:
        return None
    is_test = points.holdout[largest] and evidence.dataset.test
    return Finding(
        "influential",
        (blame.column,),
        f"Row {points.row[largest]:,}{' of the test table' if is_test else ''} is far out: "
        f'{blame.cause}, and its "{evidence.target}" is low for that. The scores include it. '
        "If the value is a mistake, correct it.",
        stake=1.0,
    )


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
    first, *rest = cells
    name, value, is_as_read = _described(evidence, first)
    if_real = ""
    if first.column == TARGET and evidence.loss.is_quadratic:
        if_real = " If it is real, --loss huber keeps it from dragging the fit."
    others = []
    for cell in rest:
        its_name, its_value, _ = _described(evidence, cell)
        others.append(f'row {cell.row + 1:,} ("{its_name}" of {its_value})')
    more = f" So {'is' if len(others) == 1 else 'are'} {joined(others, 10)}." if others else ""
    more += _others([row + 1 for row in missed if row not in rows_of(cells)])
    behind = (
        (evidence.target,) if each.column == TARGET else evidence.columns_behind([each.column])
        for each in cells
    )
    advice = "Or read it as a gap"
    remedy = remedies.as_gap(evidence, name, number_text(first.value)) if is_as_read else {}
    if is_as_read and first.column != TARGET and is_named_like_id(name):
        advice, remedy = (
            "If it is an identifier, leave it out",
            remedies.leaving_out(evidence, [name]),
        )
    return Finding(
        "influential",
        tuple(dict.fromkeys(column for columns in behind for column in columns)),
        f'Row {first.row + 1:,} is far out: its "{name}" of {value} lies {first.deviations:,.0f} '
        f"standard deviations from the other rows.{more} The model and its scores include "
        f"{'them' if more else 'it'}.{if_real} If the value is a mistake, correct it.",
        advice,
        remedy,
        stake=1.0,
    )


def _described(evidence: Evidence, cell: FarCell) -> tuple[str, str, bool]:
    """The name of the cell's column, its value, and whether that is a number as it was read."""
    encoding, schema = evidence.encoding, evidence.dataset.schema
    if cell.column == TARGET:
        name, column, is_computed = schema.scale, schema.target, not schema.is_as_read
    else:
        [name], column = (
            encoding.names([cell.column]),
            encoding.inputs[encoding.basis.sources[cell.column]],
        )
        is_computed = cell.column >= encoding.basis.first_computed
    if column.role == "date" and not is_computed:
        return name, date_text(cell.value), False
    return name, f"{cell.value:.6g}", not is_computed


def _others(rows: Sequence[int]) -> str:
    if not rows:
        return ""
    return f" The model also misses {row_list(rows)} by far."


def _misses(evidence: Evidence) -> Floats:
    points = evidence.points
    return np.abs(points.actual - np.where(np.isnan(points.unseen), points.fitted, points.unseen))


def _dominant_misses(evidence: Evidence) -> Flags:
    """Which sampled rows are missed by so much that they alone decide the squared error."""
    points, rows = evidence.points, evidence.dataset.rows
    dominant = np.zeros(len(points.row), dtype=bool)
    if evidence.has_classes or evidence.unexplained < 1e-20:
        return dominant
    misses, few = points.surprise, few_of(len(points.row))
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
    first, *others = sampled[np.argsort(-points.surprise[sampled], kind="stable")].tolist()
    name, cause, may_be_typed = blamed_cell(evidence, first)
    is_test = points.holdout[first] and evidence.dataset.test
    return Finding(
        "influential",
        (name,),
        f"Row {points.row[first]:,}{' of the test table' if is_test else ''} is missed by "
        f"{number(misses[first], 3)}, where half of all rows are missed by under "
        f"{number(np.median(misses[points.drawn]), 3)}: {cause}."
        f"{_others(points.row[others].tolist())} The scores include "
        f"{'them' if others else 'it'}.{' Check for a typing error.' * may_be_typed}",
        stake=1.0,
    )
