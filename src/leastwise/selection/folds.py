"""Every training set of a fit, with its own encoding, from one pass over the rows."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from leastwise import limits
from leastwise.design.basis import Basis
from leastwise.design.blocks import Split
from leastwise.design.dataset import Dataset, HeldRows
from leastwise.design.encoding import Encoding, Marginals, learn_encoding
from leastwise.design.lessons import acts_alike, learn_bases
from leastwise.design.merging import merge_blocks, training_sets
from leastwise.design.piece import Piece
from leastwise.errors import HoldoutError
from leastwise.moments import Moments, measure_blocks, spread_blocks
from leastwise.solvers.factor import Factor
from leastwise.solvers.quadratic import Quadratic
from leastwise.solvers.rank import decide_rank

# Cross-products stop paying past this width, or sooner if there are more terms than rows.
WIDEST_MOMENTS = 6_000
_ALWAYS_MOMENTS = 600
_KEPT_TERMS = 2_000


@dataclass(eq=False)
class Fold:
    """One training set. A wide table has no moments."""

    dataset: Dataset
    split: Split
    encoding: Encoding
    own_basis: Basis  # acts as `encoding.basis` does on this data, but has this set's own lessons
    moments: Moments | None
    held: Moments | None
    _quadratic: Quadratic | None = None
    _factors: dict[bool, Factor] = field(default_factory=dict)

    @property
    def quadratic(self) -> Quadratic:
        if self._quadratic is None:
            assert self.moments is not None
            self._quadratic = Quadratic.of(self.moments, self.encoding)
        return self._quadratic

    def factor(self, precise: bool = False) -> Factor:
        if precise not in self._factors:
            self._factors[precise] = decide_rank(
                self.dataset, self.split, self.encoding, self.quadratic, precise
            )
        return self._factors[precise]

    def with_encoding(self, encoding: Encoding) -> "Fold":
        return Fold(self.dataset, self.split, encoding, self.own_basis, self.moments, self.held)

    def shed(self) -> None:
        """Let go of large matrices that cross-validation can make again."""
        is_main = self.split.held in (None, self.dataset.plan.holdout)
        if not is_main and len(self.encoding.terms) > _KEPT_TERMS:
            self._quadratic, self._factors = None, {}


class Summaries:
    """The result of the first scan. It serves any loss, penalty, strength and scaling."""

    def __init__(self, dataset: Dataset, marginals_only: bool = False) -> None:
        self.dataset = dataset
        plan = dataset.plan
        splits = [plan.training, *plan.folds, *([] if dataset.test else [plan.everything])]
        self._own_bases = dict(zip(splits, learn_bases(dataset, splits), strict=True))
        sharing: dict[Basis, list[Split]] = {}
        for split, basis in self._own_bases.items():
            alike = next((known for known in sharing if acts_alike(known, basis)), basis)
            sharing.setdefault(alike, []).append(split)
        self.layout = max((basis.layout for basis in sharing), key=lambda layout: layout.width)
        width = self.layout.width
        rows = dataset.main.census.rows
        self.wide = marginals_only or width > min(WIDEST_MOMENTS, max(rows, _ALWAYS_MOMENTS))
        if not self.wide:
            limits.require_memory(
                8
                * (
                    width**2 * (14 + len(splits) * (width <= _KEPT_TERMS))
                    + 4 * len(splits) * self.layout.dense**2
                ),
                f"Cross-validating {width:,} terms in {len(plan.folds):,} folds",
                "Use fewer folds or columns, or merge rare levels.",
            )
        self._sets: dict[Split, tuple[Basis, Any, Any]] = {}
        for (basis, its_splits), blocks in zip(
            sharing.items(), self._scan(list(sharing)), strict=True
        ):
            if any(block is None for block in blocks[: plan.runs]):
                raise HoldoutError("A fold has no rows outside the holdout. Use --holdout 0.")
            self.has_holdout = blocks[plan.holdout] is not None
            for split, merged in zip(its_splits, training_sets(blocks, its_splits), strict=True):
                self._sets[split] = (
                    basis,
                    merged,
                    None if split.held is None else blocks[split.held],
                )
        self._folds: dict[tuple[Split, bool, bool], Fold] = {}
        self._rows: tuple[Basis, HeldRows] | None = None
        self._lock = threading.Lock()

    def _scan(self, bases: Sequence[Basis]) -> list[list[Any]]:
        measure = spread_blocks if self.wide else measure_blocks
        count = self.dataset.plan.holdout + 1

        def summarise(piece: Piece) -> list[list[Any]]:
            columns = piece.y, piece.weights, piece.blocks, count
            # An overflow is reported afterwards, by the column's name.
            with np.errstate(over="ignore", invalid="ignore"):
                return [measure(piece.rows(basis), *columns) for basis in bases]

        def merge(left: list[list[Any]], right: list[list[Any]]) -> list[list[Any]]:
            with np.errstate(over="ignore", invalid="ignore"):
                return list(map(merge_blocks, left, right))

        summaries = self.dataset.scan("Summarising", summarise, merge)
        for basis, blocks in zip(bases, summaries, strict=True):
            _check_magnitudes(basis, [block for block in blocks if block])
        return summaries

    def fold(self, split: Split, scaled: bool, centred: bool) -> Fold:
        key = split, scaled, centred
        if key not in self._folds:
            basis, merged, held = self._sets[split]
            moments = None if self.wide else merged.about_mean()
            marginals: Marginals = (moments or merged).marginals()
            encoding = learn_encoding(self.dataset.schema.recipe, basis, marginals, scaled, centred)
            self._folds[key] = Fold(
                self.dataset, split, encoding, self._own_bases[split], moments, moments and held
            )
        return self._folds[key]

    def all_rows(self, fold: Fold) -> HeldRows:
        """Every row, in the fold's basis."""
        basis = fold.encoding.basis
        with self._lock:
            if self._rows is None or self._rows[0] is not basis:
                self._rows = basis, self.dataset.in_memory(basis)
            return self._rows[1]

    def training_rows(self, fold: Fold) -> HeldRows:
        return self.all_rows(fold).of(fold.split.train)

    def release_rows(self) -> None:
        self._rows = None


def _check_magnitudes(basis: Basis, blocks: Sequence[Any]) -> None:
    low, high = (np.array([getattr(block, end) for block in blocks]) for end in ("low", "high"))
    sizes = np.maximum(-low.min(axis=0), high.max(axis=0))
    outside = np.flatnonzero((sizes > 0) & ~limits.is_workable(sizes))
    if len(outside):
        raise limits.magnitude_error(basis.names(outside[:1])[0], sizes[outside[0]])
