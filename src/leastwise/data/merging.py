"""Putting blocks together. A training set is always a sum of blocks, never a total less one:
subtracting would let one outlier in the held-out block ruin the rest."""

from collections.abc import Sequence
from typing import Protocol, Self

from leastwise.data.blocks import Split


class _Mergeable(Protocol):
    def merged(self, other: Self) -> Self: ...


def merge_either[M: _Mergeable](left: M | None, right: M | None) -> M | None:
    if left is None or right is None:
        return right if left is None else left
    return left.merged(right)


def merge_blocks[M: _Mergeable](left: list[M | None], right: list[M | None]) -> list[M | None]:
    return [merge_either(*pair) for pair in zip(left, right, strict=True)]


def training_sets[M: _Mergeable](
    blocks: Sequence[M | None], splits: Sequence[Split]
) -> list[M | None]:
    """Each split's training blocks, merged, in about three merges a split however many there are.

    A split trains on the blocks before the one that it holds out, and perhaps on a run after it.
    """
    before: list[M | None] = [None]
    after: dict[int, list[M | None]] = {}  # by where the run ends, growing leftward
    merged = []
    for split in splits:
        leading = sum(position == block for position, block in enumerate(split.train))
        while len(before) <= leading:
            before.append(merge_either(before[-1], blocks[len(before) - 1]))
        end, trailing = split.train[-1], len(split.train) - leading
        run = after.setdefault(end, [None])
        while len(run) <= trailing:
            run.append(merge_either(run[-1], blocks[end + 1 - len(run)]))
        merged.append(merge_either(before[leading], run[trailing]))
    return merged
