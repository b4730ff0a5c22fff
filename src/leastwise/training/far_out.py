"""The few cells of a training set that lie far from the rest of their column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, dense, largest
from leastwise.data.piece import Piece
from leastwise.training.folds import Fold

# "A few" rows: no more than this many on each side of a column, nor a fifth of all.
FEW_ROWS = 20
FAR_DEVIATIONS = 15
# Stands for the target where a position in the stack is expected.
TARGET = -1
_MOST_COLUMNS = 50
# In a long tail, each value is near the one before.
_ISOLATION = 3
# In a column that is nearly all one value, this many others must show what is ordinary.
_LEAST_VARIED = 5


class FarCell(NamedTuple):
    row: int  # in the table, from 0
    column: int  # of the stack; or TARGET
    value: float
    deviations: float  # from the other rows' mean
    spread: float  # the other rows' standard deviation
    nonzero_share: float  # of its column


def rows_of(cells: Sequence[FarCell]) -> list[int]:
    return list(dict.fromkeys(cell.row for cell in cells))


def few_of(rows: int) -> int:
    return min(FEW_ROWS, rows // 5)


def count_ordinary(sizes: Floats, rest_rows: float, rest_squares: float, reach: float) -> int:
    """How many of the rising `sizes` come before the first one that is far out.

    Such a size is `reach` times the root mean square of all the smaller ones, the rest's
    included, and three times the last of them. Going up from the rest keeps several far-out values
    from hiding each other.
    """
    before = np.append(0, sizes[:-1])
    squares = rest_squares + (before * before).cumsum()
    is_far = sizes**2 * (rest_rows + np.arange(len(sizes))) > reach**2 * squares
    is_far[1:] &= sizes[1:] > _ISOLATION * before[1:]
    if not rest_squares:
        is_far &= (before > 0).cumsum() >= _LEAST_VARIED
    is_far[:1] = False  # nothing shows how far it is from the one before
    return int(np.append(is_far, True).argmax())


class _Tails(NamedTuple):
    """A column's lowest and highest values, and the other values in stretches."""

    values: Floats
    rows: Ints
    stretches: Floats  # each one's count, mean, squares about that mean, and count of non-zeros

    @staticmethod
    def of(values: Floats, rows: Ints) -> _Tails:
        seen = ~np.isnan(values)
        values, rows = (values, rows) if seen.all() else (values[seen], rows[seen])
        return _Tails(values, rows, np.empty((0, 4))).trimmed(FEW_ROWS + 1)

    def trimmed(self, count: int) -> _Tails:
        """With `count` values left on each end."""
        if len(self.values) <= 2 * count:
            return self
        order = self.values.argpartition([count - 1, len(self.values) - count])
        ends, middle = np.append(order[:count], order[-count:]), self.values[order[count:-count]]
        # About one of its own values, a constant stretch has squares of exactly 0.
        offsets = middle - middle[0]
        shift = offsets.sum() / len(middle)
        offsets -= shift
        stretch = [len(middle), middle[0] + shift, offsets @ offsets, np.count_nonzero(middle)]
        return _Tails(
            self.values[ends], self.rows[ends], np.vstack([self.stretches, np.array(stretch)])
        )

    def merged(self, other: _Tails) -> _Tails:
        return _Tails._make(np.concatenate(pair) for pair in zip(self, other, strict=True))

    def far_cells(self, column: int, reach: float) -> list[FarCell]:
        few = few_of(len(self.values) + int(self.stretches[:, 0].sum()))
        values, rows, stretches = self.trimmed(few + 1)
        if not len(stretches):
            return []
        counts, means, squares, nonzeros = stretches.T
        mean = means[0] + counts @ (means - means[0]) / counts.sum()
        rest_squares = float(squares.sum() + counts @ (means - mean) ** 2)
        order = np.lexsort((rows, np.abs(values - mean)))
        sizes = np.abs(values[order] - mean)
        # The innermost value of each tail is as far out as the rest goes on that side.
        edge = np.abs(np.sort(values)[few : few + 2] - mean).max()
        inner = int(sizes.searchsorted(edge, side="right")) - 1
        varied = int(nonzeros.sum() + np.count_nonzero(values))
        share = varied / float(counts.sum() + len(values))
        if share < 0.5:
            # Among zeros every other value is far out, so only a fifth of those can be called so.
            inner = max(inner, len(sizes) - varied // 5 - 1)
        inner_squares = rest_squares + float(sizes[:inner] @ sizes[:inner])
        ordinary = inner + count_ordinary(sizes[inner:], counts.sum() + inner, inner_squares, reach)
        squares = rest_squares + sizes[:ordinary] @ sizes[:ordinary]
        spread = float(squares / (counts.sum() + ordinary)) ** 0.5
        return [
            FarCell(int(rows[at]), column, float(values[at]), float(size / spread), spread, share)
            for at, size in zip(order[ordinary:], sizes[ordinary:], strict=True)
        ]


def suspect_columns(fold: Fold, reach: float, even_sparse: bool = False) -> Ints:
    """The stack columns whose extremes and variance leave room for cells that far out.

    Nearly every sparse column does, so those are passed over unless `even_sparse`.
    """
    marginals, source, numbers = (
        fold.encoding.marginals,
        fold.dataset.main,
        fold.encoding.stack.numbers,
    )
    # Each number, and last the target.
    low, high = (
        np.append(marginals.low, source.census.low),
        np.append(marginals.high, source.census.high),
    )
    mean = np.append(marginals.centre[numbers], marginals.target_mean)
    variance = np.append(marginals.variance[numbers], marginals.target_variance)
    extent = np.maximum(high - mean, mean - low)
    # Several far-out cells inflate the variance, and so come out at fewer deviations than this.
    several = min(max(marginals.rows // 20, 1), FEW_ROWS)
    least_square = 1 / (1 / reach**2 + several / max(marginals.rows - several, 1))
    is_suspect = extent * extent > least_square * variance
    if not is_suspect.any():
        return np.arange(0)
    is_suspect &= (variance > 0) & (high > low) & ((low != 0) | (high != 1))
    is_suspect[:-1] &= even_sparse or not source.table.sparse
    # A level's own slope is 0 outside that level, and the number is judged in its own column.
    is_suspect[:-1] &= ~fold.encoding.basis.is_within_level[numbers]
    is_suspect[-1] &= source.classes is None
    suspects = is_suspect.nonzero()[0]
    farthest = suspects[largest(extent[suspects] ** 2 / variance[suspects], _MOST_COLUMNS)]
    return np.where(farthest == len(low) - 1, TARGET, farthest + 1)


def far_cells(fold: Fold, columns: Ints, reach: float) -> list[FarCell]:
    """The cells of these columns that lie `reach` deviations out or more, the farthest first."""
    if not len(columns):
        return []
    basis, picked = fold.encoding.basis, columns.tolist()
    # A count that is far out only because its exposure is, is not.
    has_rates = TARGET in picked and fold.dataset.schema.has_offset

    def on_piece(piece: Piece) -> list[_Tails]:
        numbers, rows = piece.design(basis).numbers, piece.cells.row_numbers
        values = (
            piece.y if at == TARGET else dense(numbers[:, at - 1 : at])[:, 0].astype(float)
            for at in picked
        )
        rates = [piece.y / np.exp(piece.offset(np.zeros(len(piece))))] if has_rates else []
        return [_Tails.of(each, rows) for each in (*values, *rates)]

    tails = fold.dataset.scan_training(
        "Checking rows",
        fold.split,
        on_piece,
        lambda a, b: list(map(_Tails.merged, a, b, strict=True)),
    )
    pairs = zip(picked, tails, strict=False)
    cells = [cell for column, each in pairs for cell in each.far_cells(column, reach)]
    if has_rates:
        far_rates = rows_of(tails[-1].far_cells(TARGET, reach))
        cells = [cell for cell in cells if cell.column != TARGET or cell.row in far_rates]
    return sorted(cells, key=lambda cell: (-cell.deviations, cell.row))


def without_inflated_scales(fold: Fold) -> Fold:
    """The fold, with any column that far-out cells have more than doubled scaled by its other rows.

    A logistic fit shrugs at a far-out cell on the right side of its boundary. But on the inflated
    scale the other rows need a huge coefficient, which the weakest ridge would take away.
    """
    encoding, reach = fold.encoding, max(FAR_DEVIATIONS, (3 * fold.encoding.rows) ** 0.5)
    found = far_cells(fold, suspect_columns(fold, reach, even_sparse=True), reach)
    # In a column that is mostly 0, a cell must be as far from the values that are not.
    cells = [cell for cell in found if cell.deviations * cell.nonzero_share**0.5 >= reach]
    if not cells:
        return fold
    inverse_scale = encoding.inverse_scale.copy()
    for cell in cells:
        inverse_scale[cell.column] = 1 / cell.spread
    return fold.with_encoding(replace(encoding, inverse_scale=inverse_scale))
