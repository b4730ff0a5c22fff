"""The rank decision. Cross-products square the condition number, so when they leave any doubt
the rows are asked: first whether the doubtful terms are exact copies, then for a QR factor."""

import operator
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import EPS, Flags, Floats, Ints, runs
from leastwise.data.blocks import Split
from leastwise.data.dataset import Dataset
from leastwise.data.piece import Piece
from leastwise.linalg.factorization import Factorization
from leastwise.solvers.quadratic import Quadratic
from leastwise.terms.encoding import Encoding

# Past these variance inflations, cross-products give under 11 digits, and under 7.
_REPORTED_INFLATION = 3e4
_USABLE_INFLATION = 1e8
# A term is aliased if earlier terms leave less than this share of its spread, or only round-off.
_LEAST_REMAINDER = 1e-10


def decide_rank(
    dataset: Dataset, split: Split, encoding: Encoding, quadratic: Quadratic, precise: bool
) -> Factorization:
    """Factor a training set. `precise` is for a fit whose coefficients are reported."""
    gram, most = quadratic.gram, encoding.rows - encoding.intercept
    columns, tried = _ordered_columns(encoding, gram.explicit[0])
    found = Factorization.of(columns, gram.take(columns), quadratic.cross[columns], tried, most)
    rows = _TrainingRows(dataset, split, encoding, quadratic)
    places = found.aliased_places
    # Counts are exact enough to judge indicators, and past the rank no row can object.
    is_doubtful = places < (found.pivots.max(initial=0) if len(found.pivots) == most else tried)
    if is_doubtful.any():
        is_doubtful &= ~encoding.basis.is_indicator[found.aliased]
    if is_doubtful.any():
        is_doubtful[is_doubtful] = ~rows.are_exact(found, is_doubtful)
    limit = _REPORTED_INFLATION if precise else _USABLE_INFLATION
    if not is_doubtful.any() and found.inflation.max(initial=1) <= limit:
        return found
    return rows.factor(found, np.union1d(found.pivots, places[is_doubtful]))


def _ordered_columns(encoding: Encoding, written_out: Ints) -> tuple[Ints, int]:
    """The live terms in their order, then the redundant ones; and how many come before those."""
    is_taken = np.zeros(encoding.stack.width, dtype=bool)
    is_taken[written_out] = encoding.is_live[written_out]
    redundant = encoding.redundant[is_taken[encoding.redundant]]
    is_taken[redundant] = False
    columns = encoding.terms[is_taken[encoding.terms]]
    return np.concatenate([columns, redundant]), len(columns)


def _triangle(*blocks: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.concatenate(blocks), mode="r"))


@dataclass(frozen=True)
class _TrainingRows:
    dataset: Dataset
    split: Split
    encoding: Encoding
    quadratic: Quadratic

    def _round_off(self) -> Floats:
        """The error that each scaled column's values may carry from having been stored."""
        reach = np.abs(self.encoding.origins) * self.encoding.inverse_scale
        return 8 * EPS * (reach + np.sqrt(self.quadratic.gram.diagonal))

    def are_exact(self, found: Factorization, asked: Flags) -> Flags:
        """Whether each of the `asked` aliased terms equals its combination in every row."""
        terms = found.aliased[asked]
        coef = np.zeros((len(terms), self.encoding.stack.width))
        coef[:, found.kept] = -found.combinations[asked]
        coef[np.arange(len(terms)), terms] = 1
        remainder = self.encoding.predictor(coef)

        def squares(piece: Piece) -> Floats:
            return remainder(piece.design(remainder.basis)) ** 2 @ piece.weights_or_ones()

        left = self.dataset.scan_training("Checking rank", self.split, squares, operator.add)
        least = _LEAST_REMAINDER**2 * self.quadratic.gram.diagonal[terms]
        noise = np.abs(coef) @ self._round_off()
        is_exact: Flags = left / self.encoding.marginals.weight <= np.maximum(least, noise**2)
        return is_exact

    def _upper(self, columns: Ints) -> Floats:
        """The R of a QR factorisation of the centred, scaled columns and then the target."""
        encoding, level = self.encoding, self.quadratic.level
        basis, centre, lead = encoding.basis, encoding.centre, int(encoding.intercept)
        picked = np.append(0, columns) if encoding.intercept else columns
        offset, size = encoding.offset[picked], len(picked) + 1

        def triangle(piece: Piece) -> Floats:
            design, roots = piece.design(basis), np.sqrt(piece.weights_or_ones())
            upper = np.zeros((size, size))
            for run in runs(len(design), size, 4 * size):
                centred = design[run].columns(centre, picked) - offset, piece.y[run] - level
                upper = _triangle(np.column_stack(centred) * roots[run, None], upper)
            return upper

        upper = self.dataset.scan_training("Factoring", self.split, triangle, _triangle)
        scales = np.append(encoding.inverse_scale[columns], 1) / encoding.marginals.weight**0.5
        scaled: Floats = upper[lead:, lead:] * scales
        return scaled

    def factor(self, found: Factorization, pivots: Ints) -> Factorization:
        """Again by QR, with `pivots` as the candidates among its columns."""
        upper, most = (
            self._upper(found.columns[pivots]),
            self.encoding.rows - self.encoding.intercept,
        )
        round_off, spread = self._round_off()[found.columns], np.sqrt(found.gram.diagonal())
        while True:
            remainders = np.abs(upper.diagonal()[:-1])
            clear = np.append(remainders > _LEAST_REMAINDER * spread[pivots], False).argmin()
            whitener = np.linalg.inv(upper[:clear, :clear]).T.astype(np.float64, copy=False)
            # A whitened term has size 1, so it is all round-off if its parts' errors add up to
            # that.
            sound = int(np.append(np.abs(whitener) @ round_off[pivots[:clear]] < 1, False).argmin())
            if sound == len(pivots) or sound >= most:
                kept = slice(min(sound, most))
                whitened_cross = upper[kept, -1]
                return Factorization(
                    found.columns,
                    found.gram,
                    pivots[kept],
                    whitener[kept, kept],
                    whitened_cross,
                    True,
                )
            pivots, upper = np.delete(pivots, sound), _triangle(np.delete(upper, sound, axis=1))
