"""Findings about cells so far out that the model or its scores cannot be taken as they are."""

from collections.abc import Iterator, Sequence

import numpy as np

from leastwise.arrays import Flags, Floats, Ints
from leastwise.errors import counted, row_list
from leastwise.explain.findings.evidence import Evidence
from leastwise.explain.findings.rows import blamed_cell
from leastwise.finding import Finding
from leastwise.selection.far_out import FarCell, count_ordinary, far_cells, few_of, suspect_columns
from leastwise.tables import date_text, repeated_far_values

# In deviations of the other rows: always wild from the last, and from the first if the cell holds
# half of its column's variance.
_WILD_DEVIATIONS = (25, 50)
_WILD_MISS = 8
# Of the other rows' squared error.
_DOMINANT_SHARE = 0.25
_MOST_COLUMNS = 10


def wild_rows(evidence: Evidence) -> Finding | None:
    """Names the rows with a wild cell, or with a miss that dwarfs all others."""
    fold = evidence.final.fold
    least, most = _WILD_DEVIATIONS
    reach = min(max(evidence.rows**0.5, least), most)
    found = far_cells(fold, suspect_columns(fold, reach), reach)
    # Of the terms that one row's cell spoils, the earliest is the nearest to the column itself.
    by_row: dict[int, list[FarCell]] = {}
    for cell in (*found, *evidence.sidelined):
        by_row.setdefault(cell.row, []).append(cell)
    cells = [min(its, key=lambda cell: cell.column) for its in by_row.values()]
    missed = _dominant_misses(evidence)
    if cells:
        others = [row - 1 for row in evidence.points.row[missed & evidence.points.trained]]
        return _far_cell_finding(evidence, cells, others)
    return _miss_finding(evidence, np.flatnonzero(missed)) if missed.any() else None


def _far_cell_finding(evidence: Evidence, cells: Sequence[FarCell], missed: list[int]) -> Finding:
    basis, schema, first = (
        evidence.final.encoding.basis,
        evidence.final.fold.dataset.schema,
        cells[0],
    )

    def column_of(cell: FarCell) -> str:
        is_target = cell.column == basis.layout.target
        return evidence.target if is_target else basis.inputs[basis.sources[cell.column]].name

    name, shown = column_of(first), f"{first.value:.6g}"
    remedy = f'correct it, or read it as a gap with --na "{name}={_in_full(first.value)}"'
    if first.column == basis.layout.target and schema.transform:
        name, remedy = schema.scale, "correct it"
    elif len(basis.plain) <= first.column < basis.layout.target:
        [name], remedy = basis.names(np.array([first.column])), "correct it"
    elif first.column < len(basis.plain) and basis.inputs[basis.plain[first.column]].role == "date":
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


def _in_full(value: float) -> str:
    return repr(value).removesuffix(".0")


def _others(rows: Sequence[int]) -> str:
    if not rows:
        return ""
    return f" The same goes for {row_list(rows)}."


def _misses(evidence: Evidence) -> Floats:
    points = evidence.points
    return np.abs(points.actual - np.where(np.isnan(points.unseen), points.fitted, points.unseen))


def _dominant_misses(evidence: Evidence) -> Flags:
    """Which sampled rows are missed by so much that they alone decide the squared error."""
    points, rows = evidence.points, evidence.final.fold.dataset.rows
    dominant = np.zeros(len(points.row), dtype=bool)
    if evidence.loss.name == "logistic" or evidence.unexplained < 1e-20:
        return dominant
    misses, few = _misses(evidence), few_of(len(points.row))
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
    is_test = points.holdout[first] and evidence.final.fold.dataset.test
    return Finding(
        "influential",
        (name,),
        f"Row {points.row[first]:,}{' of the test table' if is_test else ''} is missed by "
        f"{misses[first]:.3g}, where half of all rows are missed by under "
        f"{np.median(misses[points.drawn]):.3g}: {cause}."
        f"{_others(points.row[others].tolist())} The scores include "
        f"{'them' if others else 'it'}. Check for a typing error.",
    )


def repeated_extremes(evidence: Evidence) -> Iterator[Finding]:
    """A far-out value that repeats may stand for missing, though it is no usual code."""
    dataset, encoding = evidence.final.fold.dataset, evidence.final.encoding
    plain, marginals, sample = encoding.basis.plain, encoding.marginals, evidence.residuals.sample
    table, positions = dataset.main.table, dataset.main.sieve.positions
    count, suspects = len(plain), []
    low, high, mean = marginals.low[:count], marginals.high[:count], marginals.centre[:count]
    for at in [] if table.sparse else _may_be_split(low, high, mean, marginals.variance[:count]):
        if _is_split(sample.rows.numbers[:, at]):
            suspects.append(int(positions[plain[at]]))
    if evidence.loss.name != "logistic" and _is_split(sample.y):
        suspects.append(dataset.main.sieve.duties["target"])
    found = repeated_far_values(table, suspects[:_MOST_COLUMNS], evidence.options.literal or ())
    for column, value, rows, (rest_low, rest_high) in found:
        yield Finding(
            "reading",
            (column,),
            f'Column "{column}" holds {value:g} in {counted(rows, "row")}, far from its other '
            f"values ({rest_low:g} to {rest_high:g}). It was read as a number; if it stands for "
            f'missing, use --na "{column}={_in_full(value)}".',
        )


def _may_be_split(low: Floats, high: Floats, mean: Floats, variance: Floats) -> list[int]:
    """The columns whose variance allows all values but one extreme to lie in the opposite quarter
    of the range. Then (x - quarter) · (x - extreme) is never negative, nor is its mean."""
    with np.errstate(invalid="ignore"):
        farther = np.maximum(high - mean, mean - low)
        columns: list[int] = np.flatnonzero(
            variance > farther * (0.74 * (high - low) - farther)
        ).tolist()
    return columns[: 20 * _MOST_COLUMNS]


def _is_split(values: Floats) -> bool:
    """Whether a repeated extreme is alone in three quarters of the range."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    quarter = (high - low) / 4
    for extreme, others in ((low, values < high - quarter), (high, values > low + quarter)):
        count = np.count_nonzero(others)
        is_alone = 1 < count < len(values) / 2 and count == np.count_nonzero(values == extreme)
        # With two values, the column is a flag.
        if is_alone and ((values > low) & (values < high)).any():
            return True
    return False


CHECKS = (repeated_extremes,)
