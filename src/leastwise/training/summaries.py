"""The first scan: a summary of each block, merged into one for each training set."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from leastwise import limits
from leastwise.data.blocks import Split
from leastwise.data.learning import Bases
from leastwise.data.merging import merge_blocks, training_sets
from leastwise.data.piece import Piece
from leastwise.errors import HoldoutError
from leastwise.linalg.moments import Moments, measure_blocks
from leastwise.linalg.spreads import Spreads, spread_blocks
from leastwise.solvers.forms import Form
from leastwise.terms.basis import Basis
from leastwise.terms.encoding import learn_encoding
from leastwise.training.folds import Fold

Summary = Moments | Spreads


class _TrainingSet(NamedTuple):
    basis: Basis
    train: Summary
    held: Summary | None


class Summaries:
    """They serve any loss, strength and scaling. With `Form.ROWS`, no cross-products are taken."""

    def __init__(self, bases: Bases, form: Form) -> None:
        self.bases, self.dataset, self.form = bases, bases.dataset, form
        partition = self.dataset.partition
        self._sets: dict[Split, _TrainingSet] = {}
        self._folds: dict[tuple[Split, bool, bool], Fold] = {}
        for (basis, splits), blocks in zip(bases.sharing.items(), self._scan(), strict=True):
            if any(block is None for block in blocks[: partition.runs]):
                raise HoldoutError("A fold has no rows outside the holdout. Use --holdout 0.")
            self._check_magnitudes(basis, [block for block in blocks if block])
            self.has_holdout = blocks[partition.holdout] is not None
            for split, merged in zip(splits, training_sets(blocks, splits), strict=True):
                assert merged is not None
                train = merged.about_mean() if isinstance(merged, Moments) else merged
                held = None if split.held is None else blocks[split.held]
                self._sets[split] = _TrainingSet(basis, train, held)

    @property
    def splits(self) -> list[Split]:
        return list(self._sets)

    def _scan(self) -> list[list[Any]]:
        """Bases × blocks."""
        measure = spread_blocks if self.form is Form.ROWS else measure_blocks
        bases, count = list(self.bases.sharing), self.dataset.partition.holdout + 1

        def summarise(piece: Piece) -> list[list[Any]]:
            y, weights, blocks = piece.y, piece.weights, piece.blocks
            # An overflow is reported afterwards, by the column's name.
            with np.errstate(over="ignore", invalid="ignore"):
                return [measure(piece.design(basis), y, weights, blocks, count) for basis in bases]

        def merge(left: list[list[Any]], right: list[list[Any]]) -> list[list[Any]]:
            with np.errstate(over="ignore", invalid="ignore"):
                return list(map(merge_blocks, left, right, strict=True))

        return self.dataset.scan("Summarising", summarise, merge)

    def _check_magnitudes(self, basis: Basis, blocks: Sequence[Summary]) -> None:
        sizes = np.array([np.maximum(-block.low, block.high) for block in blocks]).max(axis=0)
        outside = np.flatnonzero((sizes > 0) & ~limits.is_workable(sizes))
        if len(outside):
            [name] = basis.names(1 + outside[:1], self.dataset.schema.recipe.inputs)
            raise limits.magnitude_error(name, sizes[outside[0]])

    def fold(self, split: Split, scaled: bool, centred: bool) -> Fold:
        key = split, scaled, centred
        if key not in self._folds:
            basis, train, held = self._sets[split]
            recipe = self.dataset.schema.recipe
            self._folds[key] = Fold(
                dataset=self.dataset,
                split=split,
                encoding=learn_encoding(recipe, basis, train.marginals, scaled, centred),
                own_basis=self.bases.own[split],
                form=self.form,
                train=train,
                held=held,
            )
        return self._folds[key]
